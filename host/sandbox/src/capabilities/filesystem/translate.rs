//! The overlay's values in WASI's terms.

use agentos_overlay::{Errno, Error, Kind, NewTime, NewTimes, Stat};
use wasmtime_wasi::p2::{
    FsError, FsResult,
    bindings::{
        filesystem::types::ErrorCode,
        sync::filesystem::types::{
            Datetime, DescriptorStat, DescriptorType, MetadataHashValue, NewTimestamp,
        },
    },
};

/// The latest time that preview 1 can express, in the year 2554.
const MAX_SECONDS: u64 = u64::MAX / 1_000_000_000;

pub(super) fn error(error: Error) -> FsError {
    error_code(&error).into()
}

pub(crate) fn error_code(error: &Error) -> ErrorCode {
    let Error::Os(number) = error else { return ErrorCode::Access };
    match *number {
        Errno::ACCESS => ErrorCode::Access,
        Errno::BADF => ErrorCode::BadDescriptor,
        Errno::BUSY => ErrorCode::Busy,
        Errno::DQUOT => ErrorCode::Quota,
        Errno::EXIST => ErrorCode::Exist,
        Errno::FBIG => ErrorCode::FileTooLarge,
        Errno::INVAL => ErrorCode::Invalid,
        Errno::ISDIR => ErrorCode::IsDirectory,
        Errno::LOOP => ErrorCode::Loop,
        Errno::NAMETOOLONG => ErrorCode::NameTooLong,
        Errno::NOENT => ErrorCode::NoEntry,
        Errno::NOSPC => ErrorCode::InsufficientSpace,
        Errno::NOTDIR => ErrorCode::NotDirectory,
        Errno::NOTEMPTY => ErrorCode::NotEmpty,
        Errno::PERM => ErrorCode::NotPermitted,
        Errno::ROFS => ErrorCode::ReadOnly,
        _ => ErrorCode::Io,
    }
}

pub(super) fn kind(kind: Kind) -> DescriptorType {
    match kind {
        Kind::File => DescriptorType::RegularFile,
        Kind::Folder => DescriptorType::Directory,
        Kind::Link => DescriptorType::SymbolicLink,
        // libc has no type for a pipe, and takes `Unknown` as a reason to ask again.
        Kind::Special => DescriptorType::CharacterDevice,
    }
}

pub(super) fn stat(stat: Stat) -> DescriptorStat {
    let [accessed, modified, changed] =
        [stat.accessed, stat.modified, stat.changed].map(|(seconds, nanoseconds)| {
            Some(Datetime { seconds: seconds.max(0) as u64, nanoseconds: nanoseconds as u32 })
        });
    DescriptorStat {
        type_: kind(stat.kind),
        link_count: stat.links,
        size: stat.size,
        data_access_timestamp: accessed,
        data_modification_timestamp: modified,
        status_change_timestamp: changed,
    }
}

pub(super) fn times(accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<NewTimes> {
    let time = |given| match given {
        NewTimestamp::NoChange => Ok(NewTime::Keep),
        NewTimestamp::Now => Ok(NewTime::Now),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds })
            if seconds <= MAX_SECONDS && nanoseconds < 1_000_000_000 =>
        {
            Ok(NewTime::At(seconds as i64, nanoseconds.into()))
        }
        NewTimestamp::Timestamp(_) => Err(ErrorCode::Overflow),
    };
    Ok(NewTimes { accessed: time(accessed)?, modified: time(modified)? })
}

/// Returns an inode number that tells devices apart too.
pub(crate) fn inode(stat: Stat) -> u64 {
    let (device, inode) = stat.identity;
    inode ^ device.rotate_left(40)
}

/// libc makes an inode number of the lower half.
pub(super) fn hash(stat: Stat) -> MetadataHashValue {
    MetadataHashValue { lower: inode(stat), upper: stat.identity.0 }
}
