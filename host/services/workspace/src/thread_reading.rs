//! Reads a thread's last turns, and follows it as other processes append to it.

use agentos_protocol::{
    Code, Failure,
    thread::{ThreadEntry, ThreadLine},
    thread_reading::{ThreadPosition, ThreadSlice},
};
use agentos_storage::jsonl::Reader;

use crate::threads::ThreadFile;

fn replaced(thread: &ThreadFile) -> Failure {
    Failure::new(Code::CONFLICT, format!("thread {} has been rewritten since then", thread.id))
        .hint("Read it again from its end.")
}

pub(crate) fn turns(
    thread: &ThreadFile,
    before: Option<u64>,
    limit: usize,
) -> Result<ThreadSlice, Failure> {
    let reader = thread.reader()?;
    let end = match before {
        Some(offset) if reader.is_between_lines(offset)? => offset,
        Some(_) => return Err(replaced(thread)),
        None => reader.end()?,
    };
    let mut lines = Vec::new();
    let mut turns = 0;
    // The offset and the number of the lines read, once they hold enough turns.
    let mut full = None;
    let mut earlier = None;
    reader.read_backwards(0..end, |offset, line: ThreadLine| {
        let is_turn = matches!(line.entry, ThreadEntry::Turn { .. });
        lines.push(line);
        turns += usize::from(is_turn);
        if is_turn && turns == limit {
            full = Some((offset, lines.len()));
        } else if is_turn {
            earlier = full;
        }
        earlier.is_none()
    })?;
    lines.truncate(earlier.map_or(usize::MAX, |(_, count)| count));
    lines.reverse();
    let earlier = earlier.map(|(offset, _)| offset);
    Ok(ThreadSlice { lines, earlier, end: position(&reader, end) })
}

pub(crate) fn appended(thread: &ThreadFile, since: ThreadPosition) -> Result<ThreadSlice, Failure> {
    let reader = thread.reader()?;
    if reader.inode() != since.file || !reader.is_between_lines(since.offset)? {
        return Err(replaced(thread));
    }
    let end = reader.end()?;
    let mut lines = Vec::new();
    reader.read_backwards(since.offset..end, |_, line| {
        lines.push(line);
        true
    })?;
    lines.reverse();
    Ok(ThreadSlice { lines, earlier: None, end: position(&reader, end) })
}

pub(crate) fn is_at_rest(thread: &ThreadFile, since: ThreadPosition) -> Result<bool, Failure> {
    // In this order, since a turn stores its end before it lets go of the thread.
    Ok(!thread.is_held()? && thread.reader()?.end()? == since.offset)
}

fn position(reader: &Reader, offset: u64) -> ThreadPosition {
    ThreadPosition { file: reader.inode(), offset }
}
