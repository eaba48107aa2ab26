//! The disk outside a sandbox, where the tests run.

use std::{
    fs,
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::MetadataExt,
    path::Path,
};

pub(crate) fn folder_identity(path: &Path) -> io::Result<[u64; 2]> {
    fs::metadata(path).map(|metadata| [metadata.ino(), metadata.dev()])
}

pub(crate) struct File(fs::File);

impl File {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        fs::File::open(path).map(Self)
    }

    pub(crate) fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    pub(crate) fn read_some(&self, offset: u64, length: usize) -> io::Result<(Vec<u8>, bool)> {
        let mut file = &self.0;
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset))?;
        let ended = file.take(length as u64).read_to_end(&mut bytes)? < length;
        Ok((bytes, ended))
    }
}
