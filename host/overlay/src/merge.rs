//! Takes one edit back out of a text that has been edited since, as `git revert` does.

mod list;

use std::{
    cmp::Reverse,
    hash::Hash,
    ops::Range,
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// Larger files are rarely text that people edit.
pub(crate) const MAX_MERGE_BYTES: u64 = 4 << 20;
/// Diffs that run past this are still right, only coarser, so more of the edits overlap.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// Decides which edits count as overlapping.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MergeStyle {
    /// Edits overlap even if they only touch, as in git, since neighbouring lines of code depend on
    /// each other.
    Text,
    /// Edits overlap only if they are to the same lines. An item is a line with the deeper ones
    /// that follow it.
    List,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Merged {
    /// The result. Where the edits overlap, it has what was there before both.
    pub(crate) text: Vec<u8>,
    pub(crate) overlaps: bool,
}

/// Puts `lines` in place of `range` of the text that the first edit left.
#[derive(PartialEq)]
struct Hunk<'a> {
    range: Range<usize>,
    lines: &'a [&'a [u8]],
}

pub(crate) fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// Returns what a list has above its first item, which stays when that item is taken back.
pub(crate) fn list_heading(text: &[u8]) -> Option<Vec<u8>> {
    let lines = lines(text);
    Some(lines[..lines.iter().position(|line| line.starts_with(b"- "))?].concat())
}

/// Takes the edit from `before` to `after` out of `now`. Returns `None` unless all are text.
pub(crate) fn revert(before: &[u8], after: &[u8], now: &[u8], style: MergeStyle) -> Option<Merged> {
    if [before, after, now].iter().any(|text| text.contains(&0)) {
        return None;
    }
    let texts = [before, after, now].map(lines);
    let texts = texts.each_ref().map(Vec::as_slice);
    match style {
        MergeStyle::Text => revert_lines(texts, style),
        MergeStyle::List => {
            let (rest, overlaps) = list::revert_named_items(texts)?;
            let rest = rest.each_ref().map(|text| lines(text));
            let merged = revert_lines(rest.each_ref().map(Vec::as_slice), style)?;
            Some(Merged { overlaps: overlaps || merged.overlaps, ..merged })
        }
    }
}

fn revert_lines([before, base, now]: [&[&[u8]]; 3], style: MergeStyle) -> Option<Merged> {
    let mut undo = hunks(base, before, style);
    let mut later = hunks(base, now, style);
    // An item that was reworded beyond likeness shows as a removal, with an insertion after it.
    let is_reworded_twice = undo.windows(2).any(|pair| {
        let [removal, insertion] = pair else { return false };
        removal.lines.is_empty()
            && insertion.range == (removal.range.end..removal.range.end)
            && list::ids(insertion.lines).is_empty()
            && later.contains(removal)
            && !later.contains(insertion)
    });
    later.retain(|hunk| !undo.contains(hunk));
    if style == MergeStyle::List {
        // An item that is to come back may be back already.
        let present = list::ids(now);
        undo.retain(|hunk| list::ids(hunk.lines).is_disjoint(&present));
        // A list's own bookkeeping, such as the counter of its ids, only ever goes forward.
        let is_comment = |hunk: &Hunk<'_>| matches!(&base[hunk.range.clone()], [line] if line.starts_with(b"<!--"));
        undo.retain(|hunk| !(is_comment(hunk) && later.iter().any(|it| it.range == hunk.range)));
    }
    let count = later.len();
    later.retain(|hunk| !undo.iter().any(|undone| overlap(undone, hunk, base, style)));
    let overlaps = later.len() < count || is_reworded_twice;

    undo.append(&mut later);
    // Of two insertions at one place, the deeper belongs to the item above.
    undo.sort_by_key(|hunk| (hunk.range.start, hunk.range.end, Reverse(depth(hunk.lines))));
    let mut merged: Vec<&[u8]> = Vec::new();
    let mut position = 0;
    for Hunk { range, lines } in undo {
        merged.extend(base.get(position..range.start)?);
        merged.extend(lines);
        position = range.end;
    }
    merged.extend(&base[position..]);
    let runs_together = merged.iter().rev().skip(1).any(|line| !line.ends_with(b"\n"));
    (!runs_together).then(|| Merged { text: merged.concat(), overlaps })
}

