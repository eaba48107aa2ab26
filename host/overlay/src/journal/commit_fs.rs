//! The file operations of a commit and of its recovery.

use std::{
    collections::HashSet,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use agentos_os::{
    files::{HandleDirBuilderExt, PermissionsExt, has_writer, may_change_modes_of, set_times},
    rename,
};
use cap_std::fs::DirBuilder;

use super::{fail_point::fail_point, record::Record, staging_slot::StagingSlot};
use crate::{
    disk::{Disk, Kind, none_if_absent},
    layer::Node,
};

/// A save takes less. A program that keeps a file open for longer, such as its log, is not saving.
const WRITERS_TIMEOUT: Duration = Duration::from_secs(1);

/// The disk, with the operations that a commit and its recovery are made of.
#[derive(Default)]
pub(super) struct CommitFs {
    pub(super) disk: Disk,
    waited_for_writers: Duration,
    synced: HashSet<PathBuf>,
    /// A command may have made a folder writable, changed it, and made it read-only again.
    overrides_modes: bool,
}

impl CommitFs {
    pub(super) fn for_record(record: &Record) -> Self {
        Self { overrides_modes: record.from_commands, ..Self::default() }
    }

    /// Fails if a folder is there and its entries cannot be changed.
    pub(super) fn check_changeable(&mut self, folder: &Path) -> io::Result<()> {
        match self.disk.stat(folder)?.and_then(|stat| stat.owner) {
            Some((owner, _)) if !may_change_modes_of(owner) => self.disk.check_writable(folder),
            _ => Ok(()),
        }
    }

    /// Runs `operation`. If a mode refuses it, runs it again with the user's own folders at and just
    /// above `paths` made writable for that moment.
    pub(super) fn overriding_modes<T>(
        &mut self,
        paths: &[&Path],
        operation: impl Fn() -> io::Result<T>,
    ) -> io::Result<T> {
        match operation() {
            Err(error) if self.overrides_modes && error.kind() == ErrorKind::PermissionDenied => {}
            outcome => return outcome,
        }
        let mut opened = Vec::new();
        for path in paths.iter().flat_map(|path| path.ancestors().take(2)) {
            let stat = self.disk.stat(path)?.filter(|stat| stat.kind == Kind::Folder);
            if let Some(mode) = stat.and_then(|it| it.mode).filter(|mode| mode & 0o200 == 0)
                && let Ok(folder) = self.disk.open(path)
                && folder.set_permissions(PermissionsExt::from_mode(mode | 0o200)).is_ok()
            {
                opened.push((folder, mode));
            }
        }
        let outcome = operation();
        for (folder, mode) in opened {
            folder.set_permissions(PermissionsExt::from_mode(mode))?;
        }
        outcome
    }

    pub(super) fn exists(&mut self, path: &Path) -> io::Result<bool> {
        Ok(self.disk.stat(path)?.is_some())
    }

    pub(super) fn node(&mut self, path: &Path) -> io::Result<Option<Node>> {
        Node::on_disk(path, &mut self.disk)
    }

    /// Works like [`Self::node`], for an entry that has just lost its name. An editor that opened
    /// the file before that may be about to write, so this waits for it.
    pub(super) fn displaced(&mut self, path: &Path) -> io::Result<Option<Node>> {
        if self.disk.stat(path)?.is_some_and(|stat| stat.kind == Kind::File) {
            let file = self.disk.open(path)?;
            while self.waited_for_writers < WRITERS_TIMEOUT && has_writer(&file) {
                let started = Instant::now();
                thread::sleep(Duration::from_millis(1));
                self.waited_for_writers += started.elapsed();
            }
        }
        self.node(path)
    }

    /// Fails with `AlreadyExists` if something is at `to`.
    pub(super) fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let moves_folder = self.disk.stat(from)?.is_some_and(|stat| stat.kind == Kind::Folder);
        let paths = [from, to];
        let (source, from) = self.disk.parent(from)?;
        let (target, to) = self.disk.parent(to)?;
        fail_point()?;
        let renamed =
            self.overriding_modes(&paths, || rename::no_replace((&source, from), (&target, to)));
        if moves_folder {
            self.disk.clear_cache();
        }
        renamed
    }

    /// Puts `incoming` at `path`, and whatever is there at that instant at `aside`.
    pub(super) fn displace(
        &mut self,
        incoming: &Path,
        path: &Path,
        aside: &Path,
    ) -> io::Result<()> {
        let (source, from) = self.disk.parent(incoming)?;
        let (target, to) = self.disk.parent(path)?;
        fail_point()?;
        if self.overriding_modes(&[incoming, path], || {
            rename::exchange((&source, from), (&target, to))
        })? {
            return self.rename(incoming, aside);
        }
        self.rename(path, aside)?;
        self.rename(incoming, path)
    }

    pub(super) fn link(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let (source, from) = self.disk.parent(from)?;
        let (target, to) = self.disk.parent(to)?;
        fail_point()?;
        source.hard_link(from, &target, to)
    }

    /// Does nothing if nothing is there. A folder must be empty.
    pub(super) fn remove(&mut self, path: &Path) -> io::Result<()> {
        let Some(stat) = self.disk.stat(path)? else { return Ok(()) };
        let (folder, name) = self.disk.parent(path)?;
        fail_point()?;
        if stat.kind != Kind::Folder {
            return self.overriding_modes(&[path], || folder.remove_file(name));
        }
        let removed = self.overriding_modes(&[path], || folder.remove_dir(name));
        self.disk.clear_cache();
        removed
    }

    pub(super) fn make_private_folder(&mut self, slot: &StagingSlot<'_>) -> io::Result<()> {
        let Some(path) = &slot.private_folder else { return Ok(()) };
        if self.exists(path)? {
            return Ok(());
        }
        let (folder, name) = self.disk.parent(path)?;
        fail_point()?;
        self.overriding_modes(&[path], || {
            folder.create_dir_with(name, DirBuilder::new().mode(0o700))
        })
    }

    pub(super) fn set_folder_mode(&mut self, path: &Path, mode: Option<u32>) -> io::Result<()> {
        let Some(mode) = mode else { return Ok(()) };
        fail_point()?;
        self.disk.open(path)?.set_permissions(PermissionsExt::from_mode(mode))
    }

    /// Gives the entry at `path` the times of `node`, if a call has set those.
    pub(super) fn set_times(&mut self, path: &Path, node: &Node) -> io::Result<()> {
        if !node.has_given_times {
            return Ok(());
        }
        let (folder, name) = self.disk.parent(path)?;
        set_times(&folder, name, node.stat.accessed, node.stat.modified)
    }

    /// Makes a slot's renames so far survive a power cut. Each folder is synced only once.
    pub(super) fn sync(&mut self, slot: &StagingSlot<'_>) -> io::Result<()> {
        for path in [&slot.change.path, &slot.old].into_iter().filter_map(|path| path.parent()) {
            if self.synced.contains(path) {
                continue;
            }
            match self.disk.folder(path).and_then(|folder| folder.open(".")?.sync_all()) {
                // Not every folder can be opened to read, and not every file system syncs one.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::PermissionDenied
                            | ErrorKind::InvalidInput
                            | ErrorKind::Unsupported
                    ) => {}
                other => drop(none_if_absent(other)?),
            }
            self.synced.insert(path.into());
        }
        Ok(())
    }
}
