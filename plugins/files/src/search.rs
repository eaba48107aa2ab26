//! Finds the lines of a file that match a regular expression, with ripgrep's engine.

use std::{borrow::Cow, fmt::Display, ops::ControlFlow, path::Path};

use agentos_sdk::{Error, Result};
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};

use crate::{
    failure::{Doing, binary, invalid, refusal},
    reader::Reader,
    text,
    walk::Found,
};

/// A line is searched whole. One longer than this fails its file, before it can exhaust the memory.
const LONGEST_LINE: usize = 128 << 20;
/// How much of a matching line is shown, so that one minified file cannot fill the result.
const EXCERPT: usize = 1000;
/// How much of that comes before the match.
const EXCERPT_LEAD: usize = 200;

pub(crate) struct Pattern(RegexMatcher);

impl Pattern {
    pub(crate) fn new(pattern: &str) -> Result<Self> {
        // The matcher wraps the pattern in a group, so it would accept `a)(b` and misquote others.
        regex_syntax::ast::parse::Parser::new().parse(pattern).map_err(invalid_pattern)?;
        let matcher = RegexMatcherBuilder::new().multi_line(true).crlf(true).build(pattern);
        matcher.map(Self).map_err(|error| match error.kind() {
            ErrorKind::NotAllowed(_) => invalid("`pattern` cannot match a line ending")
                .hint("Match within one line. files_edit can change several lines."),
            _ => invalid_pattern(error),
        })
    }

    /// A matching line without its ending, cut to the part around its first match if it is long.
    pub(crate) fn excerpt<'a>(&self, line: &'a [u8]) -> Cow<'a, str> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if line.len() <= EXCERPT {
            return texts::for_display(line);
        }
        let found = if let Ok(Some(found)) = self.0.find(line) { found.start() } else { 0 };
        let start = text::boundary(line, found.saturating_sub(EXCERPT_LEAD));
        let end = text::boundary(line, start + EXCERPT);
        let mark = |is_cut| if is_cut { "[...]" } else { "" };
        let shown = texts::for_display(&line[start..end]);
        format!("{}{shown}{}", mark(start > 0), mark(end < line.len())).into()
    }
}

pub(crate) fn invalid_pattern(error: impl Display) -> Error {
    invalid("`pattern` is not a valid regular expression")
        .hint(error)
        .hint(r"To match a sign such as ( [ { . * + ? itself, put \ before it.")
}

/// One search over many files, which share its buffers.
pub(crate) struct Search<'a> {
    pattern: &'a Pattern,
    searcher: Searcher,
}

impl<'a> Search<'a> {
    pub(crate) fn new(pattern: &'a Pattern) -> Self {
        let searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(LONGEST_LINE))
            .build();
        Self { pattern, searcher }
    }

    /// Passes each matching line and its number to `visit`, until that breaks.
    pub(crate) fn lines(
        &mut self,
        found: &Found,
        mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        let path = Path::new(found.path);
        let mut reader = Reader::new(found.open().doing("search", path)?);
        let (start, is_whole) = reader.start().doing("search", path)?;
        if found.is_named() && text::is_binary(start) {
            return Err(binary("search", path));
        }
        let mut flow = ControlFlow::Continue(());
        let sink = sinks::Bytes(|number, line| {
            flow = visit(number, line);
            Ok(flow.is_continue())
        });
        let searched = if is_whole {
            self.searcher.search_slice(&self.pattern.0, start, sink)
        } else {
            self.searcher.search_reader(&self.pattern.0, &mut reader, sink)
        };
        // The searcher's only failure of its own is a full buffer.
        if searched.is_err() && !reader.has_failed {
            let cause = format!("it has a line over the limit of {} MiB", LONGEST_LINE >> 20);
            return Err(refusal("search", path, cause).with_code("limit"));
        }
        searched.doing("search", path).map(|()| flow)
    }
}
