//! Pages and searches the whole output of an earlier command, which the host keeps in the cache.

use std::{
    fs::File,
    io::{BufRead, BufReader, ErrorKind},
};

use agentos_sdk::{Error, Output, Result, data, tool};
use regex_lite::Regex;

use crate::invalid;

/// The host's name for a log starts with this, and the rest is its id.
pub(crate) const LOG_PREFIX: &str = "output/";
const MAX_PAGE_BYTES: usize = 16_000;

#[data]
#[derive(Debug, PartialEq)]
pub(crate) struct Page {
    text: String,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<Position>,
}

#[data]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Position {
    line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
}

/// Read or search the whole output of an earlier command.
#[tool(read)]
pub(crate) fn output(
    id: String,
    /// A regular expression. Gives only the lines that match.
    pattern: Option<String>,
    /// The line to start from.
    line: Option<usize>,
    column: Option<usize>,
) -> Result<Output<Page>> {
    let gone = || {
        Error::new(format!("no output is kept under the id {id:?}"))
            .hint("Run the command again.")
            .with_code("not-found")
    };
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(gone());
    }
    let pattern = pattern.map(|it| Regex::new(&it)).transpose();
    let pattern = pattern
        .map_err(|error| invalid(&format!("the pattern is not a regular expression: {error}")))?;
    let file = match File::open(format!("/.agentos/cache/{LOG_PREFIX}{id}")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(gone()),
        opened => opened?,
    };
    let page = read_page(
        BufReader::new(file),
        pattern.as_ref(),
        Position { line: line.unwrap_or(1), column },
    )?;
    let text = match page.next {
        Some(Position { line, column: Some(column) }) => {
            format!("{}\n[More with line={line} column={column}]", page.text)
        }
        Some(Position { line, .. }) => format!("{}[More with line={line}]", page.text),
        None if page.text.is_empty() => "There are no such lines.".into(),
        None => page.text.clone(),
    };
    Ok(Output::new(text, page))
}

/// A line that matches a pattern comes after its number. One that no page can hold is split.
fn read_page(log: impl BufRead, pattern: Option<&Regex>, start: Position) -> Result<Page> {
    let mut text = String::new();
    for (bytes, line) in log.split(b'\n').zip(1..).skip(start.line.saturating_sub(1)) {
        let bytes = bytes?;
        let whole = String::from_utf8_lossy(&bytes);
        if pattern.is_some_and(|pattern| !pattern.is_match(whole.trim_end_matches('\r'))) {
            continue;
        }
        let skipped = start
            .column
            .filter(|_| line == start.line)
            .map_or(0, |column| column.saturating_sub(1));
        let rest =
            &whole[whole.char_indices().nth(skipped).map_or(whole.len(), |(index, _)| index)..];
        if !text.is_empty() && text.len() + rest.len() > MAX_PAGE_BYTES {
            return Ok(Page { text, truncated: true, next: Some(Position { line, column: None }) });
        }
        let shown = &rest[..rest.floor_char_boundary(MAX_PAGE_BYTES)];
        text.extend(pattern.map(|_| format!("{line}: ")));
        text.push_str(shown);
        if shown.len() < rest.len() {
            let column = Some(skipped + shown.chars().count() + 1);
            return Ok(Page { text, truncated: true, next: Some(Position { line, column }) });
        }
        text.push('\n');
    }
    Ok(Page { text, truncated: false, next: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Position = Position { line: 1, column: None };

    #[test]
    fn pages_join_to_the_whole_output() {
        let log = format!("{}{}\nend\n", "a line\n".repeat(5000), "é".repeat(20_000));
        let mut joined = String::new();
        let mut next = Some(START);
        while let Some(start) = next {
            let page = read_page(log.as_bytes(), None, start).unwrap();
            joined += &page.text;
            next = page.next;
        }
        assert!(joined == log);
    }

    #[test]
    fn search_gives_numbered_lines() {
        let page =
            read_page(&b"ok\nFAILED a\r\nok\n"[..], Some(&Regex::new("^FAIL.*a$").unwrap()), START);
        assert_eq!(
            page.unwrap(),
            Page { text: "2: FAILED a\r\n".into(), truncated: false, next: None }
        );
    }
}
