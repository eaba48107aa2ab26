//! The disk outside a sandbox, where the tests run.

use std::{
    fs::{self, Metadata},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use crate::{DirEntry, FileType, Stat};

pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        fs::read_dir(path).map(|_| Self(path.to_owned()))
    }

    pub(crate) fn open_folder(&self, name: &str) -> io::Result<Self> {
        Self::open(&self.0.join(name))
    }

    pub(crate) fn open_file(&self, name: &str) -> io::Result<File> {
        File::open(&self.0.join(name))
    }

    pub(crate) fn stat(&self, name: &str) -> io::Result<Stat> {
        stat(&fs::metadata(self.0.join(name))?)
    }

    pub(crate) fn identity(&self) -> io::Result<[u64; 2]> {
        fs::metadata(&self.0).map(|metadata| [metadata.ino(), metadata.dev()])
    }

    pub(crate) fn entries(&self) -> io::Result<Vec<DirEntry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.0)? {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_file() => FileType::File,
                kind if kind.is_dir() => FileType::Folder,
                _ => FileType::Other,
            };
            // The host leaves such names out too.
            if let Ok(name) = entry.file_name().into_string() {
                entries.push(DirEntry { name, kind });
            }
        }
        Ok(entries)
    }
}

pub(crate) struct File(fs::File);

impl File {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        fs::File::open(path).map(Self)
    }

    pub(crate) fn stat(&self) -> io::Result<Stat> {
        stat(&self.0.metadata()?)
    }

    pub(crate) fn read_some(&self, offset: u64, length: usize) -> io::Result<(Vec<u8>, bool)> {
        let mut file = &self.0;
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset))?;
        let ended = file.take(length as u64).read_to_end(&mut bytes)? < length;
        Ok((bytes, ended))
    }
}

/// Uses the modification time for both times, so that tests can age a file.
fn stat(metadata: &Metadata) -> io::Result<Stat> {
    let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO);
    Ok(Stat { is_file: metadata.is_file(), size: metadata.len(), modified, changed: modified })
}
