//! Replaces exact text, whatever line endings the file and the request use.

use std::cmp::Reverse;

use agentos_lookalike::{fold, reveal};

use crate::text::{self, LineEndingVariants};

/// How many places an error lists.
const MAX_LINES_LISTED: usize = 5;
/// How much of a line is compared and shown when looking for the nearest.
const MAX_COMPARED_LINE_BYTES: usize = 200;
const MAX_REVEALED_LINE_BYTES: usize = 2000;
/// Below this, a line shares too little with the wanted one to be worth showing.
const MIN_SIMILARITY: f64 = 0.3;

#[derive(Debug, PartialEq)]
pub(crate) enum Mismatch {
    Absent {
        nearest: Option<(usize, String)>,
    },
    /// The file has a line that differs from one in `old` only in what cannot be seen.
    Lookalike {
        number: usize,
        line: String,
        given: String,
    },
    Ambiguous {
        count: usize,
        first_lines: Vec<usize>,
    },
}

/// Returns the new text and the number of replacements. `old` is not empty.
pub(crate) fn replace(
    text: &str,
    old: &str,
    new: &str,
    all: bool,
) -> Result<(String, usize), Mismatch> {
    // Whoever spells out a carriage return means it, perhaps in order to remove it.
    if old.contains('\r') && text.contains(old) {
        check(text, old, all)?;
        return Ok((text.replace(old, new), text.matches(old).count()));
    }
    let plain = text.replace("\r\n", "\n");
    let old = old.replace("\r\n", "\n");
    check(&plain, &old, all)?;

    let mut pairs = text.match_indices("\r\n").map(|(position, _)| position).peekable();
    let mut removed = 0;
    // From a position in `plain` to the same one in `text`. Positions come in rising order.
    let mut original = |position: usize| {
        while pairs.next_if(|pair| *pair < position + removed).is_some() {
            removed += 1;
        }
        position + removed
    };
    // Looking for the ending at every match would be quadratic on one long line.
    let needs_ending = new.contains('\n') && text.contains("\r\n");
    let new = LineEndingVariants::new(new);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    let mut count = 0;
    for (position, _) in plain.match_indices(&old) {
        let start = original(position);
        result.push_str(&text[copied..start]);
        result.push_str(new.get(needs_ending && text::is_crlf_at(text, start)));
        copied = original(position + old.len());
        count += 1;
    }
    result.push_str(&text[copied..]);
    Ok((result, count))
}

fn check(text: &str, old: &str, all: bool) -> Result<(), Mismatch> {
    let Some((first, last)) = text.find(old).zip(text.rfind(old)) else {
        return Err(lookalike(text, old)
            .unwrap_or_else(|| Mismatch::Absent { nearest: nearest_line(text, old) }));
    };
    if all || first == last {
        return Ok(());
    }
    let mut starts: Vec<_> =
        text.match_indices(old).take(MAX_LINES_LISTED).map(|(at, _)| at).collect();
    // Occurrences that overlap, as `aa` does in `aaa`, are not counted but are just as ambiguous.
    if starts.len() == 1 {
        starts.push(last);
    }
    Err(Mismatch::Ambiguous {
        count: text.matches(old).count().max(starts.len()),
        first_lines: starts.iter().map(|at| text::line_number(text.as_bytes(), *at)).collect(),
    })
}

fn lookalike(text: &str, old: &str) -> Option<Mismatch> {
    let given = old.lines().find(|line| !text.contains(line))?;
    let wanted = Some(fold(given)).filter(|it| !it.trim().is_empty())?;
    let (index, line) = text.lines().enumerate().find(|(_, line)| fold(line).contains(&*wanted))?;
    let [line, given] =
        [line, given].map(|it| reveal(&it[..it.floor_char_boundary(MAX_REVEALED_LINE_BYTES)]));
    Some(Mismatch::Lookalike { number: index + 1, line, given })
}

/// Finds the line most like the first line of `old` that the text lacks, where the mistake is.
fn nearest_line(text: &str, old: &str) -> Option<(usize, String)> {
    let clip = |line: &'_ str| line[..line.floor_char_boundary(MAX_COMPARED_LINE_BYTES)].to_owned();
    let mut wanted = old.lines().filter(|line| !line.trim().is_empty());
    let wanted = clip(wanted.clone().find(|line| !text.contains(line)).or_else(|| wanted.next())?);
    let scored = text.lines().map(clip).enumerate().filter_map(|(index, line)| {
        let similarity = strsim::sorensen_dice(&line, &wanted);
        (similarity >= MIN_SIMILARITY).then_some((similarity, Reverse(index), line))
    });
    let (_, Reverse(index), line) =
        scored.max_by(|left, right| left.0.total_cmp(&right.0).then(left.1.cmp(&right.1)))?;
    Some((index + 1, line))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(text: &str, old: &str, new: &str) -> String {
        replace(text, old, new, true).unwrap().0
    }

    #[test]
    fn each_match_takes_the_ending_of_its_own_line() {
        assert_eq!(replaced("a\r\na\na\r\na", "a", "b\nc"), "b\r\nc\r\nb\nc\nb\r\nc\r\nb\r\nc");
    }

    #[test]
    fn match_at_a_line_ending_takes_all_of_it_or_none() {
        assert_eq!(replaced("a\r\nb\r\nc", "\nb", ""), "a\r\nc");
        assert_eq!(replaced("a\r\nb\r\nc", "b\n", ""), "a\r\nc");
        assert_eq!(replaced("é\r\n\r\nb\r\n", "b", "c"), "é\r\n\r\nc\r\n");
    }

    #[test]
    fn crlf_request_applies_to_an_lf_file() {
        assert_eq!(replaced("a\nb\n", "a\r\nb", "c\r\nd"), "c\nd\n");
    }

    #[test]
    fn spelled_out_carriage_returns_can_be_removed() {
        assert_eq!(replaced("a\r\nb\r\n", "\r\n", "\n"), "a\nb\n");
    }

    #[test]
    fn overlapping_occurrences_are_ambiguous() {
        let expected = Mismatch::Ambiguous { count: 2, first_lines: vec![1, 2] };
        assert_eq!(replace("}\n}\n}\n", "}\n}", "", false), Err(expected));
    }

    #[test]
    fn nearest_line_is_where_the_request_differs() {
        let text = "fn main() {\n\tlet total = 1;\n}\n";
        let nearest = Some((2, "\tlet total = 1;".to_owned()));
        let old = "fn main() {\n    let total = 1;";
        assert_eq!(replace(text, old, "", false), Err(Mismatch::Absent { nearest }));
        assert_eq!(replace(text, "zzz", "", false), Err(Mismatch::Absent { nearest: None }));
    }
}
