//! A folder's listing, in the packed form of `fd_readdir`.

use std::sync::Arc;

use agentos_overlay::Kind;
use wasmtime_wasi::p1::types::Filetype;

use super::{Result, descriptors::Folder, translate};
use crate::{capabilities::filesystem::inode, state::CallState};

pub(super) struct DirEntry {
    name: String,
    kind: Filetype,
    inode: u64,
}

impl Folder {
    /// Fills `buffer` with the entries from `cookie` on, and returns how much of it was used. The
    /// last entry is cut off if it does not fit.
    pub(super) fn read(
        &mut self,
        call_state: &mut CallState,
        cookie: u64,
        buffer: &mut [u8],
    ) -> Result<usize> {
        let listing = match self.listing.take().filter(|_| cookie > 0) {
            Some(listing) => listing,
            None => self.list(call_state).map_err(translate::error)?,
        };
        let mut used = 0;
        for (index, entry) in listing.iter().enumerate().skip(cookie.try_into()?) {
            let packed = [
                &(index as u64 + 1).to_le_bytes()[..],
                &entry.inode.to_le_bytes(),
                &(entry.name.len() as u32).to_le_bytes(),
                &[entry.kind.into(), 0, 0, 0],
                entry.name.as_bytes(),
            ]
            .concat();
            let length = packed.len().min(buffer.len() - used);
            buffer[used..used + length].copy_from_slice(&packed[..length]);
            used += length;
            if used == buffer.len() {
                break;
            }
        }
        self.listing = Some(listing);
        Ok(used)
    }

    fn list(
        &self,
        call_state: &mut CallState,
    ) -> std::result::Result<Arc<[DirEntry]>, agentos_overlay::Error> {
        let entries = self.handle.list(call_state)?;
        let dots = [".", ".."].map(|name| (name.to_owned(), Kind::Folder));
        call_state.with_overlay(|overlay, mounts| {
            let entry = |(name, kind): (String, Kind)| {
                // Nothing above a descriptor can be reached through it.
                let at = self.handle.at(mounts, if name == ".." { "." } else { &name })?;
                let inode = overlay.stat(at, false).map_or(0, inode);
                Ok(DirEntry { name, kind: translate::kind(kind), inode })
            };
            dots.into_iter().chain(entries).map(entry).collect()
        })
    }
}
