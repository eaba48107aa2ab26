//! Divides Markdown into blocks, each of which is one entry of a note.
//!
//! It goes by how people write notes rather than by CommonMark, for which a line for each contact is
//! one paragraph. Forgetting one of them must not take the others.

use std::{ops::Range, rc::Rc};

use crate::text;

/// A line this long that ends in mid-sentence was wrapped.
const MIN_WRAPPED_LINE_CHARS: usize = 60;
/// Each result repeats its headings.
const MAX_HEADING_TOKENS: usize = 30;

#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// Whole lines, less the last one's ending. Empty for a heading with nothing under it.
    pub(crate) range: Range<usize>,
    /// Where the block's text starts, after any bullet.
    pub(crate) body: usize,
    /// The headings above the block, as `Outer > Inner`.
    pub(crate) heading: Rc<str>,
    /// The level of the innermost heading, or 0.
    pub(crate) level: usize,
}

impl Block {
    pub(crate) fn text<'a>(&self, source: &'a str) -> &'a str {
        &source[self.body..self.range.end]
    }
}

struct SourceLine<'a> {
    start: usize,
    text: &'a str,
}

pub(crate) fn blocks(source: &str) -> Vec<Block> {
    let lines = lines(source);
    let mut blocks = Vec::new();
    let mut rest = &lines[..];
    let mut open_headings = Vec::<(usize, String)>::new();
    let mut heading = Rc::<str>::from("");
    let mut empty_section: Option<Block> = None;
    let mut front_matter = front_matter(&lines);
    while let [first, ..] = rest {
        let mut count = 1;
        let titled = if front_matter.is_some() { None } else { parse_heading(rest) };
        if let Some((level, title, lines)) = titled {
            blocks.extend(empty_section.take().filter(|block| block.level >= level));
            open_headings.retain(|(outer, _)| *outer < level);
            open_headings.push((level, text::truncate(title, MAX_HEADING_TOKENS)));
            heading =
                open_headings.iter().map(|(_, it)| &it[..]).collect::<Vec<_>>().join(" > ").into();
            count = lines;
            let end = rest[count - 1].start + rest[count - 1].text.len();
            empty_section =
                Some(Block { range: end..end, body: end, heading: heading.clone(), level });
        } else if front_matter.is_some() || !is_rule(first.text) {
            count = front_matter.take().unwrap_or_else(|| block_line_count(rest));
            let range = first.start..rest[count - 1].start + rest[count - 1].text.len();
            let body = first.start + bullet(first.text).unwrap_or(0);
            let level = open_headings.last().map_or(0, |(level, _)| *level);
            blocks.push(Block { range, body, heading: heading.clone(), level });
            empty_section = None;
        }
        rest = &rest[count..];
    }
    blocks.extend(empty_section);
    blocks
}

fn lines(source: &str) -> Vec<SourceLine<'_>> {
    let mut start = 0;
    let separator = if text::line_ending(source) == "\r" { '\r' } else { '\n' };
    let lines = source.split(separator).map(|line| {
        start += line.len() + 1;
        SourceLine { start: start - line.len() - 1, text: line.trim_end_matches('\r') }
    });
    lines.collect()
}

fn front_matter(lines: &[SourceLine]) -> Option<usize> {
    let [first, second, rest @ ..] = lines else { return None };
    let opens = first.text == "---" && second.text.contains(':') && bullet(second.text).is_none();
    opens.then(|| rest.iter().position(|line| line.text == "---"))?.map(|index| index + 3)
}

/// Returns a heading's level, its words, and how many lines it takes.
fn parse_heading<'a>(lines: &[SourceLine<'a>]) -> Option<(usize, &'a str, usize)> {
    let line = lines.first()?.text;
    let words = line.trim_start_matches('#');
    let level = line.len() - words.len();
    if (1..=6).contains(&level) && words.starts_with(char::is_whitespace) {
        let unclosed = words.trim_end().trim_end_matches('#');
        return Some((level, if unclosed.ends_with(' ') { unclosed } else { words }.trim(), 1));
    }
    let under = lines.get(1)?.text.trim_end();
    let level = [b'=', b'-'].iter().position(|mark| under.bytes().all(|byte| byte == *mark))?;
    (under.len() >= 3 && is_prose(line)).then_some((level + 1, line.trim(), 2))
}

/// Matches a horizontal rule, a blank line, and the line under a table's header.
fn is_rule(line: &str) -> bool {
    line.chars().all(|mark| mark.is_whitespace() || "-=*_|:".contains(mark))
}

fn is_prose(line: &str) -> bool {
    !is_rule(line)
        && !line.starts_with(['#', '|'])
        && bullet(line).is_none()
        && !is_numbered(line)
        && fence(line).is_none()
}

/// Returns the length of a bullet with the space around it.
pub(crate) fn bullet(line: &str) -> Option<usize> {
    let rest = line.trim_start().strip_prefix(['-', '*', '+', '•'])?;
    rest.starts_with(char::is_whitespace).then(|| line.len() - rest.trim_start().len())
}

fn is_numbered(line: &str) -> bool {
    let rest = line.trim_start_matches(|digit: char| digit.is_ascii_digit());
    rest.len() < line.len() && (rest.starts_with(". ") || rest.starts_with(") "))
}

fn fence(line: &str) -> Option<&str> {
    ["```", "~~~"].into_iter().find(|mark| line.starts_with(mark))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Returns how many lines the block at the start takes. The steps of a numbered list stay together.
fn block_line_count(lines: &[SourceLine]) -> usize {
    let first = lines[0].text;
    if let Some(mark) = fence(first) {
        // A fence that never closes would swallow every entry that is added later.
        let closes = |line: &SourceLine| line.text.starts_with(mark);
        return lines[1..].iter().position(closes).map_or(1, |index| index + 2);
    }
    let mut count = 1;
    let depth = indent(first);
    let has_steps = is_numbered(first);
    for (index, line) in lines.iter().enumerate().skip(1) {
        if line.text.trim().is_empty() || (is_rule(line.text) && indent(line.text) > depth) {
            continue;
        }
        let before = lines[index - 1].text.trim_end();
        let is_wrapped = || {
            before.chars().count() >= MIN_WRAPPED_LINE_CHARS
                && !before.ends_with(['.', '!', '?', '。', '|'])
                && is_prose(line.text)
        };
        if indent(line.text) <= depth && !(has_steps && is_numbered(line.text)) && !is_wrapped() {
            break;
        }
        count = index + 1;
    }
    count
}
