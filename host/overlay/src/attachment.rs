//! The host's own files that land in a call's commit, such as its timers and events.

use std::{
    io::{self, Read},
    path::Path,
};

use crate::{
    change::Role,
    content::{Buffer, Content, Quota},
    layer::{Body, Layer, Node},
    transaction::Transaction,
};

/// No rights are checked. Paths must be real, in folders that exist, and out of the guest's reach.
pub struct Attachment {
    layer: Layer,
    quota: Quota,
}

impl Attachment {
    /// Empty. What is put in it counts against `quota`.
    pub fn new(quota: Quota) -> Self {
        Self { layer: Layer::recording(), quota }
    }

    /// Reads a file and stages its removal, so that of all who take it, only one can commit.
    pub fn take(&mut self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        if self.layer.below(path)?.is_none() {
            return Ok(None);
        }
        self.layer.open(path)?.read_to_end(&mut bytes)?;
        self.layer.set(path, None);
        Ok(Some(bytes))
    }

    /// With no contents, removes the file.
    pub fn put(&mut self, path: &Path, contents: Option<&[u8]>) -> io::Result<()> {
        let buffer = contents.map(|bytes| Buffer::filled(bytes, &self.quota)).transpose()?;
        let node =
            buffer.map(|buffer| Node::new(Body::File(Content::Staged(buffer.into())), Some(0o600)));
        self.layer.set(path, node);
        Ok(())
    }
}

impl Transaction {
    /// Only the files that `lasting` accepts are shown in diffs and taken back by undo.
    pub fn attach(
        &mut self,
        mut attachment: Attachment,
        lasting: impl Fn(&Path) -> bool,
    ) -> io::Result<()> {
        let changes = attachment.layer.take_changes()?;
        let mut attached = Self::new(changes, &mut attachment.layer);
        for change in &mut attached.changes {
            change.transient = !lasting(&change.path);
            change.role = Role::Data;
        }
        self.observed.append(&mut attached.observed);
        self.changes.append(&mut attached.changes);
        self.changes.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(())
    }
}
