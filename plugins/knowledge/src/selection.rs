//! Finds the one entry that some words mean, or says why there is not one.

use agentos_sdk::{Error, Result};

use crate::{
    citation::Citation,
    markdown::Block,
    note_file::NoteFile,
    paths,
    similarity::{TermSet, normalized},
    text,
    tokenizer::{Tokenizer, Weight},
    walk::FileTree,
};

const MAX_LISTED_CANDIDATES: usize = 8;
const MAX_CANDIDATE_TOKENS: usize = 80;

/// How a call names an entry.
pub(crate) enum Selector {
    Words(String),
    /// An entry just as it was listed. Words could match it after an edit, or match another.
    Exact(Citation),
}

impl Selector {
    pub(crate) fn new(
        entry: String,
        path: Option<String>,
        heading: Option<String>,
        line: Option<usize>,
    ) -> Self {
        match path.filter(|path| !path.is_empty()) {
            Some(path) => Self::Exact(Citation {
                line,
                ..Citation::new(&path, &heading.unwrap_or_default(), &entry)
            }),
            None => Self::Words(entry),
        }
    }

    /// Returns the entry's file, and the entry. Words also select any exact copies of it there.
    pub(crate) fn select(&self, tokenizer: &mut Tokenizer) -> Result<(NoteFile, Vec<Block>)> {
        match self {
            Self::Words(words) => by_words(words, tokenizer),
            Self::Exact(citation) => by_citation(citation),
        }
    }
}

fn by_citation(wanted: &Citation) -> Result<(NoteFile, Vec<Block>)> {
    if FileTree::walk(&paths::knowledge())?.notes.iter().any(|note| note.name == wanted.path) {
        let file = NoteFile::open(&wanted.path)?;
        let mut copies = file.entries();
        copies.retain(|entry| {
            Citation { line: wanted.line, ..file.citation(entry) } == *wanted
                && wanted.line.is_none_or(|line| line == file.line(entry))
        });
        match copies.len() {
            0 => {}
            1 => return Ok((file, copies)),
            count => {
                let problem =
                    format!("{} has that entry {count} times, so none was changed", wanted.path);
                let hint = "Give the `line` that knowledge_list shows for it.";
                return Err(Error::new(problem).hint(hint).with_code("ambiguous"));
            }
        }
    }
    Err(Error::new(format!("{} has no entry with just that text and heading", wanted.path))
        .hint("It may have been edited or removed. Nothing was changed, so look at it again.")
        .with_code("conflict"))
}

fn by_words(wanted: &str, tokenizer: &mut Tokenizer) -> Result<(NoteFile, Vec<Block>)> {
    let notes = FileTree::walk(&paths::knowledge())?.notes;
    let mut files: Vec<_> =
        notes.iter().map(|it| NoteFile::open(&it.name)).collect::<Result<_>>()?;
    let entries = files.iter().enumerate().flat_map(|(file_index, file)| {
        file.entries().into_iter().map(move |block| Candidate { file_index, file, block })
    });
    let entries: Vec<_> = entries.collect();

    let wanted_key = normalized(wanted);
    let is_exact = |entry: &&Candidate| {
        !wanted_key.is_empty()
            && [entry.text(), &entry.citation()].iter().any(|text| normalized(text) == wanted_key)
    };
    let mut found: Vec<_> = entries.iter().filter(is_exact).collect();
    let is_partial = found.is_empty();
    if is_partial {
        found = entries.iter().filter(|it| it.has_all(it.text(), wanted, tokenizer)).collect();
    }
    let Some(first) = found.first() else {
        return Err(not_found_error(wanted, &entries, tokenizer));
    };
    if found.iter().any(|entry| entry.citation() != first.citation()) {
        let error = Error::new(format!("{} entries match, so none was changed", found.len()));
        return Err(with_candidates(error, &found)
            .hint("Give one of them in full.")
            .with_code("ambiguous"));
    }
    let first_line = text::lines(first.text()).next().unwrap_or_default();
    if is_partial && !first.has_all(first_line, wanted, tokenizer) {
        return Err(Error::new("that is only part of an entry, so nothing was changed")
            .hint(first.citation())
            .hint("Give its first line. To drop a part, update it with the text that should stay.")
            .with_code("ambiguous"));
    }
    let file_index = first.file_index;
    let blocks = found.iter().map(|it| it.block.clone()).collect();
    Ok((files.swap_remove(file_index), blocks))
}

struct Candidate<'a> {
    file_index: usize,
    file: &'a NoteFile,
    block: Block,
}

impl Candidate<'_> {
    fn text(&self) -> &str {
        self.file.text(&self.block)
    }

    fn citation(&self) -> String {
        self.file.citation(&self.block).to_string()
    }

    /// Checks that `text`, with its file and headings, has every word. "The" alone names nothing.
    fn has_all(&self, text: &str, wanted: &str, tokenizer: &mut Tokenizer) -> bool {
        let mut missing = tokenizer.weighted_terms(wanted);
        let says_something = missing.iter().any(|(_, weight)| *weight > Weight::Nothing);
        let cited = Citation::new(&self.file.name, &self.block.heading, text).to_string();
        tokenizer.for_each_term(&cited, |term| missing.retain(|(wanted, _)| *wanted != term));
        says_something && missing.is_empty()
    }
}

fn not_found_error(wanted: &str, entries: &[Candidate], tokenizer: &mut Tokenizer) -> Error {
    let term_set = TermSet::new(wanted, tokenizer);
    let shared = entries
        .iter()
        .map(|entry| (term_set.shared(&TermSet::new(entry.text(), tokenizer)), entry));
    let mut near: Vec<_> = shared.filter(|(shared, _)| *shared > 0).collect();
    near.sort_by_key(|(shared, _)| std::cmp::Reverse(*shared));
    let near: Vec<_> = near.into_iter().map(|(_, entry)| entry).take(3).collect();
    let wanted = text::truncate(wanted, MAX_CANDIDATE_TOKENS);
    let error = Error::new(format!("no entry has the words \"{wanted}\"")).with_code("not-found");
    if near.is_empty() { error } else { with_candidates(error.hint("The nearest are:"), &near) }
}

fn with_candidates(error: Error, entries: &[&Candidate]) -> Error {
    let named = entries.iter().take(MAX_LISTED_CANDIDATES);
    let error = named
        .fold(error, |error, it| error.hint(text::truncate(&it.citation(), MAX_CANDIDATE_TOKENS)));
    match entries.len().saturating_sub(MAX_LISTED_CANDIDATES) {
        0 => error,
        more => error.hint(format!("and {more} more, which knowledge_search finds")),
    }
}
