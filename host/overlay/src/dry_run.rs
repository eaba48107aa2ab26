//! Takes transactions in place of the disk.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_protocol::change::FileChange;
use parking_lot::{Mutex, RwLock};

use crate::{
    change::Change,
    command::CommandFiles,
    content::Quota,
    diff,
    disk::{Disk, Kind},
    layer::{Node, NodeTree},
    transaction::Transaction,
};

/// The changes of many calls, each seen by the next, that are never committed.
pub struct DryRun {
    tree: Arc<RwLock<NodeTree<Node>>>,
    command_files: Mutex<CommandFiles>,
    quota: Quota,
}

impl DryRun {
    /// Creates a dry run with nothing staged. `quota` bounds all its calls together.
    pub fn new(quota: Quota) -> Self {
        Self { tree: Arc::default(), command_files: Mutex::default(), quota }
    }

    /// Starts from what this one has staged, and goes its own way.
    pub fn fork(&self, quota: Quota) -> Self {
        let command_files = self.command_files.lock().clone().into();
        Self { tree: Arc::new(RwLock::new(self.tree.read().clone())), command_files, quota }
    }

    pub(crate) fn tree(&self) -> Arc<RwLock<NodeTree<Node>>> {
        self.tree.clone()
    }

    pub(crate) fn output_roots(&self) -> BTreeSet<PathBuf> {
        self.command_files.lock().output_roots.clone()
    }

    pub(crate) fn quota(&self) -> Quota {
        self.quota.share()
    }

    /// Takes a call's changes in place of a commit, and checks for no conflict.
    pub fn absorb(&self, transaction: Transaction) {
        self.command_files.lock().extend(transaction.command_files);
        let changes = transaction.changes.into_iter().chain(transaction.output);
        self.tree.write().extend(changes.map(|Change { path, mut after, .. }| {
            // As a commit would, or a file that was deleted and made again would keep its old mode.
            if let Some(Node { stat, .. }) = &mut after {
                stat.mode.get_or_insert(if stat.kind == Kind::File { 0o644 } else { 0o755 });
            }
            (path, after)
        }));
    }

    /// Returns all that differs from the disk.
    pub fn describe(&self, folder: &Path) -> io::Result<Vec<FileChange>> {
        let mut disk = Disk::default();
        let mut changes = Vec::new();
        for (path, after) in self.tree.read().iter() {
            let before = Node::on_disk(path, &mut disk)?;
            changes.extend(Change::between(path.clone(), before, after.clone(), &mut disk)?);
        }
        let CommandFiles { output_roots, layers } = &*self.command_files.lock();
        Ok(diff::describe(&changes, &[], output_roots, !layers.is_empty(), folder))
    }
}
