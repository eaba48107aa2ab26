//! Finds the lines of a file that match a regular expression, with ripgrep's engine.

mod candidates;
mod containers;
mod needle;
mod prefilter;

use std::{fmt::Display, io, ops::ControlFlow, path::Path};

use agentos_sdk::{Error, Result};
use disk::File;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use regex_syntax::hir::{Class, Hir, HirKind};
use text_util::{
    document::Container,
    encoding::{FileEncoding, decode},
};

pub(crate) use self::{
    candidates::{CandidateFinder, walk_candidates},
    containers::DocumentCache,
};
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
    text: String,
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
        matcher.map(|matcher| Self { text: pattern.into(), matcher, is_ascii }).map_err(|error| {
            match error.kind() {
                ErrorKind::NotAllowed(_) => {
                    invalid_argument("`pattern` cannot match a line ending")
                        .hint("Match within one line. files_edit can change several lines.")
                }
                _ => invalid_pattern(error),
            }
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

/// A line that a search has found.
pub(crate) struct FoundLine<'a> {
    pub(crate) number: u64,
    pub(crate) bytes: &'a [u8],
    /// The line is only near a match.
    pub(crate) is_context: bool,
    /// The file in an archive.
    pub(crate) entry: Option<&'a str>,
    /// The page, slide or sheet.
    pub(crate) part: Option<&'a str>,
}

type Visitor<'a> = dyn FnMut(FoundLine<'_>) -> ControlFlow<()> + 'a;

struct LineSink<'a> {
    visit: &'a mut Visitor<'a>,
    flow: ControlFlow<()>,
}

impl LineSink<'_> {
    fn pass(&mut self, number: Option<u64>, bytes: &[u8], is_context: bool) -> io::Result<bool> {
        let number = number.unwrap_or_default();
        self.flow = (self.visit)(FoundLine { number, bytes, is_context, entry: None, part: None });
        Ok(self.flow.is_continue())
    }
}

impl Sink for LineSink<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        self.pass(line.line_number(), line.bytes(), false)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.pass(line.line_number(), line.bytes(), true)
    }
}

/// One search over many files, which share its buffers.
pub(crate) struct Search<'a> {
    pub(crate) pattern: &'a Pattern,
    searcher: Searcher,
    documents: &'a mut DocumentCache,
}

impl<'a> Search<'a> {
    /// `context` is how many lines to give on each side of a match.
    pub(crate) fn new(
        pattern: &'a Pattern,
        context: usize,
        documents: &'a mut DocumentCache,
    ) -> Self {
        let searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_LINE_BYTES))
            .before_context(context)
            .after_context(context)
            .build();
        Self { pattern, searcher, documents }
    }

    /// Passes each line that is found to `visit`, until that breaks.
    pub(crate) fn lines(
        &mut self,
        entry: &WalkEntry,
        skipped: &mut SkippedFiles,
        visit: &mut Visitor<'_>,
    ) -> Result<ControlFlow<()>> {
        let reader =
            ChunkReader::new(File::open(entry.path).context("search", Path::new(entry.path))?);
        self.file(reader, entry.path, entry.is_explicit, skipped, visit)
    }

    fn file(
        &mut self,
        mut reader: ChunkReader,
        name: &str,
        is_explicit: bool,
        skipped: &mut SkippedFiles,
        visit: &mut Visitor<'_>,
    ) -> Result<ControlFlow<()>> {
        let path = Path::new(name);
        let (start, is_whole) = reader.start().context("search", path)?;
        match Container::of(start, name) {
            Some(Container::Document) => return self.document(reader, name, skipped, visit),
            Some(Container::Archive) if is_explicit => {
                return self.archive(reader, name, skipped, visit);
            }
            Some(Container::Archive) => {
                skipped.passed_over.add(Reason::Archive, name, false);
                return Ok(ControlFlow::Continue(()));
            }
            None => {}
        }
        if text::is_binary(start) {
            if is_explicit {
                return Err(binary_file_error("search", path));
            }
            skipped.passed_over.add(Reason::Binary, name, false);
            return Ok(ControlFlow::Continue(()));
        }
        // The searcher decodes UTF-16 by itself.
        let is_utf16 = FileEncoding::from_bom(start).is_utf16();
        let may_be_legacy = !(self.pattern.is_ascii
            || is_utf16
            || (is_whole && simdutf8::basic::from_utf8(start).is_ok()));
        let mut lines = LineSink { visit, flow: ControlFlow::Continue(()) };
        let sink = &mut lines;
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
        searched.context("search", path).map(|()| lines.flow)
    }
}
