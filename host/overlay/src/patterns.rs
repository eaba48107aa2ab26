//! Patterns for names. They match at any depth, in any letter case and in any Unicode form.

use std::{
    borrow::Cow,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use agentos_protocol::policy::wildcard_matches;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use unicode_normalization::UnicodeNormalization;

const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

/// Returns one form for all the spellings that some file system takes for the same name.
pub fn fold(name: &OsStr) -> Cow<'_, str> {
    // `to_str` is several times as quick, and a search folds every name.
    let name = name.to_str().map_or_else(|| name.to_string_lossy(), Cow::Borrowed);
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

struct NamePattern {
    text: &'static str,
    /// The folded parts, last first.
    parts: Vec<String>,
    /// The first and last bytes that a name needs, unless a `*` stands there.
    ends: [Option<u8>; 2],
}

/// Built-in patterns, which have only `*` and `/`. Unlike globs, they cost nothing to compile.
pub struct NamePatterns(Vec<NamePattern>);

impl NamePatterns {
    /// Prepares the patterns for matching. A pattern may start with `!`, which does not take part
    /// in the match.
    pub fn new(texts: &[&'static str]) -> Self {
        let pattern = |text: &&'static str| {
            let parts = text.trim_start_matches('!').rsplit('/');
            let parts: Vec<_> = parts.map(|part| fold(part.as_ref()).into_owned()).collect();
            let ends = ends(&parts[0]).map(|end| end.filter(|byte| *byte != b'*'));
            NamePattern { text, parts, ends }
        };
        Self(texts.iter().map(pattern).collect())
    }

    /// Returns whether a pattern matches `path` or a folder above it.
    pub fn cover(&self, path: &Path) -> bool {
        let mut named = path.ancestors().filter_map(|path| Some((path, fold(path.file_name()?))));
        named.any(|(path, name)| self.last_match(path, &name).is_some())
    }

    /// Returns the last pattern that matches. `name` is the last part of `path`, folded.
    pub(crate) fn last_match(&self, path: &Path, name: &str) -> Option<&str> {
        // A search asks about every file, and two bytes rule out nearly every pattern.
        let has = ends(name);
        let may_match = |it: &&NamePattern| {
            (0..2).all(|end| it.ends[end].is_none() || it.ends[end] == has[end])
        };
        let found = self.0.iter().filter(may_match).rfind(|pattern| {
            let mut above = path.iter().rev().skip(1);
            let mut matches =
                |part| above.next().is_some_and(|it| wildcard_matches(part, &fold(it)));
            wildcard_matches(&pattern.parts[0], name)
                && pattern.parts[1..].iter().all(|part| matches(part))
        });
        found.map(|pattern| pattern.text)
    }
}

/// The user's patterns, in the syntax of `.gitignore` and of a shell's globs.
pub(crate) struct Globs {
    set: GlobSet,
    /// The pattern that each glob in the set came from.
    sources: Vec<String>,
}

impl Globs {
    /// Compiles the patterns. An error names the pattern that cannot work, and says why.
    pub(crate) fn new(patterns: &[String]) -> Result<Self, String> {
        let mut set = GlobSetBuilder::new();
        let mut sources = Vec::new();
        for pattern in patterns.iter().map(|pattern| pattern.trim()) {
            let unusable = |why: &dyn std::fmt::Display| format!("`{pattern}` cannot work: {why}");
            let body = pattern.strip_prefix('!').unwrap_or(pattern);
            for glob in globs_for(body).map_err(|why| unusable(&why))? {
                let glob = GlobBuilder::new(&fold(glob.as_ref()))
                    .literal_separator(true)
                    .empty_alternates(true)
                    .build();
                set.add(glob.map_err(|error| unusable(error.kind()))?);
                sources.push(pattern.to_owned());
            }
        }
        Ok(Self { set: set.build().map_err(|error| error.to_string())?, sources })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub(crate) fn last_match(&self, path: &Path) -> Option<&str> {
        if self.is_empty() {
            return None;
        }
        let matches = self.set.matches(&*fold(path.as_os_str()));
        matches.into_iter().max().map(|index| self.sources[index].as_str())
    }
}

/// Returns the globs over real paths that together mean what one pattern does.
fn globs_for(pattern: &str) -> Result<Vec<String>, &'static str> {
    let parts: Vec<_> = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let mut escaped = pattern.split('\\').skip(1).filter_map(|rest| rest.chars().next());
    let braces =
        pattern.find('{').zip(pattern.rfind('}')).and_then(|(start, end)| pattern.get(start..end));
    let braces = braces.unwrap_or_default();
    match parts[..] {
        [] => return Err("it names nothing"),
        _ if parts.contains(&"..") => {
            return Err("no real path has `..` in it. Give the whole path");
        }
        _ if escaped.any(char::is_alphanumeric) => return Err("join names with `/`, and not `\\`"),
        [first, _, ..]
            if first.starts_with(['$', '%']) || (first != "~" && first.starts_with('~')) =>
        {
            return Err("only `~/` is expanded. Start with that, or give the whole path");
        }
        _ if ["{~/", ",~/", "{/", ",/", "{$", ",$"].iter().any(|start| braces.contains(start)) => {
            return Err("a whole path cannot be one of several in braces. List each by itself");
        }
        _ if braces.contains("{ ") || braces.contains(", ") => {
            return Err(
                "a space after `{` or `,` would be part of the name. Leave it out, or write `[ ]`",
            );
        }
        _ if braces.contains("..")
            || ["@(", "!(", "+(", "*("]
                .iter()
                .any(|it| pattern.contains(it) && pattern.contains('|')) =>
        {
            return Err(
                "ranges in braces and extended globs are not known. Write `[1-3]` or `{a,b}`",
            );
        }
        _ if braces.is_empty() && [",*", ", *"].iter().any(|it| pattern.contains(it)) => {
            return Err(
                "a comma joins patterns only inside braces. List each by itself, or write `[,]` for a comma in a name",
            );
        }
        _ if pattern
            .replace("\\[", "")
            .split('[')
            .skip(1)
            .any(|rest| rest.split_once(']').is_some_and(|it| !it.0.is_ascii())) =>
        {
            return Err(
                "`[ ]` takes only ASCII characters. Write `{a,b}`, or `\\[` for the bracket itself",
            );
        }
        _ => {}
    }
    let (root, parts) = match parts.split_first() {
        Some((&"~", rest)) => (Some(std::env::home_dir().ok_or("HOME is not set")?), rest),
        _ => (None, &parts[..]),
    };
    let escape = |path: &Path| globset::escape(path.to_string_lossy().trim_end_matches('/'));
    let beneath = |start: &str, parts: &[&str]| [&[start], parts].concat().join("/");
    let start = root.as_deref().map_or("**".into(), escape);
    let mut globs = vec![beneath(&start, parts)];
    // `[id].tsx` is a common file name, and it is better to hide both readings than the wrong one.
    if pattern.contains('[') && !pattern.contains('\\') {
        let literal = parts.join("/").replace('[', "\\[").replace(']', "\\]");
        globs.push(beneath(&start, &[&literal]));
    }
    // Paths are judged by where they lead, so a whole path is matched with its links followed too.
    if let Some(root) = root.or_else(|| pattern.starts_with('/').then(|| "/".into())) {
        let plain = parts.iter().take_while(|part| !part.contains(GLOB_CHARACTERS)).count();
        globs.extend((0..=plain).rev().find_map(|count| {
            let real = root.join(PathBuf::from_iter(&parts[..count])).canonicalize().ok()?;
            Some(beneath(&escape(&real), &parts[count..]))
        }));
    }
    Ok(globs)
}
