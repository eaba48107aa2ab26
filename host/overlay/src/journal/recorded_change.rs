//! One path's change, as a record stores it.

use std::{io, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::recorded_node::RecordedNode;
use crate::{
    change::{Change, Role},
    content::Digest,
    disk::{Disk, Kind},
    git,
    layer::Node,
    serde_path,
};

#[derive(Serialize, Deserialize)]
pub(super) struct RecordedChange {
    #[serde(with = "serde_path")]
    pub(super) path: PathBuf,
    pub(super) before: Option<RecordedNode>,
    pub(super) after: Option<RecordedNode>,
    /// The backup of the old contents, if the entry was a file and they were not too large to keep.
    pub(super) kept: Option<Backup>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) edit: Option<StoredEdit>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) transient: bool,
    #[serde(default, skip_serializing_if = "is_users_file")]
    pub(super) role: Role,
    /// A move lands the change, so applying and recovery pass over it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) carried: bool,
    /// For a git index, a digest of what it stages afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) staged: Option<Digest>,
}

fn is_users_file(role: &Role) -> bool {
    *role == Role::File
}

/// The way in which one change is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ApplyMethod {
    /// A file or link takes another's place in one step, so the name is never missing.
    Replace,
    /// The old entry, if any, is set aside, and the new one, if any, is put in place.
    Exchange,
    /// A folder stays and gets another mode.
    SetMode,
}

impl RecordedChange {
    pub(super) fn of(change: &Change, disk: &mut Disk) -> io::Result<Self> {
        let index = change.after.as_ref().filter(|_| git::is_index(&change.path));
        let staged = index.map(|node| node.staged_digest(disk)).transpose()?.flatten();
        let sets_times = change.after.as_ref().is_some_and(|node| node.has_given_times);
        let mut recorded = |node: &Option<Node>| {
            node.as_ref().map(|it| RecordedNode::of(it, sets_times, disk)).transpose()
        };
        Ok(Self {
            path: change.path.clone(),
            before: recorded(&change.before)?,
            after: recorded(&change.after)?,
            kept: None,
            edit: None,
            transient: change.transient,
            role: change.role,
            carried: change.is_carried,
            staged,
        })
    }

    /// Returns the entry's kind before and after.
    pub(super) fn kinds(&self) -> [Option<Kind>; 2] {
        [&self.before, &self.after].map(|recorded| recorded.as_ref().map(RecordedNode::kind))
    }

    pub(super) fn method(&self) -> ApplyMethod {
        match self.kinds() {
            [Some(Kind::Folder), Some(Kind::Folder)] => ApplyMethod::SetMode,
            [Some(Kind::File | Kind::Link), Some(Kind::File | Kind::Link)] => ApplyMethod::Replace,
            _ => ApplyMethod::Exchange,
        }
    }
}

/// The location of a file's old contents.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Backup {
    /// The contents start this many bytes after the record's first line.
    Offset(u64),
    /// The contents are at the path of the change with this index.
    MovedTo(usize),
    /// The contents are in this file, which the journal never drops.
    Rescued(#[serde(with = "serde_path")] PathBuf),
}

/// The new contents are the old ones, with the bytes at `offset` between their start and their end.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct StoredEdit {
    pub(super) same_start: usize,
    pub(super) same_end: usize,
    pub(super) offset: u64,
}

impl StoredEdit {
    /// Returns the range of the new contents that is stored.
    pub(super) fn stored(self, after: &RecordedNode) -> std::ops::Range<usize> {
        self.same_start..(after.size() as usize).saturating_sub(self.same_end)
    }
}
