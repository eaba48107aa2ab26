//! Which paragraphs are headings or items of lists, by their own properties or their styles'.

use std::{collections::HashMap, iter};

use roxmltree::{Document, Node};

use crate::xml::Element;

/// Bounds styles that are based on each other in a circle.
const MAX_ANCESTORS: usize = 16;
/// Outlines and lists have the levels 0 to 8.
pub(super) const LEVELS: usize = 9;

pub(super) struct Styles<'a>(HashMap<&'a str, Node<'a, 'a>>);

pub(super) struct ParagraphFormat {
    /// The heading's level, from 1.
    pub(super) heading: Option<usize>,
    pub(super) list: Option<u32>,
    pub(super) list_level: usize,
}

impl<'a> Styles<'a> {
    pub(super) fn new(styles: &'a Document<'a>) -> Self {
        Self(
            styles
                .root()
                .below("style")
                .filter_map(|it| Some((it.value("styleId")?, it)))
                .collect(),
        )
    }

    pub(super) fn format(&self, own: Option<Node<'_, '_>>) -> ParagraphFormat {
        let first = own.and_then(|own| self.0.get(own.property("pStyle")?).copied());
        let styles = || {
            iter::successors(first, |style| self.0.get(style.property("basedOn")?).copied())
                .take(MAX_ANCESTORS)
        };
        let number = |find: fn(Node<'_, '_>) -> Option<u32>| {
            own.and_then(find).or_else(|| styles().find_map(|style| find(style.child("pPr")?)))
        };
        // Built-in styles have English names in every language.
        let by_name = || {
            styles().find_map(|style| match &*style.property("name")?.to_lowercase() {
                "title" => Some(1),
                name => name.strip_prefix("heading ")?.parse().ok(),
            })
        };
        let outline = number(|it| it.property("outlineLvl")?.parse().ok()).map(|it| it as usize);
        let list_level = number(|it| it.child("numPr")?.property("ilvl")?.parse().ok());
        ParagraphFormat {
            heading: outline.map_or_else(by_name, |level| (level < LEVELS).then_some(level + 1)),
            list: number(|it| it.child("numPr")?.property("numId")?.parse().ok()),
            list_level: (list_level.unwrap_or(0) as usize).min(LEVELS - 1),
        }
    }
}