fn hunks<'a>(base: &[&[u8]], edited: &'a [&'a [u8]], style: MergeStyle) -> Vec<Hunk<'a>> {
    let ranges = match style {
        MergeStyle::Text => {
            align(base, edited).filter(|it| !it.is_same).map(|it| it.ranges).collect()
        }
        MergeStyle::List => list::changed_ranges(base, edited),
    };
    ranges.into_iter().map(|[range, new]| Hunk { range, lines: &edited[new] }).collect()
}

/// A stretch of two sequences that is the same in both, or that differs.
struct DiffRange {
    ranges: [Range<usize>; 2],
    is_same: bool,
}

fn align<T: Ord + Hash>(old: &[T], new: &[T]) -> impl Iterator<Item = DiffRange> + use<T> {
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    // An operation's index into the side that it leaves alone is not always its place there.
    let mut ends = [0, 0];
    capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline).into_iter().map(
        move |operation| {
            let starts = ends;
            ends =
                [starts[0] + operation.old_range().len(), starts[1] + operation.new_range().len()];
            DiffRange {
                ranges: [0, 1].map(|side| starts[side]..ends[side]),
                is_same: operation.tag() == DiffTag::Equal,
            }
        },
    )
}

/// Returns the indentation of the first line.
fn depth(lines: &[&[u8]]) -> usize {
    lines.first().map_or(0, |line| line.iter().take_while(|byte| b" \t".contains(byte)).count())
}

