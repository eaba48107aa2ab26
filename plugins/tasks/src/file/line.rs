//! What each line of the file is.

use super::{ParseError, fields::FieldKey};

/// Far below the end of `u32`, so that counting on from any id cannot overflow.
pub(super) const MAX_ID: u32 = 1_000_000_000;
const COUNTER_PREFIX: &str = "<!-- next id:";

#[derive(Clone)]
pub(super) struct FileLine {
    /// The line's number from 1, or 0 for a new line.
    pub(super) number: usize,
    pub(super) text: String,
    /// The ending is empty for a new line, and for a last one that had none.
    ending: &'static str,
    pub(super) kind: LineKind,
}

#[derive(Clone)]
pub(super) enum LineKind {
    Task {
        title: String,
        is_done: bool,
    },
    Field {
        key: FieldKey,
        value: String,
    },
    Counter(u32),
    /// The block of settings that must stay at the top of the file.
    FrontMatter,
    /// A checkbox with no title yet, which is no task.
    EmptyTask,
    /// A comment, a heading, a paragraph, code or a blank line.
    Comment,
    /// An indented quotation, bullet or text, which belongs to the task above it.
    Note,
}

impl FileLine {
    pub(super) fn new(text: String, kind: LineKind) -> Self {
        Self { number: 0, text, ending: "", kind }
    }

    pub(super) fn comment(text: &str) -> Self {
        Self::new(text.to_owned(), LineKind::Comment)
    }

    pub(super) fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start().len()
    }

    /// Returns the line's indent and bullet.
    pub(super) fn prefix(&self) -> &str {
        &self.text[..self.text.len() - without_bullet(self.text.trim_start()).len()]
    }
}

pub(super) fn counter(next_id: u32) -> FileLine {
    FileLine::new(format!("{COUNTER_PREFIX} {next_id} -->"), LineKind::Counter(next_id))
}

pub(super) fn split(mut rest: &str) -> Result<Vec<FileLine>, ParseError> {
    let mut lines = Vec::new();
    let mut open_comment = None;
    let mut open_fence = None::<&str>;
    let mut has_fields = false;
    let mut is_in_task = false;
    let mut is_under_empty_task = false;
    let front_matter_lines = front_matter_lines(rest);
    while !rest.is_empty() {
        let (text, after) = rest.split_at(rest.find(['\r', '\n']).unwrap_or(rest.len()));
        let ending =
            ["\r\n", "\n", "\r"].into_iter().find(|it| after.starts_with(it)).unwrap_or("");
        rest = &after[ending.len()..];
        let number = lines.len() + 1;
        let fence = fence(text);
        let is_code = open_fence.is_some()
            || fence.is_some_and(|it| rest.lines().any(|line| closes(it, line)));
        let kind = match open_comment {
            _ if number <= front_matter_lines => LineKind::FrontMatter,
            Some(_) => LineKind::Comment,
            None if is_code => {
                open_fence = open_fence.map_or(fence, |it| Some(it).filter(|it| !closes(it, text)));
                LineKind::Comment
            }
            None => match classify(text).map_err(|cause| ParseError::at(number, cause))? {
                // These must not pass for the fields of the task before.
                LineKind::Field { .. } if is_under_empty_task => {
                    return Err(ParseError::at(number, "this field's task has no title"));
                }
                LineKind::Note if !is_in_task => LineKind::Comment,
                kind => kind,
            },
        };
        match kind {
            LineKind::Task { .. } => [has_fields, is_under_empty_task] = [false; 2],
            LineKind::Field { .. } => has_fields = true,
            // Pressing Enter after a title puts an empty one between a task and its fields.
            LineKind::EmptyTask => {
                is_under_empty_task = has_fields && !text.starts_with(char::is_whitespace)
            }
            _ => {}
        }
        if text.starts_with(|it: char| !it.is_whitespace()) || matches!(kind, LineKind::Task { .. })
        {
            is_in_task = !matches!(kind, LineKind::Comment);
        }
        if text.contains("-->") || is_code {
            open_comment = None;
        } else if text.trim_start().starts_with("<!--") {
            open_comment.get_or_insert(number);
        }
        lines.push(FileLine { number, text: text.to_owned(), ending, kind });
    }
    match open_comment {
        Some(number) => Err(ParseError::at(number, "this comment has no `-->` to end it")),
        None => Ok(lines),
    }
}

/// Returns the marks that open a block of code, if this line has them.
fn fence(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let info = line.trim_start_matches(line.chars().next().filter(|it| ['`', '~'].contains(it))?);
    Some(&line[..line.len() - info.len()]).filter(|marks| marks.len() >= 3 && !info.contains('`'))
}

