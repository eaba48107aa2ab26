//! One task, and how it is shown.

use std::hash::{DefaultHasher, Hash, Hasher};

use agentos_sdk::{Value, data, json};
use jiff::ZonedDateTime;

use crate::time::{self, Repeat};

/// An agent's task can be a paragraph long, and a list of them has to fit a small model.
const MAX_DISPLAYED_TITLE_CHARS: usize = 200;

#[derive(Clone, Debug, Default)]
pub(crate) struct Task {
    pub(crate) id: u32,
    pub(crate) title: String,
    pub(crate) is_done: bool,
    /// The due time in the task's own zone. If the task repeats, this is its next occurrence.
    pub(crate) due: Option<ZonedDateTime>,
    pub(crate) repeat: Option<Repeat>,
    pub(crate) agent: Option<String>,
    /// The host's name for the folder and rights of whoever assigned the agent.
    pub(crate) origin: Option<String>,
    /// The due time whose reminder was given last. A later `due`, set by hand too, gets a new one.
    pub(crate) reminded: Option<ZonedDateTime>,
}

#[data]
pub(crate) struct TaskData {
    id: u32,
    title: String,
    status: TaskStatus,
    agent: Option<String>,
    /// RFC 3339.
    due: Option<String>,
    repeat: Option<String>,
    /// `due` and `repeat` in words.
    schedule: Option<String>,
    /// The time zone of `due` and `repeat`.
    zone: Option<String>,
    /// The due time that completing the task would settle, in RFC 3339.
    occurrence: Option<String>,
    /// Changes whenever the task does.
    revision: String,
}

#[data]
#[serde(rename_all = "lowercase")]
pub(crate) enum TaskStatus {
    Open,
    Overdue,
    Done,
}

impl Task {
    pub(crate) fn to_data(&self, now: &ZonedDateTime) -> TaskData {
        TaskData {
            id: self.id,
            title: self.title.clone(),
            status: self.status(now),
            agent: self.agent.clone(),
            due: self.due.as_ref().map(time::format_rfc3339),
            repeat: self.repeat.as_ref().map(Repeat::to_string),
            schedule: self.schedule(now),
            zone: self.due.as_ref().map(|due| time::zone_name(due.time_zone())),
            occurrence: self.occurrence(now).map(time::format_rfc3339),
            revision: self.revision(),
        }
    }

    /// A task that repeats moves on when it is reminded of, but that occurrence is still to be
    /// done, until the next one falls due.
    pub(crate) fn occurrence(&self, now: &ZonedDateTime) -> Option<&ZonedDateTime> {
        let due = self.due.as_ref().filter(|_| !self.is_done)?;
        Some(self.reminded.as_ref().filter(|_| self.repeat.is_some() && due > now).unwrap_or(due))
    }

    /// It is derived and not stored, so that an edit by hand changes it too.
    pub(crate) fn revision(&self) -> String {
        let due = self.due.as_ref().map(time::format_rfc3339);
        let repeat = self.repeat.as_ref().map(Repeat::to_string);
        let mut hasher = DefaultHasher::new();
        (&self.title, self.is_done, due, repeat, &self.agent).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    pub(crate) fn status(&self, now: &ZonedDateTime) -> TaskStatus {
        match self.is_done {
            true => TaskStatus::Done,
            false if self.is_overdue(now) => TaskStatus::Overdue,
            false => TaskStatus::Open,
        }
    }

    /// Returns the time of the reminder that is still to be given.
    pub(crate) fn pending(&self) -> Option<&ZonedDateTime> {
        let is_given = self.repeat.is_none() && self.is_reminded();
        self.due.as_ref().filter(|_| !self.is_done && !is_given)
    }

    /// An undo can bring back an earlier `due`, which the last reminder stands for too.
    pub(crate) fn is_reminded(&self) -> bool {
        self.due.as_ref().zip(self.reminded.as_ref()).is_some_and(|(due, given)| due <= given)
    }

    pub(crate) fn is_overdue(&self, now: &ZonedDateTime) -> bool {
        !self.is_done && self.due.as_ref().is_some_and(|due| due <= now)
    }

    /// Returns the title and the agent, as in `"Budget analysis" → researcher`.
    pub(crate) fn name(&self) -> String {
        let mut title: String = self.title.chars().take(MAX_DISPLAYED_TITLE_CHARS).collect();
        if title.len() < self.title.len() {
            title.push('…');
        }
        match &self.agent {
            Some(agent) => format!("\"{title}\" → {agent}"),
            None => format!("\"{title}\""),
        }
    }

    pub(crate) fn summary(&self, now: &ZonedDateTime) -> String {
        match self.schedule(now) {
            Some(schedule) => format!("{}, {schedule}", self.name()),
            None => self.name(),
        }
    }

    fn schedule(&self, now: &ZonedDateTime) -> Option<String> {
        let due = self.due.iter().map(|due| format!("due {}", time::format_for_display(due, now)));
        let repeat = self.repeat.iter().map(|repeat| format!("repeats {repeat}"));
        due.chain(repeat).reduce(|due, repeat| format!("{due}, {repeat}"))
    }

    /// Returns the payload of `plugin.task_created`.
    pub(crate) fn created_payload(&self) -> Value {
        json!({
            "id": self.id,
            "title": self.title,
            "due": self.due.as_ref().map(|due| due.timestamp().to_string()),
            "repeat": self.repeat.as_ref().map(Repeat::to_string),
            "agent": self.agent,
        })
    }

    /// Returns the payload of `plugin.agent_requested`. It needs an origin, or else the host
    /// would take the folder of whichever call happened to set the timer.
    pub(crate) fn agent_request(&self) -> Option<Value> {
        let (agent, origin) = self.agent.as_ref().zip(self.origin.as_ref())?;
        let title: String = self.title.chars().take(60).collect();
        Some(json!({"agent": agent, "text": self.title, "title": title, "origin": origin}))
    }

    /// Returns what to do about an agent that has no origin.
    pub(crate) fn assignment_hint(&self) -> Option<String> {
        let agent = self.agent.as_ref().filter(|_| self.origin.is_none())?;
        Some(format!(
            "{agent} cannot start, since it has no folder to work in. In that folder, run: \
            agentos tasks edit {} --agent {agent}",
            self.id
        ))
    }
}
