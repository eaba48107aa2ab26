//! The fields of a task, as text.

use agentos_sdk::Error;

use crate::{task::Task, time};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FieldKey {
    Id,
    Due,
    Repeat,
    Zone,
    Agent,
    Origin,
    Reminded,
}

impl FieldKey {
    pub(super) const ALL: [Self; 7] =
        [Self::Id, Self::Due, Self::Repeat, Self::Zone, Self::Agent, Self::Origin, Self::Reminded];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Due => "due",
            Self::Repeat => "repeat",
            Self::Zone => "zone",
            Self::Agent => "agent",
            Self::Origin => "origin",
            Self::Reminded => "reminded",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|key| key.name().eq_ignore_ascii_case(name))
    }

    /// Returns the field that `name` is a slip or another word for. As a note, that line would
    /// lose a reminder unnoticed.
    pub(super) fn likely_meant(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let is_slip =
            |key: &Self| strsim::osa_distance(key.name(), &name) <= [0, 1, 2][key.name().len() / 3];
        match name.as_str() {
            "when" | "date" | "time" | "at" | "deadline" | "due date" | "remind" | "reminder" => {
                Some(Self::Due)
            }
            "every" | "recur" | "recurrence" | "schedule" | "cron" => Some(Self::Repeat),
            "timezone" | "time zone" | "tz" => Some(Self::Zone),
            _ => Self::ALL.into_iter().find(is_slip),
        }
    }

    pub(super) fn value(self, task: &Task) -> Option<String> {
        match self {
            Self::Id => Some(task.id.to_string()),
            Self::Due => task.due.as_ref().map(time::format_for_file),
            Self::Repeat => task.repeat.as_ref().map(ToString::to_string),
            Self::Zone => task.due.as_ref().map(|due| time::zone_name(due.time_zone())),
            Self::Agent => task.agent.clone(),
            Self::Origin => task.origin.clone(),
            Self::Reminded => task.reminded.as_ref().map(time::format_for_file),
        }
    }
}

pub(super) fn id(text: &str) -> Result<u32, Error> {
    let id = text.parse().ok().filter(|id| (1..super::line::MAX_ID).contains(id));
    id.ok_or_else(|| {
        Error::new("an id is a number from 1 up. Delete this line, and the task gets one")
    })
}
