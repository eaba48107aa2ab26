//! Reads some lines of a file of any size, in bounded memory.

use std::{
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use agentos_sdk::Result;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{
    chunk_reader::ChunkReader,
    errors::{IoContext, binary_file_error, path_error},
    report::{MAX_OUTPUT_BYTES, pluralize},
    text,
};

pub(crate) fn read(
    mut file: ChunkReader,
    first: u64,
    limit: Option<u64>,
    path: &Path,
) -> Result<String> {
    let (start, _) = file.start().context("read", path)?;
    if text::is_binary(start) {
        return Err(binary_file_error("read", path));
    }
    let mut source: Box<dyn BufRead> = match Encoding::for_bom(start) {
        Some(_) => Box::new(BufReader::new(
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file),
        )),
        None => Box::new(file),
    };
    let skipped = skip_lines(&mut source, first - 1).context("read", path)?;
    let mut window = Vec::new();
    source.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut window).context("read", path)?;
    if window.is_empty() && first > 1 {
        let cause = format!("it has only {}", pluralize(skipped, "line"));
        return Err(path_error(&format!("read line {first} of"), path, cause)
            .hint("Use a smaller `offset`."));
    }
    if window.contains(&0) {
        return Err(binary_file_error("read", path));
    }
    Ok(render(&window, first, limit.unwrap_or(u64::MAX)))
}

/// Returns how many lines there were to skip.
fn skip_lines(source: &mut dyn BufRead, count: u64) -> io::Result<u64> {
    let mut skipped = 0;
    let mut inside_line = false;
    while skipped < count {
        let chunk = source.fill_buf()?;
        let Some(last) = chunk.last() else { return Ok(skipped + u64::from(inside_line)) };
        inside_line = *last != b'\n';
        let newlines = memchr::memchr_iter(b'\n', chunk).count() as u64;
        let wanted = newlines.min(count - skipped);
        skipped += wanted;
        let length = if skipped == count { lines_length(chunk, wanted) } else { chunk.len() };
        source.consume(length);
    }
    Ok(skipped)
}

fn lines_length(bytes: &[u8], count: u64) -> usize {
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    lines.take(usize::try_from(count).unwrap_or(usize::MAX)).map(<[u8]>::len).sum()
}

/// `window` starts at line `first`, and is over the output limit only if the file goes on.
fn render(window: &[u8], first: u64, limit: u64) -> String {
    let mut end = lines_length(window, limit);
    let mut notes = Vec::new();
    if end > MAX_OUTPUT_BYTES {
        if let Some(newline) = memchr::memrchr(b'\n', &window[..MAX_OUTPUT_BYTES]) {
            end = newline + 1;
            let next = first + text::line_number(window, end) as u64 - 1;
            notes.push(format!("[The file goes on. Read the rest with offset={next}.]"));
        } else {
            end = text::floor_char_boundary(window, MAX_OUTPUT_BYTES);
            notes.push(format!(
                "[Line {first} is cut here. files_grep shows the text around a match in it. \
                 Read later lines with offset={}.]",
                first + 1
            ));
        }
    }
    if str::from_utf8(&window[..end]).is_err() {
        notes.push("[The file is not UTF-8. It is shown as Latin-1.]".to_owned());
    }
    let mut page = text_util::for_display(&window[..end]).into_owned();
    if !notes.is_empty() && !page.ends_with('\n') {
        page.push('\n');
    }
    page + &notes.join("\n")
}
