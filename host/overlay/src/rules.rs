//! The names that no grant opens: secrets, version control and AgentOS's own files.

use std::{
    borrow::Cow,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use agentos_home::config::FileRules;
use agentos_protocol::limit::wildcard_matches;
use unicode_normalization::UnicodeNormalization;

use crate::{disk::TEMPORARY_PREFIX, error::Refusal, resolve::split};

#[rustfmt::skip]
const HIDDEN: &[&str] = &[
    ".env*", "!.env.example", "!.env.sample", "!.env.template",
    ".ssh", ".gnupg", ".password-store", ".aws", ".azure", ".kube",
    ".config/gcloud", ".config/gh", ".docker/config.json", ".cargo/credentials*",
    ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials",
    "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "!id_*.pub",
    "*.pem", "*.key", "*.p12", "*.pfx", "*.ppk",
];

/// Whoever can write a repository's hooks or config can run programs.
const READ_ONLY: &[&str] = &[".git", ".hg", ".jj"];

/// One form for all the spellings that some file system takes for the same name.
pub fn fold(name: &OsStr) -> Cow<'_, str> {
    let name = name.to_string_lossy();
    if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return name;
    }
    if name.is_ascii() {
        return name.to_ascii_lowercase().into();
    }
    // HFS+ skips these when it compares names.
    let counts = |c: &char| !matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let letters = name.nfkd().filter(counts).flat_map(char::to_uppercase);
    letters.flat_map(char::to_lowercase).collect::<String>().into()
}

fn ends(name: &str) -> [Option<u8>; 2] {
    [name.bytes().next(), name.bytes().next_back()]
}

struct Pattern {
    text: String,
    exception: bool,
    /// The folded parts, last first.
    parts: Vec<String>,
    /// The first and last bytes that a name needs, unless a `*` stands there.
    ends: [Option<u8>; 2],
}

/// As in `.gitignore`, the last pattern that matches a name decides.
struct Patterns(Vec<Pattern>);

impl Patterns {
    fn new(built_in: &[&str], configured: &[String]) -> Self {
        let texts = built_in.iter().copied().chain(configured.iter().map(String::as_str));
        let patterns = texts.map(|text| {
            let parts = text.trim_start_matches('!').rsplit('/');
            let parts = parts.filter(|part| !matches!(*part, "" | "." | "**"));
            let parts: Vec<_> = parts.map(|part| fold(part.as_ref()).into_owned()).collect();
            let ends =
                ends(parts.first().map_or("", |it| it)).map(|end| end.filter(|it| *it != b'*'));
            Pattern { text: text.to_owned(), exception: text.starts_with('!'), parts, ends }
        });
        Self(patterns.filter(|pattern| !pattern.parts.is_empty()).collect())
    }

    /// The pattern that covers the last part of `path`, which folds to `name`.
    fn matching(&self, path: &Path, name: &str) -> Option<String> {
        // A search asks about every file, and two bytes rule out nearly every pattern.
        let has = ends(name);
        let may_match =
            |it: &&Pattern| (0..2).all(|end| it.ends[end].is_none() || it.ends[end] == has[end]);
        let found = self.0.iter().filter(may_match).rfind(|pattern| {
            let mut above = path.iter().rev().skip(1);
            let mut matches =
                |part| above.next().is_some_and(|it| wildcard_matches(part, &fold(it)));
            wildcard_matches(&pattern.parts[0], name)
                && pattern.parts[1..].iter().all(|part| matches(part))
        });
        found.filter(|pattern| !pattern.exception).map(|pattern| pattern.text.clone())
    }
}

/// What is hidden or read-only for every call: the built-in patterns, and the configured ones.
pub struct Rules {
    hidden: Patterns,
    read_only: Patterns,
    reserved: Vec<PathBuf>,
}

impl Rules {
    /// `reserved` are the real paths of the home and the cache.
    pub fn new(configured: &FileRules, reserved: Vec<PathBuf>) -> Self {
        Self {
            hidden: Patterns::new(HIDDEN, &configured.hidden),
            read_only: Patterns::new(READ_ONLY, &configured.read_only),
            reserved,
        }
    }

    /// Why `path` is out of sight, given that its parent is not.
    pub(crate) fn hides(&self, path: &Path) -> Option<Refusal> {
        let name = fold(split(path)?.1);
        let same = |reserved: &PathBuf| {
            split(reserved).is_some_and(|(_, reserved)| fold(reserved) == name)
                && reserved.iter().map(fold).eq(path.iter().map(fold))
        };
        if name.starts_with(TEMPORARY_PREFIX) || self.reserved.iter().any(same) {
            return Some(Refusal::Reserved);
        }
        self.hidden.matching(path, &name).map(Refusal::Hidden)
    }

    /// Why `path` cannot change.
    pub(crate) fn protects(&self, path: &Path) -> Option<Refusal> {
        path.ancestors()
            .find_map(|path| self.read_only.matching(path, &fold(path.file_name()?)))
            .map(Refusal::ReadOnly)
    }
}
