//! Renames that destroy nothing.

use std::{ffi::OsStr, io};

use cap_std::fs::Dir;
use rustix::{
    fs::{RenameFlags, renameat_with},
    io::Errno,
};

/// A folder, and a name in it.
pub type NameInDir<'a> = (&'a Dir, &'a OsStr);

/// Swaps two entries in one step. Returns `false` on a file system that cannot, such as NFS.
pub fn exchange(left: NameInDir<'_>, right: NameInDir<'_>) -> io::Result<bool> {
    with_flags(left, right, RenameFlags::EXCHANGE)
}

/// Fails with `AlreadyExists` rather than replace anything.
pub fn no_replace(from: NameInDir<'_>, to: NameInDir<'_>) -> io::Result<()> {
    if with_flags(from, to, RenameFlags::NOREPLACE)? {
        return Ok(());
    }
    match to.0.symlink_metadata(to.1) {
        Ok(_) => Err(Errno::EXIST.into()),
        Err(_) => from.0.rename(from.1, to.0, to.1),
    }
}

fn with_flags(from: NameInDir<'_>, to: NameInDir<'_>, flags: RenameFlags) -> io::Result<bool> {
    match renameat_with(from.0, from.1, to.0, to.1, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}
