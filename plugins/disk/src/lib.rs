//! Folders and files for reading, with as few host calls as WASI allows.
//!
//! Through `std::fs`, libc stats every entry of a listing to learn its inode, asks twice for each
//! stat of ours, and opens a stream for every file. A search would spend most of its time on that.

#[cfg(not(target_os = "wasi"))]
#[path = "native.rs"]
mod system;
#[cfg(target_os = "wasi")]
#[path = "wasi.rs"]
mod system;

use std::{io, path::Path, time::Duration};

/// A name in a folder.
pub struct DirEntry {
    /// The entry's name. The host leaves out names that are not UTF-8.
    pub name: String,
    /// The entry's own type, not that of a link's target.
    pub kind: FileType,
}

/// The type of a folder's entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileType {
    /// A regular file.
    File,
    /// A directory.
    Folder,
    /// A link, a pipe or a device.
    Other,
}

/// The metadata of an entry, once links have been followed. Times count from 1970.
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

/// A folder that is open.
pub struct Folder(system::Folder);

impl Folder {
    /// Opens a folder. Fails as `NotADirectory` for a file.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        system::Folder::open(path.as_ref()).map(Self)
    }

    /// Opens a folder in this one.
    pub fn open_folder(&self, name: &str) -> io::Result<Self> {
        self.0.open_folder(name).map(Self)
    }

    /// Opens a file in this folder.
    pub fn open_file(&self, name: &str) -> io::Result<File> {
        self.0.open_file(name).map(File)
    }

    /// Returns the metadata of an entry in this folder.
    pub fn stat(&self, name: &str) -> io::Result<Stat> {
        self.0.stat(name)
    }

    /// Returns a value that tells real folders apart, whatever their guest paths.
    pub fn identity(&self) -> io::Result<[u64; 2]> {
        self.0.identity()
    }

    /// Returns the folder's entries, sorted by name.
    pub fn entries(&self) -> io::Result<Vec<DirEntry>> {
        let mut entries = self.0.entries()?;
        entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        Ok(entries)
    }
}

/// A file that is open for reading.
pub struct File(system::File);

impl File {
    /// Opens a file, following any link.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        system::File::open(path.as_ref()).map(Self)
    }

    /// Returns the file's metadata as it was when the file was opened.
    pub fn stat(&self) -> io::Result<Stat> {
        self.0.stat()
    }

    /// Reads up to `length` bytes, and tells whether they are known to be the last.
    pub fn read_some(&self, offset: u64, length: usize) -> io::Result<(Vec<u8>, bool)> {
        self.0.read_some(offset, length)
    }

    /// Reads `length` bytes, or fewer if the file ends first.
    pub fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let (mut bytes, mut ended) = self.read_some(offset, length)?;
        while !ended && bytes.len() < length {
            let (more, is_last) =
                self.read_some(offset + bytes.len() as u64, length - bytes.len())?;
            ended = is_last || more.is_empty();
            bytes.extend(more);
        }
        Ok(bytes)
    }
}
