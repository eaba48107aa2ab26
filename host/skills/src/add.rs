//! Copies skills into the home, from a folder or a git repository, and removes them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use agentos_protocol::{Code, Failure, SkillName};
use agentos_storage::files::{self, PathContext};
use agentos_text as text;
use tempfile::TempDir;

use crate::{FILE_NAME, Skill, SkillSource, Skills, discovery::skill_folders, no_such_skill};

const MAX_SKILL_BYTES: u64 = 64 << 20;
const MAX_SKILL_FILES: usize = 10_000;
/// Where a repository of several skills keeps them.
const COLLECTIONS: [&str; 4] = [".", "skills", ".agents/skills", ".claude/skills"];

/// A skill that is now in the home.
pub struct AddedSkill {
    /// The copy.
    pub skill: Skill,
    /// How many files it has.
    pub files: usize,
}

impl Skills {
    /// Adds the skills in a folder or at a git address: those in `only`, or else all. None is added
    /// unless all of those can be. `report` is told of what is left out.
    pub fn add(
        &self,
        source: &str,
        only: &[SkillName],
        replace: bool,
        report: impl Fn(&str),
    ) -> Result<Vec<AddedSkill>, Failure> {
        let place = self.home.skills();
        files::create_folder(&place)?;
        let staging = TempDir::with_prefix_in(".adding-", &place).path_context("write", &place)?;
        let root = match is_git_address(source) {
            true => clone(source, &staging.path().join("clone"))?,
            false => local_folder(Path::new(source))?,
        };
        let mut staged = Vec::new();
        for skill in self.choose(&root, source, only, &report)? {
            let target = self.place_for(&skill, replace)?;
            let copy = staging.path().join("new").join(skill.name.as_str());
            let files = self.copy(&skill, &copy)?;
            if let names @ [_, ..] = &self.hidden_names(&skill.folder)[..] {
                report(&format!(
                    "hidden files of {} are left out: {}",
                    skill.name,
                    names.join(", ")
                ));
            }
            let skill = Skill { source: SkillSource::Home, folder: target, ..skill };
            staged.push((copy, AddedSkill { skill, files }));
        }
        for (copy, AddedSkill { skill: Skill { folder, .. }, .. }) in &staged {
            files::if_present(fs::rename(folder, copy.with_extension("old")))
                .and_then(|_| fs::rename(copy, folder))
                .path_context("write", folder)?;
        }
        Ok(staged.into_iter().map(|(_, added)| added).collect())
    }

    /// Deletes a skill from the home, and returns where it was. Of a link, only the link goes.
    pub fn remove(&self, name: &SkillName, working_folder: &Path) -> Result<PathBuf, Failure> {
        if let Some(folder) = self.folder_in_home(name)? {
            fs::remove_dir_all(&folder).path_context("remove", &folder)?;
            return Ok(folder);
        }
        let catalog = self.catalog(working_folder);
        Err(match catalog.get(name.as_str()) {
            Some(skill) => Failure::denied(format!("{name} is not in the AgentOS home")).hint(
                format!("Other agents may use it. To remove it, delete {}", skill.folder.display()),
            ),
            None => no_such_skill(name.as_str(), &catalog.skills),
        })
    }

    /// A broken skill is known by its folder's name.
    fn folder_in_home(&self, name: &SkillName) -> Result<Option<PathBuf>, Failure> {
        let has_name = |folder: &PathBuf| match self.describe(folder, SkillSource::Home) {
            Ok(skill) => skill.name == *name,
            Err(_) => folder.ends_with(name.as_str()),
        };
        Ok(skill_folders(&self.home.skills())?.into_iter().find(has_name))
    }

    /// Returns the folder that a new skill gets. Only a skill of the same name is ever replaced.
    fn place_for(
        &self,
        Skill { name, folder, .. }: &Skill,
        replace: bool,
    ) -> Result<PathBuf, Failure> {
        let conflict = |problem: String, fix| Err(Failure::new(Code::CONFLICT, problem).hint(fix));
        let free = self.home.skills().join(name.as_str());
        match self.folder_in_home(name)? {
            Some(old) if old.canonicalize().is_ok_and(|old| folder.starts_with(old)) => {
                conflict(format!("that is the home's own {name}"), "It needs no adding.")
            }
            Some(old) if replace => Ok(old),
            Some(_) => conflict(
                format!("the home already has a skill called {name}"),
                "To replace it: --replace",
            ),
            None if free.symlink_metadata().is_ok() => conflict(
                format!("{} holds something other than the skill {name}", free.display()),
                "Rename that folder first.",
            ),
            None => Ok(free),
        }
    }

    /// Returns the first few entries that a copy of the folder lacks, besides a repository's data.
    fn hidden_names(&self, folder: &Path) -> Vec<String> {
        const MAX_NAMES: usize = 10;
        let folders = self.walk(folder).flatten().filter(|entry| entry.file_type().is_dir());
        let folders = [folder.to_owned()].into_iter().chain(folders.map(|it| it.into_path()));
        let entries = folders.flat_map(|it| files::entries(&it).unwrap_or_default());
        let hidden =
            entries.filter(|it| !it.ends_with(".git") && self.rules.hides_beneath(folder, it));
        let names =
            hidden.filter_map(|it| Some(it.strip_prefix(folder).ok()?.display().to_string()));
        names.take(MAX_NAMES).collect()
    }

