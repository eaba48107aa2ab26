//! Tables of data, with each cell under its own heading even where others span rows or columns.
//!
//! htmd's own tables ignore spans, and lose the `<th>` at the start of a row.

use htmd::node::Node;

use super::{dom, one_line};

/// Bounds the empty cells that a few bytes of HTML can ask for.
const MAX_PADDED_COLUMNS: usize = 50;

/// A table that holds such blocks lays out the page, and has no data.
pub(super) fn is_layout(table: &Node) -> bool {
    let blocks = ["table", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"];
    let is_block = |node: &Node| node.tag_name().is_some_and(|tag| blocks.contains(&tag));
    dom::children(table).any(|part| part.find(is_block).is_some())
}

pub(super) fn render(
    table: &Node,
    keeps: impl Fn(&Node) -> bool,
    to_markdown: impl Fn(&Node) -> String,
) -> String {
    let children = |parent, tags: &'static [&str]| {
        let is_wanted = |child: &Node| child.tag_name().is_some_and(|tag| tags.contains(&tag));
        dom::children(&parent).filter(|child| is_wanted(child) && keeps(child)).collect::<Vec<_>>()
    };
    let caption: String = children(table.clone(), &["caption"]).iter().map(&to_markdown).collect();
    let sections = children(table.clone(), &["thead", "tbody", "tfoot"]);
    let rows = sections.into_iter().flat_map(|section| children(section, &["tr"]));
    // For each column, the first row that no earlier cell covers.
    let mut free_from = [0_usize; MAX_PADDED_COLUMNS];
    let mut lines: Vec<Vec<String>> = Vec::new();
    for (index, row) in rows.enumerate() {
        let mut line = Vec::new();
        for cell in children(row, &["td", "th"]) {
            while free_from.get(line.len()).is_some_and(|free| *free > index) {
                line.push(String::new());
            }
            let span = |name| cell.attr(name).and_then(|it| it.parse::<u16>().ok()).unwrap_or(1);
            let column = line.len();
            let end =
                (column + usize::from(span("colspan"))).min(MAX_PADDED_COLUMNS).max(column + 1);
            // One of the two backslashes is left once the page is unescaped.
            line.push(one_line(&to_markdown(&cell)).replace('|', r"\\|"));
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
    let markdown = format!("{}\n\n{}", caption.trim(), lines.join("\n"));
    format!("\n\n{}\n\n", markdown.trim())
}
