//! What an agent has itself remembered, changed or forgotten in a turn, so that extraction does not
//! say it again in other words, or bring back what the user asked to have forgotten.

use agentos_sdk::{Event, context};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{cache::CacheDir, similarity::TermSet, tokenizer::Tokenizer};

/// A change this old is from a turn that never ended.
const MAX_AGE_SECONDS: i64 = 24 * 3600;

#[derive(Serialize, Deserialize)]
struct RecentChange {
    thread: Option<String>,
    second: i64,
    /// The event that ended the change's turn, once that is known. A handler may run twice.
    turn: Option<String>,
    #[serde(rename = "gist")]
    term_set: TermSet,
}

impl RecentChange {
    fn save(&self, name: &str) {
        if let Ok(bytes) = serde_json::to_vec(self) {
            cache_dir().write(name, &bytes);
        }
    }
}

fn cache_dir() -> CacheDir {
    CacheDir::named("recent")
}

fn thread() -> Option<String> {
    context::current()["thread"].as_str().map(str::to_owned)
}

pub(crate) fn record(text: &str, tokenizer: &mut Tokenizer) {
    let Some(thread) = thread() else { return };
    let now = Timestamp::now();
    let name = format!("{:016x}", xxh3_64(format!("{thread} {now} {text}").as_bytes()));
    let term_set = TermSet::new(text, tokenizer);
    RecentChange { thread: Some(thread), second: now.as_second(), turn: None, term_set }
        .save(&name);
}

/// Returns the changes of the turn that ended at `time`, and clears away those of earlier turns.
pub(crate) fn of_turn(event: &Event, time: Timestamp) -> Vec<TermSet> {
    let cache_dir = cache_dir();
    let thread = thread();
    let mut term_sets = Vec::new();
    for name in cache_dir.names("") {
        let change = cache_dir
            .read(&name)
            .and_then(|bytes| serde_json::from_slice::<RecentChange>(&bytes).ok());
        match change
            .filter(|change| time.as_second().saturating_sub(change.second) < MAX_AGE_SECONDS)
        {
            Some(change) if change.thread != thread || change.second > time.as_second() => {}
            Some(mut change) if change.turn.as_ref().is_none_or(|turn| *turn == event.id) => {
                change.turn = Some(event.id.clone());
                change.save(&name);
                term_sets.push(change.term_set);
            }
            _ => cache_dir.remove(&name),
        }
    }
    term_sets
}