    fn choose(
        &self,
        root: &Path,
        source: &str,
        only: &[SkillName],
        report: impl Fn(&str),
    ) -> Result<Vec<Skill>, Failure> {
        let mut folders = vec![root.to_owned()];
        if root.join(FILE_NAME).symlink_metadata().is_err() {
            let found = COLLECTIONS.iter().map(|it| skill_folders(&root.join(it)));
            folders = found.collect::<Result<Vec<_>, _>>()?.concat();
        }
        let mut skills: Vec<Skill> = Vec::new();
        for folder in &folders {
            let is_alone =
                folders.len() == 1 || only.iter().any(|it| folder.ends_with(it.as_str()));
            match self.describe_source(folder, root) {
                Ok(skill) if skills.iter().any(|it| it.name == skill.name) => {}
                Ok(skill) => skills.push(skill),
                Err(failure) if is_alone => return Err(failure),
                Err(failure) if only.is_empty() => {
                    report(&Failure::failed("one skill was left out").hint(failure).message)
                }
                Err(_) => {}
            }
        }
        if let Some(name) = only.iter().find(|name| skills.iter().all(|it| it.name != **name)) {
            let names: Vec<_> = skills.iter().map(|it| it.name.as_str()).collect();
            return Err(Failure::new(
                Code::NOT_FOUND,
                format!("{source} has no skill called {name}"),
            )
            .hint(format!("It has: {}", names.join(", "))));
        }
        if skills.is_empty() {
            return Err(Failure::new(Code::NOT_FOUND, format!("{source} has no skill")).hint(format!(
                "Name a folder with a {FILE_NAME}, or one whose subfolders or `skills` folder have them."
            )));
        }
        skills.retain(|skill| only.is_empty() || only.contains(&skill.name));
        Ok(skills)
    }

    fn describe_source(&self, folder: &Path, root: &Path) -> Result<Skill, Failure> {
        let real = folder.canonicalize().path_context("read", folder)?;
        self.check_within(root, &real, folder)?;
        // A clone lies in the home, which is otherwise hidden. Its links are checked as it is copied.
        self.describe(folder, SkillSource::Home)
    }

    /// Copies a skill's files, and returns their number. A link within it becomes a copy.
    fn copy(&self, skill: &Skill, target: &Path) -> Result<usize, Failure> {
        let mut bytes = 0;
        let mut count = 0;
        files::create_folder(target)?;
        for entry in self.walk(&skill.folder) {
            let entry = entry.map_err(Failure::failed)?;
            let path = entry.path();
            let inside = path.strip_prefix(&skill.folder).map_err(Failure::failed)?;
            if entry.file_type().is_dir() {
                files::create_folder(&target.join(inside))?;
                continue;
            }
            let cannot =
                |failure| Failure::denied(format!("cannot add {}", skill.name)).hint(failure);
            let real = path.canonicalize().path_context("read", inside).map_err(cannot)?;
            self.check_within(&skill.folder, &real, inside).map_err(cannot)?;
            let found = real.metadata().path_context("read", inside)?;
            if !found.is_file() {
                return Err(cannot(Failure::failed(format!(
                    "{} is no plain file",
                    inside.display()
                ))));
            }
            bytes += found.len();
            count += 1;
            if bytes > MAX_SKILL_BYTES || count > MAX_SKILL_FILES {
                let limit = format!("{} and {MAX_SKILL_FILES} files", text::size(MAX_SKILL_BYTES));
                let problem = format!("cannot add {}: it is over the limit of {limit}", skill.name);
                return Err(Failure::new(Code::LIMIT, problem)
                    .hint("To use it where it is, link it into ~/.agents/skills."));
            }
            fs::copy(&real, target.join(inside)).path_context("copy", path)?;
        }
        Ok(count)
    }
}

fn is_git_address(source: &str) -> bool {
    ["https://", "http://", "ssh://", "file://", "git@"].iter().any(|it| source.starts_with(it))
}

fn local_folder(path: &Path) -> Result<PathBuf, Failure> {
    let mut real = path.canonicalize().path_context("read", path)?;
    if real.ends_with(FILE_NAME) {
        real.pop();
    }
    Ok(real)
}

/// Clones into a folder with the repository's name, which stands in for a missing `name`.
fn clone(address: &str, parent: &Path) -> Result<PathBuf, Failure> {
    files::create_folder(parent)?;
    let mut git = Command::new("git");
    git.args(["clone", "--quiet", "--depth", "1", "--", address]).current_dir(parent);
    let output = git.stdin(Stdio::null()).output().path_context("run", Path::new("git"))?;
    match files::entries(parent)?.pop().filter(|_| output.status.success()) {
        Some(clone) => clone.canonicalize().path_context("read", &clone),
        None => Err(Failure::failed("git could not clone that address")
            .hint(String::from_utf8_lossy(&output.stderr))
            .hint("Give the repository's own address, and pick a skill in it with --skill NAME.")),
    }
}
