//! The places that one commit works on. All of them follow from its record, so recovery finds them.

use std::{
    collections::BTreeSet,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use agentos_home::files::Doing;
use agentos_protocol::Failure;

use super::{
    record::{Record, Recorded},
    step,
};
use crate::disk::{Disk, Kind, TEMPORARY_PREFIX, unless_absent};

/// How one change is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// A file or link takes another's place in one rename, so the name is never missing.
    Replace,
    /// The old entry, if any, is set aside, and the new one, if any, is put in place.
    Exchange,
    /// A folder stays and gets another mode.
    SetMode,
}

impl Recorded {
    pub(super) fn method(&self) -> Method {
        match self.kinds() {
            [Some(Kind::Folder), Some(Kind::Folder)] => Method::SetMode,
            [Some(Kind::File | Kind::Link), Some(Kind::File | Kind::Link)] => Method::Replace,
            _ => Method::Exchange,
        }
    }
}

/// One change, with where its new entry waits and where its old one is set aside.
#[derive(Clone)]
pub(super) struct Slot<'a> {
    pub(super) change: &'a Recorded,
    pub(super) new: PathBuf,
    pub(super) old: PathBuf,
}

pub(super) struct Site<'a> {
    pub(super) slots: Vec<Slot<'a>>,
    pub(super) disk: Disk,
}

impl<'a> Site<'a> {
    pub(super) fn new(record: &'a Record) -> Self {
        let stays = |path: &&Path| {
            let found = record.changes.binary_search_by(|change| change.path.as_path().cmp(path));
            found.ok().is_none_or(|index| record.changes[index].method() == Method::SetMode)
        };
        let slots = record.changes.iter().enumerate().map(|(index, change)| {
            // The nearest folder that is there both before and after, so on the same file system.
            let anchor = change.path.ancestors().skip(1).find(stays).unwrap_or(Path::new("/"));
            let name =
                |end| anchor.join(format!("{TEMPORARY_PREFIX}{}-{index}.{end}", record.token));
            Slot { change, new: name("new"), old: name("old") }
        });
        Self { slots: slots.collect(), disk: Disk::default() }
    }

    pub(super) fn exists(&mut self, path: &Path) -> io::Result<bool> {
        Ok(self.disk.stat(path)?.is_some())
    }

    pub(super) fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let moves_folder = self.disk.stat(from)?.is_some_and(|stat| stat.kind == Kind::Folder);
        let ((source, from), (target, to)) = (self.disk.parent(from)?, self.disk.parent(to)?);
        if moves_folder {
            self.disk.forget();
        }
        step()?;
        source.rename(from, &target, to)
    }

    pub(super) fn link(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let ((source, from), (target, to)) = (self.disk.parent(from)?, self.disk.parent(to)?);
        step()?;
        source.hard_link(from, &target, to)
    }

    pub(super) fn set_folder_mode(&mut self, path: &Path, mode: Option<u32>) -> io::Result<()> {
        let Some(mode) = mode else { return Ok(()) };
        step()?;
        let folder = self.disk.folder(path)?.open(".")?.into_std();
        folder.set_permissions(agentos_os::files::PermissionsExt::from_mode(mode))
    }

    /// Makes the renames so far survive a power cut.
    pub(super) fn sync(&mut self) -> Result<(), Failure> {
        let folders: BTreeSet<_> =
            self.slots.iter().filter_map(|slot| slot.change.path.parent()).collect();
        for path in folders {
            let sync = self.disk.folder(path).and_then(|folder| folder.open(".")?.sync_all());
            match sync {
                // A folder that can be written but not read cannot be opened to sync it.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
                other => drop(unless_absent(other).doing("sync", path)?),
            }
        }
        Ok(())
    }

    /// Removes whatever is still waiting or set aside.
    pub(super) fn sweep(&mut self) -> Result<(), Failure> {
        for path in self.slots.iter().flat_map(|slot| [&slot.new, &slot.old]) {
            let Some(stat) = self.disk.stat(path).doing("remove", path)? else { continue };
            let removed =
                step().and_then(|()| self.disk.parent(path)).and_then(|(folder, name)| {
                    if stat.kind == Kind::Folder {
                        folder.remove_dir(name)
                    } else {
                        folder.remove_file(name)
                    }
                });
            match removed {
                // Another program put something there in the moment that it moved.
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
                other => other.doing("remove", path)?,
            }
        }
        Ok(())
    }
}