fn overlap(left: &Hunk<'_>, right: &Hunk<'_>, base: &[&[u8]], style: MergeStyle) -> bool {
    let orphans = |removal: &Hunk<'_>, next: &Hunk<'_>| {
        removal.lines.is_empty()
            && removal.range.end == next.range.start
            && depth(next.lines) > depth(&base[removal.range.clone()])
    };
    match style {
        MergeStyle::Text => {
            left.range.start <= right.range.end && right.range.start <= left.range.end
        }
        MergeStyle::List => {
            (left.range.start < right.range.end && right.range.start < left.range.end)
                || orphans(left, right)
                || orphans(right, left)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each text has `|` for a line's end.
    fn reverted(texts: [&str; 3], style: MergeStyle) -> Option<(String, bool)> {
        let [before, after, now] = texts.map(|text| text.replace('|', "\n").into_bytes());
        let Merged { text, overlaps } = revert(&before, &after, &now, style)?;
        Some((String::from_utf8(text).unwrap().replace('\n', "|"), overlaps))
    }

    #[test]
    fn text_merges_unless_the_edits_touch() {
        for (texts, expected, overlaps) in [
            (["a|b|c|", "A|b|c|", "A|b|C|"], "a|b|C|", false),
            (["a|b|c|", "A|b|c|", "A|B|c|"], "a|b|c|", true),
            (["a|b|c|", "A|b|c|", "a|b|C|"], "a|b|C|", false),
            (["a|x=1|b|", "a|b|", "a|x=2|b|"], "a|x=1|b|", true),
            (["a|b|c|d|", "A|b|c|d|", "mine|b|c|D|"], "a|b|c|D|", true),
        ] {
            assert_eq!(
                reverted(texts, MergeStyle::Text),
                Some((expected.into(), overlaps)),
                "{texts:?}"
            );
        }
    }

    #[test]
    fn list_merges_unless_one_item_was_edited_twice() {
        for (texts, expected, overlaps) in [
            (["- a|", "- a|- b|", "- a|- b|- c|"], "- a|- c|", false),
            (["- a|- b|", "- a|", "- a|- c|"], "- a|- b|- c|", false),
            (["- a|- b|", "- a|", "- a|  x|"], "- a|  x|- b|", false),
            (["- a|", "- a|- b|", "- a|- b|  x|- c|"], "- a|- c|", true),
            (["- a|", "- a|- b|", "- a|  x|- B|- c|"], "- a|  x|- c|", true),
            (["- a|  1|", "- a|  1|- b|  i|", "- a|  2|  x|- B|  i|"], "- a|  2|  x|", true),
            (["- a|- b|", "- A|- b|", "- A|- B|- c|"], "- a|- B|- c|", false),
            (
                ["- a|  - id: 1|- a|  - id: 2|", "- a|  - id: 2|", "- x|  - id: 2|"],
                "- a|  - id: 1|- x|  - id: 2|",
                false,
            ),
            (
                [
                    "- a|  - id: 1|  d|",
                    "- a|  - id: 1|  d|- b|  - id: 2|",
                    "- b|  - id: 2|- c|  - id: 3|  d|",
                ],
                "- c|  - id: 3|  d|",
                false,
            ),
            (["- a|", "- a|- b|", "- B|"], "", true),
            (["- Oslo|", "- Bergen|", "- Paris|"], "- Oslo|- Paris|", true),
            (["- Oslo|- a|", "- Bergen|- a|", "- Oslo|- a|- b|"], "- Oslo|- a|- b|", false),
            (["- a|", "- a|- bikes|", "- a|- cars|- dogs|"], "- a|- cars|- dogs|", false),
            (["- a|  - id: 1|", "", "- a|  - id: 1|  x|"], "- a|  - id: 1|  x|", false),
            (
                ["<!-- next 1|#|", "<!-- next 2|#|- a|", "<!-- next 3|#|- a|- b|"],
                "<!-- next 3|#|- b|",
                false,
            ),
        ] {
            assert_eq!(
                reverted(texts, MergeStyle::List),
                Some((expected.into(), overlaps)),
                "{texts:?}"
            );
        }
    }

    #[test]
    fn task_is_found_wherever_it_was_moved() {
        let one = "- a|  - id: 1|";
        let two = "- b|  - id: 2|";
        for (before, moved, expected, overlaps) in [
            ("", "- c|  - id: 3|", "", false),
            ("", "- C|  - id: 3|", "", true),
            ("- old|  - id: 3|", "- c|  - id: 3|  x|", "- old|  - id: 3|  x|", false),
            ("- old|  - id: 3|", "- new|  - id: 3|", "- old|  - id: 3|", true),
        ] {
            let texts = [
                format!("{one}{two}{before}"),
                format!("{one}{two}- c|  - id: 3|"),
                format!("{moved}{one}{two}"),
            ];
            assert_eq!(
                reverted(texts.each_ref().map(String::as_str), MergeStyle::List),
                Some((format!("{expected}{one}{two}"), overlaps)),
                "{texts:?}"
            );
        }
    }

    #[test]
    fn handwritten_task_keeps_the_id_and_date_that_another_tasks_change_gave_it() {
        let filled = "- Pay|  - id: 1|  - due: 2031-01-01|";
        let texts = [
            "- Pay|  - due: 5pm|",
            &format!("{filled}- b|  - id: 2|"),
            &format!("{filled}  - reminded: 2031-01-01|- b|  - id: 2|"),
        ];
        let expected = format!("{filled}  - reminded: 2031-01-01|");
        assert_eq!(reverted(texts, MergeStyle::List), Some((expected, false)));
    }

    #[test]
    fn binary_files_and_lines_that_would_run_together_are_not_merged() {
        assert_eq!(reverted(["\0|b|c|", "A|b|c|", "A|b|C|"], MergeStyle::Text), None);
        assert_eq!(reverted(["- a|- b", "- a|", "- a|- c|"], MergeStyle::List), None);
    }
}
