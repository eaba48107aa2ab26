//! Finds the lines of a file that match a regular expression, with ripgrep's engine.

use std::{fmt::Display, ops::ControlFlow, path::Path};

use agentos_sdk::{Error, Result};
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use regex_syntax::hir::{Class, Hir, HirKind};
use text_util::encoding::{FileEncoding, decode};

use crate::{
    chunk_reader::ChunkReader,
    errors::{IoContext, binary_file_error, invalid_argument, path_error},
    legacy_text::LegacyText,
    listing::SkippedFiles,
    passed_over::Reason,
    text,
    walk::WalkEntry,
};

/// A line is searched whole. One longer than this fails its file, before it can exhaust the memory.
const MAX_LINE_BYTES: usize = 128 << 20;
/// How much of a matching line is shown, so that one minified file cannot fill the result.
const MAX_EXCERPT_BYTES: usize = 1000;
/// How much of an excerpt comes before the match.
const EXCERPT_LEAD_BYTES: usize = 200;

pub(crate) struct Excerpt {
    pub(crate) text: String,
    pub(crate) is_cut: bool,
}

pub(crate) struct Pattern {
    matcher: RegexMatcher,
    /// The pattern can match only ASCII, so a file's encoding makes no difference to it.
    is_ascii: bool,
}

impl Pattern {
    pub(crate) fn new(pattern: &str) -> Result<Self> {
        // The matcher wraps the pattern in a group, so it would accept `a)(b` and misquote others.
        regex_syntax::ast::parse::Parser::new().parse(pattern).map_err(invalid_pattern)?;
        let matcher = RegexMatcherBuilder::new().multi_line(true).crlf(true).build(pattern);
        let is_ascii = regex_syntax::parse(pattern).is_ok_and(|hir| is_ascii(&hir));
        matcher.map(|matcher| Self { matcher, is_ascii }).map_err(|error| match error.kind() {
            ErrorKind::NotAllowed(_) => invalid_argument("`pattern` cannot match a line ending")
                .hint("Match within one line. files_edit can change several lines."),
            _ => invalid_pattern(error),
        })
    }

    pub(crate) fn is_match(&self, line: &str) -> bool {
        self.matcher.is_match(line.as_bytes()).unwrap_or(false)
    }

    /// Returns a line without its ending, cut to the part around its first match if it is long.
    pub(crate) fn excerpt(&self, line: &[u8]) -> Excerpt {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if line.len() <= MAX_EXCERPT_BYTES {
            return Excerpt { text: decode(line, None).text.into_owned(), is_cut: false };
        }
        let first_match =
            if let Ok(Some(found)) = self.matcher.find(line) { found.start() } else { 0 };
        let start = text::floor_char_boundary(line, first_match.saturating_sub(EXCERPT_LEAD_BYTES));
        let end = text::floor_char_boundary(line, start + MAX_EXCERPT_BYTES);
        let mark = |is_cut| if is_cut { "[...]" } else { "" };
        let shown = decode(&line[start..end], None).text;
        let text = format!("{}{shown}{}", mark(start > 0), mark(end < line.len()));
        Excerpt { text, is_cut: true }
    }
}

fn is_ascii(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.is_ascii(),
        HirKind::Class(Class::Unicode(class)) => class.is_ascii(),
        HirKind::Look(_) => !hir.properties().look_set().contains_word_unicode(),
        kind => kind.subs().iter().all(is_ascii),
    }
}

pub(crate) fn invalid_pattern(error: impl Display) -> Error {
    invalid_argument("`pattern` is not a valid regular expression")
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
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        Self { pattern, searcher }
    }

    /// Passes each matching line and its number to `visit`, until that breaks.
    pub(crate) fn lines(
        &mut self,
        entry: &WalkEntry,
        skipped: &mut SkippedFiles,
        mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        let path = Path::new(entry.path);
        let mut reader = ChunkReader::new(entry.open().context("search", path)?);
        let (start, is_whole) = reader.start().context("search", path)?;
        if text::is_binary(start) {
            if entry.is_explicit() {
                return Err(binary_file_error("search", path));
            }
            skipped.passed_over.add(Reason::Binary, entry.path, false);
            return Ok(ControlFlow::Continue(()));
        }
        // The searcher decodes UTF-16 by itself.
        let is_utf16 = FileEncoding::from_bom(start).is_utf16();
        let may_be_legacy =
            !(self.pattern.is_ascii || is_utf16 || (is_whole && str::from_utf8(start).is_ok()));
        let mut flow = ControlFlow::Continue(());
        let sink = sinks::Bytes(|number, line| {
            flow = visit(number, line);
            Ok(flow.is_continue())
        });
        let searched = if may_be_legacy {
            self.searcher.search_reader(&self.pattern.matcher, LegacyText::new(&mut reader), sink)
        } else if is_whole {
            self.searcher.search_slice(&self.pattern.matcher, start, sink)
        } else {
            self.searcher.search_reader(&self.pattern.matcher, &mut reader, sink)
        };
        // The searcher's only failure of its own is a full buffer.
        if searched.is_err() && !reader.has_failed {
            let cause = format!("it has a line over the limit of {} MiB", MAX_LINE_BYTES >> 20);
            return Err(path_error("search", path, cause).with_code("limit"));
        }
        if !is_whole && !is_utf16 && text::is_binary(reader.current()) {
            skipped.add(&path_error("search all of", path, "it turns binary part way"));
        }
        searched.context("search", path).map(|()| flow)
    }
}
