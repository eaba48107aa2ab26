//! A finished call's changes, ready to be committed.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_protocol::change::FileChange;
use agentos_text as text;

use crate::{
    build_output,
    change::{Change, Role},
    command::CommandFiles,
    diff,
    disk::{Disk, Kind},
    git,
    journal::Move,
    layer::{Layer, Node},
    merge::MAX_MERGE_BYTES,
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
    /// The changes to build output, which `moves` land.
    pub(crate) output: Vec<Change>,
    pub(crate) moves: Vec<Move>,
    pub(crate) command_files: CommandFiles,
    /// The changes take back those of a command.
    pub(crate) undoes_commands: bool,
}

/// Tells whether a call that was run again made the same changes.
#[derive(Clone, PartialEq)]
pub struct Fingerprint(Vec<(PathBuf, [Option<ContentSignature>; 2])>);

impl Transaction {
    pub(crate) fn new(changes: Vec<Change>, layer: &mut Layer) -> Self {
        let read_sets = layer.read_set.take().into_iter().map(Arc::new).collect();
        Self { changes, read_sets, ..Self::default() }
    }

    pub(crate) fn is_from_commands(&self) -> bool {
        self.undoes_commands || !self.command_files.layers.is_empty()
    }

    /// Returns whether a commit would change nothing.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.moves.is_empty()
    }

    /// Drops the changes of a call that failed. Committing what is left tells whether it failed on
    /// stale data.
    pub fn discard_changes(&mut self) {
        self.changes.clear();
        self.output.clear();
        self.moves.clear();
    }

    /// Makes the commit conflict if the watched folder has changed.
    pub fn require(&mut self, snapshot: &FolderSnapshot) {
        self.read_sets.push(snapshot.0.clone());
    }

    /// Returns the real path of each entry that the transaction creates, changes or deletes. Of
    /// build output, only the entries at the top of its folder count.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let tops = self.moves.iter().filter(|it| it.root.is_some()).map(|it| &it.path);
        let roots = &self.command_files.output_roots;
        let shallow = self
            .output
            .iter()
            .map(|it| &it.path)
            .filter(|it| it.parent().is_some_and(|it| roots.contains(it)));
        let output = tops.chain(shallow).filter_map(|path| {
            path.ancestors()
                .find(|it| roots.contains(*it) || it.parent().is_some_and(|it| roots.contains(it)))
        });
        let is_edit = |change: &&Change| !change.transient || change.role == Role::Data;
        self.changes.iter().filter(is_edit).map(|change| change.path.as_path()).chain(output)
    }

    /// Returns a changed file that decides what version control runs later. The config of a new
    /// repository does not count while it has only the usual settings.
    pub fn repository_configuration(&self) -> Option<&Path> {
        let is_plain = |change: &Change| {
            let read = |node: &Node| node.bytes(MAX_MERGE_BYTES, &mut Disk::default()).ok()?;
            let bytes = change.after.as_ref().filter(|_| change.before.is_none()).and_then(read);
            change.path.ends_with(".git/config")
                && bytes.is_some_and(|it| git::is_plain_config(&String::from_utf8_lossy(&it)))
        };
        let is_deleted = |folder: &Path| {
            let found = self.changes.binary_search_by(|it| it.path.as_path().cmp(folder));
            found.is_ok_and(|index| self.changes[index].after.is_none())
        };
        let counts = |change: &&Change| match change.kinds() {
            [_, Some(Kind::Link)] => git::is_repository_data(&change.path),
            [_, Some(Kind::Folder)] | [Some(Kind::Folder), None] => false,
            _ => {
                git::is_configuration(&change.path)
                    && !is_plain(change)
                    && !git::data_folder(&change.path).is_some_and(is_deleted)
            }
        };
        // A repository in build output can be a submodule of the one outside, whose git then enters it.
        let in_output = self.output.iter().filter(|change| change.after.is_some());
        self.changes
            .iter()
            .filter(|it| !it.transient)
            .chain(in_output)
            .find(counts)
            .map(|it| it.path.as_path())
    }

    /// Returns a new file that would make a folder which holds other files count as build output.
    pub fn output_marker(&self) -> Option<&Path> {
        let marks = |change: &&Change| {
            let holds_files = |folder| Disk::default().list(folder).is_ok_and(|it| !it.is_empty());
            change.before.is_none()
                && change.path.file_name().is_some_and(build_output::is_marker)
                && change.path.parent().is_some_and(holds_files)
        };
        self.changes.iter().find(marks).map(|change| change.path.as_path())
    }

    /// Returns the real path of each symbolic link that the transaction puts in place.
    pub fn new_links(&self) -> impl Iterator<Item = &Path> {
        let is_link =
            |change: &&Change| change.after.as_ref().is_some_and(|it| it.stat.kind == Kind::Link);
        self.changes.iter().filter(is_link).map(|change| change.path.as_path())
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
        let parted =
            self.changes.iter().filter(|change| change.other_hard_links() > 0 && !change.transient);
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
        // A commit that is made again has another time in it, and so another name.
        let is_compared =
            |path: &Path| !git::is_repository_data(path) || git::is_configuration(path);
        let undoable = self.changes.iter().filter(|it| !it.transient && is_compared(&it.path));
        let shapes =
            undoable.map(|it| Ok((it.path.clone(), [shape(&it.before)?, shape(&it.after)?])));
        shapes.collect::<io::Result<_>>().map(Fingerprint)
    }

    /// Returns the changes with their diffs. Ask before committing, while the old contents are in
    /// place.
    pub fn describe(&self, folder: &Path) -> Vec<FileChange> {
        let roots = &self.command_files.output_roots;
        diff::describe(&self.changes, &self.output, roots, self.is_from_commands(), folder)
    }
}
