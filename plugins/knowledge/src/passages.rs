//! The pieces of a file that are ranked and shown.

use std::{ops::Range, rc::Rc};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::markdown;

/// Five sections are about a thousand tokens, and each fits an embedding model.
const MAX_SECTION_BYTES: usize = 800;
pub(crate) const MAX_ENTRY_BYTES: usize = 4000;
const GENERIC_TITLES: [&str; 4] = ["Facts", "Preferences", "Contacts", "Procedures"];
const FIRST_PERSON: [(&str, &str); 6] = [
    ("The user's ", "My "),
    ("The user is ", "I am "),
    ("The user ", "I "),
    ("User's ", "My "),
    ("User is ", "I am "),
    ("User ", "I "),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Granularity {
    /// Each block stands alone.
    Entries,
    /// Blocks under one heading are joined.
    Sections,
}

pub(crate) struct Passage {
    pub(crate) heading: Rc<str>,
    pub(crate) range: Range<usize>,
}

impl Passage {
    /// Models write "the user", and people ask as "I". An embedding takes those for two subjects.
    pub(crate) fn text_to_embed(&self, source: &str) -> String {
        let text = &source[self.range.clone()];
        let reworded = FIRST_PERSON
            .iter()
            .find_map(|(start, own)| Some(format!("{own}{}", text.strip_prefix(start)?)));
        let text = reworded.unwrap_or_else(|| text.to_owned());
        match own_heading(&self.heading) {
            "" => text,
            heading => format!("{heading}\n{text}"),
        }
    }

    pub(crate) fn hash(&self, source: &str) -> u64 {
        xxh3_64_with_seed(source[self.range.clone()].as_bytes(), xxh3_64(self.heading.as_bytes()))
    }
}

/// Drops the title that the plugin gives a file, which says nothing of an entry.
pub(crate) fn own_heading(heading: &str) -> &str {
    let (title, rest) = heading.split_once(" > ").unwrap_or((heading, ""));
    if GENERIC_TITLES.contains(&title) { rest } else { heading }
}

pub(crate) fn split(source: &str, granularity: Granularity) -> Vec<Passage> {
    let mut passages: Vec<Passage> = Vec::new();
    for block in markdown::blocks(source) {
        let (mut start, max_bytes) = match granularity {
            Granularity::Entries if block.range.is_empty() => continue,
            Granularity::Entries => (block.body, MAX_ENTRY_BYTES),
            Granularity::Sections => (block.range.start, MAX_SECTION_BYTES),
        };
        let end = block.range.end;
        if let Some(last) = passages.last_mut()
            && granularity == Granularity::Sections
            && Rc::ptr_eq(&last.heading, &block.heading)
            && end - last.range.start <= max_bytes
        {
            last.range.end = end;
            continue;
        }
        while end - start > max_bytes {
            let cut = start + cut(&source[start..end], max_bytes);
            passages.push(Passage { heading: block.heading.clone(), range: start..cut });
            start = cut;
        }
        passages.push(Passage { heading: block.heading, range: start..end });
    }
    passages
}

/// Cuts after a line, a sentence or a word, if one ends in the second half of what fits.
fn cut(text: &str, max_bytes: usize) -> usize {
    let fitting = &text[..text.floor_char_boundary(max_bytes)];
    let after =
        |mark: &str| Some(fitting.rfind(mark)? + mark.len()).filter(|end| *end > max_bytes / 2);
    ["\n", ". ", "。", " "].into_iter().find_map(after).unwrap_or(fitting.len())
}

/// A file's path is searched along with its text, but every file would match its extension.
pub(crate) fn label(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
