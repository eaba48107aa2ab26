//! One task, and how it is shown.

use std::fmt::Write;

use agentos_sdk::{Value, json};
use jiff::ZonedDateTime;

use crate::time::{self, Repeat};

/// An agent's task can be a paragraph long, and a list of them has to fit a small model.
const LONGEST_SHOWN: usize = 200;

#[derive(Clone, Debug, Default)]
pub(crate) struct Task {
    pub(crate) id: u32,
    pub(crate) title: String,
    pub(crate) is_done: bool,
    /// In the task's own zone. For a task that repeats, the next occurrence.
    pub(crate) due: Option<ZonedDateTime>,
    pub(crate) repeat: Option<Repeat>,
    pub(crate) agent: Option<String>,
    /// The host's name for the folder and rights of whoever assigned the agent.
    pub(crate) origin: Option<String>,
    /// The due time whose reminder was given last. A later `due`, set by hand too, gets a new one.
    pub(crate) reminded: Option<ZonedDateTime>,
}

impl Task {
    /// The reminder that is still to be given.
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

    /// `"Budget analysis" → researcher`
    pub(crate) fn name(&self) -> String {
        let mut title: String = self.title.chars().take(LONGEST_SHOWN).collect();
        if title.len() < self.title.len() {
            title.push('…');
        }
        match &self.agent {
            Some(agent) => format!("\"{title}\" → {agent}"),
            None => format!("\"{title}\""),
        }
    }

    pub(crate) fn summary(&self, now: &ZonedDateTime) -> String {
        let mut text = self.name();
        if let Some(due) = &self.due {
            write!(text, ", due {}", time::shown(due, now)).ok();
        }
        if let Some(repeat) = &self.repeat {
            write!(text, ", repeats {repeat}").ok();
        }
        text
    }

    /// The payload of `plugin.task_created`.
    pub(crate) fn payload(&self) -> Value {
        json!({
            "id": self.id,
            "title": self.title,
            "due": self.due.as_ref().map(|due| due.timestamp().to_string()),
            "repeat": self.repeat.as_ref().map(Repeat::to_string),
            "agent": self.agent,
        })
    }

    /// The payload of `plugin.agent_requested`. Without an origin there is none, since the host
    /// would take the folder of whichever call happened to set the timer.
    pub(crate) fn request(&self) -> Option<Value> {
        let (agent, origin) = self.agent.as_ref().zip(self.origin.as_ref())?;
        let title: String = self.title.chars().take(60).collect();
        Some(json!({"agent": agent, "text": self.title, "title": title, "origin": origin}))
    }

    /// What to do about an agent that has no origin.
    pub(crate) fn how_to_assign(&self) -> Option<String> {
        let agent = self.agent.as_ref().filter(|_| self.origin.is_none())?;
        Some(format!(
            "{agent} cannot start, since it has no folder to work in. In that folder, run: \
            agentos call tasks_update id={} agent={agent}",
            self.id
        ))
    }
}
