//! The paragraphs and tables of a document that flows, and how they are written as Markdown.

use converter::{Result, Table, Text};

pub(crate) enum Block {
    Paragraph(String),
    /// An item of a list, with its indentation and its marker.
    Item(String),
    Table(Vec<Vec<String>>),
}

impl Block {
    pub(crate) fn heading(level: usize, text: &str) -> Self {
        Self::Paragraph(format!("{} {text}", "#".repeat(level.clamp(1, 6))))
    }
}

pub(crate) fn write(blocks: &[Block], text: &mut Text) -> Result {
    let mut is_in_list = false;
    for block in blocks {
        match block {
            Block::Item(item) if is_in_list => text.push(item)?,
            Block::Paragraph(line) | Block::Item(line) => text.paragraph(line)?,
            Block::Table(rows) => Table::write(text, rows)?,
        }
        is_in_list = matches!(block, Block::Item(_));
    }
    Ok(())
}

/// Returns the text of a cell or a note, in which a table can only be lines.
pub(crate) fn flatten(blocks: Vec<Block>) -> String {
    let lines = blocks.into_iter().flat_map(|block| match block {
        Block::Paragraph(line) | Block::Item(line) => vec![line],
        Block::Table(rows) => rows.iter().map(|row| row.join("; ")).collect(),
    });
    lines.collect::<Vec<_>>().join("\n").trim().into()
}
