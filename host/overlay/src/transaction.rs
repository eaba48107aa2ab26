//! A finished call's changes, ready to be committed.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_protocol::change::FileChange;
use agentos_text as text;

use crate::{
    change::{Change, Role},
    diff,
    disk::{Disk, Kind},
    layer::{Layer, Node},
    paths::relative,
    read_set::ReadSet,
    signature::ContentSignature,
    snapshot::FolderSnapshot,
};

/// A call's changes, and its read set. Dropping it discards the changes.
#[derive(Default)]
pub struct Transaction {
    pub(crate) changes: Vec<Change>,
    pub(crate) read_sets: Vec<Arc<ReadSet>>,
}

/// Tells whether a call that was run again made the same changes.
#[derive(Clone, PartialEq)]
pub struct Fingerprint(Vec<(PathBuf, [Option<ContentSignature>; 2])>);

impl Transaction {
    pub(crate) fn new(changes: Vec<Change>, layer: &mut Layer) -> Self {
        Self { changes, read_sets: layer.read_set.take().into_iter().map(Arc::new).collect() }
    }

    /// Drops the changes of a call that failed. Committing what is left tells whether it failed on
    /// stale data.
    pub fn discard_changes(&mut self) {
        self.changes.clear();
    }

    /// Makes the commit conflict if the watched folder has changed.
    pub fn require(&mut self, snapshot: &FolderSnapshot) {
        self.read_sets.push(snapshot.0.clone());
    }

    /// Returns the real path of each entry that the transaction creates, changes or deletes.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.changes.iter().map(|change| &change.path)
    }

    /// Returns the real path of each symbolic link that the transaction puts in place.
    pub fn new_links(&self) -> impl Iterator<Item = &PathBuf> {
        let is_link =
            |change: &&Change| change.after.as_ref().is_some_and(|it| it.stat.kind == Kind::Link);
        self.changes.iter().filter(is_link).map(|change| &change.path)
    }

    /// Says whose each changed file is. Otherwise all count as the user's.
    pub fn assign_roles(&mut self, role_of: impl Fn(&Path) -> Role) {
        self.changes.iter_mut().for_each(|change| change.role = role_of(&change.path));
    }

    /// Keeps the changes beneath `folder` out of the history, so that no undo takes them back.
    pub fn make_final(&mut self, folder: &Path) {
        for change in self.changes.iter_mut().filter(|change| change.path.starts_with(folder)) {
            change.transient = true;
        }
    }

    /// Returns a sentence for each edit that parts a file from its other hard links.
    pub fn warnings(&self, folder: &Path) -> Vec<String> {
        let parted = self.changes.iter().filter(|change| change.other_hard_links() > 0);
        let warning = |change: &Change| {
            let path = relative(&change.path, folder).display();
            let others = text::count(change.other_hard_links(), "other hard link");
            format!("{path} is now a file of its own. The old contents stay in its {others}.")
        };
        parted.map(warning).collect()
    }

    /// Returns a value that is equal for two transactions which replace the same contents with the
    /// same contents.
    pub fn fingerprint(&self) -> io::Result<Fingerprint> {
        let mut disk = Disk::default();
        let mut shape = |node: &Option<Node>| {
            node.as_ref().map(|node| ContentSignature::of(node, &mut disk)).transpose()
        };
        let undoable = self.changes.iter().filter(|change| !change.transient);
        let shapes =
            undoable.map(|it| Ok((it.path.clone(), [shape(&it.before)?, shape(&it.after)?])));
        shapes.collect::<io::Result<_>>().map(Fingerprint)
    }

    /// Returns the changes with their diffs. Ask before committing, while the old contents are in
    /// place.
    pub fn describe(&self, folder: &Path) -> Vec<FileChange> {
        diff::describe(&self.changes, folder)
    }
}
