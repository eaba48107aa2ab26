//! The fields of a task, as text.

use agentos_sdk::Error;
use jiff::{Timestamp, tz::TimeZone};

use crate::{
    task::Task,
    time::{self, Due, RepeatSpec},
};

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

    /// Returns the start of a bullet, if that is a slip or another word for a field and the rest
    /// could be that field's value. As a note, the line would lose a reminder unnoticed.
    pub(super) fn likely_meant(item: &str) -> Option<(&str, Self)> {
        let (name, value) = item.split_once(": ").or_else(|| item.split_once(' '))?;
        let lower = name.to_lowercase();
        let word = lower.split([' ', '_']).next()?;
        let is_slip =
            |key: &Self| strsim::osa_distance(key.name(), word) <= [0, 1, 2][key.name().len() / 3];
        let key = match word {
            "when" | "date" | "deadline" | "remind" | "reminder" => Self::Due,
            "recur" | "recurrence" | "schedule" | "cron" => Self::Repeat,
            "timezone" | "tz" => Self::Zone,
            _ => Self::ALL.into_iter().find(is_slip)?,
        };
        let some_day = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
        let fits = match key {
            Self::Due | Self::Reminded => Due::parse(value, &some_day).is_ok(),
            Self::Repeat => RepeatSpec::parse(value).is_ok(),
            Self::Zone => time::zone(value).is_ok(),
            Self::Id => id(value).is_ok(),
            Self::Agent | Self::Origin => item.contains(':') && !value.contains(' '),
        };
        fits.then_some((name, key))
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
