//! Git's index, in versions 2 to 4: enough to compare two, and to set an entry's skip-worktree bit.

use sha1::Sha1;
use sha2::{Digest as _, Sha256};

use crate::content::Digest;

const HEADER_BYTES: usize = 12;
/// Times, device, inode, mode, owner, group and size, which the object's name follows.
const STAT_BYTES: usize = 40;
const MODE_RANGE: std::ops::Range<usize> = 24..28;
const EXTENDED_FLAG: u16 = 0x4000;
const SKIP_WORKTREE_FLAG: u16 = 0x4000;
/// These extensions hold offsets, which a changed entry moves. Git does without them.
const OFFSET_EXTENSIONS: [&[u8]; 2] = [b"EOIE", b"IEOT"];

pub(crate) struct GitIndex {
    entries: Vec<IndexEntry>,
    extensions: Vec<Vec<u8>>,
    hash_bytes: usize,
}

struct IndexEntry {
    /// The stat data and the object's name.
    fixed: Vec<u8>,
    flags: u16,
    extended_flags: u16,
    name: Vec<u8>,
}

fn take<'a>(rest: &mut &'a [u8], count: usize) -> Option<&'a [u8]> {
    rest.split_off(..count)
}

fn take_number(rest: &mut &[u8], bytes: usize) -> Option<usize> {
    Some(take(rest, bytes)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

/// Reads how many bytes of the previous name a version 4 entry drops.
fn take_varint(rest: &mut &[u8]) -> Option<usize> {
    let mut number = 0usize;
    loop {
        let byte = take_number(rest, 1)?;
        number = number.checked_mul(128)? | byte & 0x7f;
        if byte < 0x80 {
            return Some(number);
        }
        number += 1;
    }
}

impl GitIndex {
    /// The file does not say which hash its repository uses, so each is tried.
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        Self::parse_with(bytes, 20).or_else(|| Self::parse_with(bytes, 32))
    }

    fn parse_with(bytes: &[u8], hash_bytes: usize) -> Option<Self> {
        let mut rest = bytes.get(..bytes.len().checked_sub(hash_bytes)?)?.strip_prefix(b"DIRC")?;
        let version = take_number(&mut rest, 4).filter(|it| (2..=4).contains(it))?;
        let mut entries = Vec::<IndexEntry>::new();
        for _ in 0..take_number(&mut rest, 4)? {
            let start = rest.len();
            let fixed = take(&mut rest, STAT_BYTES + hash_bytes)?.to_vec();
            let flags = take_number(&mut rest, 2)? as u16;
            let extended_flags =
                if flags & EXTENDED_FLAG == 0 { 0 } else { take_number(&mut rest, 2)? as u16 };
            let mut name = Vec::new();
            if version == 4 {
                let previous = entries.last().map_or(&[][..], |entry| &entry.name);
                name.extend(&previous[..previous.len().checked_sub(take_varint(&mut rest)?)?]);
            }
            let length = rest.iter().position(|byte| *byte == 0)?;
            name.extend(take(&mut rest, length)?);
            let padding = if version == 4 { 1 } else { 8 - (start - rest.len()) % 8 };
            take(&mut rest, padding)?;
            if usize::from(flags & 0xfff) != name.len().min(0xfff) {
                return None;
            }
            entries.push(IndexEntry { fixed, flags: flags & !EXTENDED_FLAG, extended_flags, name });
        }
        let mut extensions = Vec::new();
        while !rest.is_empty() {
            let size = take_number(&mut rest.get(4..)?, 4)?;
            extensions.push(take(&mut rest, size.checked_add(8)?)?.to_vec());
        }
        Some(Self { entries, extensions, hash_bytes })
    }

    pub(crate) fn tracks(&self, name: &[u8]) -> bool {
        self.entries.binary_search_by(|entry| entry.name[..].cmp(name)).is_ok()
    }

    /// Returns a digest of what is staged, which stays the same when git refreshes its stat data.
    pub(crate) fn staged_digest(&self) -> Digest {
        let mut hasher = Sha256::new();
        for IndexEntry { fixed, flags, extended_flags, name } in &self.entries {
            hasher.update(&fixed[MODE_RANGE]);
            hasher.update(&fixed[STAT_BYTES..]);
            hasher.update([flags.to_be_bytes(), extended_flags.to_be_bytes()].concat());
            hasher.update(name);
        }
        // A split index has most of its entries in the file that this extension names.
        self.extensions
            .iter()
            .filter(|it| it.starts_with(b"link"))
            .for_each(|it| hasher.update(it));
        Digest(data_encoding::HEXLOWER.encode(&hasher.finalize()))
    }

    /// Sets or clears the bit of the entries that `is_chosen` accepts. Returns those that changed.
    pub(crate) fn set_skip_worktree(
        &mut self,
        is_skipped: bool,
        is_chosen: impl Fn(&[u8]) -> bool,
    ) -> Vec<Vec<u8>> {
        let differs = |entry: &&mut IndexEntry| {
            (entry.extended_flags & SKIP_WORKTREE_FLAG != 0) != is_skipped && is_chosen(&entry.name)
        };
        let toggle = |entry: &mut IndexEntry| {
            entry.extended_flags ^= SKIP_WORKTREE_FLAG;
            entry.name.clone()
        };
        self.entries.iter_mut().filter(differs).map(toggle).collect()
    }

    /// Returns the file in version 2, or in 3 if an entry has extended flags.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let is_extended = self.entries.iter().any(|entry| entry.extended_flags != 0);
        let mut bytes = Vec::with_capacity(HEADER_BYTES);
        bytes.extend(b"DIRC");
        bytes.extend((2 + u32::from(is_extended)).to_be_bytes());
        bytes.extend((self.entries.len() as u32).to_be_bytes());
        for IndexEntry { fixed, flags, extended_flags, name } in &self.entries {
            let start = bytes.len();
            bytes.extend(fixed);
            match extended_flags {
                0 => bytes.extend(flags.to_be_bytes()),
                _ => bytes.extend(
                    [flags | EXTENDED_FLAG, *extended_flags].map(u16::to_be_bytes).concat(),
                ),
            }
            bytes.extend(name);
            bytes.resize(bytes.len() + 8 - (bytes.len() - start) % 8, 0);
        }
        let has_offsets = |it: &&Vec<u8>| OFFSET_EXTENSIONS.iter().any(|name| it.starts_with(name));
        bytes.extend(self.extensions.iter().filter(|it| !has_offsets(it)).flatten());
        let checksum = match self.hash_bytes {
            20 => Sha1::digest(&bytes).to_vec(),
            _ => Sha256::digest(&bytes).to_vec(),
        };
        [bytes, checksum].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_git_indexes() {
        let seeds = [2, 4].map(|version| {
            [
                &b"DIRC\0\0\0"[..],
                &[version, 0, 0, 0, 1],
                &[0; STAT_BYTES + 20],
                b"\0\x01a\0",
                &[0; 20],
            ]
            .concat()
        });
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let Some(index) = GitIndex::parse(bytes) else { return };
            let written = GitIndex::parse(&index.to_bytes()).unwrap();
            assert_eq!(written.entries.len(), index.entries.len());
        });
    }
}
