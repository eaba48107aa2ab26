//! The host's own files that join a call's commit, such as its timers and events.

use std::{
    io::{self, Read},
    path::Path,
};

use crate::{
    change::Role,
    content::{Content, Quota, StagedBuffer},
    layer::{Layer, Node, NodeBody},
    transaction::Transaction,
};

/// Changes to the host's own files, to be added to a [`Transaction`]. No permissions are checked.
/// Paths must be real, in folders that exist, and out of the guest's reach.
pub struct Attachment {
    layer: Layer,
    quota: Quota,
}

impl Attachment {
    /// Creates an empty attachment. What is put in it counts against `quota`.
    pub fn new(quota: Quota) -> Self {
        Self { layer: Layer::tracking_reads(), quota }
    }

    /// Reads a file and stages its removal, so that of all who take it, only one can commit.
    pub fn take(&mut self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        if self.layer.lower_node(path)?.is_none() {
            return Ok(None);
        }
        self.layer.open(path)?.read_to_end(&mut bytes)?;
        self.layer.set(path, None);
        Ok(Some(bytes))
    }

    /// Stages a file's contents, or with `None` its removal.
    pub fn put(&mut self, path: &Path, contents: Option<&[u8]>) -> io::Result<()> {
        let buffer = contents.map(|bytes| StagedBuffer::filled(bytes, &self.quota)).transpose()?;
        let node = buffer
            .map(|buffer| Node::new(NodeBody::File(Content::Staged(buffer.into())), Some(0o600)));
        self.layer.set(path, node);
        Ok(())
    }
}

impl Transaction {
    /// Adds the attachment's changes to this transaction. Only the files that `is_undoable` accepts
    /// are shown in diffs and taken back by undo.
    pub fn attach(
        &mut self,
        mut attachment: Attachment,
        is_undoable: impl Fn(&Path) -> bool,
    ) -> io::Result<()> {
        let changes = attachment.layer.take_changes()?;
        let mut attached = Self::new(changes, &mut attachment.layer);
        for change in &mut attached.changes {
            change.transient = !is_undoable(&change.path);
            change.role = Role::Data;
        }
        self.read_sets.append(&mut attached.read_sets);
        self.changes.append(&mut attached.changes);
        self.changes.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(())
    }
}
