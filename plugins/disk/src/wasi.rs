//! The disk through `wasi:filesystem`.

use std::{io, path::Path, time::Duration};

use wasip2::filesystem::{
    preopens,
    types::{
        Datetime, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode,
        OpenFlags, PathFlags,
    },
};

use crate::{DirEntry, FileType, Stat};

thread_local! {
    static PREOPENS: Vec<(Descriptor, String)> = preopens::get_directories();
}

pub(crate) struct Folder(Descriptor);

impl Folder {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        open(path, OpenFlags::DIRECTORY).map(Self)
    }

    pub(crate) fn open_folder(&self, name: &str) -> io::Result<Self> {
        open_at(&self.0, name, OpenFlags::DIRECTORY).map(Self)
    }

    pub(crate) fn open_file(&self, name: &str) -> io::Result<File> {
        open_at(&self.0, name, OpenFlags::empty()).map(File)
    }

    pub(crate) fn stat(&self, name: &str) -> io::Result<Stat> {
        self.0.stat_at(PathFlags::SYMLINK_FOLLOW, name).map(stat).map_err(to_io_error)
    }

    pub(crate) fn identity(&self) -> io::Result<[u64; 2]> {
        self.0.metadata_hash().map(|hash| [hash.lower, hash.upper]).map_err(to_io_error)
    }

    pub(crate) fn entries(&self) -> io::Result<Vec<DirEntry>> {
        let listing = self.0.read_directory().map_err(to_io_error)?;
        let mut entries = Vec::new();
        while let Some(entry) = listing.read_directory_entry().map_err(to_io_error)? {
            let kind = match entry.type_ {
                DescriptorType::RegularFile => FileType::File,
                DescriptorType::Directory => FileType::Folder,
                _ => FileType::Other,
            };
            entries.push(DirEntry { name: entry.name, kind });
        }
        Ok(entries)
    }
}

pub(crate) struct File(Descriptor);

impl File {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        open(path, OpenFlags::empty()).map(Self)
    }

    pub(crate) fn stat(&self) -> io::Result<Stat> {
        self.0.stat().map(stat).map_err(to_io_error)
    }

    pub(crate) fn read_some(&self, offset: u64, length: usize) -> io::Result<(Vec<u8>, bool)> {
        self.0.read(length as u64, offset).map_err(to_io_error)
    }
}

fn stat(stat: DescriptorStat) -> Stat {
    let time = |time: Option<Datetime>| {
        time.map(|time| Duration::new(time.seconds, time.nanoseconds)).unwrap_or_default()
    };
    Stat {
        is_file: stat.type_ == DescriptorType::RegularFile,
        size: stat.size,
        modified: time(stat.data_modification_timestamp),
        changed: time(stat.status_change_timestamp),
    }
}

/// Opens a path in the innermost mount that holds it, as libc would.
fn open(path: &Path, flags: OpenFlags) -> io::Result<Descriptor> {
    let path = Path::new("/").join(path);
    PREOPENS.with(|mounts| {
        let (mount, inside) = mounts
            .iter()
            .filter_map(|(mount, guest_path)| {
                Some((mount, path.strip_prefix(guest_path).ok()?.to_str()?))
            })
            .min_by_key(|(_, inside)| inside.len())
            .ok_or(io::ErrorKind::PermissionDenied)?;
        open_at(mount, if inside.is_empty() { "." } else { inside }, flags)
    })
}

fn open_at(folder: &Descriptor, name: &str, flags: OpenFlags) -> io::Result<Descriptor> {
    folder
        .open_at(PathFlags::SYMLINK_FOLLOW, name, flags, DescriptorFlags::READ)
        .map_err(to_io_error)
}

fn to_io_error(code: ErrorCode) -> io::Error {
    match code {
        ErrorCode::Access | ErrorCode::NotPermitted => io::ErrorKind::PermissionDenied.into(),
        ErrorCode::NoEntry => io::ErrorKind::NotFound.into(),
        ErrorCode::IsDirectory => io::ErrorKind::IsADirectory.into(),
        ErrorCode::NotDirectory => io::ErrorKind::NotADirectory.into(),
        other => io::Error::other(other.message().to_owned()),
    }
}