fn closes(opening: &str, line: &str) -> bool {
    fence(line).is_some_and(|marks| marks.starts_with(opening) && marks == line.trim())
}

/// Returns how many lines the YAML or TOML at the top takes, with its two marks.
fn front_matter_lines(text: &str) -> usize {
    let mut lines = text.lines().map(str::trim_end);
    let Some(mark) = lines.next().filter(|it| ["---", "+++"].contains(it)) else { return 0 };
    // Between two horizontal rules there may be tasks.
    let is_checkbox =
        |line: &str| ["[ ]", "[x]"].iter().any(|it| without_bullet(line.trim()).starts_with(it));
    let mut inside = lines.take_while(|line| !is_checkbox(line));
    inside.position(|it| it == mark || it == "...").map_or(0, |index| index + 2)
}

/// A new line ends as the file's first does.
pub(super) fn join(lines: &[FileLine]) -> String {
    let usual = lines.iter().map(|line| line.ending).find(|it| !it.is_empty()).unwrap_or("\n");
    let pieces = lines
        .iter()
        .map(|line| [line.text.as_str(), if line.ending.is_empty() { usual } else { line.ending }]);
    pieces.flatten().collect()
}

fn without_bullet(text: &str) -> &str {
    let after_number = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let numbered = after_number.strip_prefix(['.', ')']).filter(|_| after_number != text);
    let rest = text.strip_prefix(['-', '*', '+']).or(numbered);
    rest.filter(|rest| {
        rest.is_empty() || rest.starts_with(|it: char| it.is_whitespace() || it == '[')
    })
    .map_or(text, str::trim_start)
}

fn classify(line: &str) -> Result<LineKind, String> {
    let text = line.trim();
    let is_indented = line.starts_with(char::is_whitespace);
    let count = text.strip_prefix(COUNTER_PREFIX).and_then(|rest| rest.strip_suffix("-->"));
    if let Some(id) = count.and_then(|it| it.trim().parse().ok()).filter(|id| *id <= MAX_ID) {
        return Ok(LineKind::Counter(id));
    }
    if is_indented && text.starts_with('>') {
        return Ok(LineKind::Note);
    }
    let is_rule = text.bytes().all(|it| b"-*_ ".contains(&it));
    if text.starts_with(['#', '>']) || text.starts_with("<!--") || is_rule {
        return Ok(LineKind::Comment);
    }
    let item = without_bullet(text);
    let task = |title: &str, is_done| match title.trim() {
        "" => Ok(LineKind::EmptyTask),
        title => Ok(LineKind::Task { title: title.to_owned(), is_done }),
    };
    if let Some(rest) = item.strip_prefix('[') {
        match rest.split_once(']').map(|(mark, title)| (mark.trim(), title)) {
            // Editors have marks for started, postponed, important and doubtful, and for cancelled.
            Some(("" | "/" | ">" | "!" | "?" | "*", title)) => return task(title, false),
            Some(("x" | "X" | "-", title)) => return task(title, true),
            Some((link, _)) if item == text || link.chars().nth(1).is_some() => {}
            _ => {
                return Err(
                    "a task starts with `- [ ]`, or with `- [x]` when it is done".to_owned()
                );
            }
        }
    }
    let pair = item
        .split_once(':')
        .map(|(name, value)| (name.trim().trim_matches(['*', '_', '`']), value));
    match pair.map(|(name, value)| (name, FieldKey::named(name), value)) {
        Some((_, Some(key), value)) => {
            Ok(LineKind::Field { key, value: bare(value.trim_start_matches("** ")).to_owned() })
        }
        _ if is_indented && let Some((name, likely)) = FieldKey::likely_meant(item) => {
            Err(format!(
                "there is no field `{name}`. Did you mean `{}`? A field is like `due: friday`, and a note starts with `>`",
                likely.name()
            ))
        }
        _ if is_indented => Ok(LineKind::Note),
        _ if item != text => task(item, false),
        _ if !text.starts_with(['{', '}']) && !text.starts_with("<<<<<<<") => Ok(LineKind::Comment),
        _ => Err(
            "this is neither a task (`- [ ] Title`), a field (`  - due: friday`) nor Markdown text"
                .to_owned(),
        ),
    }
}

/// People bring quotes and trailing comments from YAML. Cron has `#` too, but never after a space.
fn bare(value: &str) -> &str {
    strip_comment(value).trim().trim_matches(['"', '\'', '`', '“', '”'])
}

pub(super) fn strip_comment(text: &str) -> &str {
    let start = [" #", "<!--"].into_iter().filter_map(|mark| text.find(mark)).min();
    text[..start.unwrap_or(text.len())].trim_end()
}
