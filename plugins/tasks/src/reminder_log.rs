//! The reminders that have been given.
//!
//! An undo can bring back a task as it was before its reminder. It never reaches this file, which
//! only the timer's handler writes.

use std::{fs, io::ErrorKind};

use agentos_sdk::Result;
use text_util::encoding::{UTF_8, decode};

use crate::reminders::Reminder;

const PATH: &str = "/.agentos/data/reminded.txt";
/// Years of daily reminders.
const MAX_LOGGED_REMINDERS: usize = 5000;

/// Returns the reminders that have not been given before, and records them as given.
pub(crate) fn record_new(mut reminders: Vec<Reminder>) -> Result<Vec<Reminder>> {
    let bytes = match fs::read(PATH) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read?,
    };
    let text = decode(&bytes, Some(UTF_8)).text;
    let mut given: Vec<_> = text.lines().collect();
    reminders.retain(|reminder| !given.contains(&reminder.occurrence.as_str()));
    if !reminders.is_empty() {
        given.extend(reminders.iter().map(|reminder| reminder.occurrence.as_str()));
        fs::write(
            PATH,
            given[given.len().saturating_sub(MAX_LOGGED_REMINDERS)..].join("\n") + "\n",
        )?;
    }
    Ok(reminders)
}
