//! Reads a skill's instructions and its other files, and never what lies outside it or is hidden.

use std::path::{Path, PathBuf};

use agentos_protocol::{Code, Failure};
use agentos_storage::files::PathContext;
use agentos_text as text;
use walkdir::{DirEntry, WalkDir};

use crate::{
    FILE_NAME, Skill, SkillSource, Skills,
    front_matter::{self, SkillFile},
};

/// A file goes to the model whole.
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_LISTED_FILES: usize = 50;

/// What an agent is given when it loads a skill.
pub struct Instructions {
    /// The text after the front matter.
    pub body: String,
    /// The paths of the first other files, from the skill's folder.
    pub files: Vec<PathBuf>,
    /// There are more files than those.
    pub has_more_files: bool,
}

impl Skills {
    /// Reads a skill's instructions, and lists its files.
    pub fn instructions(&self, skill: &Skill) -> Result<Instructions, Failure> {
        let body = self.read_skill_file(&skill.folder, skill.source)?.body;
        let files = self.walk(&skill.folder).flatten().filter(|it| !it.file_type().is_dir());
        let files = files.filter_map(|it| Some(it.path().strip_prefix(&skill.folder).ok()?.into()));
        let others = files.filter(|path: &PathBuf| path != Path::new(FILE_NAME));
        let mut files: Vec<_> = others.take(MAX_LISTED_FILES + 1).collect();
        let has_more_files = files.len() > MAX_LISTED_FILES;
        files.truncate(MAX_LISTED_FILES);
        Ok(Instructions { body, files, has_more_files })
    }

    /// Reads a text file, whose path is from the skill's folder.
    pub fn read_file(&self, skill: &Skill, file: &Path) -> Result<String, Failure> {
        let Ok(real) = skill.folder.join(file).canonicalize() else {
            let problem = format!("the skill {} has no file {}", skill.name, file.display());
            return Err(Failure::new(Code::NOT_FOUND, problem));
        };
        self.check_within(&skill.folder, &real, file)?;
        self.read_text(&real)
    }

    pub(crate) fn read_skill_file(
        &self,
        folder: &Path,
        source: SkillSource,
    ) -> Result<SkillFile, Failure> {
        let path = folder.join(FILE_NAME);
        let real = path.canonicalize().path_context("read", &path)?;
        // People link single files into their dotfiles.
        let is_own_link = source != SkillSource::Project && self.rules.why_hidden(&real).is_none();
        if !is_own_link {
            self.check_within(folder, &real, &path)?;
        }
        front_matter::parse(&self.read_text(&real)?, &path)
    }

    /// Fails unless `real` is in the skill and has no hidden name. `shown` is for the error.
    pub(crate) fn check_within(
        &self,
        folder: &Path,
        real: &Path,
        shown: &Path,
    ) -> Result<(), Failure> {
        let problem = match real.starts_with(folder) {
            false => "leads out of its skill",
            true if self.rules.hides_beneath(folder, real) => "is hidden",
            true => return Ok(()),
        };
        Err(Failure::denied(format!("{} {problem}", shown.display())))
    }

    fn read_text(&self, path: &Path) -> Result<String, Failure> {
        let found = path.metadata().path_context("read", path)?;
        if !found.is_file() {
            return Err(Failure::failed(format!("{} is not a file", path.display())));
        }
        if found.len() > MAX_FILE_BYTES {
            let problem = format!("{} is over {}", path.display(), text::size(MAX_FILE_BYTES));
            return Err(Failure::new(Code::LIMIT, problem).hint("Split it into smaller files."));
        }
        let mut contents = text::read(path)?;
        self.mask.text(&mut contents);
        Ok(contents)
    }

    /// Lists all that is beneath a skill's folder, but for hidden names and a repository's data.
    pub(crate) fn walk(&self, folder: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
        let is_shown = move |entry: &DirEntry| {
            entry.file_name() != ".git" && !self.rules.hides_beneath(folder, entry.path())
        };
        WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_shown)
    }
}
