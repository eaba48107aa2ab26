//! The disk through `wasi:filesystem`.

use std::{io, path::Path};

use wasip2::filesystem::{
    preopens,
    types::{Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags},
};

thread_local! {
    static PREOPENS: Vec<(Descriptor, String)> = preopens::get_directories();
}

pub(crate) fn folder_identity(path: &Path) -> io::Result<[u64; 2]> {
    let hash = open(path, OpenFlags::DIRECTORY)?.metadata_hash().map_err(to_io_error)?;
    Ok([hash.lower, hash.upper])
}

pub(crate) struct File(Descriptor);

impl File {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        open(path, OpenFlags::empty()).map(Self)
    }

    pub(crate) fn size(&self) -> io::Result<u64> {
        self.0.stat().map(|stat| stat.size).map_err(to_io_error)
    }

    pub(crate) fn read_some(&self, offset: u64, length: usize) -> io::Result<(Vec<u8>, bool)> {
        self.0.read(length as u64, offset).map_err(to_io_error)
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
        let name = if inside.is_empty() { "." } else { inside };
        mount
            .open_at(PathFlags::SYMLINK_FOLLOW, name, flags, DescriptorFlags::READ)
            .map_err(to_io_error)
    })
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
