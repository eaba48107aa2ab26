//! Writes Markdown as a Word document.

mod styles;

use std::{io::Cursor, mem};

use converter::{Error, Result};
use docx_rs::{
    AlignmentType, BreakType, Docx, Hyperlink, HyperlinkType, IndentLevel, NumberingId, Paragraph,
    Run, RunFonts, Table, TableCell, TableRow, WidthType,
};
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

use crate::rows::table_cells;

/// Returns the file, and a sentence for each thing that is not in it.
pub(crate) fn write(markdown: &str) -> Result<(Vec<u8>, Vec<String>)> {
    // XML cannot hold control characters.
    let is_forbidden = |it: char| {
        (it.is_ascii_control() && !"\t\n".contains(it)) || "\u{fffe}\u{ffff}".contains(it)
    };
    let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n").replace(is_forbidden, " ");
    let mut writer = Writer { document: styles::document(), ..Writer::default() };
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for (event, range) in Parser::new_ext(&markdown, options).into_offset_iter() {
        // Markdown would drop the cells that are past the header's.
        if event == Event::Start(Tag::TableRow)
            && table_cells(&markdown[range.clone()]).len() > writer.alignments.len()
        {
            let row = markdown[range].trim();
            return Err(Error::invalid(format!(
                "a row has more cells than its table's header: {row}"
            ))
            .hint("Add the missing header, or write a | in a cell as \\|"));
        }
        writer.handle(event);
    }
    writer.end_paragraph();
    let mut file = Cursor::new(Vec::new());
    writer.document.build().pack(&mut file).map_err(Error::failed)?;
    Ok((file.into_inner(), writer.warnings))
}

#[derive(Default)]
struct Writer {
    document: Docx,
    paragraph: Paragraph,
    /// The style of the open heading or block of code.
    style: Option<String>,
    link: Option<Hyperlink>,
    /// The marks that are open, such as bold.
    marks: Vec<TagEnd>,
    /// The numbering of each open list.
    lists: Vec<usize>,
    list_count: usize,
    starts_item: bool,
    alignments: Vec<Alignment>,
    rows: Vec<TableRow>,
    cells: Vec<TableCell>,
    warnings: Vec<String>,
}

impl Writer {
    fn handle(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::InlineHtml(html) if matches!(&*html, "<br>" | "<br/>" | "<br />") => {
                self.text("\n", false)
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.text(&text, false)
            }
            Event::Code(code) => self.text(&code, true),
            // An address or a greeting is written a line at a time, and must stay so.
            Event::SoftBreak | Event::HardBreak => self.text("\n", false),
            Event::TaskListMarker(is_done) => self.text(if is_done { "☒ " } else { "☐ " }, false),
            Event::Rule => self.change(|document| document.add_paragraph(Paragraph::new())),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        let end = tag.to_end();
        if !matches!(
            end,
            TagEnd::Emphasis
                | TagEnd::Strong
                | TagEnd::Strikethrough
                | TagEnd::Link
                | TagEnd::Image
        ) {
            self.end_paragraph();
        }
        match tag {
            Tag::Heading { level, .. } => self.style = Some(format!("Heading{}", level as usize)),
            Tag::CodeBlock(_) => self.style = Some("Code".into()),
            Tag::List(first) => {
                self.list_count += 1;
                // The library writes a numbering of its own as the first.
                let id = self.list_count + 1;
                self.lists.push(id);
                self.change(|document| styles::add_list(document, id, first));
            }
            Tag::Item => self.starts_item = true,
            Tag::Table(alignments) => self.alignments = alignments,
            Tag::Link { dest_url, link_type, .. } => {
                let scheme =
                    if link_type == pulldown_cmark::LinkType::Email { "mailto:" } else { "" };
                self.link =
                    Some(Hyperlink::new(format!("{scheme}{dest_url}"), HyperlinkType::External));
            }
            Tag::Image { dest_url, .. } => {
                self.warnings.push(format!(
                    "The picture {dest_url} is left out: only its description is written."
                ));
            }
            _ => self.marks.push(end),
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph
            | TagEnd::Heading(_)
            | TagEnd::CodeBlock
            | TagEnd::HtmlBlock
            | TagEnd::Item => {
                self.end_paragraph();
                self.style = None;
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Link => {
                if let Some(link) = self.link.take() {
                    self.paragraph = mem::take(&mut self.paragraph).add_hyperlink(link);
                }
            }
            TagEnd::TableCell => {
                let alignment = match self.alignments.get(self.cells.len()) {
                    Some(Alignment::Right) => AlignmentType::Right,
                    Some(Alignment::Center) => AlignmentType::Center,
                    _ => AlignmentType::Left,
                };
                self.cells.push(
                    TableCell::new().add_paragraph(mem::take(&mut self.paragraph).align(alignment)),
                );
            }
            TagEnd::TableHead | TagEnd::TableRow => {
                self.rows.push(TableRow::new(mem::take(&mut self.cells)))
            }
            TagEnd::Table => {
                let columns = self.alignments.len();
                let table = Table::new(mem::take(&mut self.rows))
                    .set_grid(vec![styles::TEXT_WIDTH / columns; columns])
                    .width(styles::TEXT_WIDTH, WidthType::Dxa);
                // Word joins two tables that have no paragraph between them.
                self.change(|document| document.add_table(table).add_paragraph(Paragraph::new()));
            }
            _ => {}
        }
        self.marks.pop_if(|open| *open == tag);
    }

    fn text(&mut self, text: &str, is_code: bool) {
        let mut run = Run::new();
        for piece in text.split_inclusive(['\n', '\t']) {
            run = run.add_text(piece.trim_end_matches(['\n', '\t']));
            run = match piece.chars().next_back() {
                Some('\n') => run.add_break(BreakType::TextWrapping),
                Some('\t') => run.add_tab(),
                _ => run,
            };
        }
        run = self.marks.iter().fold(run, |run, mark| match mark {
            TagEnd::Strong | TagEnd::TableHead => run.bold(),
            TagEnd::Emphasis => run.italic(),
            TagEnd::Strikethrough => run.strike(),
            _ => run,
        });
        if is_code {
            run = run.fonts(RunFonts::new().ascii(styles::CODE_FONT).hi_ansi(styles::CODE_FONT));
        }
        match self.link.take() {
            Some(link) => self.link = Some(link.add_run(run.color("0563C1").underline("single"))),
            None => self.paragraph = mem::take(&mut self.paragraph).add_run(run),
        }
    }

    fn end_paragraph(&mut self) {
        if self.paragraph.children.is_empty() {
            return;
        }
        let mut paragraph = mem::take(&mut self.paragraph);
        let is_quote = self.marks.iter().any(|mark| matches!(mark, TagEnd::BlockQuote(_)));
        paragraph = paragraph.style(self.style.as_deref().unwrap_or(if is_quote {
            "Quote"
        } else {
            "BodyText"
        }));
        if let Some(list) = self.lists.last() {
            let level = self.lists.len().min(styles::LIST_LEVELS) - 1;
            paragraph = match mem::take(&mut self.starts_item) {
                true => paragraph.numbering(NumberingId::new(*list), IndentLevel::new(level)),
                false => paragraph.indent(Some(styles::indentation(level)), None, None, None),
            };
        }
        self.change(|document| document.add_paragraph(paragraph));
    }

    /// The library's methods take the document by value.
    fn change(&mut self, change: impl FnOnce(Docx) -> Docx) {
        self.document = change(mem::take(&mut self.document));
    }
}
