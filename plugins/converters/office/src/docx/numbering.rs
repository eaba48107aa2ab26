//! Counts the items of Word's lists, since the file does not hold their numbers.

use std::collections::{HashMap, HashSet};

use roxmltree::{Document, Node};

use super::styles::LEVELS;
use crate::{numerals::numeral, xml::Element};

pub(super) struct Numbering<'a> {
    lists: HashMap<u32, Node<'a, 'a>>,
    definitions: HashMap<&'a str, Node<'a, 'a>>,
    /// Lists that share a definition count on from each other.
    counters: HashMap<&'a str, [Option<u32>; LEVELS]>,
    started: HashSet<(u32, usize)>,
}

impl<'a> Numbering<'a> {
    pub(super) fn new(numbering: &'a Document<'a>) -> Self {
        let root = numbering.root_element();
        Self {
            lists: root
                .all("num")
                .filter_map(|it| Some((it.value("numId")?.parse().ok()?, it)))
                .collect(),
            definitions: root
                .all("abstractNum")
                .filter_map(|it| Some((it.value("abstractNumId")?, it)))
                .collect(),
            counters: HashMap::new(),
            started: HashSet::new(),
        }
    }

    /// Returns the marker of a list's next item, such as `-` or `2.1`.
    pub(super) fn next_marker(&mut self, id: u32, level: usize) -> Option<String> {
        let list = *self.lists.get(&id)?;
        let definition_id = list.property("abstractNumId")?;
        let definition = *self.definitions.get(definition_id)?;
        let at = |parent: Node<'a, 'a>, name, level: usize| {
            parent
                .all(name)
                .find(|it| it.value("ilvl").and_then(|it| it.parse().ok()) == Some(level))
        };
        let format = |level| {
            at(list, "lvlOverride", level)
                .and_then(|it| it.child("lvl"))
                .or(at(definition, "lvl", level))
        };
        let start =
            |level| format(level).and_then(|it| it.property("start")?.parse().ok()).unwrap_or(1);
        let style = |level| format(level).and_then(|it| it.property("numFmt")).unwrap_or_default();

        let restart = at(list, "lvlOverride", level)
            .and_then(|it| it.property("startOverride")?.parse().ok());
        let restart = restart.filter(|_| self.started.insert((id, level)));
        let counters = self.counters.entry(definition_id).or_default();
        counters[level] =
            restart.or(counters[level].map(|it| it.saturating_add(1))).or(Some(start(level)));
        counters[level + 1..].fill(None);

        let pattern = format(level).and_then(|it| it.property("lvlText"));
        let Some(pattern) = pattern.filter(|_| style(level) != "bullet") else {
            return Some("-".into());
        };
        let marker = (0..=level).fold(pattern.to_owned(), |marker, level| {
            let number = counters[level].unwrap_or_else(|| start(level));
            marker.replace(&format!("%{}", level + 1), &numeral(number, style(level)))
        });
        Some(marker).filter(|marker| !marker.is_empty())
    }
}
