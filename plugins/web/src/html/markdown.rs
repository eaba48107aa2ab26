//! Markdown for a model to read. It is never rendered, so text is not escaped.

use scraper::{ElementRef, Node};
use url::{Position, Url};

use super::{
    content::{self, Boilerplate},
    one_line, table,
    writer::{Gap, Writer},
};

/// Deeper elements give their bare text, so that no page can overflow the stack.
const DEEPEST: usize = 100;

pub(super) struct Converter<'a> {
    pub(super) base: &'a Url,
    pub(super) boilerplate: Boilerplate,
}

impl Converter<'_> {
    pub(super) fn convert(&self, element: ElementRef) -> String {
        self.inside(element, 0).text
    }

    fn inside(&self, element: ElementRef, depth: usize) -> Writer {
        let mut writer = Writer::default();
        self.children(element, depth, &mut writer);
        writer
    }

    fn children(&self, element: ElementRef, depth: usize, writer: &mut Writer) {
        if depth > DEEPEST {
            return writer.words(&self.bare_text(element));
        }
        for child in element.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (Node::Text(text), _) => writer.words(text),
                (_, Some(child)) if self.keeps(child) => self.element(child, depth + 1, writer),
                _ => {}
            }
        }
    }

    fn keeps(&self, element: ElementRef) -> bool {
        !content::is_skipped(element, self.boilerplate)
    }

    fn element(&self, element: ElementRef, depth: usize, writer: &mut Writer) {
        let inner = || self.inside(element, depth);
        let mut around = |gap| {
            writer.gap(gap);
            self.children(element, depth, writer);
            writer.gap(gap);
        };
        match element.value().name() {
            "p" | "section" | "article" | "header" | "footer" | "aside" | "figure" | "details"
            | "dl" | "hr" | "form" | "address" | "caption" => around(Gap::Paragraph),
            "div" | "br" | "dt" | "dd" | "li" | "tr" | "summary" | "figcaption" | "center"
            | "legend" => around(Gap::Line),
            "td" | "th" => around(Gap::Space),
            name if content::is_heading(element) => {
                let marks = "#".repeat(name[1..].parse().unwrap_or(1));
                writer.gap(Gap::Paragraph);
                writer.marked(&inner(), |text| format!("{marks} {}", one_line(text)));
                writer.gap(Gap::Paragraph);
            }
            "strong" | "b" => writer.marked(&inner(), |text| emphasised(text, "**")),
            "em" | "i" => writer.marked(&inner(), |text| emphasised(text, "*")),
            "del" | "s" => writer.marked(&inner(), |text| emphasised(text, "~~")),
            "sup" => writer.marked(&inner(), |text| format!("^{text}")),
            "code" | "kbd" | "samp" | "tt" => self.code(element, depth, writer),
            "a" => match self.target(element.attr("href")) {
                Some(url) => writer.marked(&inner(), |text| format!("[{}]({url})", one_line(text))),
                None => self.children(element, depth, writer),
            },
            "img" => writer.verbatim(&self.image(element)),
            "pre" => writer.block(Gap::Paragraph, &self.code_block(element)),
            "blockquote" => writer.block(Gap::Paragraph, &prefixed(&inner().text, "> ", "> ")),
            "ul" | "ol" | "menu" => self.list(element, depth, writer),
            "table" => self.table(element, depth, writer),
            _ => self.children(element, depth, writer),
        }
    }

    /// Links within the page and to scripts lead nowhere that could be fetched.
    fn target(&self, reference: Option<&str>) -> Option<String> {
        let url = self.base.join(reference.filter(|it| !it.trim().starts_with('#'))?).ok()?;
        let is_within = url.fragment().is_some()
            && url[..Position::AfterQuery] == self.base[..Position::AfterQuery];
        (matches!(url.scheme(), "http" | "https" | "mailto") && !is_within)
            .then(|| url.as_str().replace('(', "%28").replace(')', "%29"))
    }

    /// One with no description is decoration.
    fn image(&self, element: ElementRef) -> String {
        let description = one_line(element.attr("alt").unwrap_or_default());
        match self.target(element.attr("src")) {
            Some(url) if !description.is_empty() => format!("![{description}]({url})"),
            _ => description,
        }
    }

    fn bare_text(&self, element: ElementRef) -> String {
        let mut text = String::new();
        let mut pending: Vec<_> = element.children().rev().collect();
        while let Some(node) = pending.pop() {
            match (node.value(), ElementRef::wrap(node)) {
                (Node::Text(part), _) => text += part,
                (_, Some(inner)) if self.keeps(inner) => {
                    let name = inner.value().name();
                    if name == "br" || (matches!(name, "div" | "p") && !text.ends_with('\n')) {
                        text.push('\n');
                    }
                    pending.extend(inner.children().rev());
                }
                _ => {}
            }
        }
        text
    }

    fn code(&self, element: ElementRef, depth: usize, writer: &mut Writer) {
        if element.child_elements().any(|child| child.value().name() == "pre") {
            return self.children(element, depth, writer);
        }
        let mut inner = Writer::default();
        inner.words(&self.bare_text(element));
        writer.marked(&inner, |code| match code.contains('`') {
            true => format!("`` {code} ``"),
            false => format!("`{code}`"),
        });
    }

    fn code_block(&self, element: ElementRef) -> String {
        let code = self.bare_text(element);
        let classes = element.descendent_elements().take(2).filter_map(|it| it.attr("class"));
        let language = (classes.flat_map(str::split_ascii_whitespace))
            .find_map(|class| class.strip_prefix("language-"));
        let longest_run = code.split(|it| it != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        match code.trim_start_matches('\n').trim_end() {
            "" => String::new(),
            code => format!("{fence}{}\n{code}\n{fence}", language.unwrap_or_default()),
        }
    }

    fn list(&self, element: ElementRef, depth: usize, writer: &mut Writer) {
        let parent = element.parent().and_then(ElementRef::wrap);
        let is_nested = parent.is_some_and(|parent| parent.value().name() == "li");
        let gap = if is_nested { Gap::Line } else { Gap::Paragraph };
        let mut number: i32 = element.attr("start").and_then(|it| it.parse().ok()).unwrap_or(1);
        writer.gap(gap);
        for child in element.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (Node::Text(text), _) => writer.words(text),
                (_, Some(item)) if !self.keeps(item) => {}
                (_, Some(item)) if item.value().name() == "li" => {
                    let is_ordered = element.value().name() == "ol";
                    let marker = if is_ordered { format!("{number}. ") } else { "- ".to_owned() };
                    let text = self.inside(item, depth + 1).text;
                    writer.block(Gap::Line, &prefixed(&text, &marker, &" ".repeat(marker.len())));
                    number = number.saturating_add(1);
                }
                (_, Some(other)) if depth > DEEPEST => writer.words(&self.bare_text(other)),
                (_, Some(other)) => self.element(other, depth + 1, writer),
                _ => {}
            }
        }
        writer.gap(gap);
    }

    fn table(&self, table: ElementRef, depth: usize, writer: &mut Writer) {
        // A table that holds such blocks lays out the page, and has no data.
        let is_block = |it: ElementRef| {
            matches!(it.value().name(), "table" | "pre" | "blockquote") || content::is_heading(it)
        };
        if table.descendent_elements().skip(1).any(is_block) {
            writer.gap(Gap::Paragraph);
            self.children(table, depth, writer);
            return writer.gap(Gap::Paragraph);
        }
        let mut rows = Vec::new();
        for part in table.child_elements().filter(|part| self.keeps(*part)) {
            if part.value().name() == "caption" {
                self.element(part, depth + 1, writer);
            }
            let found = part.child_elements().filter(|it| it.value().name() == "tr");
            rows.extend(found.filter(|row| self.keeps(*row)));
        }
        let cell = |cell| self.keeps(cell).then(|| self.inside(cell, depth + 3).text);
        writer.block(Gap::Paragraph, &table::render(&rows, cell));
    }
}

/// Marks cannot span blocks.
fn emphasised(text: &str, mark: &str) -> String {
    if text.contains('\n') { text.to_owned() } else { format!("{mark}{text}{mark}") }
}

fn prefixed(text: &str, first: &str, rest: &str) -> String {
    let line = |(index, line)| format!("{}{line}", if index == 0 { first } else { rest });
    let lines = text.lines().enumerate().map(line).map(|line| line.trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}
