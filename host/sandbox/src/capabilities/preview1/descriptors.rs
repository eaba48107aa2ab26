//! A module's file descriptors.

use std::sync::Arc;

use wasmtime::component::ResourceTableError;
use wasmtime_wasi::p1::types::{Errno, Fd, Fdflags, Fdstat, Filetype, Rights};

use super::{Result, directory::DirEntry};
use crate::{capabilities::filesystem::Handle, mounts::Mount};

const READ_RIGHTS: Rights = Rights::FD_READ.union(Rights::FD_READDIR);
const WRITE_RIGHTS: Rights = Rights::FD_WRITE.union(Rights::FD_FILESTAT_SET_SIZE);
/// The rights that a folder lacks.
const FILE_RIGHTS: Rights = WRITE_RIGHTS
    .union(Rights::FD_READ)
    .union(Rights::FD_SEEK)
    .union(Rights::PATH_FILESTAT_SET_SIZE)
    .union(Rights::FD_TELL)
    .union(Rights::FD_ALLOCATE)
    .union(Rights::FD_ADVISE);

pub(super) enum Descriptor {
    Stdin,
    Stdout,
    Stderr,
    File(File),
    Folder(Folder),
}

pub(super) struct File {
    pub(super) handle: Handle,
    pub(super) flags: Fdflags,
    pub(super) position: u64,
}

pub(super) struct Folder {
    pub(super) handle: Handle,
    pub(super) preopened: Option<Mount>,
    /// The entries as they were when a listing started, so that its cookies stay valid.
    pub(super) listing: Option<Arc<[DirEntry]>>,
}

impl Descriptor {
    pub(super) fn opened(handle: Handle, flags: Fdflags) -> Self {
        if handle.is_folder() {
            return Self::Folder(Folder { handle, preopened: None, listing: None });
        }
        Self::File(File { handle, flags, position: 0 })
    }

    pub(super) fn fdstat(&self) -> Fdstat {
        let stat = |fs_filetype, fs_flags, fs_rights_base| Fdstat {
            fs_filetype,
            fs_flags,
            fs_rights_base,
            fs_rights_inheriting: fs_rights_base,
        };
        let none = Fdflags::empty();
        match self {
            // libc takes a character device for a terminal.
            Self::Stdin => stat(Filetype::Unknown, none, Rights::FD_READ),
            Self::Stdout | Self::Stderr => stat(Filetype::Unknown, none, Rights::FD_WRITE),
            Self::File(file) => {
                let mut rights = Rights::all();
                rights.set(READ_RIGHTS, file.handle.is_readable());
                rights.set(WRITE_RIGHTS, file.handle.is_writable());
                stat(Filetype::RegularFile, file.flags, rights)
            }
            Self::Folder(_) => Fdstat {
                fs_rights_inheriting: Rights::all(),
                ..stat(Filetype::Directory, none, Rights::all() - FILE_RIGHTS)
            },
        }
    }
}

pub(super) struct Descriptors {
    by_number: Vec<Option<Descriptor>>,
    max_count: usize,
}

impl Descriptors {
    pub(super) fn new(max_count: usize) -> Self {
        let preopened = Mount::ALL.map(|mount| {
            let handle = Handle::root(mount);
            Descriptor::Folder(Folder { handle, preopened: Some(mount), listing: None })
        });
        let all = [Descriptor::Stdin, Descriptor::Stdout, Descriptor::Stderr].into_iter();
        Self { by_number: all.chain(preopened).map(Some).collect(), max_count }
    }

    /// Adds a descriptor under the lowest free number.
    pub(super) fn insert(&mut self, descriptor: Descriptor) -> Result<Fd> {
        let free = self.by_number.iter().position(Option::is_none);
        let number = free.unwrap_or(self.by_number.len());
        if number >= self.max_count {
            return Err(ResourceTableError::Full.into());
        }
        self.by_number.resize_with(self.by_number.len().max(number + 1), || None);
        self.by_number[number] = Some(descriptor);
        Ok(u32::try_from(number)?.into())
    }

    pub(super) fn get(&mut self, fd: Fd) -> Result<&mut Descriptor> {
        let slot = self.by_number.get_mut(u32::from(fd) as usize);
        Ok(slot.and_then(Option::as_mut).ok_or(Errno::Badf)?)
    }

    pub(super) fn remove(&mut self, fd: Fd) -> Result<Descriptor> {
        let slot = self.by_number.get_mut(u32::from(fd) as usize);
        Ok(slot.and_then(Option::take).ok_or(Errno::Badf)?)
    }

    /// Moves a descriptor to the number of another, which must be open.
    pub(super) fn renumber(&mut self, from: Fd, to: Fd) -> Result<()> {
        self.get(to)?;
        self.by_number[u32::from(to) as usize] = Some(self.remove(from)?);
        Ok(())
    }

    pub(super) fn file(&mut self, fd: Fd) -> Result<&mut File> {
        match self.get(fd)? {
            Descriptor::File(file) => Ok(file),
            _ => Err(Errno::Badf.into()),
        }
    }

    pub(super) fn seekable_file(&mut self, fd: Fd) -> Result<&mut File> {
        match self.get(fd)? {
            Descriptor::File(file) => Ok(file),
            Descriptor::Folder(_) => Err(Errno::Badf.into()),
            _ => Err(Errno::Spipe.into()),
        }
    }

    pub(super) fn folder(&mut self, fd: Fd) -> Result<&mut Folder> {
        match self.get(fd)? {
            Descriptor::Folder(folder) => Ok(folder),
            _ => Err(Errno::Notdir.into()),
        }
    }

    pub(super) fn preopened(&mut self, fd: Fd) -> Result<Mount> {
        let folder = self.folder(fd).ok();
        Ok(folder.and_then(|folder| folder.preopened).ok_or(Errno::Badf)?)
    }

    /// Returns the handle of a file or a folder, and `None` for a standard stream.
    pub(super) fn handle(&mut self, fd: Fd) -> Result<Option<&Handle>> {
        Ok(match self.get(fd)? {
            Descriptor::File(File { handle, .. }) | Descriptor::Folder(Folder { handle, .. }) => {
                Some(handle)
            }
            _ => None,
        })
    }
}
