//! The rules for making, changing and completing a task.

use agentos_sdk::{Error, Result};
use jiff::ZonedDateTime;

use crate::{
    task::Task,
    time::{Due, RepeatSpec, invalid_argument},
};

const MAX_TITLE_CHARS: usize = 4000;
const MAX_AGENT_NAME_BYTES: usize = 64;

/// The arguments of a call. An empty one is left as it is, and "none" removes it.
#[derive(Default)]
pub(crate) struct TaskChange<'a> {
    pub(crate) title: &'a str,
    pub(crate) due: &'a str,
    pub(crate) repeat: &'a str,
    pub(crate) agent: &'a str,
    pub(crate) reopen: bool,
    /// The origin of the call that asks for the change.
    pub(crate) origin: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
enum FieldUpdate<'a> {
    Keep,
    Remove,
    Set(&'a str),
}

impl<'a> FieldUpdate<'a> {
    fn parse(argument: &'a str) -> Self {
        match argument.trim().to_lowercase().as_str() {
            "" | "null" => Self::Keep,
            "none" | "never" | "no" | "once" => Self::Remove,
            _ => Self::Set(argument.trim()),
        }
    }
}

impl TaskChange<'_> {
    pub(crate) fn create(&self, now: &ZonedDateTime) -> Result<Task> {
        let task = self.apply(&Task::default(), now)?;
        if task.title.is_empty() {
            return Err(invalid_argument("`title` is empty").hint("Say what is to be done."));
        }
        Ok(task)
    }

    pub(crate) fn apply(&self, old: &Task, now: &ZonedDateTime) -> Result<Task> {
        let mut task = old.clone();
        let title = one_line(self.title);
        if title.chars().count() > MAX_TITLE_CHARS {
            return Err(invalid_argument(format!("`title` is over {MAX_TITLE_CHARS} characters"))
                .hint("Shorten it."));
        }
        if !title.is_empty() {
            task.title = title;
        }
        self.schedule(&mut task, now)?;
        task.is_done &= !self.reopen;
        match (FieldUpdate::parse(self.agent), &old.agent) {
            (FieldUpdate::Set(name), _) => {
                task.agent = Some(agent_name(name)?);
                task.origin = self.origin.map(str::to_owned);
            }
            (FieldUpdate::Remove, _) => {
                task.agent = None;
                task.origin = None;
            }
            // The user approved this text, and this many runs of it.
            (FieldUpdate::Keep, Some(agent))
                if task.title != old.title || runs_more(&task, old) =>
            {
                let message =
                    format!("task {} starts {agent}, so this change needs approval", old.id);
                return Err(Error::new(message)
                    .hint(format!("Call again with agent={agent} as well."))
                    .with_code("agent-required"));
            }
            (FieldUpdate::Keep, _) => {}
        }
        Ok(task)
    }

    fn schedule(&self, task: &mut Task, now: &ZonedDateTime) -> Result {
        let mut due = FieldUpdate::parse(self.due);
        let mut repeat = FieldUpdate::parse(self.repeat);
        // Models often give the user's whole phrase as `due`.
        if let FieldUpdate::Set(text) = due
            && (repeat == FieldUpdate::Keep || repeat == due)
            && Due::parse(text, now).is_err()
            && is_plainly_repeat(text)
        {
            repeat = due;
            due = FieldUpdate::Keep;
        }
        if due == FieldUpdate::Remove || repeat == FieldUpdate::Remove {
            task.repeat = None;
        }
        if due == FieldUpdate::Remove {
            task.due = None;
        }
        let parsed_due =
            if let FieldUpdate::Set(text) = due { Some(Due::parse(text, now)?) } else { None };
        let next = match (repeat, parsed_due) {
            (FieldUpdate::Set(text), parsed_due) => {
                let request = RepeatSpec::parse(text)?;
                // "Make that weekly" starts from the date that the task has.
                let ahead = task
                    .due
                    .clone()
                    .filter(|due| due > now && !request.is_complete() && !request.has_start());
                let start =
                    parsed_due.or(ahead.map(|at| Due { at, has_time: !request.has_time() }));
                let (repeat, first) = request.start(start, now)?;
                task.repeat = Some(repeat);
                first
            }
            (_, Some(parsed_due)) => parsed_due.at,
            (_, None) => return Ok(()),
        };
        if task.is_done || task.due.as_ref() != Some(&next) {
            task.reminded = None;
        }
        task.due = Some(next);
        task.is_done = false;
        Ok(())
    }
}

/// "Friday" and "9am" would read as repeats too.
fn is_plainly_repeat(text: &str) -> bool {
    let is_sign = |word: &str| {
        matches!(word, "every" | "each" | "*") || word.ends_with("ly") && word != "july"
    };
    text.to_lowercase().split_whitespace().any(is_sign)
}

/// Only putting off a run that is still to come adds none. One that is brought forward may fire,
/// and be brought forward again.
fn runs_more(task: &Task, old: &Task) -> bool {
    let words = |task: &Task| task.repeat.as_ref().map(ToString::to_string);
    let is_sooner = task.pending().is_some_and(|new| old.pending().is_none_or(|old| new < old));
    (task.repeat.is_some() && words(task) != words(old)) || is_sooner
}

/// A line break would let a title forge the fields below it in the file.
pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

pub(crate) fn agent_name(text: &str) -> Result<String> {
    let name = text.trim_start_matches('@').to_lowercase();
    let is_fit = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_');
    if name.is_empty() || name.len() > MAX_AGENT_NAME_BYTES || !name.chars().all(is_fit) {
        return Err(invalid_argument(format!("\"{text}\" is not the name of an agent"))
            .hint("Give one word, such as assistant, or leave it out."));
    }
    Ok(name)
}

/// A task that repeats stays open. What is done is the occurrence that was last reminded of, or
/// else the one that is due.
pub(crate) fn complete(task: &mut Task, now: &ZonedDateTime) -> Result {
    if task.is_done {
        return Err(Error::new(format!("task {} is already done", task.id)));
    }
    let Some((repeat, due)) = task.repeat.as_ref().zip(task.due.as_ref()) else {
        task.is_done = true;
        return Ok(());
    };
    if task.reminded.take().is_none() || due <= now {
        match repeat.next(due, now) {
            Some(next) => task.due = Some(next),
            None => task.is_done = true,
        }
    }
    Ok(())
}
