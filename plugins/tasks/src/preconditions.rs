//! Refuses a call that was meant for a task as it no longer is. An empty argument checks nothing.

use agentos_sdk::{Error, Result};
use jiff::{Timestamp, ZonedDateTime};

use crate::{
    task::Task,
    time::{self, invalid_argument},
};

pub(crate) fn check_revision(task: &Task, revision: &str) -> Result {
    if revision.is_empty() || revision == task.revision() {
        return Ok(());
    }
    Err(conflict(format!("task {} has changed since it was read", task.id)))
}

/// `occurrence` is a time in RFC 3339, or "none" for a task that has no due time.
pub(crate) fn check_occurrence(task: &Task, occurrence: &str, now: &ZonedDateTime) -> Result {
    let named = match occurrence {
        "" => return Ok(()),
        "none" => None,
        text => Some(text.parse::<Timestamp>().map_err(|_| {
            invalid_argument(format!("cannot read \"{text}\" as an occurrence"))
                .hint("Give the `occurrence` of the task's data, or leave it out.")
        })?),
    };
    let current = task.occurrence(now);
    let state = match current {
        _ if task.is_done => "is already done".to_owned(),
        _ if current.map(ZonedDateTime::timestamp) == named => return Ok(()),
        Some(due) => format!("is now due {}", time::format_with_zone(due, now)),
        None => "no longer has a due time".to_owned(),
    };
    Err(conflict(format!("task {} {state}", task.id)))
}

fn conflict(cause: String) -> Error {
    Error::new(format!("{cause}, so nothing was changed"))
        .hint("Look at the task again.")
        .with_code("conflict")
}
