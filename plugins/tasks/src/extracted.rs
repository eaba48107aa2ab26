//! Turning what a model drew from the user's message into tasks.

use std::collections::BTreeSet;

use agentos_sdk::{Result, Value};
use jiff::ZonedDateTime;
use serde::Deserialize;

use crate::{
    change::{TaskChange, agent_name, one_line},
    file::TaskFile,
    task::Task,
    turn::TouchedTask,
};

/// Words that two wordings of one task do not have to share.
const STOP_WORDS: [&str; 20] = [
    "a", "an", "the", "to", "my", "our", "me", "i", "of", "for", "on", "at", "in", "with", "about",
    "and", "remind", "reminder", "remember", "please",
];

/// Only the title must be text: a wrong type elsewhere is no reason to lose the task.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ExtractedTask {
    pub(crate) title: String,
    due: Value,
    repeat: Value,
    agent: Value,
    quote: String,
}

pub(crate) struct TurnContext<'a> {
    pub(crate) message: &'a str,
    pub(crate) time: ZonedDateTime,
    pub(crate) origin: Option<&'a str>,
    pub(crate) touched: Vec<TouchedTask>,
}

pub(crate) struct AddedTask {
    pub(crate) task: Task,
    /// A note on the part of the schedule that could not be read.
    pub(crate) note: Option<String>,
}

pub(crate) fn add(
    file: &mut TaskFile,
    items: &[ExtractedTask],
    turn: &TurnContext,
) -> Result<Vec<AddedTask>> {
    let mut drafts: Vec<_> =
        items.iter().filter_map(|item| Some((item, draft(item, turn)?))).collect();
    // Each task that the agent dealt with accounts for one item: the one most like it.
    for touched in &turn.touched {
        let scores = drafts.iter().map(|(item, draft)| similarity(touched, item, &draft.task));
        if let Some((1.., index)) = scores.zip(0..).max() {
            drafts.remove(index);
        }
    }
    let mut added = Vec::new();
    for (_, AddedTask { task, note }) in drafts {
        let words = stems(&task.title);
        let names_no_time = task.due.is_none() && note.is_none();
        let is_same = |open: &Task| {
            stems(&open.title) == words && (names_no_time || has_same_time(open, &task))
        };
        if !file.tasks().any(|open| !open.is_done && is_same(open)) {
            added.push(AddedTask { task: file.add(task, note.as_deref())?, note });
        }
    }
    Ok(added)
}

/// The next occurrence of a repeat depends on when it was set, so its words are compared instead.
fn has_same_time(open: &Task, new: &Task) -> bool {
    match &new.repeat {
        Some(repeat) => open.repeat.as_ref().is_some_and(|it| it.to_string() == repeat.to_string()),
        None => open.due == new.due,
    }
}

/// Builds a task with as much of the schedule as can be read.
fn draft(item: &ExtractedTask, turn: &TurnContext) -> Option<AddedTask> {
    let [due, repeat, agent] = [&item.due, &item.repeat, &item.agent].map(|value| match value {
        Value::Null | Value::Bool(_) => String::new(),
        Value::String(text) => one_line(text),
        other => other.to_string(),
    });
    let mut message_words =
        turn.message.split(|it: char| !it.is_alphanumeric() && !matches!(it, '-' | '_'));
    let is_named = |name: &String| message_words.any(|word| word.to_lowercase() == *name);
    let is_pronoun =
        |name: &String| matches!(name.as_str(), "me" | "i" | "you" | "myself" | "user");
    let agent =
        agent_name(&agent).ok().filter(is_named).filter(|it| !is_pronoun(it)).unwrap_or_default();
    let attempt = |due, repeat| {
        TaskChange {
            title: &item.title,
            due,
            repeat,
            agent: &agent,
            reopen: false,
            origin: turn.origin,
        }
        .create(&turn.time)
    };
    let cause = match attempt(&due, &repeat) {
        Ok(task) => return Some(AddedTask { task, note: None }),
        Err(error) => error.to_string(),
    };
    let task =
        attempt(&due, "").or_else(|_| attempt("", &repeat)).or_else(|_| attempt("", "")).ok()?;
    let lack = if task.due.is_some() { "Check its time" } else { "It has no reminder" };
    Some(AddedTask {
        task,
        note: Some(format!("{lack}: {}", cause.lines().next().unwrap_or_default())),
    })
}

/// Returns 0 for different tasks. Sharing a first word is not enough: "Call Sam", "Call the bank".
fn similarity(touched: &TouchedTask, item: &ExtractedTask, task: &Task) -> usize {
    let theirs = stems(&touched.title);
    let ours = stems(&task.title);
    let message_words = stems(&format!("{} {}", task.title, item.quote));
    let verb = stems(touched.title.split(' ').next().unwrap_or_default());
    let due = task.due.as_ref().map(|due| due.timestamp().as_second());
    // "In 20 minutes" was read twice, a turn's length apart.
    let is_same_time = touched.due.zip(due).is_some_and(|(one, other)| one.abs_diff(other) <= 300);
    let shared = theirs.intersection(&message_words).filter(|word| !verb.contains(*word)).count();
    let is_within = theirs.is_subset(&ours) || ours.is_subset(&theirs);
    if shared == 0 && !is_within && !is_same_time {
        return 0;
    }
    shared + 2 * theirs.intersection(&ours).count() + usize::from(is_same_time)
}

fn stems(text: &str) -> BTreeSet<String> {
    let lower = text.to_lowercase();
    let words = lower.split(|letter: char| !letter.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty() && !STOP_WORDS.contains(word));
    let stem = |word: &str| {
        let short = ["ing", "ed", "s"].iter().find_map(|ending| word.strip_suffix(ending));
        short.filter(|short| short.len() > 2).unwrap_or(word).trim_end_matches('e').to_owned()
    };
    let stems: BTreeSet<_> = words.map(stem).collect();
    if stems.is_empty() { [lower].into() } else { stems }
}
