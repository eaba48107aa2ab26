//! Entries that land by one rename each, with no copy in the record: build output, and many new files.
//!
//! A commit takes whole folders of output out before its other changes, and a recovery puts those
//! back. All other moves follow the point at which the commit stands, and a recovery makes the ones
//! that are left. Each move can be tried again. What is taken out is kept for undo, up to a limit of
//! its own, in a folder that also holds the list of moves.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use agentos_protocol::Failure;
use agentos_storage::files::{self, PathContext};
use serde::{Deserialize, Serialize};

use super::{commit_fs::CommitFs, fail_point::fail_point, record::Record, store};
use crate::{
    command::write_entry,
    disk::{Disk, Kind, Stat, TEMPORARY_PREFIX},
    layer::Node,
    scratch_folder::{disk_usage, remove_tree},
    serde_path::{self, StoredPath},
};

const FOLDER: &str = "output";
const LIST: &str = "moves.json";
const KEPT: &str = "kept";
const SIZE: &str = "bytes";

/// One rename into or out of the user's tree.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Move {
    #[serde(with = "serde_path")]
    pub(crate) path: PathBuf,
    /// Where the entry comes from. `None` takes the entry at `path` out, if it still has `stamp`.
    pub(crate) source: Option<StoredPath>,
    /// A file's or a link's size and time. `None` stands for a folder.
    pub(crate) stamp: Option<Stamp>,
    /// The folder of build output that `path` is or is in. New files have none, since the record
    /// has their changes.
    pub(crate) root: Option<StoredPath>,
    /// The move comes before the commit's other changes, which may remove the folder above it.
    pub(crate) is_early: bool,
}

pub(crate) type Stamp = (u64, (i64, i64));

pub(crate) fn stamp(stat: &Stat) -> Option<Stamp> {
    match stat.kind {
        Kind::Folder => None,
        // A link that is copied to another disk loses its time.
        Kind::Link => Some((stat.size, (0, 0))),
        _ => Some((stat.size, stat.modified)),
    }
}

/// The folder with one commit's moves, and what they took out.
pub(super) struct MoveLog {
    folder: PathBuf,
    temporary_name: String,
}

impl MoveLog {
    pub(super) fn of(journal: &Path, record: &Record) -> Self {
        Self {
            folder: journal.join(FOLDER).join(format!("{:08}-{}", record.id, record.token)),
            temporary_name: format!("{TEMPORARY_PREFIX}{}-move", record.token),
        }
    }

    pub(super) fn write(&self, moves: &[Move]) -> Result<(), Failure> {
        fail_point().path_context("write", &self.folder)?;
        files::create_folder(&self.folder.join(KEPT))?;
        files::write(
            &self.folder.join(LIST),
            &serde_json::to_vec(moves).map_err(Failure::failed)?,
        )?;
        files::sync_parent(&self.folder)
    }

    /// Returns `None` if the list has been deleted.
    pub(super) fn read(&self) -> Option<Vec<Move>> {
        serde_json::from_slice(&fs::read(self.folder.join(LIST)).ok()?).ok()
    }

    /// Returns where the move at `index` puts the entry that it takes out.
    pub(super) fn slot(&self, index: usize) -> PathBuf {
        self.folder.join(KEPT).join(index.to_string())
    }

    pub(super) fn is_evicted(&self) -> bool {
        !self.folder.join(KEPT).exists()
    }

    /// Makes the early moves, and fails unless the folders of all the others can be changed.
    pub(super) fn begin(&self, moves: &[Move], commit_fs: &mut CommitFs) -> Result<(), Failure> {
        let mut checked = None;
        for (index, entry) in moves.iter().enumerate() {
            let folder = entry.path.parent().unwrap_or(&entry.path);
            if checked.replace(folder) != Some(folder) {
                commit_fs.check_changeable(folder).path_context("change", &entry.path)?;
            }
            if entry.is_early {
                self.make(index, entry, commit_fs).path_context("change", &entry.path)?;
            }
        }
        Ok(())
    }

    /// Makes the moves that are left. Returns what could not be done.
    pub(super) fn finish(&self, commit_fs: &mut CommitFs) -> Result<Option<Failure>, Failure> {
        let mut problem = None;
        for (index, entry) in self.read().iter().flatten().enumerate().filter(|it| !it.1.is_early) {
            let made = self.make(index, entry, commit_fs).path_context("change", &entry.path);
            problem = problem.or(made.err());
        }
        let bytes = disk_usage(&self.folder).to_string();
        // Without it, the kept output goes only with its record.
        fs::write(self.folder.join(SIZE), bytes).ok();
        Ok(problem.map(|failure| failure.hint("The other changes were made.")))
    }

