//! Giving the reminders that are due.

use agentos_sdk::Value;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use crate::{file::TaskFile, task::Task, time};

/// A call may publish 1,000 events. The timer is then due again at once, for the rest.
const MAX_REMINDERS_PER_CALL: usize = 100;
/// Longer than a running chat takes over a timer, even if it has to restart the service first.
const LATE_AFTER_DOWNTIME: SignedDuration = SignedDuration::from_secs(3);
/// A reminder can also wait behind another call, or for a machine to wake.
const LATE_WHILE_RUNNING: SignedDuration = SignedDuration::from_secs(60);

#[derive(Debug, PartialEq)]
pub(crate) struct Reminder {
    /// The task's id and its due time, which stand for this reminder.
    pub(crate) occurrence: String,
    pub(crate) text: String,
    /// The request that starts the task's agent.
    pub(crate) request: Option<Value>,
}

pub(crate) fn earliest(file: &TaskFile) -> Option<Timestamp> {
    file.tasks().filter_map(Task::pending).map(ZonedDateTime::timestamp).min()
}

/// Returns the due reminders, and marks them as given. `started` is when the service began to run.
pub(crate) fn fire_due(
    file: &mut TaskFile,
    now: &ZonedDateTime,
    started: Timestamp,
) -> Vec<Reminder> {
    let mut due: Vec<_> =
        file.tasks_mut().filter(|task| task.pending().is_some_and(|due| due <= now)).collect();
    due.sort_by_key(|task| task.pending().map(ZonedDateTime::timestamp));
    due.into_iter()
        .take(MAX_REMINDERS_PER_CALL)
        .filter_map(|task| remind(task, now, started))
        .collect()
}

fn remind(task: &mut Task, now: &ZonedDateTime, started: Timestamp) -> Option<Reminder> {
    let due = task.due.clone()?;
    let is_late = now.duration_since(&due)
        > if due.timestamp() < started { LATE_AFTER_DOWNTIME } else { LATE_WHILE_RUNNING };
    let late = if is_late {
        format!(" (late, was due {})", time::format_with_zone(&due, now))
    } else {
        String::new()
    };
    let mut text = format!("Reminder{late}: {} (task {})", task.name(), task.id);
    text.extend(task.assignment_hint().map(|advice| format!(". {advice}")));
    let is_given = task.is_reminded();
    match task.repeat.as_ref().and_then(|repeat| repeat.next(&due, now)) {
        Some(next) => task.due = Some(next),
        None => task.repeat = None,
    }
    if is_given {
        return None;
    }
    let occurrence = format!("{} {}", task.id, due.timestamp());
    task.reminded = Some(due);
    Some(Reminder { occurrence, text, request: task.agent_request() })
}
