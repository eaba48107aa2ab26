//! Reads some lines of a file of any size, in bounded memory.

use std::{
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use agentos_sdk::{Output, Result, data};
use encoding_rs_io::DecodeReaderBytesBuilder;
use text_util::encoding::{FileEncoding, UTF_8, decode};

use crate::{
    chunk_reader::ChunkReader,
    errors::{IoContext, binary_file_error, path_error},
    listing::MAX_OUTPUT_BYTES,
    text::{self, pluralize},
};

#[data]
pub(crate) struct FileContent {
    text: String,
    pub(crate) truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<NextLines>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) format: Option<String>,
}

/// Which lines to read, and how to show them.
#[derive(Clone, Copy)]
pub(crate) struct LineRange {
    /// Lines start at 1.
    pub(crate) first: u64,
    pub(crate) limit: Option<u64>,
    pub(crate) is_numbered: bool,
}

#[data]
struct NextLines {
    offset: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<u64>,
}

impl FileContent {
    /// It counts as truncated, so that no plan takes the empty text for the file's contents.
    pub(crate) fn of_image() -> Self {
        let warnings = vec!["The file is an image, and has no text.".to_owned()];
        Self { text: String::new(), truncated: true, next: None, warnings, format: None }
    }

    /// Line numbers are for the model. The data has the file's own text.
    pub(crate) fn into_output(self, range: LineRange) -> Output<Self> {
        let mut text = match range.is_numbered {
            true => {
                let lines = self.text.split_inclusive('\n').zip(range.first..);
                lines.map(|(line, number)| format!("{number}\t{line}")).collect()
            }
            false => self.text.clone(),
        };
        for warning in &self.warnings {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text.extend(["[", warning, "]"]);
        }
        Output::new(text, self)
    }
}

pub(crate) fn read(
    mut file: ChunkReader,
    LineRange { first, limit, .. }: LineRange,
    path: &Path,
) -> Result<FileContent> {
    let (start, _) = file.start().context("read", path)?;
    if text::is_binary(start) {
        return Err(binary_file_error("read", path));
    }
    let encoding = FileEncoding::from_bom(start);
    let mut source: Box<dyn BufRead> = match encoding {
        FileEncoding::Utf8 => Box::new(file),
        _ => Box::new(BufReader::new(
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file),
        )),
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
    let mut content = select_lines(&window, first, limit);
    // The streaming decoder does not tell whether it replaced anything.
    content.truncated |= encoding.is_utf16() && content.text.contains(char::REPLACEMENT_CHARACTER);
    Ok(content)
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
fn select_lines(window: &[u8], first: u64, limit: Option<u64>) -> FileContent {
    let mut end = limit.map_or(window.len(), |limit| lines_length(window, limit));
    let mut next = None;
    let mut warnings = Vec::new();
    if end > MAX_OUTPUT_BYTES {
        if let Some(newline) = memchr::memrchr(b'\n', &window[..MAX_OUTPUT_BYTES]) {
            end = newline + 1;
            let count = text::line_number(window, end) as u64 - 1;
            let offset = first + count;
            warnings.push(format!("The file goes on. Read the rest with offset={offset}."));
            next = Some(NextLines { offset, limit: limit.map(|limit| limit - count) });
        } else {
            // There is no `next`, since whoever followed it would miss the rest of this line.
            end = text::floor_char_boundary(window, MAX_OUTPUT_BYTES);
            warnings.push(format!(
                "Line {first} is cut here. files_grep shows the text around a match in it. \
                 Read later lines with offset={}.",
                first + 1
            ));
        }
    }
    let decoded = decode(&window[..end], None);
    if decoded.encoding != UTF_8 || decoded.had_errors {
        warnings.push("The file is not UTF-8. It is shown as Latin-1.".to_owned());
    }
    FileContent {
        text: decoded.text.into_owned(),
        truncated: !warnings.is_empty(),
        next,
        warnings,
        format: None,
    }
}