    /// Puts back what the early moves took out, where its place is free, and deletes the log.
    pub(super) fn roll_back(&self, commit_fs: &mut CommitFs) -> Result<(), Failure> {
        for (index, entry) in self.read().iter().flatten().enumerate().filter(|it| it.1.is_early) {
            let source = Some(StoredPath(self.slot(index)));
            let back = Move { source, ..entry.clone() };
            self.make(index, &back, commit_fs).path_context("restore", &entry.path)?;
        }
        remove_tree(&self.folder).path_context("remove", &self.folder)
    }

    fn make(&self, index: usize, entry: &Move, commit_fs: &mut CommitFs) -> io::Result<()> {
        let path = &entry.path;
        let Some(StoredPath(source)) = &entry.source else {
            let slot = self.slot(index);
            let is_as_expected =
                commit_fs.disk.stat(path)?.is_some_and(|it| stamp(&it) == entry.stamp);
            let is_due = is_as_expected && !commit_fs.exists(&slot)?;
            return if is_due { self.rename_or_copy(path, &slot, commit_fs) } else { Ok(()) };
        };
        // It may have been moved already, alone or with its folder.
        if !commit_fs.exists(source)? {
            return Ok(());
        }
        match self.rename_or_copy(source, path, commit_fs) {
            // A build outside has made or removed it since.
            Err(error)
                if entry.root.is_some()
                    && matches!(
                        error.kind(),
                        ErrorKind::AlreadyExists | ErrorKind::NotFound | ErrorKind::NotADirectory
                    ) =>
            {
                Ok(())
            }
            moved => moved,
        }
    }

    /// Between two disks, the entry appears whole at one end before it goes whole at the other.
    fn rename_or_copy(&self, from: &Path, to: &Path, commit_fs: &mut CommitFs) -> io::Result<()> {
        match commit_fs.rename(from, to) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
            renamed => return renamed,
        }
        let [leaving, arriving] = [from, to].map(|it| it.with_file_name(&self.temporary_name));
        remove_tree(&leaving).and(remove_tree(&arriving))?;
        let copied = copy_tree(from, &arriving, &mut commit_fs.disk);
        let placed = copied.and_then(|()| commit_fs.rename(&arriving, to));
        remove_tree(&arriving).and(placed)?;
        commit_fs.rename(from, &leaving)?;
        remove_tree(&leaving)
    }
}

fn copy_tree(from: &Path, to: &Path, disk: &mut Disk) -> io::Result<()> {
    let node = Node::on_disk(from, disk)?.ok_or(ErrorKind::NotFound)?;
    if node.stat.kind != Kind::Folder {
        return write_entry(&node, to, disk);
    }
    fs::create_dir(to)?;
    for name in disk.list(from)?.into_keys() {
        copy_tree(&from.join(&name), &to.join(&name), disk)?;
    }
    File::open(to)?.set_permissions(fs::metadata(from)?.permissions())
}

/// Drops the oldest kept output until `limit` bytes are left, and the logs of records that have
/// gone. Those from the record `protected` on stay, so that the latest entry can be undone.
pub(super) fn evict(journal: &Path, limit: u64, protected: u64) {
    let mut logs = files::entries(&journal.join(FOLDER)).unwrap_or_default();
    logs.sort();
    let mut total = 0u64;
    for log in logs.iter().rev() {
        let name = log.file_name().unwrap_or_default().to_string_lossy();
        let Some(id) = name.split('-').next().and_then(|id| id.parse().ok()) else { continue };
        let size = fs::read_to_string(log.join(SIZE)).ok().and_then(|it| it.parse().ok());
        total = total.saturating_add(size.unwrap_or(0));
        // What cannot be removed now is tried again after the next commit.
        if id < protected && !store::path(journal, id).exists() {
            remove_tree(log).ok();
        } else if id < protected && total > limit && size.is_some() {
            // Renamed first, so that undo never finds a part of it.
            let doomed = log.join("evicted");
            fs::rename(log.join(KEPT), &doomed).ok();
            remove_tree(&doomed).and_then(|()| fs::remove_file(log.join(SIZE))).ok();
        }
    }
}
