//! Append-only JSON Lines files.
//!
//! A crash can leave the last line torn. Readers ignore it, and the next append removes it. A last
//! line that is whole but lacks its newline, as an editor may leave it, is kept.

mod reader;

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use agentos_os::files::{FileExt, MetadataExt};
use agentos_protocol::Failure;
pub use reader::Reader;
use serde::{Serialize, de::DeserializeOwned, de::IgnoredAny};

use crate::files::{self, PathContext};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Returns every record in a file. A missing file has none, and a damaged line is an error that
/// names it.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>, Failure> {
    let bytes = files::if_present(fs::read(path)).path_context("read", path)?.unwrap_or_default();
    let lines = strip_bom(&bytes).split_inclusive(|byte| *byte == b'\n').enumerate();
    lines
        .filter(|(_, line)| holds_record(line))
        .map(|(index, line)| {
            serde_json::from_slice(line).map_err(|error| {
                let cause = error.to_string().replace(" at line 1 ", " at ");
                Failure::failed(format!("{}, line {}: {cause}", path.display(), index + 1))
                    .hint("Mend or delete that line. The file must be UTF-8.")
            })
        })
        .collect()
}

/// Works like [`read`], for the records that lie wholly within the last `max_bytes` of the file.
pub fn read_last<T: DeserializeOwned>(path: &Path, max_bytes: u64) -> Result<Vec<T>, Failure> {
    match fs::metadata(path).is_ok_and(|file| file.len() > max_bytes) {
        true => read_backwards(path, max_bytes, |_| false),
        false => read(path),
    }
}

/// Works like [`read`], from the last record that `is_start` accepts. What is before it is not
/// read.
pub fn read_since<T: DeserializeOwned>(
    path: &Path,
    is_start: impl Fn(&T) -> bool,
) -> Result<Vec<T>, Failure> {
    read_backwards(path, u64::MAX, is_start)
}

fn read_backwards<T: DeserializeOwned>(
    path: &Path,
    max_bytes: u64,
    is_start: impl Fn(&T) -> bool,
) -> Result<Vec<T>, Failure> {
    let Some(reader) = Reader::open(path)? else { return Ok(Vec::new()) };
    let end = reader.end()?;
    let mut records = Vec::new();
    reader.read_backwards(end.saturating_sub(max_bytes)..end, |_, record| {
        records.push(record);
        !records.last().is_some_and(&is_start)
    })?;
    records.reverse();
    Ok(records)
}

/// Appends records, and returns once they are on disk. Safe from any number of processes.
pub fn append<T: Serialize>(path: &Path, records: &[T]) -> Result<(), Failure> {
    let file = append_unsynced(path, records)?;
    file.sync_data().path_context("write", path)
}

/// Works like [`append`], for logs: the records survive a crash of the process, but not a power
/// cut.
pub fn append_unsynced<T: Serialize>(path: &Path, records: &[T]) -> Result<File, Failure> {
    let mut lines = Vec::new();
    for record in records {
        serde_json::to_writer(&mut lines, record)
            .map_err(io::Error::from)
            .path_context("write", path)?;
        lines.push(b'\n');
    }
    files::create_folder(files::parent(path))?;
    let write = || {
        let mut file = open_locked(path, File::options().create(true).read(true).append(true))?;
        end_last_line(&mut file)?;
        file.write_all(&lines)?;
        file.unlock()?;
        Ok(file)
    };
    write().path_context("write", path)
}

