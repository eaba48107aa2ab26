//! Changes to files.

use agentos_protocol::change::{FileChange, describe, listed};
use anstyle::Style;

use super::text;
use crate::output::{CYAN, DIM, GREEN, PLAIN, RED, Stream};

/// A preview is about a screenful, so that one large write does not scroll the conversation away.
const MAX_PREVIEW_LINES: usize = 30;
const MAX_PREVIEW_LINE_CHARS: usize = 200;

/// Returns the unified diff, byte for byte, as `patch` and `git apply` take it.
pub(crate) fn patch(changes: &[FileChange]) -> String {
    changes.iter().map(|change| ended(change.patch.as_ref().unwrap_or(&change.diff))).collect()
}

fn ended(diff: &str) -> String {
    format!("{diff}{}", if diff.is_empty() || diff.ends_with('\n') { "" } else { "\n" })
}

/// Renders every line, for a person.
pub(crate) fn full(stream: Stream, changes: &[FileChange]) -> String {
    let described = describe(changes);
    described.lines().map(|line| stream.paint(style(line), line) + "\n").collect()
}

/// Renders the first lines, indented to go under a call.
pub(crate) fn preview(stream: Stream, changes: &[FileChange]) -> String {
    let described = describe(changes);
    let mut lines = described.lines();
    let paint = |line| stream.paint(style(line), &text::truncate(line, MAX_PREVIEW_LINE_CHARS));
    let mut shown: Vec<_> = lines.by_ref().take(MAX_PREVIEW_LINES).map(paint).collect();
    if let more @ 1.. = lines.count() {
        let more = text::count(more, "more line");
        let all = text::count(listed(changes).count(), "change");
        shown.push(stream.paint(DIM, &format!("… {more} ({all} in all)")));
    }
    shown.iter().map(|line| format!("  {line}\n")).collect()
}

fn style(line: &str) -> Style {
    match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => DIM,
        [b'+', ..] => GREEN,
        [b'-', ..] => RED,
        [b'@', ..] => CYAN,
        [b' ', ..] => PLAIN,
        _ => DIM,
    }
}
