//! A finished call's changes, and the dry run that may take them instead of the disk.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_protocol::{Code, Failure, change::FileChange};
use agentos_text as text;
use parking_lot::RwLock;

use crate::{
    change::{Change, Role},
    content::Quota,
    diff,
    disk::{Disk, Kind},
    error::Result,
    journal::Shape,
    layer::{Layer, Node, Tree},
    observed::{FolderSnapshot, Observed},
    operations::Overlay,
    rights::AccessMode,
};

/// What a call changed, and what it saw. Dropping it discards the changes.
#[derive(Default)]
pub struct Transaction {
    pub(crate) changes: Vec<Change>,
    pub(crate) observed: Vec<Arc<Observed>>,
}

/// Tells whether a call that was run again made the same changes.
#[derive(Clone, PartialEq)]
pub struct Fingerprint(Vec<(PathBuf, [Option<Shape>; 2])>);

impl Overlay {
    /// Fails if a write was refused for lack of room, even if the tool carried on regardless.
    pub fn check_quota(&self) -> Result<(), Failure> {
        if !self.quota.was_exceeded() {
            return Ok(());
        }
        let limit = text::size(self.quota.limit());
        Err(Failure::new(Code::LIMIT, format!("it staged more than {limit} of changes"))
            .hint("To allow more, raise limits.staged_mib in config.yaml."))
    }

    /// Ends a call. It is refused if it left a temporary file behind.
    pub fn finish(&mut self) -> Result<Transaction> {
        self.layer.staged.retain(|path, _| !self.rights.is_scratch(path));
        let changes = self.layer.take_changes()?;
        for Change { path, before, after, .. } in &changes {
            let new_folder =
                before.is_none() && after.as_ref().is_some_and(|it| it.stat.kind == Kind::Folder);
            if !(new_folder && self.rights.is_parent_of_argument(path)) {
                self.rights.check(path, AccessMode::Write)?;
            }
        }
        Ok(Transaction::new(changes, &mut self.layer))
    }
}

impl Transaction {
    pub(crate) fn new(changes: Vec<Change>, layer: &mut Layer) -> Self {
        Self { changes, observed: layer.observed.take().into_iter().map(Arc::new).collect() }
    }

    /// For a call that failed. Committing what is left tells whether it failed on stale data.
    pub fn discard_changes(&mut self) {
        self.changes.clear();
    }

    /// Makes the commit conflict if the watched folder has changed.
    pub fn require(&mut self, watch: &FolderSnapshot) {
        self.observed.push(watch.0.clone());
    }

    /// The real path of each entry that it creates, changes or deletes.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.changes.iter().map(|change| &change.path)
    }

    /// The real path of each symbolic link that it puts in place.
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
        let parted = self.changes.iter().filter(|change| change.parted_links() > 0);
        let warning = |change: &Change| {
            let path = diff::relative(&change.path, folder).display();
            let others = text::count(change.parted_links(), "other hard link");
            format!("{path} is now a file of its own. The old contents stay in its {others}.")
        };
        parted.map(warning).collect()
    }

    /// The same for two transactions that replace the same contents with the same contents.
    pub fn fingerprint(&self) -> io::Result<Fingerprint> {
        let mut disk = Disk::default();
        let mut shape =
            |node: &Option<Node>| node.as_ref().map(|node| Shape::of(node, &mut disk)).transpose();
        let lasting = self.changes.iter().filter(|change| !change.transient);
        let shapes =
            lasting.map(|it| Ok((it.path.clone(), [shape(&it.before)?, shape(&it.after)?])));
        shapes.collect::<io::Result<_>>().map(Fingerprint)
    }

    /// The changes with their diffs. Ask before committing, while the old contents are in place.
    pub fn describe(&self, folder: &Path) -> Vec<FileChange> {
        diff::describe(&self.changes, folder)
    }
}

/// The changes of many calls, each seen by the next, that are never committed.
pub struct DryRun {
    tree: Arc<RwLock<Tree<Node>>>,
    quota: Quota,
}

impl DryRun {
    /// Nothing is staged yet. `quota` bounds all its calls together.
    pub fn new(quota: Quota) -> Self {
        Self { tree: Arc::default(), quota }
    }

    /// Starts from what this one has staged, and goes its own way.
    pub fn fork(&self, quota: Quota) -> Self {
        Self { tree: Arc::new(RwLock::new(self.tree.read().clone())), quota }
    }

    pub(crate) fn tree(&self) -> Arc<RwLock<Tree<Node>>> {
        self.tree.clone()
    }

    pub(crate) fn quota(&self) -> Quota {
        self.quota.share()
    }

    /// Takes a call's changes in place of a commit, and checks for no conflict.
    pub fn absorb(&self, transaction: Transaction) {
        let changes = transaction.changes.into_iter();
        self.tree.write().extend(changes.map(|Change { path, mut after, .. }| {
            // As a commit would, or a file that was deleted and made again would keep its old mode.
            if let Some(Node { stat, .. }) = &mut after {
                stat.mode.get_or_insert(if stat.kind == Kind::File { 0o644 } else { 0o755 });
            }
            (path, after)
        }));
    }

    /// All that differs from the disk.
    pub fn describe(&self, folder: &Path) -> io::Result<Vec<FileChange>> {
        let mut disk = Disk::default();
        let mut changes = Vec::new();
        for (path, after) in self.tree.read().iter() {
            let before = Node::on_disk(path, &mut disk)?;
            changes.extend(Change::between(path.clone(), before, after.clone(), &mut disk)?);
        }
        Ok(diff::describe(&changes, folder))
    }
}
