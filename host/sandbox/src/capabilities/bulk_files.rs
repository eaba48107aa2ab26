//! The `bulk-files` import. Each entry goes through the same checks as with WASI.

use agentos_overlay::{Error, Kind, OpenOptions};
use agentos_protocol::{Code, Failure};
use wasmtime::Result;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::DescriptorFlags;

use super::{
    filesystem::{Handle, MAX_READ_BYTES},
    plugin::{
        Reply,
        bindings::agentos::plugin::bulk_files::{self, DirEntry, FileType, Stat},
        file_failure, reply, types,
    },
};
use crate::{
    mounts::Mount,
    state::{CallState, InstanceState},
};

/// Bounds what a guest can make the host allocate for one reply.
const MAX_REPLY_BYTES: u64 = 16 << 20;

type Replies<T> = Result<Vec<Result<T, types::Failure>>>;

impl InstanceState {
    /// No guest code runs meanwhile, so this is what notices that the call's time is up.
    fn each_path<T>(
        &self,
        paths: &[String],
        mut operation: impl FnMut(&mut CallState, &str) -> Result<T, Failure>,
    ) -> Replies<T> {
        let deadline = self.deadline()?;
        let call_state = &mut *self.call_state.lock();
        let each =
            |path: &String| deadline.check().and_then(|()| reply(operation(call_state, path)));
        paths.iter().map(each).collect()
    }
}

impl bulk_files::Host for InstanceState {
    fn list_folder(&mut self, path: String) -> Reply<Vec<DirEntry>> {
        let call_state = &mut *self.call_state.lock();
        let entries = open(call_state, &path, true).and_then(|folder| folder.list(call_state));
        let entry = |(name, kind)| DirEntry { name, kind: file_type(kind) };
        reply(entries.map(|entries| entries.into_iter().map(entry).collect()).map_err(file_failure))
    }

    fn stat_many(&mut self, paths: Vec<String>) -> Replies<Stat> {
        self.each_path(&paths, |call_state, path| {
            let stat =
                call_state.with_overlay(|overlay, mounts| overlay.stat(mounts.locate(path), true));
            stat.map_err(file_failure).map(|stat| Stat {
                is_file: stat.kind == Kind::File,
                size: stat.size,
                modified: nanoseconds(stat.modified),
                changed: nanoseconds(stat.changed),
            })
        })
    }

    fn read_many(&mut self, paths: Vec<String>, max_bytes: u32) -> Replies<Vec<u8>> {
        let mut room = MAX_REPLY_BYTES;
        self.each_path(&paths, |call_state, path| {
            let limit = room.min(max_bytes.into()).min(MAX_READ_BYTES);
            let bytes = read_whole(call_state, path, limit).map_err(file_failure)?;
            let bytes = bytes
                .ok_or_else(|| Failure::new(Code::LIMIT, format!("it is over {limit} bytes")))?;
            room -= bytes.len() as u64;
            Ok(bytes)
        })
    }
}

fn open(call_state: &mut CallState, path: &str, folder: bool) -> Result<Handle, Error> {
    let (mount, name) = Mount::of(path);
    let options = OpenOptions { follow: true, folder, ..OpenOptions::default() };
    Handle::root(mount).open(call_state, name, options, DescriptorFlags::READ)
}

/// Returns `None` for a file of more than `limit` bytes.
fn read_whole(
    call_state: &mut CallState,
    path: &str,
    limit: u64,
) -> Result<Option<Vec<u8>>, Error> {
    let file = open(call_state, path, false)?;
    if file.stat(call_state)?.size > limit {
        return Ok(None);
    }
    let (mut bytes, mut ended) = file.read(call_state, 0, MAX_READ_BYTES)?;
    while !ended && bytes.len() as u64 <= limit {
        let (more, is_last) = file.read(call_state, bytes.len() as u64, MAX_READ_BYTES)?;
        bytes.extend(more);
        ended = is_last;
    }
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}

fn file_type(kind: Kind) -> FileType {
    match kind {
        Kind::File => FileType::File,
        Kind::Folder => FileType::Folder,
        Kind::Link | Kind::Special => FileType::Other,
    }
}

fn nanoseconds((seconds, nanoseconds): (i64, i64)) -> u64 {
    (seconds.max(0) as u64).saturating_mul(1_000_000_000).saturating_add(nanoseconds as u64)
}
