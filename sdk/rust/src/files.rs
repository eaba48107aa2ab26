//! What `std::fs` cannot do in WASI, or does with many calls to the host.

use std::{io, path::Path, time::Duration};

use crate::{Result, host};

/// Lets whoever may read a file run it too, or with `false` lets nobody run it.
pub fn set_executable(path: impl AsRef<Path>, executable: bool) -> Result {
    host::set_executable(&path.as_ref().to_string_lossy(), executable)
}

/// Gives the file `to` the permissions of `source`, which `std::fs::copy` leaves out in WASI.
pub fn copy_permissions(source: impl AsRef<Path>, to: impl AsRef<Path>) -> Result {
    host::copy_permissions(&source.as_ref().to_string_lossy(), &to.as_ref().to_string_lossy())
}

/// A name in a folder.
#[derive(Debug, PartialEq, Eq)]
pub struct DirEntry {
    /// The entry's name. The host leaves out names that are not UTF-8.
    pub name: String,
    /// The entry's own type, not that of a link's target.
    pub kind: FileType,
}

/// The type of a folder's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    /// A regular file.
    File,
    /// A directory.
    Folder,
    /// A link, a pipe or a device.
    Other,
}

/// The metadata of an entry, once links have been followed. Times count from 1970.
#[derive(Debug, PartialEq, Eq)]
pub struct Stat {
    /// True for a regular file.
    pub is_file: bool,
    /// The size in bytes.
    pub size: u64,
    /// The modification time, which whoever writes the file can set.
    pub modified: Duration,
    /// The time when the contents or the metadata last changed.
    pub changed: Duration,
}

/// Returns a folder's entries, sorted by name. It fails as `NotADirectory` for a file.
pub fn list(folder: impl AsRef<Path>) -> io::Result<Vec<DirEntry>> {
    host::list_folder(folder.as_ref())
}

/// Returns an entry's metadata.
pub fn stat(path: impl AsRef<Path>) -> io::Result<Stat> {
    stat_many(&[path]).pop().unwrap_or_else(|| Err(io::ErrorKind::NotFound.into()))
}

/// Returns the metadata of each path.
pub fn stat_many(paths: &[impl AsRef<Path>]) -> Vec<io::Result<Stat>> {
    host::stat_many(paths)
}

/// Returns each file whole. One that is over `max_bytes` or 1 MiB fails as `FileTooLarge`, and so
/// does one that would take the total over 16 MiB.
pub fn read_many(paths: &[impl AsRef<Path>], max_bytes: u32) -> Vec<io::Result<Vec<u8>>> {
    host::read_many(paths, max_bytes)
}
