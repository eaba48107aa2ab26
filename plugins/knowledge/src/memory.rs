//! Remembering, updating and forgetting entries.

use agentos_sdk::{Error, Result, events, json};

use crate::{
    journal, markdown,
    note_file::NoteFile,
    passages::MAX_ENTRY_BYTES,
    selection::select,
    similarity::{TermSet, normalized},
    text,
    tokenizer::Tokenizer,
};

pub(crate) const FACTS: &str = "facts.md";
pub(crate) const CONTACTS: &str = "contacts.md";
const MAX_SIMILAR_ENTRIES: usize = 3;
const MAX_SIMILAR_TOKENS: usize = 60;

#[agentos_sdk::data]
#[derive(Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum EntryKind {
    Fact,
    Contact,
    Procedure,
    Journal,
}

impl EntryKind {
    /// Returns this kind's file, and the title that a new one gets.
    pub(crate) fn file(self) -> (String, String) {
        match self {
            Self::Fact => (FACTS.into(), "Facts".into()),
            Self::Contact => (CONTACTS.into(), "Contacts".into()),
            Self::Procedure => ("procedures.md".into(), "Procedures".into()),
            Self::Journal => journal::file(journal::today()),
        }
    }
}

pub(crate) fn remember(text: &str, kind: EntryKind, tokenizer: &mut Tokenizer) -> Result<String> {
    let text = validate_entry(text)?;
    let (name, title) = kind.file();
    let mut file = NoteFile::open(&name)?;
    // Models draw no steady line between these two.
    let other = match kind {
        EntryKind::Fact => Some(NoteFile::open(CONTACTS)?),
        EntryKind::Contact => Some(NoteFile::open(FACTS)?),
        EntryKind::Procedure | EntryKind::Journal => None,
    };
    let wanted = normalized(text);
    let term_set = TermSet::new(text, tokenizer);
    let mut similar = Vec::new();
    for file in [&file].into_iter().chain(&other) {
        for entry in file.entries() {
            if normalized(file.text(&entry)) == wanted {
                return Ok(format!("Already in {}", file.citation(&entry)));
            }
            let known = TermSet::new(file.text(&entry), tokenizer);
            if kind != EntryKind::Journal
                && term_set.resembles(&known)
                && term_set.shared(&known) > 1
            {
                similar.push((term_set.shared(&known), file.citation(&entry)));
            }
        }
    }
    file.add(&title, None, text);
    save(&file, "remembered", text)?;

    let mut report = format!("Remembered in {name}.");
    if !similar.is_empty() {
        report.push_str(" If that makes one of these wrong, forget it:");
    }
    similar.sort_by_key(|(shared, _)| std::cmp::Reverse(*shared));
    for (_, citation) in similar.iter().take(MAX_SIMILAR_ENTRIES) {
        report.push_str(&format!("\n{}", text::truncate(citation, MAX_SIMILAR_TOKENS)));
    }
    Ok(report)
}

/// Gives the entry's file and its old text.
pub(crate) fn update(
    wanted: &str,
    text: &str,
    tokenizer: &mut Tokenizer,
) -> Result<(String, String)> {
    let text = validate_entry(text)?;
    let (mut file, copies) = select(wanted, tokenizer)?;
    let old = copies.first().map(|entry| file.text(entry).to_owned()).unwrap_or_default();
    let is_known = normalized(text) != normalized(&old)
        && file.entries().iter().any(|entry| {
            normalized(file.text(entry)) == normalized(text)
                && copies.iter().any(|it| it.heading == entry.heading)
        });
    // Last first, so that the others stay where they are.
    for (index, entry) in copies.iter().enumerate().rev() {
        if index == 0 && !is_known { file.replace(entry, text) } else { file.remove(entry) }
    }
    save(&file, "updated", text)?;
    Ok((file.name, old))
}

/// Gives the entry's file and its text.
pub(crate) fn forget(wanted: &str, tokenizer: &mut Tokenizer) -> Result<(String, String)> {
    let (mut file, copies) = select(wanted, tokenizer)?;
    let old = copies.first().map(|entry| file.text(entry).to_owned()).unwrap_or_default();
    copies.iter().rev().for_each(|entry| file.remove(entry));
    save(&file, "forgotten", &old)?;
    Ok((file.name, old))
}

pub(crate) fn save(file: &NoteFile, change: &str, text: &str) -> Result {
    file.save()?;
    let payload = json!({"change": change, "file": file.name, "text": text});
    events::publish("plugin.knowledge_updated", payload)
}

/// Checks an entry's text, and returns it without its bullet, unless it is a list.
pub(crate) fn validate_entry(text: &str) -> Result<&str> {
    let text = text.trim();
    let is_list = text::lines(text).skip(1).any(|line| markdown::bullet(line).is_some());
    let text = &text[markdown::bullet(text).filter(|_| !is_list).unwrap_or(0)..];
    let error = if !text.contains(char::is_alphanumeric) {
        Error::new("the text has no words").hint("Give a sentence that makes sense alone.")
    } else if text.contains(|letter: char| letter.is_control() && !letter.is_whitespace()) {
        Error::new("the text has control characters").hint("Give plain text.")
    } else if text.len() > MAX_ENTRY_BYTES {
        Error::new(format!(
            "the text is {} bytes, and an entry takes {MAX_ENTRY_BYTES}",
            text.len()
        ))
        .hint("Shorten it, or remember it in parts.")
    } else {
        return Ok(text);
    };
    Err(error.with_code("invalid-arguments"))
}
