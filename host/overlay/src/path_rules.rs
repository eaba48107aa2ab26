//! The names that no grant opens: secrets, version control and AgentOS's own files.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use agentos_protocol::Failure;

use crate::{
    disk::{Disk, Kind, TEMPORARY_PREFIX},
    error::Refusal,
    paths::split,
    patterns::{Globs, NamePatterns, fold},
};

/// Keynote's documents have this ending too.
const KEY_PATTERN: &str = "*.key";

#[rustfmt::skip]
const HIDDEN: &[&str] = &[
    ".env*", "!.env.example", "!.env.sample", "!.env.template",
    ".ssh", ".gnupg", ".password-store", ".aws", ".azure", ".kube",
    ".config/gcloud", ".config/gh", ".docker/config.json", ".cargo/credentials*",
    ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials",
    "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "!id_*.pub",
    "*.pem", KEY_PATTERN, "*.p12", "*.pfx", "*.ppk",
];

/// Whoever can write a repository's hooks or config can run programs.
const READ_ONLY: &[&str] = &[".git", ".hg", ".jj"];

/// Built-in and configured patterns. As in `.gitignore`, the last one that matches a name decides.
/// The user's come last.
struct RuleSet {
    built_in: NamePatterns,
    configured: Globs,
}

impl RuleSet {
    fn new(built_in: &[&'static str], configured: &[String], key: &str) -> Result<Self, Failure> {
        let configured = Globs::new(configured)
            .map_err(|problem| Failure::failed(format!("files.{key} in config.yaml: {problem}")))?;
        Ok(Self { built_in: NamePatterns::new(built_in), configured })
    }

    /// Returns the pattern that covers the last part of `path`, which folds to `name`.
    fn matching(&self, path: &Path, name: &str) -> Option<&str> {
        let found =
            self.configured.last_match(path).or_else(|| self.built_in.last_match(path, name));
        found.filter(|pattern| !pattern.starts_with('!'))
    }
}

/// The names that are hidden or read-only for every call: the built-in patterns, and the configured
/// ones.
pub struct PathRules {
    hidden: RuleSet,
    read_only: RuleSet,
    reserved: Vec<PathBuf>,
    /// The parts of each reserved path, folded.
    reserved_parts: Vec<Vec<String>>,
    /// Differs between two sets of rules that hide different names.
    identity: String,
}

impl PathRules {
    /// Adds the given patterns to the built-in ones. `reserved` are the real paths of the home and
    /// the cache. Fails if a pattern cannot work.
    pub fn new(
        hidden: &[String],
        read_only: &[String],
        reserved: Vec<PathBuf>,
    ) -> Result<Self, Failure> {
        Ok(Self {
            identity: format!("{HIDDEN:?}{hidden:?}{reserved:?}"),
            hidden: RuleSet::new(HIDDEN, hidden, "hidden")?,
            read_only: RuleSet::new(READ_ONLY, read_only, "read_only")?,
            reserved_parts: reserved
                .iter()
                .map(|it| it.iter().map(|part| fold(part).into()).collect())
                .collect(),
            reserved,
        })
    }

    pub(crate) fn identity(&self) -> &str {
        &self.identity
    }

    /// Returns the folders that belong to AgentOS itself.
    pub fn reserved(&self) -> &[PathBuf] {
        &self.reserved
    }

    /// Returns why `path`, or a folder above it, is hidden.
    pub fn why_hidden(&self, path: &Path) -> Option<Refusal> {
        path.ancestors().find_map(|path| self.hides(path, false))
    }

    /// Returns whether a part of `path` that lies beneath `top` is hidden, whatever `top` is.
    pub fn hides_beneath(&self, top: &Path, path: &Path) -> bool {
        path.ancestors().take_while(|it| *it != top).any(|it| self.hides(it, false).is_some())
    }

    /// Returns why `path` is hidden, given that its parent is not. With `moves_document`, a name
    /// like a key's is open while nothing has it, so that a presentation can be moved there.
    pub(crate) fn hides(&self, path: &Path, moves_document: bool) -> Option<Refusal> {
        let name = fold(split(path)?.1);
        let same = |parts: &Vec<String>| {
            parts.last().is_some_and(|last| *last == name)
                && parts.iter().map(String::as_str).eq(path.iter().map(fold))
        };
        if name.starts_with(TEMPORARY_PREFIX) || self.reserved_parts.iter().any(same) {
            return Some(Refusal::Reserved);
        }
        let pattern = self.hidden.matching(path, &name)?;
        let is_free = || matches!(Disk::default().stat(path), Ok(None));
        let is_excused = pattern == KEY_PATTERN
            && self.hidden.configured.last_match(path).is_none()
            && (is_keynote_document(path) || (moves_document && is_free()));
        (!is_excused).then(|| Refusal::Hidden(pattern.to_owned()))
    }

    /// Returns why `path` cannot change.
    pub(crate) fn protects(&self, path: &Path) -> Option<Refusal> {
        path.ancestors()
            .find_map(|path| self.read_only.matching(path, &fold(path.file_name()?)))
            .map(|pattern| Refusal::ReadOnly(pattern.to_owned()))
    }

    /// Works like [`Self::protects`] with only the user's patterns, since commands may run git.
    pub(crate) fn protects_from_commands(&self, path: &Path) -> Option<Refusal> {
        let configured = &self.read_only.configured;
        let mut above = path.ancestors().take_while(|_| !configured.is_empty());
        above
            .find_map(|path| configured.last_match(path).filter(|it| !it.starts_with('!')))
            .map(|pattern| Refusal::ReadOnly(pattern.to_owned()))
    }
}

/// Keynote saves a zip archive, or a folder with an index in it. No key is either.
pub(crate) fn is_keynote_document(path: &Path) -> bool {
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("key")) {
        return false;
    }
    let mut disk = Disk::default();
    match disk.stat(path).ok().flatten().map(|stat| stat.kind) {
        Some(Kind::File) => {
            let mut start = [0; 4];
            let read = disk.open(path).and_then(|mut file| file.read_exact(&mut start));
            read.is_ok() && start == *b"PK\x03\x04"
        }
        Some(Kind::Folder) => ["Index.zip", "index.apxl", "index.apxl.gz"]
            .iter()
            .any(|index| matches!(disk.stat(&path.join(index)), Ok(Some(_)))),
        _ => false,
    }
}
