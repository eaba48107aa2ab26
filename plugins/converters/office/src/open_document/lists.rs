//! Counts the items of OpenDocument's lists and its numbered headings.

use std::collections::HashMap;

use roxmltree::{Document, Node};

use crate::{numerals::numeral, xml::Element};

const LEVELS: usize = 10;

pub(super) struct Lists<'a> {
    styles: HashMap<&'a str, Node<'a, 'a>>,
    outline: Option<Node<'a, 'a>>,
    /// The last number at each level, by the name of a style. The headings' is empty.
    counters: HashMap<String, [Option<u32>; LEVELS]>,
}

impl<'a> Lists<'a> {
    pub(super) fn new(documents: [&'a Document<'a>; 2]) -> Self {
        let named = |name| {
            documents
                .iter()
                .flat_map(move |it| it.descendants().filter(move |it| it.name() == name))
        };
        Self {
            styles: named("list-style").filter_map(|it| Some((it.value("name")?, it))).collect(),
            outline: named("outline-style").next(),
            counters: HashMap::new(),
        }
    }

    /// Returns the level from 0 and the marker of a paragraph that starts an item, or of a heading.
    pub(super) fn next_marker(&mut self, paragraph: Node<'_, '_>) -> Option<(usize, String)> {
        let item = paragraph.parent().filter(|it| it.name() == "list-item");
        let lists: Vec<_> = paragraph.ancestors().filter(|it| it.name() == "list").collect();
        let name = lists.iter().find_map(|list| list.value("style-name")).unwrap_or_default();
        let (style, level) = match item {
            Some(item) if item.first_element_child() == Some(paragraph) => {
                (self.styles.get(name).copied(), lists.len())
            }
            None if paragraph.name() == "h" => {
                (self.outline, paragraph.value("outline-level")?.parse().ok()?)
            }
            _ => return None,
        };
        let level = level.clamp(1, LEVELS) - 1;
        let format = |level: usize| {
            style?
                .children()
                .find(|it| it.value("level").and_then(|it| it.parse().ok()) == Some(level + 1))
        };
        let numbered = |level| format(level)?.value("num-format").filter(|it| !it.is_empty());
        let Some(own) = format(level).filter(|_| numbered(level).is_some()) else {
            return (paragraph.name() != "h").then(|| (level, "-".into()));
        };
        let start = |node: Node<'_, '_>| node.value("start-value")?.parse().ok();
        let counters = self.counters.entry(name.into()).or_default();
        let is_new_list = matches!(lists[..], [list] if list.child("list-item") == item
            && list.value("continue-numbering") != Some("true")
            && list.value("continue-list").is_none());
        let next = counters[level].filter(|_| !is_new_list).map(|last| last.saturating_add(1));
        counters[level] = item.and_then(start).or(next).or(start(own)).or(Some(1));
        counters[level + 1..].fill(None);

        let shown: usize = own.value("display-levels").and_then(|it| it.parse().ok()).unwrap_or(1);
        let numbers = ((level + 1).saturating_sub(shown)..=level)
            .filter_map(|level| Some(numeral(counters[level].unwrap_or(1), numbered(level)?)));
        let [prefix, suffix] =
            ["num-prefix", "num-suffix"].map(|it| own.value(it).unwrap_or_default());
        Some((level, format!("{prefix}{}{suffix}", numbers.collect::<Vec<_>>().join("."))))
    }
}
