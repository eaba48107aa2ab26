//! Remembering, updating and forgetting entries.

use agentos_sdk::{Error, Output, Result, data, events, json};

use crate::{
    citation::Citation,
    journal, markdown,
    note_file::NoteFile,
    passages::MAX_ENTRY_BYTES,
    selection::Selector,
    similarity::{TermSet, normalized},
    text,
    tokenizer::Tokenizer,
};

pub(crate) const FACTS: &str = "facts.md";
pub(crate) const PREFERENCES: &str = "preferences.md";
const CONTACTS: &str = "contacts.md";
/// Models draw no steady line between these, so an entry is looked for in all of them.
pub(crate) const PERSONAL_FILES: [&str; 3] = [FACTS, PREFERENCES, CONTACTS];
const MAX_SIMILAR_ENTRIES: usize = 3;
const MAX_SIMILAR_TOKENS: usize = 60;

#[data]
#[derive(Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum EntryKind {
    Fact,
    Preference,
    Contact,
    Procedure,
    Journal,
}

impl EntryKind {
    /// Returns this kind's file, and the title that a new one gets.
    pub(crate) fn file(self) -> (String, String) {
        match self {
            Self::Fact => (FACTS.into(), "Facts".into()),
            Self::Preference => (PREFERENCES.into(), "Preferences".into()),
            Self::Contact => (CONTACTS.into(), "Contacts".into()),
            Self::Procedure => ("procedures.md".into(), "Procedures".into()),
            Self::Journal => journal::file(journal::today()),
        }
    }

    pub(crate) fn has_file(self, name: &str) -> bool {
        match self {
            Self::Journal => name.starts_with("journal/"),
            _ => self.file().0 == name,
        }
    }
}

#[data]
pub(crate) struct RememberedEntry {
    path: String,
    text: String,
    /// False if the entry was there already.
    added: bool,
    /// Entries that this one may have made wrong.
    similar: Vec<Citation>,
}

#[data]
pub(crate) struct UpdatedEntry {
    pub(crate) path: String,
    text: String,
    pub(crate) previous: String,
}

#[data]
pub(crate) struct ForgottenEntry {
    pub(crate) path: String,
    pub(crate) text: String,
}

pub(crate) fn remember(
    text: &str,
    kind: EntryKind,
    tokenizer: &mut Tokenizer,
) -> Result<Output<RememberedEntry>> {
    let text = validate_entry(text)?;
    let (name, title) = kind.file();
    let mut file = NoteFile::open(&name)?;
    let is_personal = PERSONAL_FILES.contains(&name.as_str());
    let others = PERSONAL_FILES.into_iter().filter(|other| is_personal && *other != name);
    let mut others: Vec<_> = others.map(NoteFile::open).collect::<Result<_>>()?;
    let wanted = normalized(text);
    if kind == EntryKind::Preference {
        others.iter_mut().try_for_each(|other| remove_copies(other, &wanted))?;
    }
    let term_set = TermSet::new(text, tokenizer);
    let mut similar = Vec::new();
    for file in [&file].into_iter().chain(&others) {
        for entry in file.entries() {
            if normalized(file.text(&entry)) == wanted {
                let citation = file.citation(&entry);
                let report = format!("Already in {citation}");
                let Citation { path, text, .. } = citation;
                return Ok(Output::new(
                    report,
                    RememberedEntry { path, text, added: false, similar: Vec::new() },
                ));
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
    let similar: Vec<_> = similar.into_iter().take(MAX_SIMILAR_ENTRIES).map(|(_, it)| it).collect();
    for citation in similar.iter().map(Citation::to_string) {
        report.push_str(&format!("\n{}", text::truncate(&citation, MAX_SIMILAR_TOKENS)));
    }
    Ok(Output::new(
        report,
        RememberedEntry { path: name, text: text.to_owned(), added: true, similar },
    ))
}

/// Lets a known fact become a preference, and so go with every thread.
fn remove_copies(file: &mut NoteFile, wanted: &str) -> Result {
    let mut copies = file.entries();
    copies.retain(|entry| normalized(file.text(entry)) == wanted);
    copies.iter().rev().for_each(|entry| file.remove(entry));
    if copies.is_empty() { Ok(()) } else { file.save() }
}

pub(crate) fn update(
    wanted: &Selector,
    text: &str,
    tokenizer: &mut Tokenizer,
) -> Result<UpdatedEntry> {
    let text = validate_entry(text)?;
    let (mut file, copies) = wanted.select(tokenizer)?;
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
    Ok(UpdatedEntry { path: file.name, text: text.to_owned(), previous: old })
}

pub(crate) fn forget(wanted: &Selector, tokenizer: &mut Tokenizer) -> Result<ForgottenEntry> {
    let (mut file, copies) = wanted.select(tokenizer)?;
    let old = copies.first().map(|entry| file.text(entry).to_owned()).unwrap_or_default();
    copies.iter().rev().for_each(|entry| file.remove(entry));
    save(&file, "forgotten", &old)?;
    Ok(ForgottenEntry { path: file.name, text: old })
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
