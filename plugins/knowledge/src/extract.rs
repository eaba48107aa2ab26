//! After a turn: keeps what the user said that will matter later, and notes what they worked on.

use agentos_sdk::{
    Event, Result,
    context::{Level, log},
    events, json, on,
};
use extraction::Subject;
use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    journal,
    memory::{self, EntryKind, PERSONAL_FILES},
    note_file::NoteFile,
    recent,
    settings::Settings,
    similarity::{TermSet, normalized},
    text,
    tokenizer::Tokenizer,
};

/// A longer text is not one sentence.
const MAX_FACT_BYTES: usize = 500;

#[derive(Deserialize)]
struct ExtractedFact {
    kind: String,
    text: String,
}

#[on("agent.response_generated")]
pub(crate) fn after_turn(event: Event) -> Result {
    let settings = Settings::load()?;
    let mut tokenizer = Tokenizer::new(settings.language);
    let time = event.time.parse().unwrap_or_else(|_| Timestamp::now());
    let handled = recent::of_turn(&event, time);
    // The user has their answer, and should not be told after each one that a model is away.
    let items: Vec<ExtractedFact> =
        extraction::from_turn(&event, Subject::Facts).unwrap_or_else(|error| {
            log(Level::Info, format_args!("no facts were extracted: {error}"));
            Vec::new()
        });
    let mut work = None;
    for item in items.iter().filter(|item| item.text.len() <= MAX_FACT_BYTES) {
        let line = text::one_line(&item.text);
        let Ok(text) = memory::validate_entry(&line) else { continue };
        match item.kind.to_lowercase().as_str() {
            "fact" => remember_if_new(text, EntryKind::Fact, &handled, &mut tokenizer)?,
            "preference" => remember_if_new(text, EntryKind::Preference, &handled, &mut tokenizer)?,
            "contact" => remember_if_new(text, EntryKind::Contact, &handled, &mut tokenizer)?,
            "work" => work = work.or_else(|| Some(text.to_owned())),
            // A procedure steers later runs, so it needs an approval that nobody is here to give.
            _ => {}
        }
    }
    if let Some(work) = work {
        journal::note(time, &event.id, &work)?;
    }
    journal::close_past_days(Timestamp::now(), &mut tokenizer)
}

fn remember_if_new(
    text: &str,
    kind: EntryKind,
    handled: &[TermSet],
    tokenizer: &mut Tokenizer,
) -> Result {
    let term_set = TermSet::new(text, tokenizer);
    if handled.iter().any(|known| term_set.resembles(known)) {
        return Ok(());
    }
    for name in PERSONAL_FILES {
        let file = NoteFile::open(name)?;
        for entry in file.entries() {
            let known = file.text(&entry);
            let with_heading = TermSet::new(&format!("{} {known}", entry.heading), tokenizer);
            if normalized(known) == normalized(text) || term_set.is_covered_by(&with_heading) {
                return Ok(());
            }
        }
    }
    let (name, title) = kind.file();
    let mut file = NoteFile::open(&name)?;
    file.add(&title, None, text);
    memory::save(&file, "remembered", text)?;
    events::publish(
        "plugin.notice",
        json!({"text": format!("Remembered: \"{text}\""), "undo": true}),
    )
}
