//! Tables of data, with each cell under its own heading even where others span rows or columns.

use scraper::ElementRef;

use super::one_line;

/// Bounds the empty cells that a few bytes of HTML can ask for.
const MAX_PADDED_COLUMNS: usize = 50;

pub(super) fn render<'a>(
    rows: &[ElementRef<'a>],
    text_of: impl Fn(ElementRef<'a>) -> Option<String>,
) -> String {
    // For each column, the first row that no earlier cell covers.
    let mut free_from = [0_usize; MAX_PADDED_COLUMNS];
    let mut lines: Vec<Vec<String>> = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let mut line = Vec::new();
        for (cell, text) in row.child_elements().filter_map(|cell| Some((cell, text_of(cell)?))) {
            while free_from.get(line.len()).is_some_and(|free| *free > index) {
                line.push(String::new());
            }
            let span = |name| cell.attr(name).and_then(|it| it.parse::<u16>().ok()).unwrap_or(1);
            let column = line.len();
            let end =
                (column + usize::from(span("colspan"))).min(MAX_PADDED_COLUMNS).max(column + 1);
            line.push(one_line(&text).replace('|', "\\|"));
            line.resize(end, String::new());
            for free in free_from.iter_mut().take(end).skip(column) {
                *free = index + usize::from(span("rowspan"));
            }
        }
        if line.iter().any(|cell| !cell.is_empty()) {
            lines.push(line);
        }
    }
    let width = lines.iter().map(Vec::len).max().unwrap_or(0);
    if let Some(headings) = lines.first_mut() {
        headings.resize(width, String::new());
        lines.insert(1, vec!["---".to_owned(); width]);
    }
    let lines: Vec<_> = lines.iter().map(|line| format!("| {} |", line.join(" | "))).collect();
    lines.join("\n")
}
