//! Sums up in one line the changes that nobody would read one by one.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use agentos_protocol::change::{ChangeKind, FileChange};
use agentos_text as text;

use crate::{build_output, diff, disk::Kind, git, paths::is_within};

/// When commands create or delete more entries than this, those are counted by folder.
const MAX_LISTED_ENTRIES: usize = 1000;

/// An entry's kind before and after.
pub(crate) type Kinds = [Option<Kind>; 2];

/// Returns the kinds of a folder that was changed in this way.
pub(crate) fn folder_kinds(kind: ChangeKind) -> Kinds {
    [ChangeKind::Created, ChangeKind::Deleted]
        .map(|absent| (kind != absent).then_some(Kind::Folder))
}

#[derive(Default)]
struct Group {
    label: &'static str,
    /// What became of the group's own folder.
    kinds: Option<Kinds>,
    written: usize,
    deleted: usize,
}

/// Collects the changes that are summed up: build output, a repository's data, and very many files.
pub(crate) struct Summaries<'a> {
    folder: &'a Path,
    output_roots: &'a BTreeSet<PathBuf>,
    counts_files: bool,
    groups: BTreeMap<PathBuf, Group>,
}

impl<'a> Summaries<'a> {
    /// `by_commands` has the kinds of all the changes if commands made them, and is empty otherwise.
    pub(crate) fn new(
        folder: &'a Path,
        output_roots: &'a BTreeSet<PathBuf>,
        by_commands: impl Iterator<Item = Kinds>,
    ) -> Self {
        let counts_files = by_commands.filter(|it| it.contains(&None)).count() > MAX_LISTED_ENTRIES;
        Self { folder, output_roots, counts_files, groups: BTreeMap::new() }
    }

    /// Returns whether the change belongs to a summary, and so is not to be shown by itself.
    pub(crate) fn add(&mut self, path: &Path, kinds: Kinds) -> bool {
        let Some((top, label)) = self.group_of(path, kinds) else { return false };
        if !self.groups.contains_key(top) {
            self.groups.insert(top.into(), Group { label, ..Group::default() });
        }
        let Some(group) = self.groups.get_mut(top) else { return false };
        match kinds {
            _ if path.as_os_str() == top.as_os_str() => group.kinds = Some(kinds),
            [_, Some(Kind::Folder)] | [Some(Kind::Folder), None] => {}
            [_, None] => group.deleted += 1,
            _ => group.written += 1,
        }
        true
    }

    fn group_of<'p>(&self, path: &'p Path, kinds: Kinds) -> Option<(&'p Path, &'static str)>
    where
        'a: 'p,
    {
        let is_folder = kinds[1].or(kinds[0]) == Some(Kind::Folder);
        if let Some(root) = build_output::root_of(path, self.output_roots) {
            return Some((root, "Build output"));
        }
        if let Some(data) = git::data_folder(path) {
            return (is_folder || !git::is_configuration(path))
                .then_some((data, "Repository data"));
        }
        if !(self.counts_files && kinds.contains(&None) && is_within(path, self.folder)) {
            return None;
        }
        let top = path.ancestors().find(|it| it.parent() == Some(self.folder))?;
        Some((if top == path && !is_folder { self.folder } else { top }, "Many files"))
    }

    pub(crate) fn finish(self) -> impl Iterator<Item = FileChange> {
        self.groups.into_iter().map(move |(top, Group { label, kinds, written, deleted })| {
            let mut change =
                diff::summary(&top, kinds.unwrap_or([Some(Kind::Folder); 2]), self.folder);
            if top == self.folder {
                change.path = "./".into();
            }
            let counts = [(written, "written"), (deleted, "deleted")].into_iter();
            let counts: Vec<_> = counts
                .filter(|(count, _)| *count > 0)
                .map(|(count, verb)| format!("{} {verb}", text::count(count, "file")))
                .collect();
            let what = match change.kind {
                _ if !counts.is_empty() => counts.join(", "),
                ChangeKind::Created => "created".into(),
                ChangeKind::Modified => "changed".into(),
                ChangeKind::Deleted => "deleted".into(),
            };
            change.diff = format!("{label} in {}: {what}\n", change.path.escape_debug());
            change
        })
    }
}
