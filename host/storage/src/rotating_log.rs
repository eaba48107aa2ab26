//! A rotating log that many processes append to and follow: a folder of numbered JSON Lines files.
//!
//! A file is never written once it is full, so a follower that has read a full file to its end has
//! missed nothing in it. Lines survive a crash of the process, but are not synced.

mod search;

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use agentos_os::files::{FileExt, OpenOptionsExt};
use agentos_protocol::Failure;
pub use search::{LogPosition, search_backwards};
use serde::{Serialize, de::DeserializeOwned};

use crate::files::{self, PathContext};

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_FILES: u64 = 8;

fn path(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{number:06}.jsonl"))
}

fn file_numbers(folder: &Path) -> Result<Vec<u64>, Failure> {
    let number = |path: &PathBuf| path.file_name()?.to_str()?.strip_suffix(".jsonl")?.parse().ok();
    let mut numbers: Vec<u64> = files::entries(folder)?.iter().filter_map(number).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

/// The writing end, which also deletes the oldest files.
pub struct RotatingLog {
    folder: PathBuf,
    /// The file in use, and its length after our last line.
    open: Mutex<Option<(File, u64)>>,
}

impl RotatingLog {
    /// Creates a writer. Nothing is opened or made until the first record.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, open: Mutex::default() }
    }

    /// Appends a record as one line, which no other process can write into the middle of.
    pub fn append(&self, record: &impl Serialize) -> Result<(), Failure> {
        self.append_all([record])
    }

    /// Appends records with one lock and one write.
    pub fn append_all(&self, records: impl IntoIterator<Item: Serialize>) -> Result<(), Failure> {
        let mut lines = Vec::new();
        for record in records {
            let written = serde_json::to_writer(&mut lines, &record);
            written.map_err(io::Error::from).path_context("write", &self.folder)?;
            lines.push(b'\n');
        }
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            // Dropping the file on any other way out also unlocks it.
            let (file, known) =
                open.take().map_or_else(|| self.open_newest().map(|file| (file, 0)), Ok)?;
            if let Some(length) =
                write_unless_full(&file, known, &lines).path_context("write", &self.folder)?
            {
                *open = Some((file, length));
                return Ok(());
            }
        }
    }

    fn open_newest(&self) -> Result<File, Failure> {
        files::create_folder(&self.folder)?;
        let numbers = file_numbers(&self.folder)?;
        let last = numbers.last().map_or(1, |last| *last);
        let full =
            fs::metadata(path(&self.folder, last)).is_ok_and(|file| file.len() >= MAX_FILE_BYTES);
        let number = last + u64::from(full);
        for old in numbers.iter().filter(|old| **old + MAX_FILES <= number) {
            let old = path(&self.folder, *old);
            files::remove(&old)?;
        }
        let path = path(&self.folder, number);
        File::options()
            .create(true)
            .read(true)
            .append(true)
            .mode(0o600)
            .open(&path)
            .path_context("open", &path)
    }
}

fn write_unless_full(mut file: &File, known: u64, line: &[u8]) -> io::Result<Option<u64>> {
    file.lock()?;
    let mut length = file.metadata()?.len();
    if length >= MAX_FILE_BYTES {
        return Ok(None);
    }
    let mut last = [b'\n'];
    if length != known && length > 0 {
        file.read_exact_at(&mut last, length - 1)?;
    }
    if last != [b'\n'] {
        file.write_all(b"\n")?;
        length += 1;
    }
    file.write_all(line)?;
    file.unlock()?;
    Ok(Some(length + line.len() as u64))
}

/// Reads a log in order, across rotations.
pub struct LogReader {
    folder: PathBuf,
    number: u64,
    offset: u64,
}

impl LogReader {
    /// Begins with the oldest record that is still kept.
    pub fn from_start(folder: PathBuf) -> Self {
        Self { folder, number: 0, offset: 0 }
    }

    /// Passes over all that has been written so far.
    pub fn from_end(folder: PathBuf) -> Result<Self, Failure> {
        let number = file_numbers(&folder)?.last().map_or(0, |last| *last);
        let offset = fs::metadata(path(&folder, number)).map_or(0, |file| file.len());
        Ok(Self { folder, number, offset })
    }

    /// Returns the records added since the last time. Torn lines, and lines of other types, are
    /// passed over.
    pub fn read<T: DeserializeOwned>(&mut self) -> Result<Vec<T>, Failure> {
        let mut records = Vec::new();
        self.each(|record| records.push(record)).map(|()| records)
    }

    /// Works like [`Self::read`], without holding them all at once.
    pub fn each<T: DeserializeOwned>(&mut self, mut take: impl FnMut(T)) -> Result<(), Failure> {
        loop {
            let path = path(&self.folder, self.number);
            let mut bytes = Vec::new();
            let read = File::open(&path).and_then(|mut file| {
                file.seek(SeekFrom::Start(self.offset))?;
                file.read_to_end(&mut bytes)
            });
            let exists = files::if_present(read).path_context("read", &path)?.is_some();
            // A line that is still being written can already have made the file look full.
            let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let lines = bytes[..whole].split(|byte| *byte == b'\n');
            lines.filter_map(|line| serde_json::from_slice(line).ok()).for_each(&mut take);
            let full = self.offset + bytes.len() as u64 >= MAX_FILE_BYTES;
            self.offset += whole as u64;
            if exists && !full {
                return Ok(());
            }
            match file_numbers(&self.folder)?.into_iter().find(|number| *number > self.number) {
                Some(next) => {
                    self.number = next;
                    self.offset = 0;
                }
                None => return Ok(()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follower_misses_nothing_across_rotations_and_old_files_go() {
        let folder = tempfile::tempdir().unwrap();
        let writers =
            [RotatingLog::new(folder.path().into()), RotatingLog::new(folder.path().into())];
        let mut follower = LogReader::from_end(folder.path().into()).unwrap();
        let mut seen = Vec::new();
        let padding = "x".repeat(1 << 20);
        for number in 0..45 {
            writers[number % 2].append(&(number, &padding)).unwrap();
            if number % 11 == 0 {
                seen.extend(follower.read::<(usize, String)>().unwrap().into_iter().map(|it| it.0));
            }
        }
        assert_eq!(seen, (0..45).collect::<Vec<_>>());
        assert_eq!(file_numbers(folder.path()).unwrap(), (5..=12).collect::<Vec<_>>());
    }

    #[test]
    fn torn_line_costs_only_itself() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(path(folder.path(), 1), "[1]\n[2").unwrap();
        RotatingLog::new(folder.path().into()).append(&[3]).unwrap();
        assert_eq!(LogReader::from_start(folder.path().into()).read(), Ok(vec![[1], [3]]));
    }
}