/// Replaces a file's lines in one step, and loses no append that is made meanwhile. `edit` gets the
/// lines as they are stored, so those that it keeps stay whole, whatever release wrote them.
pub fn rewrite(
    path: &Path,
    edit: impl FnOnce(Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, Failure>,
) -> Result<(), Failure> {
    let opened = files::if_present(open_locked(path, File::options().read(true)));
    let Some(_locked) = opened.path_context("read", path)? else { return Ok(()) };
    files::write(path, &edit(read_lines(path)?)?.concat())
}

/// Returns the line of each record that [`read`] would return, with its newline.
pub fn read_lines(path: &Path) -> Result<Vec<Vec<u8>>, Failure> {
    let bytes = fs::read(path).path_context("read", path)?;
    let lines = strip_bom(&bytes).split_inclusive(|byte| *byte == b'\n');
    Ok(lines
        .filter(|it| holds_record(it))
        .map(|it| [it.trim_ascii_end(), b"\n"].concat())
        .collect())
}

/// Opens and locks the file that is at `path` now. A rewrite may have replaced it during the wait.
fn open_locked(path: &Path, options: &fs::OpenOptions) -> io::Result<File> {
    loop {
        let file = options.open(path)?;
        file.lock()?;
        if file.metadata()?.nlink() > 0 {
            return Ok(file);
        }
    }
}

fn strip_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

fn holds_record(line: &[u8]) -> bool {
    !line.trim_ascii().is_empty() && (line.ends_with(b"\n") || !is_torn(line))
}

fn is_torn(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(strip_bom(line)).is_err()
}

/// Returns what follows the last newline in the first `length` bytes, and its offset.
fn last_line(file: &File, length: u64) -> io::Result<(u64, Vec<u8>)> {
    let mut window = 1;
    loop {
        let start = length.saturating_sub(window);
        let mut tail = vec![0; (length - start) as usize];
        file.read_exact_at(&mut tail, start)?;
        match tail.iter().rposition(|byte| *byte == b'\n') {
            Some(end) => return Ok((start + end as u64 + 1, tail.split_off(end + 1))),
            None if start == 0 => return Ok((0, tail)),
            None => window *= 64,
        }
    }
}

fn end_last_line(file: &mut File) -> io::Result<()> {
    let (start, line) = last_line(file, file.metadata()?.len())?;
    match line.as_slice() {
        [] => Ok(()),
        line if is_torn(line) => file.set_len(start),
        _ => file.write_all(b"\n"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn file_cut_anywhere_keeps_its_whole_records_and_takes_more() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.jsonl");
        let records = [json!({"text": "één"}), json!({"text": "x".repeat(100)})];
        append(&path, &records).unwrap();
        let whole = fs::read(&path).unwrap();
        let ends = [records[0].to_string().len(), whole.len() - 1];
        for cut in 0..=whole.len() {
            fs::write(&path, &whole[..cut]).unwrap();
            let mut expected = records[..ends.iter().filter(|end| cut >= **end).count()].to_vec();
            assert_eq!(read::<Value>(&path).unwrap(), expected, "cut at {cut}");
            assert_eq!(read_since::<Value>(&path, |_| false).unwrap(), expected, "cut at {cut}");
            expected.push(json!({"text": "next"}));
            append(&path, &expected[expected.len() - 1..]).unwrap();
            assert_eq!(read::<Value>(&path).unwrap(), expected, "cut at {cut}");
        }
    }

    #[test]
    fn reading_from_the_end_stops_at_any_record_and_sees_no_damage_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.jsonl");
        let lengths = [10, 300_000, 0, 65_525, 65_526, 65_527, 9, 70_000, 3];
        let records: Vec<_> = lengths.map(|it| "x".repeat(it)).into_iter().enumerate().collect();
        fs::write(&path, "{oops\n").unwrap();
        append(&path, &records).unwrap();
        for start in 0..records.len() {
            let read = read_since(&path, |record: &(usize, String)| record.0 == start).unwrap();
            assert!(read == records[start..], "from {start}");
        }
        let message = read_since(&path, |_: &Value| false).unwrap_err().message;
        assert!(message.contains("log.jsonl, line 1"), "{message}");
    }

    #[test]
    fn rewrites_lose_no_append() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.jsonl");
        std::thread::scope(|scope| {
            let appender = scope.spawn(|| {
                (0..2000).for_each(|number| drop(append_unsynced(&path, &[number]).unwrap()))
            });
            while !appender.is_finished() {
                rewrite(&path, Ok).unwrap();
                // The lock is not fair, and the appender could go minutes without it.
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        });
        assert_eq!(read::<u32>(&path).unwrap(), Vec::from_iter(0..2000));
    }

    #[test]
    fn damaged_line_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.jsonl");
        fs::write(&path, "\u{feff}{}\r\n\r\n{oops\n{}\n").unwrap();
        let message = read::<Value>(&path).unwrap_err().message;
        assert!(message.contains("log.jsonl, line 3: key must be a string"), "{message}");
    }
}
