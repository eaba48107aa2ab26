//! Files for reading, with as few host calls as WASI allows.
//!
//! Through `std::fs`, libc asks twice for each stat of ours, and opens a stream for every file.

#[cfg(not(target_os = "wasi"))]
#[path = "native.rs"]
mod system;
#[cfg(target_os = "wasi")]
#[path = "wasi.rs"]
mod system;

use std::{io, path::Path};

/// Returns a value that tells real folders apart, whatever their guest paths.
pub fn folder_identity(path: impl AsRef<Path>) -> io::Result<[u64; 2]> {
    system::folder_identity(path.as_ref())
}

/// A file that is open for reading.
pub struct File(system::File);

impl File {
    /// Opens a file, following any link.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        system::File::open(path.as_ref()).map(Self)
    }

    /// Returns the file's size as it was when the file was opened.
    pub fn size(&self) -> io::Result<u64> {
        self.0.size()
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
