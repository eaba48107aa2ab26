//! Parses the output of `git status --porcelain -z --branch`.

use agentos_sdk::data;

pub(super) struct WorkingTree<'a> {
    pub(super) branch: Branch<'a>,
    /// The visible changes, sorted by their state.
    pub(super) files: Vec<FileStatus>,
    pub(super) has_hidden_files: bool,
}

pub(super) struct Branch<'a> {
    /// The branch's name, or `None` when HEAD is detached.
    pub(super) name: Option<&'a str>,
    pub(super) upstream: Option<&'a str>,
    /// Git's comparison with the upstream, such as `ahead 1, behind 2` or `gone`.
    pub(super) divergence: Option<&'a str>,
    pub(super) is_unborn: bool,
}

#[data]
pub(super) struct FileStatus {
    pub(super) path: String,
    pub(super) state: FileState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) change: Option<ChangeKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) from: Option<String>,
}

#[data]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub(super) enum FileState {
    Conflict,
    Staged,
    Unstaged,
    Untracked,
}

#[data]
#[derive(Clone, Copy)]
#[serde(rename_all = "lowercase")]
pub(super) enum ChangeKind {
    Added,
    Deleted,
    Renamed,
    Copied,
    Modified,
}

/// `prefix` is the working folder's path from the repository's root.
pub(super) fn parse<'a>(
    listing: &'a str,
    prefix: &str,
    is_visible: impl Fn(&str) -> bool,
) -> WorkingTree<'a> {
    let visible = |path: &'a str| {
        let path = path.strip_prefix(prefix)?;
        Some(if path.is_empty() { "./" } else { path }).filter(|path| is_visible(path))
    };
    let mut fields = listing.split_terminator('\0');
    let branch = Branch::parse(fields.next().unwrap_or_default());
    let mut tree = WorkingTree { branch, files: Vec::new(), has_hidden_files: false };
    while let Some((code, path)) = fields.next().and_then(|entry| entry.split_at_checked(3)) {
        let source = code.contains(['R', 'C']).then(|| fields.next()).flatten().map(visible);
        let Some(path) = visible(path).filter(|_| source != Some(None)) else {
            tree.has_hidden_files = true;
            continue;
        };
        let file = |state, change| {
            let has_source = matches!(change, Some(ChangeKind::Renamed | ChangeKind::Copied));
            let from = source.flatten().filter(|_| has_source).map(str::to_owned);
            FileStatus { path: path.to_owned(), state, change, from }
        };
        match code.as_bytes() {
            [b'U', ..] | [_, b'U', _] | b"AA " | b"DD " => {
                tree.files.push(file(FileState::Conflict, None));
            }
            [b'?', ..] => tree.files.push(file(FileState::Untracked, None)),
            letters => {
                for (letter, state) in letters.iter().zip([FileState::Staged, FileState::Unstaged])
                {
                    tree.files.extend(change_kind(*letter).map(|kind| file(state, Some(kind))));
                }
            }
        }
    }
    tree.files.sort_by_key(|file| file.state);
    tree
}

fn change_kind(letter: u8) -> Option<ChangeKind> {
    Some(match letter {
        b' ' => return None,
        b'A' => ChangeKind::Added,
        b'D' => ChangeKind::Deleted,
        b'R' => ChangeKind::Renamed,
        b'C' => ChangeKind::Copied,
        _ => ChangeKind::Modified,
    })
}

impl<'a> Branch<'a> {
    /// A ref's name can hold neither a space nor two dots in a row.
    fn parse(header: &'a str) -> Self {
        let header = header.trim_start_matches("## ");
        let unborn = header.strip_prefix("No commits yet on ");
        let (refs, divergence) = split(unborn.unwrap_or(header), " [");
        let divergence = divergence.and_then(|it| it.strip_suffix(']'));
        let (name, upstream) = split(refs, "...");
        let name = (name != "HEAD (no branch)").then_some(name);
        Self { name, upstream, divergence, is_unborn: unborn.is_some() }
    }

    /// Returns how many commits the branch is `ahead` or `behind`.
    pub(super) fn commits(&self, direction: &str) -> u64 {
        let mut parts = self.divergence.unwrap_or_default().split(", ");
        parts.find_map(|part| part.strip_prefix(direction)?.trim().parse().ok()).unwrap_or(0)
    }
}

fn split<'a>(text: &'a str, separator: &str) -> (&'a str, Option<&'a str>) {
    text.split_once(separator).map_or((text, None), |(start, rest)| (start, Some(rest)))
}
