//! Choosing tasks, and showing a page of them.

use agentos_sdk::{Output, data};
use jiff::ZonedDateTime;
use text_util::fold;

use crate::{
    file::TaskFile,
    task::{Task, TaskData, TaskStatus},
    time,
};

/// About 2,000 tokens, which leaves a small model room to answer.
const MAX_PAGE_BYTES: usize = 8000;

#[data]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TaskFilter {
    Today,
    Overdue,
    Upcoming,
    Done,
    All,
}

#[data]
pub(crate) struct TaskList {
    items: Vec<TaskData>,
    total: usize,
    now: String,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<NextOffset>,
}

#[data]
struct NextOffset {
    offset: usize,
}

#[derive(Default)]
pub(crate) struct Selection<'a> {
    /// `None` takes all the open tasks.
    pub(crate) when: Option<TaskFilter>,
    pub(crate) agent: &'a str,
    pub(crate) query: &'a str,
}

/// Returns one page of the tasks.
pub(crate) fn page(
    file: &TaskFile,
    Selection { when, agent, query }: Selection,
    offset: usize,
    now: &ZonedDateTime,
) -> Output<TaskList> {
    let agent = agent.trim().trim_start_matches('@').to_lowercase();
    let query = fold(query);
    let is_wanted = |task: &&Task| {
        (agent.is_empty() || task.agent.as_ref() == Some(&agent))
            && query.split_whitespace().all(|word| fold(&task.title).contains(word))
    };
    let mut chosen: Vec<_> =
        file.tasks().filter(is_wanted).filter(|task| matches_filter(task, when, now)).collect();
    chosen.sort_by_key(|task| {
        (task.is_done, task.due.is_none(), task.due.as_ref().map(ZonedDateTime::timestamp), task.id)
    });

    let mut lines = Vec::new();
    let mut bytes = 0;
    let mut items = Vec::new();
    let mut next = None;
    for (index, task) in chosen.iter().enumerate().skip(offset) {
        if bytes > MAX_PAGE_BYTES {
            lines.push(format!("{} more: call again with offset={index}.", chosen.len() - index));
            next = Some(NextOffset { offset: index });
            break;
        }
        let line = line(task, now);
        bytes += line.len() + 1;
        lines.push(line);
        items.push(task.to_data(now));
    }
    if lines.is_empty() {
        lines.push(match chosen.len() {
            0 => "No tasks.".to_owned(),
            count => format!("No tasks at offset {offset}: there are {count}."),
        });
    }
    // A model has no other way to tell which of the dates are near.
    if chosen.iter().any(|task| task.due.is_some()) {
        lines.push(format!("It is now {}.", time::format_for_display(now, now)));
    }
    let data = TaskList {
        items,
        total: chosen.len(),
        now: time::format_rfc3339(now),
        truncated: next.is_some(),
        next,
    };
    Output::new(lines.join("\n"), data)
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
        Some(TaskFilter::Today) => {
            task.is_overdue(now) || task.due.iter().chain(task.occurrence(now)).any(is_today)
        }
    }
}

fn line(task: &Task, now: &ZonedDateTime) -> String {
    let status = match task.status(now) {
        TaskStatus::Done => " (done)",
        TaskStatus::Overdue => " (overdue)",
        TaskStatus::Open => "",
    };
    format!("id {}: {}{status}", task.id, task.summary(now))
}
