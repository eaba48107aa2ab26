//! Renders Markdown for a colour terminal while it streams in.
//!
//! Nothing is ever redrawn, so scrollback stays intact. Prose appears a word at a time. Only what
//! later text could restyle is held back: an open span, a line of code, a table.

mod inline;
#[cfg(test)]
mod tests;

use anstyle::Style;

use super::text::styled;
use crate::output::{BOLD, CYAN, DIM, PLAIN};

/// A marker that is still open after this many bytes was probably never a marker.
const MAX_SPAN_BYTES: usize = 300;
const RULE: &str = "────────────────────────────────────────";

#[derive(Default)]
pub(crate) struct Markdown {
    /// The part of the current line that is not shown yet.
    pending: String,
    /// The current line's style, once its start has been shown.
    style: Option<Style>,
    /// The backticks or tildes that opened the current code block.
    fence: Option<String>,
    table: Vec<String>,
    shown: String,
}

impl Markdown {
    /// Adds text, and returns what can be shown now. The sum is the same wherever the text is
    /// split.
    pub(crate) fn push(&mut self, text: &str) -> String {
        for character in text.chars() {
            if character == '\n' {
                self.end_line();
                continue;
            }
            self.pending.push(character);
            if character == ' ' && self.fence.is_none() {
                self.end_word();
            }
        }
        std::mem::take(&mut self.shown)
    }

    /// Returns all that is left. The next text starts afresh.
    pub(crate) fn finish(&mut self) -> String {
        if !self.pending.is_empty() || self.style.is_some() {
            self.end_line();
        }
        self.end_table();
        std::mem::take(self).shown
    }

    fn end_word(&mut self) {
        let start = self.pending.trim_start();
        let undecided = start.starts_with('|') || fence_of(start).is_some() || only_markers(start);
        if self.style.is_none() && undecided {
            return;
        }
        let style = self.begin_line();
        let span = inline::render(&self.pending, style);
        if !span.open || self.pending.len() > MAX_SPAN_BYTES {
            self.shown.push_str(&span.painted);
            self.pending.clear();
        }
    }

    fn end_line(&mut self) {
        let line = self.pending.trim();
        if let Some(fence) = &self.fence {
            let closes = fence_of(line) == Some(line) && line.starts_with(fence.as_str());
            self.shown.push_str(&styled(if closes { DIM } else { CYAN }, &self.pending));
            self.fence.take_if(|_| closes);
        } else if self.style.is_none() && line.starts_with('|') {
            self.table.push(std::mem::take(&mut self.pending));
            return;
        } else if let Some(fence) = fence_of(line).filter(|_| self.style.is_none()) {
            self.fence = Some(fence.to_owned());
            self.end_table();
            self.shown.push_str(&styled(DIM, &self.pending));
        } else if self.style.is_none() && is_rule(line) {
            self.end_table();
            self.shown.push_str(&styled(DIM, RULE));
        } else {
            let style = self.begin_line();
            self.shown.push_str(&inline::render(&self.pending, style).painted);
        }
        self.shown.push('\n');
        self.pending.clear();
        self.style = None;
    }

    /// Shows the line's indent and marker, unless that is done, and returns the line's style.
    fn begin_line(&mut self) -> Style {
        if let Some(style) = self.style {
            return style;
        }
        self.end_table();
        let text = self.pending.trim_start_matches([' ', '\t']);
        self.shown.push_str(&self.pending[..self.pending.len() - text.len()]);
        let (marker, style, rest) = match text.split_once(' ') {
            Some(("-" | "*" | "+", rest)) => ("• ", PLAIN, rest),
            Some((">", rest)) => ("│ ", PLAIN.italic(), rest),
            Some(("#" | "##", rest)) => ("", BOLD.underline(), rest),
            Some(("###" | "####" | "#####" | "######", rest)) => ("", BOLD, rest),
            _ => ("", PLAIN, text),
        };
        self.shown.push_str(marker);
        self.pending = rest.to_owned();
        *self.style.insert(style)
    }

    fn end_table(&mut self) {
        let lines = std::mem::take(&mut self.table);
        let is_divider =
            |line: &str| line.contains('-') && line.chars().all(|c| "|-: ".contains(c));
        let has_header = lines.get(1).is_some_and(|line| is_divider(line));
        let mut rows = Vec::new();
        for (index, line) in lines.iter().enumerate().filter(|it| !has_header || it.0 != 1) {
            let style = if has_header && index == 0 { BOLD } else { PLAIN };
            let line = line.trim().trim_matches('|');
            // An escaped bar stays in its cell.
            let cells = line.replace("\\|", "\n");
            let cell =
                |cell: &str| inline::render(&cell.trim_matches(' ').replace('\n', "|"), style);
            rows.push(cells.split('|').map(cell).collect::<Vec<_>>());
        }
        let width =
            |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.width)).max();
        let widths: Vec<usize> = (0..).map_while(width).collect();
        for row in &rows {
            let cells = row.iter().zip(&widths);
            let cells =
                cells.map(|(cell, width)| cell.painted.clone() + &" ".repeat(width - cell.width));
            self.shown.push_str(cells.collect::<Vec<_>>().join(" │ ").trim_end());
            self.shown.push('\n');
        }
    }
}

fn fence_of(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    Some(&line[..line.len() - rest.len()]).filter(|fence| fence.len() >= 3 && !rest.contains('`'))
}

/// Returns whether a line has only markers so far. Such a start may yet turn out to be a rule or a
/// bullet.
fn only_markers(text: &str) -> bool {
    text.chars().all(|character| matches!(character, '-' | '*' | '_' | ' '))
}

fn is_rule(line: &str) -> bool {
    only_markers(line) && line.chars().filter(|character| *character != ' ').count() >= 3
}
