//! The ignore files that apply in a folder, with ripgrep's order of precedence.

use std::{
    io::{self, Read},
    path::Path,
};

use agentos_sdk::files::DirEntry;
use disk::File;
use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};
use text_util::encoding::decode;

use crate::{chunk_reader::ChunkReader, errors::IoContext, listing::SkippedFiles};

/// The names of ignore files, the strongest first. Within one kind, a deeper folder wins.
const IGNORE_FILES: [&str; 3] = [".ignore", ".gitignore", ".git/info/exclude"];
/// Only a rule for every name matches this one.
const ANY_NAME: &str = "\u{1}";

/// A stack with one level for each folder from the top down to the current one.
#[derive(Default)]
pub(crate) struct IgnoreStack {
    levels: Vec<IgnoreLevel>,
    /// A rule that no longer counts, as its file has it.
    lifted: Option<String>,
}

struct IgnoreLevel {
    /// How much of a path is this folder, with its closing slash.
    prefix_length: usize,
    /// Git's rules from further up do not reach into another repository.
    is_repository: bool,
    rules: [Option<Gitignore>; IGNORE_FILES.len()],
}

impl IgnoreStack {
    /// Loads the rules of the folders above `prefix`, which is empty or ends with a slash.
    pub(crate) fn above(prefix: &str, skipped: &mut SkippedFiles) -> Self {
        let mut ignores = Self::default();
        let ends = prefix.match_indices('/').map(|(slash, _)| slash + 1);
        // `/` is the working folder, which is no ancestor of another granted folder.
        let ancestors =
            [0].into_iter().chain(ends).skip(if prefix.starts_with('/') { 2 } else { 0 });
        for ancestor in ancestors.filter(|end| *end < prefix.len()).map(|end| &prefix[..end]) {
            let is_repository = Path::new(&format!("{ancestor}.git")).exists();
            ignores.push(ancestor, is_repository, |name| name != ".git" || is_repository, skipped);
        }
        ignores
    }

    /// Pushes a folder's rules. Its listing tells which ignore files exist, which saves probing.
    pub(crate) fn enter(&mut self, prefix: &str, sorted: &[DirEntry], skipped: &mut SkippedFiles) {
        let has =
            |name: &str| sorted.binary_search_by(|entry| entry.name.as_str().cmp(name)).is_ok();
        self.push(prefix, has(".git"), has, skipped);
    }

    /// Whoever names a folder wants it searched. So this drops the rules so far if they leave out
    /// the folder at `prefix`, and otherwise any one rule that leaves out all that it holds.
    pub(crate) fn lift_for(&mut self, prefix: &str) {
        let mut folders = prefix.match_indices('/').map(|(slash, _)| &prefix[..slash]);
        if folders.any(|folder| self.decision(folder, true).is_ignore()) {
            self.levels.iter_mut().for_each(|level| level.rules = Default::default());
        } else if let Match::Ignore(rule) = self.decision(&format!("{prefix}{ANY_NAME}"), false) {
            self.lifted = Some(rule.into());
        }
    }

    pub(crate) fn leave(&mut self) {
        self.levels.pop();
    }

    pub(crate) fn decision(&self, path: &str, is_folder: bool) -> Match<&str> {
        let repository = self.levels.iter().rposition(|level| level.is_repository).unwrap_or(0);
        for (source, top) in [0, repository, repository].into_iter().enumerate() {
            for level in self.levels[top..].iter().rev() {
                let Some(rules) = &level.rules[source] else { continue };
                let Some(inside) = path.get(level.prefix_length..) else { continue };
                let decision = rules.matched(inside, is_folder).map(|rule| rule.original());
                if decision.inner().is_some_and(|rule| Some(*rule) != self.lifted.as_deref()) {
                    return decision;
                }
            }
        }
        Match::None
    }

    fn push(
        &mut self,
        prefix: &str,
        is_repository: bool,
        may_exist: impl Fn(&str) -> bool,
        skipped: &mut SkippedFiles,
    ) {
        let rules = IGNORE_FILES.map(|source| {
            source.split('/').next().filter(|name| may_exist(name))?;
            let path = format!("{prefix}{source}");
            let path = Path::new(&path);
            load(path).context("read", path).inspect_err(|error| skipped.add(error)).ok()?
        });
        self.levels.push(IgnoreLevel { prefix_length: prefix.len(), is_repository, rules });
    }
}

fn load(path: &Path) -> io::Result<Option<Gitignore>> {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};

    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| ChunkReader::new(file).read_to_end(&mut bytes)) {
        // Ancestors may lie beyond the grant, and in a worktree `.git` is a file.
        Err(error)
            if matches!(
                error.kind(),
                NotFound | PermissionDenied | NotADirectory | IsADirectory
            ) =>
        {
            return Ok(None);
        }
        outcome => outcome?,
    };
    let mut builder = GitignoreBuilder::new(".");
    for line in decode(&bytes, None).text.lines() {
        // For git too, a malformed line matches nothing and the others still hold.
        let _malformed = builder.add_line(None, line);
    }
    builder.build().map(Some).map_err(io::Error::other)
}
