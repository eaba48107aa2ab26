//! Puts content that came late where it belongs, as the page's scripts would.
//!
//! React sends a placeholder first. The content follows in a hidden element, with a call such as
//! `$RC("B:0","S:0")` that swaps the two.

use std::{borrow::Cow, collections::HashMap, ops::Range};

/// Boundaries nest as the page's components do.
const MAX_DEPTH: usize = 64;
const TEMPLATE: &str = "<template ";
const PENDING_BOUNDARY: &str = "<!--$?-->";
const FAILED_BOUNDARY: &str = "<!--$!-->";
const BOUNDARY_END: &str = "<!--/$-->";

pub(super) struct Assembled<'a> {
    pub(super) source: Cow<'a, str>,
    /// A placeholder is left whose content never came.
    pub(super) is_incomplete: bool,
}

pub(super) fn assemble(source: &str) -> Assembled<'_> {
    let mut assembler = Assembler { source, contents: late_contents(source), page: String::new() };
    let mut hidden: Vec<_> = assembler.contents.values().cloned().collect();
    hidden.sort_by_key(|range| range.start);
    let source: Cow<str> = match assembler.contents.is_empty() && !source.contains("shadowroot") {
        true => source.into(),
        false => {
            let mut start = 0;
            for content in hidden {
                assembler.copy(start..content.start.max(start), 0);
                start = content.end.max(start);
            }
            assembler.copy(start..source.len(), 0);
            assembler.page.into()
        }
    };
    let is_incomplete = source.contains(PENDING_BOUNDARY) || source.contains(FAILED_BOUNDARY);
    Assembled { source, is_incomplete }
}

/// Returns for each placeholder's id the element that holds its content.
fn late_contents(source: &str) -> HashMap<&str, Range<usize>> {
    let calls = source.match_indices("$R").filter_map(|(position, _)| {
        let (function, arguments) = source[position + 2..].split_at_checked(3)?;
        let mut quoted = arguments.split('"').step_by(2);
        match (function, quoted.next()?, quoted.next()?) {
            ("C(\"" | "R(\"", placeholder, content) | ("S(\"", content, placeholder) => {
                Some((content, placeholder))
            }
            _ => None,
        }
    });
    let placeholders: HashMap<_, _> = calls.collect();
    if placeholders.is_empty() {
        return HashMap::new();
    }
    let holders = source.match_indices(" id=\"").filter_map(|(position, start)| {
        let placeholder = placeholders.get(source[position + start.len()..].split('"').next()?)?;
        Some((*placeholder, inner_range(source, source[..position].rfind('<')?)?))
    });
    holders.collect()
}

/// Returns the range of what is inside the element that starts at `start`.
fn inner_range(source: &str, start: usize) -> Option<Range<usize>> {
    let name = source[start + 1..].split([' ', '>']).next()?;
    let inside = start + source[start..].find('>')? + 1;
    let mut depth = 1;
    let is_end = |(position, _): &(usize, &str)| {
        let tag = &source[inside + position + 1..];
        let is_named =
            |tag: &str| tag.strip_prefix(name).is_some_and(|it| it.starts_with([' ', '>']));
        depth += i32::from(is_named(tag)) - i32::from(tag.strip_prefix('/').is_some_and(is_named));
        depth == 0
    };
    Some(inside..inside + source[inside..].match_indices('<').find(is_end)?.0)
}

struct Assembler<'a> {
    source: &'a str,
    contents: HashMap<&'a str, Range<usize>>,
    page: String,
}

impl Assembler<'_> {
    /// Copies a range of the source, with its placeholders filled.
    fn copy(&mut self, Range { mut start, end }: Range<usize>, depth: usize) {
        let source = &self.source[..end];
        while let Some(found) = source[start..].find(TEMPLATE).filter(|_| depth < MAX_DEPTH) {
            let template = start + found;
            let Some(inner) = inner_range(source, template) else { break };
            let tag = &source[template..inner.start];
            let mut after = inner.end + source[inner.end..].find('>').map_or(0, |it| it + 1);
            let id = tag.split_once(" id=\"").and_then(|(_, rest)| rest.split('"').next());
            // A declarative shadow root is shown in place.
            let content = id.and_then(|id| self.contents.remove(id));
            let Some(content) = content.or(tag.contains(" shadowroot").then_some(inner)) else {
                self.page.push_str(&source[start..after]);
                start = after;
                continue;
            };
            let before = &source[start..template];
            if before.ends_with(PENDING_BOUNDARY) {
                after += fallback_length(&source[after..]);
            }
            self.page.push_str(before.strip_suffix(PENDING_BOUNDARY).unwrap_or(before));
            self.copy(content, depth + 1);
            start = after;
        }
        self.page.push_str(&source[start..]);
    }
}

/// Returns how much of `rest` is shown until the boundary that it is in has its content.
fn fallback_length(rest: &str) -> usize {
    let mut depth = 1;
    let is_end = |(position, _): &(usize, &str)| {
        let comment = &rest[*position..];
        depth +=
            i32::from(comment.starts_with("<!--$")) - i32::from(comment.starts_with(BOUNDARY_END));
        depth == 0
    };
    rest.match_indices("<!--").find(is_end).map_or(0, |(position, _)| position)
}
