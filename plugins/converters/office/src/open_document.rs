//! OpenDocument's texts, presentations and drawings.

mod lists;

use std::collections::HashSet;

use converter::{Request, Result, Text};
use roxmltree::{Document, Node};

use self::lists::Lists;
use crate::{
    block::{self, Block},
    package::Package,
    xml::{Element, push_link},
};

/// Bounds a count of spaces, cells or rows, which a few bytes can make any size.
const MAX_REPEATS: usize = 256;

pub(crate) fn read(package: &mut Package<'_>, request: &Request, text: &mut Text) -> Result {
    let content = package.text("content.xml")?;
    let styles = package.optional_text(Some("styles.xml"))?;
    let content = Document::parse(&content)?;
    let styles = Document::parse(&styles)?;
    let mut reader = Reader { lists: Lists::new([&styles, &content]), notes: Vec::new() };
    let body = content.root_element().child("body").and_then(|body| body.first_element_child());
    let Some(body) = body else { return Ok(()) };
    if body.below("object").next().is_some() {
        text.warn("Charts, formulas and other embedded objects are not read.");
    }
    if body.name() != "text" {
        let pages: Vec<_> = body.all("page").collect();
        let kind = if body.name() == "presentation" { "Slide" } else { "Page" };
        for number in request.page_numbers(pages.len())? {
            text.start_part(format!("{kind} {number}"), &format!(" of {}", pages.len()))?;
            reader.write(pages[number - 1], text)?;
        }
        return Ok(());
    }
    reader.write(body, text)?;
    let mut seen = HashSet::new();
    for node in styles.root().below("master-page").flat_map(|page| page.children()) {
        let label = if node.name().starts_with("header") { "Header" } else { "Footer" };
        let contents = block::flatten(reader.blocks(node));
        if !contents.is_empty() && seen.insert((label, contents.clone())) {
            text.paragraph(&format!("{label}: {contents}"))?;
        }
    }
    Ok(())
}

struct Reader<'a> {
    lists: Lists<'a>,
    /// The footnotes and comments so far.
    notes: Vec<String>,
}

impl Reader<'_> {
    fn write(&mut self, node: Node<'_, '_>, text: &mut Text) -> Result {
        block::write(&self.blocks(node), text)?;
        self.notes.drain(..).try_for_each(|note| text.paragraph(&note))
    }

    fn blocks(&mut self, parent: Node<'_, '_>) -> Vec<Block> {
        let mut blocks = Vec::new();
        for node in parent.children() {
            match node.name() {
                "p" | "h" => self.paragraph(node, &mut blocks),
                "table" => blocks.push(Block::Table(self.rows(node))),
                "annotation" => self.comment(node),
                "notes" => {
                    let notes = block::flatten(self.blocks(node));
                    self.notes.extend((!notes.is_empty()).then(|| format!("Notes: {notes}")));
                }
                "tracked-changes" => {}
                _ => blocks.extend(self.blocks(node)),
            }
        }
        blocks
    }

    fn paragraph(&mut self, node: Node<'_, '_>, blocks: &mut Vec<Block>) {
        let mut line = String::new();
        let mut floating = Vec::new();
        self.inline(node, &mut line, &mut floating);
        let heading = node.value("outline-level").and_then(|level| level.parse().ok()).unwrap_or(1);
        match (node.name(), self.lists.next_marker(node)) {
            _ if line.trim().is_empty() => {}
            ("h", Some((_, marker))) => {
                blocks.push(Block::heading(heading, &format!("{marker} {line}")))
            }
            ("h", None) => blocks.push(Block::heading(heading, &line)),
            (_, Some((level, marker))) => {
                blocks.push(Block::Item(format!("{}{marker} {line}", "    ".repeat(level))));
            }
            (_, None) => blocks.push(Block::Paragraph(line)),
        }
        blocks.extend(floating);
    }

    /// `floating` gets the frames and shapes that are anchored in the line.
    fn inline(&mut self, parent: Node<'_, '_>, line: &mut String, floating: &mut Vec<Block>) {
        for node in parent.children() {
            let is_drawing = node.tag_name().namespace().is_some_and(|it| it.contains(":drawing:"));
            match node.name() {
                _ if node.is_text() => {
                    line.push_str(&node.text().unwrap_or_default().replace('\n', " "))
                }
                _ if is_drawing => floating.extend(self.blocks(node)),
                "s" => line.push_str(&" ".repeat(repeats(node, "c"))),
                "page-number" => {}
                "tab" => line.push('\t'),
                "line-break" => line.push('\n'),
                "a" => {
                    let mut label = String::new();
                    self.inline(node, &mut label, floating);
                    push_link(line, &label, node.value("href"));
                }
                "note" => {
                    let citation = node.child("note-citation").and_then(|it| it.text());
                    let label = format!("[^{}]", citation.unwrap_or_default());
                    let note = block::flatten(self.blocks(node));
                    self.notes.push(format!("{label}: {note}"));
                    line.push_str(&label);
                }
                "annotation" => self.comment(node),
                _ => self.inline(node, line, floating),
            }
        }
    }

    fn comment(&mut self, node: Node<'_, '_>) {
        let comment = block::flatten(self.blocks(node));
        self.notes.push(format!("[Comment: {comment}]"));
    }

    fn rows(&mut self, parent: Node<'_, '_>) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        for node in parent.children() {
            if node.name() != "table-row" {
                rows.extend(self.rows(node));
                continue;
            }
            let mut cells = Vec::new();
            for cell in node.children().filter(|it| it.name().ends_with("table-cell")) {
                let contents = block::flatten(self.blocks(cell));
                cells.extend(vec![contents; repeats(cell, "number-columns-repeated")]);
            }
            rows.extend(vec![cells; repeats(node, "number-rows-repeated")]);
        }
        rows
    }
}

fn repeats(node: Node<'_, '_>, attribute: &str) -> usize {
    node.value(attribute).and_then(|count| count.parse().ok()).unwrap_or(1).min(MAX_REPEATS)
}
