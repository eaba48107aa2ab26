//! Reads a log from its newest record backwards, and no further than is wanted.

use std::{fmt, fs, ops::ControlFlow, path::Path, str::FromStr};

use agentos_protocol::Failure;
use memchr::{memchr, memmem::Finder, memrchr};
use serde::de::DeserializeOwned;

use super::{file_numbers, path};
use crate::files::{self, PathContext};

/// Where a record starts. Appending and rotating leave it valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogPosition {
    file: u64,
    offset: usize,
}

impl LogPosition {
    /// A position before every record.
    pub const START: Self = Self { file: 0, offset: 0 };
    /// A position after every record.
    pub const END: Self = Self { file: u64::MAX, offset: 0 };
}

impl fmt::Display for LogPosition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.file, self.offset)
    }
}

impl FromStr for LogPosition {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (file, offset) = text.split_once('.').unwrap_or((text, ""));
        Ok(Self { file: file.parse()?, offset: offset.parse()? })
    }
}

/// Passes `take` the record at `newest` and those before it, until it breaks. Only lines that have
/// each of `texts` are parsed, which is what makes a search of a full log quick. Torn lines, and
/// lines of other types, are passed over.
pub fn search_backwards<T: DeserializeOwned>(
    folder: &Path,
    newest: LogPosition,
    texts: &[String],
    mut take: impl FnMut(LogPosition, T) -> ControlFlow<()>,
) -> Result<(), Failure> {
    let finders: Vec<_> = texts.iter().map(Finder::new).collect();
    for file in file_numbers(folder)?.into_iter().rev().filter(|file| *file <= newest.file) {
        let path = path(folder, file);
        let bytes = files::if_present(fs::read(&path)).path_context("read", &path)?;
        let bytes = bytes.unwrap_or_default();
        // The last line may still be being written.
        let mut end = memrchr(b'\n', &bytes);
        if file == newest.file {
            let rest = bytes.get(newest.offset..).unwrap_or_default();
            end = memchr(b'\n', rest).map(|length| newest.offset + length).or(end);
        }
        if !finders.iter().all(|finder| finder.find(&bytes).is_some()) {
            continue;
        }
        while let Some(line_end) = end {
            end = memrchr(b'\n', &bytes[..line_end]);
            let offset = end.map_or(0, |end| end + 1);
            let line = &bytes[offset..line_end];
            if finders.iter().all(|finder| finder.find(line).is_some())
                && let Ok(record) = serde_json::from_slice(line)
                && take(LogPosition { file, offset }, record).is_break()
            {
                return Ok(());
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn search_crosses_files_resumes_at_a_position_and_skips_torn_lines() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(path(folder.path(), 1), "[10]\n[21]\n[1\n[13]\n").unwrap();
        fs::write(path(folder.path(), 2), "[14]\n[25]\n[16]").unwrap();
        let search = |newest, texts: &[String]| {
            let mut found = Vec::new();
            let take = |position, [number]: [u8; 1]| {
                found.push((position, number));
                ControlFlow::Continue(())
            };
            search_backwards(folder.path(), newest, texts, take).unwrap();
            found.into_iter().unzip::<_, _, Vec<_>, Vec<_>>()
        };
        let (positions, numbers) = search(LogPosition::END, &[]);
        assert_eq!(numbers, [25, 14, 13, 21, 10]);
        assert_eq!(search(positions[3].to_string().parse().unwrap(), &[]).1, [21, 10]);
        assert_eq!(search(LogPosition::END, &["[1".into()]).1, [14, 13, 10]);
        assert_eq!(search(LogPosition::START, &[]).1, [0; 0]);
    }
}
