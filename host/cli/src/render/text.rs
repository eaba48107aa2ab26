//! Making untrusted text safe for a terminal, and laying it out.

use std::borrow::Cow;

use agentos_text::is_unsafe;
use anstyle::Style;
use jiff::{Timestamp, tz::TimeZone};

pub(crate) use agentos_text::count;

/// Spells out whatever a terminal would act on. CRLF is harmless, and stays.
pub(crate) fn escape_controls(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for (index, character) in text.char_indices() {
        match character {
            _ if !is_unsafe(character) || text[index..].starts_with("\r\n") => {
                shown.push(character)
            }
            '\0'..='\x7f' => shown.push_str(&format!("\\x{:02x}", u32::from(character))),
            _ => shown.extend(character.escape_unicode()),
        }
    }
    shown.into()
}

/// Returns the same JSON value, with escapes for the unsafe characters that JSON lets through.
pub(crate) fn escape_json_controls(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        if is_unsafe(character) {
            shown.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            shown.push(character);
        }
    }
    shown
}

pub(crate) fn styled(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", escape_controls(text))
}

/// Returns at most `limit` characters, the last of them an ellipsis if any were cut.
pub(crate) fn truncate(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// Returns text that is safe to show, on one line, in at most `limit` characters.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(limit).collect();
    truncate(&escape_controls(&words.join(" ")), limit).into_owned()
}

/// Returns the one line that stands for a model's reasoning.
pub(crate) fn folded_reasoning(reasoning: &str, width: Option<usize>) -> String {
    let words = count(reasoning.split_whitespace().count(), "word");
    one_line(&format!("▸ reasoning, {words}: {reasoning}"), width.unwrap_or(80).saturating_sub(1))
}

pub(crate) fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}

pub(crate) fn comma_list(items: &[impl ToString]) -> String {
    match items {
        [] => "none".to_owned(),
        _ => items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
    }
}

pub(crate) fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// Renders lines of aligned columns, each cell on one line, and each line cut to `width` if there
/// is one.
pub(crate) fn table<const COLUMNS: usize>(
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
    width: Option<usize>,
) -> String {
    let rows: Vec<_> =
        rows.into_iter().map(|row| row.map(|it| one_line(&it, usize::MAX))).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| widest(column).unwrap_or(0));
    let line = |row: &[String; COLUMNS]| {
        let line: String =
            row.iter().zip(widths).map(|(it, width)| padded(it, width + 2)).collect();
        format!("{}\n", truncate(line.trim_end(), width.unwrap_or(usize::MAX)))
    };
    rows.iter().map(line).collect()
}

/// Pads by hand, since `format!` would panic at a width over 65,535.
fn padded(text: &str, width: usize) -> String {
    text.to_owned() + &" ".repeat(width.saturating_sub(text.chars().count()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelt_out_and_ordinary_text_is_not() {
        assert_eq!(escape_controls("a\x1b[2J\rb\u{9b}\u{202e}"), r"a\x1b[2J\x0db\u{9b}\u{202e}");
        assert_eq!(escape_controls("é\t語\r\n"), "é\t語\r\n");
    }

    #[test]
    fn json_stays_the_same_value() {
        let text = "\x1b\x7f\u{9b}\u{202e}é";
        let shown = escape_json_controls(&serde_json::to_string(text).unwrap());
        assert!(!shown.contains(is_unsafe));
        assert_eq!(serde_json::from_str::<String>(&shown).unwrap(), text);
    }

    #[test]
    fn table_aligns_and_keeps_each_row_on_its_line() {
        let rows = [["é", "two\nlines"], ["long", "far too wide to fit"]];
        let table = table(rows.map(|row| row.map(str::to_owned)), Some(16));
        assert_eq!(table, "é     two lines\nlong  far too w…\n");
    }
}
