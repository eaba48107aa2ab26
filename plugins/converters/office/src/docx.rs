//! Word's documents, as they read with every tracked change accepted.

mod numbering;
mod styles;

use std::collections::HashSet;

use converter::{Result, Text};
use roxmltree::{Document, Node};

use self::{numbering::Numbering, styles::Styles};
use crate::{
    block::{self, Block},
    drawing,
    package::{Package, Relationships},
    xml::{Element, push_link},
};

/// Word's own limit on a table's columns.
const MAX_SPAN: usize = 63;

pub(crate) fn read(package: &mut Package<'_>, main: &str, text: &mut Text) -> Result {
    let parts = package.relationships(main)?;
    let styles = package.optional_text(parts.of_kind("styles").next())?;
    let numbering = package.optional_text(parts.of_kind("numbering").next())?;
    let styles = Document::parse(&styles)?;
    let numbering = Document::parse(&numbering)?;
    let mut reader = Reader {
        relationships: package.relationships(main)?,
        package,
        styles: Styles::new(&styles),
        numbering: Numbering::new(&numbering),
    };
    let body = reader.open(main)?;
    block::write(&reader.blocks(Document::parse(&body)?.root())?, text)?;
    if parts
        .of_kind("aFChunk")
        .chain(parts.of_kind("oleObject"))
        .chain(parts.of_kind("package"))
        .next()
        .is_some()
    {
        text.warn("Files that are embedded in the document are not read.");
    }

    let mut seen = HashSet::new();
    for kind in ["footnotes", "endnotes", "comments", "header", "footer"] {
        for part in parts.of_kind(kind) {
            let xml = reader.open(part)?;
            let document = Document::parse(&xml)?;
            let root = document.root_element();
            let notes = match kind {
                "header" | "footer" => vec![root],
                _ => root.children().filter(Node::is_element).collect(),
            };
            for note in notes {
                let contents = block::flatten(reader.blocks(note)?);
                let line = format!("{}: {contents}", label(note));
                if !contents.is_empty() && seen.insert(line.clone()) {
                    text.paragraph(&line)?;
                }
            }
        }
    }
    Ok(())
}

/// Returns the label of a note, or of the reference to it.
fn label(node: Node<'_, '_>) -> String {
    let id = node.value("id").unwrap_or_default();
    match node.name() {
        "hdr" => "Header".into(),
        "ftr" => "Footer".into(),
        "footnote" | "footnoteReference" => format!("[^{id}]"),
        "endnote" | "endnoteReference" => format!("[^end{id}]"),
        _ => format!("[^comment{id}]"),
    }
}

struct Reader<'a, 'file> {
    package: &'a mut Package<'file>,
    /// Those of the part that is being read.
    relationships: Relationships,
    styles: Styles<'a>,
    numbering: Numbering<'a>,
}

impl Reader<'_, '_> {
    fn open(&mut self, part: &str) -> Result<String> {
        self.relationships = self.package.relationships(part)?;
        self.package.text(part)
    }

    fn blocks(&mut self, parent: Node<'_, '_>) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for node in parent.children() {
            match node.name() {
                "p" => self.paragraph(node, &mut blocks)?,
                "tbl" => blocks.push(Block::Table(self.rows(node)?)),
                "del" | "moveFrom" | "Fallback" => {}
                _ => blocks.extend(self.blocks(node)?),
            }
        }
        Ok(blocks)
    }

    fn paragraph(&mut self, node: Node<'_, '_>, blocks: &mut Vec<Block>) -> Result {
        let mut line = String::new();
        let mut floating = Vec::new();
        self.inline(node, &mut line, &mut floating)?;
        let format = self.styles.format(node.child("pPr"));
        let marker =
            format.list.and_then(|list| self.numbering.next_marker(list, format.list_level));
        match (format.heading, marker) {
            _ if line.trim().is_empty() => {}
            (Some(level), Some(marker)) => {
                blocks.push(Block::heading(level, &format!("{marker} {line}")))
            }
            (Some(level), None) => blocks.push(Block::heading(level, &line)),
            (None, Some(marker)) => {
                blocks.push(Block::Item(format!(
                    "{}{marker} {line}",
                    "    ".repeat(format.list_level)
                )));
            }
            (None, None) => blocks.push(Block::Paragraph(line)),
        }
        blocks.extend(floating);
        Ok(())
    }

    /// `floating` gets the text boxes and charts that are anchored in the line.
    fn inline(
        &mut self,
        parent: Node<'_, '_>,
        line: &mut String,
        floating: &mut Vec<Block>,
    ) -> Result {
        for node in parent.children() {
            match node.name() {
                "t" => line.push_str(node.text().unwrap_or_default()),
                "tab" | "ptab" => line.push('\t'),
                "br" | "cr" => line.push('\n'),
                "noBreakHyphen" => line.push('-'),
                "checkBox" => {
                    let state = node.child("checked").or(node.child("default"));
                    let is_on =
                        state.is_some_and(|it| !matches!(it.value("val"), Some("0" | "false")));
                    line.push(if is_on { '☒' } else { '☐' });
                }
                "footnoteReference" | "endnoteReference" | "commentReference" => {
                    line.push_str(&label(node))
                }
                "hyperlink" => {
                    let mut label = String::new();
                    self.inline(node, &mut label, floating)?;
                    push_link(line, &label, self.relationships.target(node.relationship()));
                }
                "txbxContent" => floating.extend(self.blocks(node)?),
                "chart" | "relIds" => {
                    let graphic = drawing::graphic(node, self.package, &self.relationships)?;
                    floating.extend([Block::Paragraph(graphic.text), Block::Table(graphic.rows)]);
                }
                // A fraction's bar is drawn, and is no character.
                "den" => {
                    line.push('/');
                    self.inline(node, line, floating)?;
                }
                "pPr" | "rPr" | "del" | "moveFrom" | "Fallback" => {}
                _ => self.inline(node, line, floating)?,
            }
        }
        Ok(())
    }

    fn rows(&mut self, table: Node<'_, '_>) -> Result<Vec<Vec<String>>> {
        let count = |properties: Option<Node<'_, '_>>, name| {
            properties
                .and_then(|it| it.property(name)?.parse::<usize>().ok())
                .map(|it| it.min(MAX_SPAN))
        };
        let mut rows = Vec::new();
        for row in outermost(table, "tr") {
            if row.child("trPr").is_some_and(|it| it.child("del").is_some()) {
                continue;
            }
            let mut cells =
                vec![String::new(); count(row.child("trPr"), "gridBefore").unwrap_or(0)];
            for cell in outermost(row, "tc") {
                let span = count(cell.child("tcPr"), "gridSpan").unwrap_or(1).max(1);
                cells.push(block::flatten(self.blocks(cell)?));
                cells.resize(cells.len() + span - 1, String::new());
            }
            rows.push(cells);
        }
        Ok(rows)
    }
}

/// A content control may stand between a table and its rows, or a row and its cells.
fn outermost<'a, 'input>(parent: Node<'a, 'input>, name: &str) -> Vec<Node<'a, 'input>> {
    let found = |node: Node<'a, 'input>| {
        if node.name() == name { vec![node] } else { outermost(node, name) }
    };
    parent.children().flat_map(found).collect()
}
