//! Choosing tasks, and showing a page of them.

use jiff::ZonedDateTime;

use crate::{file::TaskFile, task::Task, time};

/// About 2,000 tokens, which leaves a small model room to answer.
const MAX_PAGE_BYTES: usize = 8000;

#[agentos_sdk::data]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TaskFilter {
    Today,
    Overdue,
    Upcoming,
    Done,
    All,
}

/// Returns one page of the tasks. With no `when`, those are all the open ones.
pub(crate) fn page(
    file: &TaskFile,
    when: Option<TaskFilter>,
    agent: &str,
    offset: usize,
    now: &ZonedDateTime,
) -> String {
    let agent = agent.trim().trim_start_matches('@').to_lowercase();
    let theirs =
        || file.tasks().filter(|task| agent.is_empty() || task.agent.as_ref() == Some(&agent));
    let mut chosen: Vec<_> = theirs().filter(|task| matches_filter(task, when, now)).collect();
    chosen.sort_by_key(|task| {
        (task.is_done, task.due.is_none(), task.due.as_ref().map(ZonedDateTime::timestamp), task.id)
    });

    let mut lines = Vec::new();
    let mut bytes = 0;
    for (index, task) in chosen.iter().enumerate().skip(offset) {
        if bytes > MAX_PAGE_BYTES {
            lines.push(format!("{} more: call again with offset={index}.", chosen.len() - index));
            break;
        }
        let line = line(task, now);
        bytes += line.len() + 1;
        lines.push(line);
    }
    if lines.is_empty() {
        lines.push(match chosen.len() {
            0 => "No tasks.".to_owned(),
            count => format!("No tasks at offset {offset}: there are {count}."),
        });
    }
    let earlier =
        theirs().filter(|task| task.is_overdue(now) && !matches_filter(task, when, now)).count();
    if when == Some(TaskFilter::Today) && earlier > 0 {
        lines.push(format!("Overdue from earlier days: {earlier}. To see them: when=overdue."));
    }
    // A model has no other way to tell which of the dates are near.
    if chosen.iter().any(|task| task.due.is_some()) {
        lines.push(format!("It is now {}.", time::format_for_display(now, now)));
    }
    lines.join("\n")
}

fn matches_filter(task: &Task, when: Option<TaskFilter>, now: &ZonedDateTime) -> bool {
    let is_today =
        |time: &ZonedDateTime| now.time_zone().to_datetime(time.timestamp()).date() == now.date();
    match when {
        Some(TaskFilter::All) => true,
        Some(TaskFilter::Done) => task.is_done,
        _ if task.is_done => false,
        None => true,
        Some(TaskFilter::Overdue) => task.is_overdue(now),
        Some(TaskFilter::Upcoming) => task.due.as_ref().is_some_and(|due| due > now),
        // A task that repeats moves on when it is reminded of, but it is still today's until done.
        Some(TaskFilter::Today) => {
            task.due.iter().chain(task.repeat.as_ref().and(task.reminded.as_ref())).any(is_today)
        }
    }
}

fn line(task: &Task, now: &ZonedDateTime) -> String {
    let state = match task {
        Task { is_done: true, .. } => " (done)",
        _ if task.is_overdue(now) => " (overdue)",
        _ => "",
    };
    format!("id {}: {}{state}", task.id, task.summary(now))
}
