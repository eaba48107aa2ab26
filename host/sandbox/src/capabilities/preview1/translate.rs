//! The overlay's values in the terms of preview 1.

use agentos_overlay::{Kind, NewTime, NewTimes, Stat};
use wasmtime_wasi::p1::types::{Errno, Error, Filestat, Filetype, Fstflags, Timestamp};

use super::Result;
use crate::capabilities::filesystem::{error_code, inode};

const NANOSECONDS: u64 = 1_000_000_000;

/// The metadata of a standard stream.
pub(super) const STREAM_STAT: Filestat = Filestat {
    dev: 0,
    ino: 0,
    filetype: Filetype::Unknown,
    nlink: 0,
    size: 0,
    atim: 0,
    mtim: 0,
    ctim: 0,
};

pub(super) fn error(error: agentos_overlay::Error) -> Error {
    error_code(&error).into()
}

/// Works like [`error`]. A name that leads out of its folder has an error number of its own.
pub(super) fn path_error(cause: agentos_overlay::Error, name: &str) -> Error {
    let depth = name.split('/').try_fold(0_usize, |depth, part| match part {
        ".." => depth.checked_sub(1),
        "" | "." => Some(depth),
        _ => Some(depth + 1),
    });
    match cause {
        agentos_overlay::Error::Refused { .. } if depth.is_none() || name.starts_with('/') => {
            Errno::Perm.into()
        }
        cause => error(cause),
    }
}

pub(super) fn kind(kind: Kind) -> Filetype {
    match kind {
        Kind::File => Filetype::RegularFile,
        Kind::Folder => Filetype::Directory,
        Kind::Link => Filetype::SymbolicLink,
        Kind::Special => Filetype::CharacterDevice,
    }
}

pub(super) fn stat(stat: Stat) -> Filestat {
    let [atim, mtim, ctim] = [stat.accessed, stat.modified, stat.changed].map(|(whole, part)| {
        (whole.max(0) as u64).saturating_mul(NANOSECONDS).saturating_add(part as u64)
    });
    // The inode number tells devices apart, and staged files must seem to be on the same one.
    let Stat { size, links: nlink, .. } = stat;
    Filestat { dev: 1, ino: inode(stat), filetype: kind(stat.kind), nlink, size, atim, mtim, ctim }
}

pub(super) fn times(accessed: Timestamp, modified: Timestamp, flags: Fstflags) -> Result<NewTimes> {
    let time = |value: u64, given, now| match (flags.contains(given), flags.contains(now)) {
        (true, true) => Err(Errno::Inval),
        (true, false) => {
            Ok(NewTime::At((value / NANOSECONDS) as i64, (value % NANOSECONDS) as i64))
        }
        (false, true) => Ok(NewTime::Now),
        (false, false) => Ok(NewTime::Keep),
    };
    Ok(NewTimes {
        accessed: time(accessed, Fstflags::ATIM, Fstflags::ATIM_NOW)?,
        modified: time(modified, Fstflags::MTIM, Fstflags::MTIM_NOW)?,
    })
}
