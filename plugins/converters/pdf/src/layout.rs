//! From glyphs to lines of text.
//!
//! A page is laid out as it looks, so that a table's cells stay in their rows and columns. A page with
//! columns of prose is read in the order that it is drawn, which keeps each column whole.

mod fragments;

use std::{cmp::Reverse, collections::BTreeMap};

use self::fragments::{Fragment, fragments};
use crate::glyphs::Glyph;

/// A line of prose has no wide gap, and at least this many bytes.
const MIN_PROSE_BYTES: usize = 25;
const MIN_PROSE_LINES: usize = 4;
/// Lines that are further apart than this many ems have an empty line between them.
const PARAGRAPH_GAP: f64 = 1.7;
/// Bounds the padding on a poster, or for text that is placed far off the page.
const MAX_COLUMN: f64 = 200.0;

type Line = Vec<Fragment>;

pub(crate) fn text(glyphs: &[Glyph]) -> String {
    let mut by_direction = BTreeMap::<i32, Vec<&Glyph>>::new();
    glyphs.iter().for_each(|glyph| by_direction.entry(glyph.direction).or_default().push(glyph));
    let mut groups: Vec<_> = by_direction.into_values().collect();
    groups.sort_by_key(|group| Reverse(group.len()));
    let texts: Vec<_> = groups.iter().map(|group| arrange(fragments(group))).collect();
    texts.join("\n")
}

fn arrange(fragments: Vec<Fragment>) -> String {
    let drawn = lines(fragments);
    if has_columns(&drawn) {
        return render(&drawn, false);
    }
    let mut fragments: Vec<_> = drawn.into_iter().flatten().collect();
    fragments.sort_by(|left, right| left.y.total_cmp(&right.y));
    render(&lines(fragments), true)
}

/// Joins neighbours that share a baseline.
fn lines(fragments: Vec<Fragment>) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for fragment in fragments {
        match lines.last_mut() {
            Some(line) if line[0].is_level_with(fragment.y, fragment.size) => line.push(fragment),
            _ => lines.push(vec![fragment]),
        }
    }
    for line in &mut lines {
        line.sort_by(|left, right| left.start.total_cmp(&right.start));
        // Some programs draw text twice, to make it bold or to give it a shadow.
        line.dedup_by(|next, last| {
            next.text == last.text && next.start - last.start < last.size / 5.0
        });
    }
    lines
}

/// Returns whether a run of prose has other text beside it.
fn has_columns(lines: &[Line]) -> bool {
    let is_prose = |line: &Line| line.len() == 1 && line[0].text.len() >= MIN_PROSE_BYTES;
    lines.windows(MIN_PROSE_LINES).filter(|run| run.iter().all(is_prose)).any(|run| {
        let left = run.iter().map(|line| line[0].start).fold(f64::MAX, f64::min);
        let right = run.iter().map(|line| line[0].end).fold(f64::MIN, f64::max);
        let height = run[0][0].y..=run[MIN_PROSE_LINES - 1][0].y;
        let beside = lines
            .iter()
            .flatten()
            .filter(|other| height.contains(&other.y) && (other.start > right || other.end < left));
        beside.count() >= MIN_PROSE_LINES / 2
    })
}

fn render(lines: &[Line], is_indented: bool) -> String {
    let all = || lines.iter().flatten();
    let margin = all().map(|fragment| fragment.start).fold(f64::MAX, f64::min);
    let letters: usize = all().map(|fragment| fragment.text.chars().count()).sum();
    let letter_width = all().map(|it| it.end - it.start).sum::<f64>() / letters as f64;
    let mut text = String::new();
    let mut last_y = None;
    for line in lines {
        let Fragment { y, size, start, .. } = line[0];
        if last_y.replace(y).is_some_and(|last| (y - last).abs() > size * PARAGRAPH_GAP) {
            text.push('\n');
        }
        let left = if is_indented { margin } else { start };
        let mut column = 0;
        for fragment in line {
            let wanted = ((fragment.start - left) / letter_width).min(MAX_COLUMN).round() as usize;
            let padding = wanted.saturating_sub(column).max(if column == 0 { 0 } else { 2 });
            text.extend(std::iter::repeat_n(' ', padding));
            text.push_str(&fragment.text);
            column += padding + fragment.text.chars().count();
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use hayro_interpret::hayro_cmap::BfString;

    use super::*;

    /// Each letter is 5 wide, in a font of size 10.
    fn page(pieces: &[(f64, f64, &str)]) -> String {
        let glyphs = pieces.iter().flat_map(|&(x, y, text)| {
            text.chars().zip(0..).map(move |(letter, index)| Glyph {
                text: BfString::Char(letter),
                direction: 0,
                x: x + 5.0 * f64::from(index),
                y,
                width: 5.0,
                size: 10.0,
            })
        });
        text(&glyphs.collect::<Vec<_>>())
    }

    #[test]
    fn table_that_is_drawn_by_columns_keeps_its_rows_and_empty_cells() {
        let cells =
            [(0.0, 0.0, "Rent"), (0.0, 12.0, "Pay"), (40.0, 0.0, "700"), (80.0, 12.0, "950")];
        assert_eq!(page(&cells), "Rent    700\nPay             950\n");
    }

    #[test]
    fn columns_of_prose_are_read_one_after_the_other() {
        let [left, right] = ["l", "r"].map(|letter| letter.repeat(30));
        let column = |x, text| (0..4).map(move |row| (x, 12.0 * f64::from(row), text));
        let pieces: Vec<_> = column(0.0, &*left).chain(column(200.0, &*right)).collect();
        let [left, right] = [&left, &right].map(|line| format!("{line}\n").repeat(4));
        assert_eq!(page(&pieces), format!("{left}\n{right}"));
    }

    #[test]
    fn accents_ligatures_and_doubled_text_read_as_typed() {
        assert_eq!(page(&[(0.0, 0.0, "caf´"), (15.0, 0.0, "e ﬁn")]), "café fin\n");
        assert_eq!(page(&[(0.0, 0.0, "Total"), (0.3, 0.0, "Total")]), "Total\n");
        assert_eq!(page(&[(0.0, 0.0, "םולש")]), "שלום\n");
    }
}
