//! A call within a call. The inner one has an overlay of its own, with its own permissions, above
//! the outer one's. So a failed inner call leaves nothing, and what it read is in the outer read set.

use std::{
    collections::{HashMap, HashSet},
    io, mem,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use crate::{
    change::Change,
    command::CommandFiles,
    content::{Content, Quota, StagedBuffer},
    disk::Kind,
    layer::{Layer, Node, NodeBody, SharedNode},
    locator::Locator,
    overlay::Overlay,
    permissions::Permissions,
    transaction::Transaction,
};

/// An outer call's files, as its inner calls see them. It has them only during a [`Loan`].
#[derive(Clone)]
pub struct OuterFiles {
    state: Arc<Mutex<OuterState>>,
    quota: Quota,
}

#[derive(Default)]
struct OuterState {
    layer: Layer,
    command_files: CommandFiles,
    checked_elsewhere: HashSet<PathBuf>,
}

/// Gives the outer call its files back when it is dropped.
pub struct Loan<'a> {
    overlay: &'a mut Overlay,
    files: &'a OuterFiles,
}

/// The link from an inner call's layer to the one below it.
#[derive(Clone)]
pub(crate) struct OuterLayer {
    files: OuterFiles,
    /// The inner call's scratch folder and cache, which are not the outer call's.
    private: Vec<PathBuf>,
    /// What is read goes in the outer call's read set.
    pub(crate) is_tracked: bool,
}

impl OuterLayer {
    pub(crate) fn covers(&self, path: &Path) -> bool {
        !self.private.iter().any(|folder| path.starts_with(folder))
    }

    pub(crate) fn with<T>(&self, read: impl FnOnce(&mut Layer) -> T) -> T {
        let layer = &mut self.files.state.lock().layer;
        if self.is_tracked { read(layer) } else { layer.untracked(read) }
    }
}

impl OuterFiles {
    /// Creates the place where `overlay` will lend its files.
    pub fn of(overlay: &Overlay) -> Self {
        Self { state: Arc::default(), quota: overlay.quota.clone() }
    }

    /// Takes the overlay's files, with all that it has staged.
    pub fn borrow<'a>(&'a self, overlay: &'a mut Overlay) -> Loan<'a> {
        overlay.stage_pending();
        self.swap(overlay);
        Loan { overlay, files: self }
    }

    /// Returns a new overlay for one inner call.
    pub fn overlay(&self, permissions: Permissions) -> Overlay {
        let private = permissions.scratch.iter().chain(&permissions.cache).cloned().collect();
        let outer = Some(OuterLayer { files: self.clone(), private, is_tracked: true });
        let mut overlay =
            Overlay::on(Layer { outer, ..Layer::default() }, permissions, self.quota.share());
        let output_roots = &self.state.lock().command_files.output_roots;
        overlay.command_files.output_roots.clone_from(output_roots);
        overlay
    }

    /// Returns a locator that sees what the outer call has staged.
    pub fn locator(&self) -> Locator {
        let outer = OuterLayer { files: self.clone(), private: Vec::new(), is_tracked: false };
        Locator::on(Layer { outer: Some(outer), ..Layer::default() })
    }

    /// Makes an inner call's changes the outer call's. A file that the outer call has open follows
    /// an edit or a move. If it cannot, later writes to it fail.
    pub fn absorb(&self, transaction: Transaction) {
        let OuterState { layer, command_files, checked_elsewhere } = &mut *self.state.lock();
        command_files.extend(transaction.command_files);
        let changes: Vec<_> = transaction.changes.into_iter().chain(transaction.output).collect();
        let mut edited = HashMap::new();
        let mut removed = HashMap::new();
        for change in &changes {
            let Some(open) = open_file_at(layer, &change.path) else { continue };
            let identity = open.lock().stat.identity;
            match change.kinds() {
                [_, Some(Kind::File)] => edited.insert(change.path.clone(), open),
                _ => removed.insert(identity, open),
            };
        }
        for Change { path, mut after, .. } in changes {
            after.iter_mut().for_each(|node| node.must_lead_within_grant = false);
            let moved = after.as_ref().and_then(|node| removed.remove(&node.stat.identity));
            match moved.or_else(|| edited.remove(&path)).zip(after.as_ref()) {
                Some((open, node)) if self.follow(layer, &open, node.clone()).is_ok() => {
                    layer.staged.insert(path.clone(), Some(open));
                }
                unfollowed => {
                    unfollowed.iter().for_each(|(open, _)| open.lock().is_detached = true);
                    layer.set(&path, after);
                }
            }
            checked_elsewhere.insert(path);
        }
        edited.values().chain(removed.values()).for_each(|open| open.lock().is_detached = true);
    }

    /// A handle can read from the disk only the file that it was opened on.
    fn follow(&self, layer: &mut Layer, open: &SharedNode, mut node: Node) -> io::Result<()> {
        let opened_on = open.lock().source().map(PathBuf::from);
        if let Some(source) = node.source().filter(|it| opened_on.as_deref() != Some(it)) {
            let copy = StagedBuffer::filled(layer.open(source)?, &self.quota)?;
            node.body = NodeBody::File(Content::Staged(copy.into()));
        }
        *open.lock() = node;
        Ok(())
    }

    fn swap(&self, overlay: &mut Overlay) {
        let state = &mut *self.state.lock();
        mem::swap(&mut state.layer, &mut overlay.layer);
        mem::swap(&mut state.command_files, &mut overlay.command_files);
        mem::swap(&mut state.checked_elsewhere, &mut overlay.checked_elsewhere);
        overlay.last_folder = None;
    }
}

fn open_file_at(layer: &Layer, path: &Path) -> Option<SharedNode> {
    let node = layer.staged.get(path)?.as_ref()?;
    // A hard link's other names hold its node too.
    (Arc::strong_count(node) > 1 && !node.lock().is_hard_linked).then(|| node.clone())
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.files.swap(self.overlay);
    }
}
