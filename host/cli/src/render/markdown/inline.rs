//! Emphasis, code and links within one line.

use anstyle::Style;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::{
    output::{CYAN, DIM},
    render::text::{escape_controls, styled},
};

/// Text to put on both sides of a fragment, so that the parser sees the middle of a paragraph: no
/// list or heading starts, and no space is trimmed.
const BEFORE: &str = ". ";
const AFTER: &str = " .";

#[derive(Default)]
pub(super) struct Span {
    pub(super) painted: String,
    /// The width, in characters.
    pub(super) width: usize,
    /// The span holds a marker that later text could close.
    pub(super) open: bool,
}

pub(super) fn render(fragment: &str, base: Style) -> Span {
    let source = format!("{BEFORE}{}{AFTER}", escape_controls(fragment));
    let mut pieces: Vec<(Style, String)> = Vec::new();
    let mut open = false;
    // For each tag that is open: the style inside it, and the text to show at its end.
    let mut tags: Vec<(Style, String)> = Vec::new();
    for (event, range) in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        let style = tags.last().map_or(base, |(style, _)| *style);
        match event {
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
            // More often a name such as `__init__` than emphasis.
            Event::Start(Tag::Strong) if source[range.clone()].starts_with("__") => {
                pieces.push((style, "__".to_owned()));
                tags.push((style, "__".to_owned()));
            }
            Event::Start(tag) => tags.push(enter(tag, style)),
            Event::End(_) => {
                let ending = tags.pop().map(|(_, ending)| ending).unwrap_or_default();
                pieces.push((if ending == "__" { style } else { DIM }, ending));
            }
            Event::Code(code) => {
                pieces.push((style.fg_color(CYAN.get_fg_color()), code.to_string()))
            }
            Event::Text(text) => {
                open |= text.contains(['*', '`']) || text.contains("~~");
                open |= text.starts_with('_') && source[..range.start].ends_with(' ');
                open |= text.contains('[') && !source[range.start..].contains(']');
                pieces.push((style, text.to_string()));
            }
            _ => pieces.push((style, source[range].to_owned())),
        }
    }
    if let Some((_, first)) = pieces.first_mut() {
        *first = first.strip_prefix(BEFORE).unwrap_or(first).to_owned();
    }
    if let Some((_, last)) = pieces.last_mut() {
        *last = last.strip_suffix(AFTER).unwrap_or(last).to_owned();
    }
    pieces.retain(|(_, text)| !text.is_empty());
    // Made safe again here, since an entity such as `&#27;` has only now become an escape.
    let painted = pieces.iter().map(|(style, text)| styled(*style, text)).collect();
    let width = pieces.iter().map(|(_, text)| escape_controls(text).chars().count()).sum();
    Span { painted, width, open }
}

fn enter(tag: Tag, style: Style) -> (Style, String) {
    match tag {
        Tag::Strong => (style.bold(), String::new()),
        Tag::Emphasis => (style.italic(), String::new()),
        Tag::Strikethrough => (style.strikethrough(), String::new()),
        // The address is always shown, so that a link cannot pass for another.
        Tag::Link { link_type: LinkType::Inline, dest_url, .. } | Tag::Image { dest_url, .. } => {
            (style.underline(), format!(" ({dest_url})"))
        }
        _ => (style, String::new()),
    }
}
