//! Reads a part of a JSON Lines file, at a cost that does not depend on the rest.

use std::{
    fs::File,
    ops::Range,
    path::{Path, PathBuf},
};

use agentos_os::files::{FileExt, MetadataExt};
use agentos_protocol::Failure;
use serde::de::DeserializeOwned;

use super::{holds_record, is_torn, last_line, read, strip_bom};
use crate::files::{self, PathContext};

const INITIAL_WINDOW_BYTES: u64 = 64 << 10;

/// A file as it was when it was opened. Later appends and rewrites do not show.
pub struct Reader {
    path: PathBuf,
    file: File,
    length: u64,
    inode: u64,
}

impl Reader {
    /// Opens a file, unless it is missing.
    pub fn open(path: &Path) -> Result<Option<Self>, Failure> {
        let open = || {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            Ok(Self { path: path.into(), file, length: metadata.len(), inode: metadata.ino() })
        };
        files::if_present(open()).path_context("read", path)
    }

    /// Returns a number that a rewrite changes.
    pub fn inode(&self) -> u64 {
        self.inode
    }

    /// Returns the offset after the last whole record.
    pub fn end(&self) -> Result<u64, Failure> {
        let (start, line) = last_line(&self.file, self.length).path_context("read", &self.path)?;
        Ok(if is_torn(&line) { start } else { self.length })
    }

    /// Returns whether an offset is in the file, and within no record.
    pub fn is_between_lines(&self, offset: u64) -> Result<bool, Failure> {
        if offset == 0 || offset >= self.length {
            return Ok(offset <= self.length);
        }
        let mut around = [0; 2];
        self.file.read_exact_at(&mut around, offset - 1).path_context("read", &self.path)?;
        Ok(around.contains(&b'\n'))
    }

    /// Gives `visit` each record that lies wholly within `range` and its offset, last first, while
    /// it returns `true`.
    pub fn read_backwards<T: DeserializeOwned>(
        &self,
        range: Range<u64>,
        mut visit: impl FnMut(u64, T) -> bool,
    ) -> Result<(), Failure> {
        let starts_at_line = self.is_between_lines(range.start)?;
        let mut offset = range.end.min(self.length);
        let mut window = INITIAL_WINDOW_BYTES;
        // The bytes at `offset` that are not yet parsed: the end of a line that starts before it.
        let mut rest = Vec::new();
        while offset > range.start {
            let mut bytes = vec![0; window.min(offset - range.start) as usize];
            offset -= bytes.len() as u64;
            window *= 2;
            self.file.read_exact_at(&mut bytes, offset).path_context("read", &self.path)?;
            bytes.append(&mut rest);
            let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
            if offset > range.start || !starts_at_line {
                rest = lines.next().unwrap_or_default().to_vec();
            }
            let mut line_start = offset + bytes.len() as u64;
            for line in lines.rev() {
                line_start -= line.len() as u64;
                let line = strip_bom(line);
                if holds_record(line) && !visit(line_start, self.parse(line)?) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn parse<T: DeserializeOwned>(&self, line: &[u8]) -> Result<T, Failure> {
        // Only a reading from the start knows a damaged line's number.
        serde_json::from_slice(line)
            .or_else(|error| read::<T>(&self.path).and(Err(Failure::failed(error))))
    }
}
