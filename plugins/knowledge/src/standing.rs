//! The standing entries: those that go with every thread, whatever it is about.
//!
//! They are all of `preferences.md`, and the key facts in `facts.md`. Key facts are told by their
//! words, so that this needs no model and covers entries that were written by hand.

mod cues;

use std::cmp::Reverse;

use agentos_sdk::Result;
use cues::{Cue, CueFinder};
use rustc_hash::FxHashSet;

use crate::{
    citation::Citation,
    memory::{FACTS, PREFERENCES},
    note_file::NoteFile,
};

/// How much an entry deserves a place, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    /// Nothing in it is recognised, which may only mean that its language is not.
    Unknown,
    AboutUser,
    Taste,
    Habit,
    Identity,
    Pinned,
    /// To ignore it could do harm.
    Health,
}

pub(crate) struct Profile {
    /// The most important first, and among equals the newest.
    ranked: Vec<(Priority, Citation)>,
    /// The hashes of the entries that are about the user, less any secret.
    pub(crate) personal: FxHashSet<u64>,
}

impl Profile {
    pub(crate) fn read() -> Result<Self> {
        let files = [NoteFile::open(PREFERENCES)?, NoteFile::open(FACTS)?];
        let mut finder = None;
        let mut ranked = Vec::new();
        let mut personal = FxHashSet::default();
        for file in &files {
            let is_pinned = file.name == PREFERENCES;
            for entry in file.entries().iter().rev() {
                let finder = match &mut finder {
                    Some(finder) => finder,
                    none => none.insert(CueFinder::new()?),
                };
                let cues = finder.find(file.text(entry));
                if is_pinned || (cues.contains(&Cue::User) && !cues.contains(&Cue::Secret)) {
                    personal.insert(file.hash(entry));
                }
                let priority = priority(&cues);
                let priority =
                    if is_pinned { priority.max(Some(Priority::Pinned)) } else { priority };
                ranked.extend(priority.map(|priority| (priority, file.citation(entry))));
            }
        }
        ranked.sort_by_key(|(priority, _)| Reverse(*priority));
        Ok(Self { ranked, personal })
    }

    /// Returns the entries that fit in `budget`. Those of unknown worth go only if all do.
    pub(crate) fn standing(&self, budget: usize, cost: impl Fn(&Citation) -> usize) -> Standing {
        let all_fit = self.ranked.iter().map(|(_, entry)| cost(entry)).sum::<usize>() <= budget;
        let mut standing = Standing::default();
        let mut left = budget;
        let worthy = self.ranked.iter().filter(|(it, _)| all_fit || *it > Priority::Unknown);
        for (priority, entry) in worthy {
            let Some(rest) = left.checked_sub(cost(entry)) else { continue };
            left = rest;
            let is_key = all_fit || *priority > Priority::AboutUser;
            if is_key { &mut standing.key } else { &mut standing.spare }.push(entry.clone());
        }
        standing
    }
}

#[derive(Default)]
pub(crate) struct Standing {
    pub(crate) key: Vec<Citation>,
    /// These go only if the message's matches leave room.
    pub(crate) spare: Vec<Citation>,
}

/// Returns `None` for what looks like a secret, which goes only with a message that is about it.
fn priority(cues: &[Cue]) -> Option<Priority> {
    let has = |cue| cues.contains(&cue);
    Some(match () {
        () if has(Cue::Secret) => return None,
        () if has(Cue::Health) && has(Cue::User) => Priority::Health,
        // It may be the user's, under their name or in a language that drops the pronoun.
        () if has(Cue::Health) => Priority::Habit,
        () if !has(Cue::User) => Priority::Unknown,
        () if has(Cue::Identity) => Priority::Identity,
        () if has(Cue::Habit) => Priority::Habit,
        () if has(Cue::Taste) => Priority::Taste,
        () => Priority::AboutUser,
    })
}
