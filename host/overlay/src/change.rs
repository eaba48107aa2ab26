//! The net effect of a layer: one before and after for each path that differs.

use std::{io, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    disk::{Disk, Kind},
    layer::{Layer, Node, NodeBody},
};

/// The owner of a file, which decides how the journal keeps it and how undo merges it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// One of the user's own files.
    #[default]
    File,
    /// One of the user's notes in the home.
    Note,
    /// A plugin's data, timer or event. It cannot push the others out of the journal.
    Data,
}

/// A list of changes is sorted by path, so a folder comes before what it holds.
pub(crate) struct Change {
    pub(crate) path: PathBuf,
    pub(crate) before: Option<Node>,
    pub(crate) after: Option<Node>,
    /// The change is committed with the rest, but no diff shows it and no undo takes it back.
    pub(crate) transient: bool,
    pub(crate) role: Role,
    /// A copy of the old contents that outlasts the journal, which then needs none of its own.
    pub(crate) rescued: Option<PathBuf>,
    /// The new entry in a command's layer, from where it can be moved into place with all it holds.
    pub(crate) source: Option<PathBuf>,
    /// A move lands the change, so the record has it only for the history and undo.
    pub(crate) is_carried: bool,
}

impl Change {
    pub(crate) fn new(path: PathBuf, before: Option<Node>, after: Option<Node>) -> Self {
        Self {
            path,
            before,
            after,
            transient: false,
            role: Role::File,
            rescued: None,
            source: None,
            is_carried: false,
        }
    }

    /// Returns the entry's kind before and after.
    pub(crate) fn kinds(&self) -> [Option<Kind>; 2] {
        [&self.before, &self.after].map(|node| node.as_ref().map(|node| node.stat.kind))
    }

    /// Returns `None` if `before` and `after` are alike.
    pub(crate) fn between(
        path: PathBuf,
        before: Option<Node>,
        mut after: Option<Node>,
        disk: &mut Disk,
    ) -> io::Result<Option<Self>> {
        let alike = match (&before, &mut after) {
            (None, None) => true,
            (Some(before), Some(after)) if before.stat.kind == after.stat.kind => {
                // Guests cannot copy modes, so one that saves by rename must not lose the old one.
                // A hard link has those of its other names.
                if !after.is_hard_linked {
                    after.stat.mode = after.stat.mode.or(before.stat.mode);
                    after.stat.owner = after.stat.owner.or(before.stat.owner);
                    after.extended = after.extended.take().or_else(|| before.extended.clone());
                }
                let times = |node: &Node| (node.stat.modified, node.stat.accessed);
                (before.stat.mode == after.stat.mode || before.stat.kind == Kind::Link)
                    && (!after.has_given_times || times(before) == times(after))
                    && (!after.is_hard_linked || before.stat.identity == after.stat.identity)
                    && same_body(before, after, disk)?
            }
            _ => false,
        };
        Ok((!alike).then(|| Self::new(path, before, after)))
    }

    /// Returns how many other names the file has that will go on showing its old contents.
    pub(crate) fn other_hard_links(&self) -> u64 {
        match (&self.before, &self.after) {
            (Some(old), Some(new)) if [old, new].map(|it| it.stat.kind) == [Kind::File; 2] => {
                old.stat.links.saturating_sub(1)
            }
            _ => 0,
        }
    }

    /// Returns the change at this file's earlier path, if it was moved here unchanged.
    pub(crate) fn moved_from<'a>(&self, changes: &'a [Self]) -> Option<&'a Self> {
        let after = self.after.as_ref().filter(|node| !node.is_in_layer)?;
        let source = after.source().filter(|source| *source != self.path)?;
        let index = changes.binary_search_by(|change| change.path.as_path().cmp(source)).ok()?;
        Some(&changes[index])
    }
}

pub(crate) fn same_body(before: &Node, after: &Node, disk: &mut Disk) -> io::Result<bool> {
    Ok(match (&before.body, &after.body) {
        _ if before.source().is_some() && before.source() == after.source() => true,
        (NodeBody::File(old), NodeBody::File(new)) => {
            before.stat.size == after.stat.size && old.digest(disk)? == new.digest(disk)?
        }
        (NodeBody::Link(old), NodeBody::Link(new)) => old == new,
        _ => true,
    })
}

impl Layer {
    pub(crate) fn take_changes(&mut self) -> io::Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (path, after) in std::mem::take(&mut self.staged) {
            let before = self.lower_node(&path)?;
            let after = after.map(|node| node.lock().clone());
            changes.extend(Change::between(path, before, after, &mut self.disk)?);
        }
        Ok(changes)
    }
}
