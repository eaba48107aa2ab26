//! The tools.

use agentos_sdk::{Error, Output, Result, data, events, tool};

use crate::{
    by_title,
    change::{self, TaskChange},
    listing::{self, Selection, TaskFilter, TaskList},
    preconditions::{check_occurrence, check_revision},
    store::Store,
    task::{Task, TaskData},
    time::{self, invalid_argument},
    turn,
};

pub(crate) const NO_SCHEDULER_WARNING: &str = "Warning: nothing is running to fire it. Reminders come only while `agentos chat` or `agentos serve` runs.";

#[data]
pub(crate) struct TaskResult {
    #[serde(flatten)]
    task: TaskData,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Add a to-do or a reminder.
#[tool]
pub(crate) fn create(
    title: String,
    /// In the user's words, like "tomorrow 2pm" or "in 20 minutes".
    due: Option<String>,
    /// Like "every weekday at 9", or cron.
    repeat: Option<String>,
    /// An agent to do it when due. Only if the user names one.
    #[confirm]
    agent: Option<String>,
) -> Result<Output<TaskResult>> {
    let mut store = Store::open()?;
    let [due, repeat, agent] = [&due, &repeat, &agent].map(trimmed);
    let task =
        TaskChange { title: &title, due, repeat, agent, reopen: false, origin: store.origin() }
            .create(&store.now)?;
    let task = store.file.add(task, None)?;
    events::publish("plugin.task_created", task.created_payload())?;
    save_and_report(&store, "Created", &task, warnings(&store, &task))
}

/// List the open to-dos and reminders, with their ids.
#[tool(read)]
pub(crate) fn list(
    when: Option<TaskFilter>,
    /// Only this agent's.
    agent: Option<String>,
    /// Only those whose title has these words, or parts of words.
    query: Option<String>,
    /// How many to skip.
    offset: Option<usize>,
) -> Result<Output<TaskList>> {
    let store = Store::open()?;
    let selection = Selection { when, agent: trimmed(&agent), query: trimmed(&query) };
    Ok(listing::page(&store.file, selection, offset.unwrap_or(0), &store.now))
}

/// Change a task. Give only what changes. "none" removes due, repeat or agent.
#[tool]
pub(crate) fn update(
    id: u32,
    title: Option<String>,
    due: Option<String>,
    repeat: Option<String>,
    #[confirm] agent: Option<String>,
    /// Mark it as not done.
    reopen: Option<bool>,
    /// From its data. Fails if it has changed since.
    revision: Option<String>,
) -> Result<Output<TaskResult>> {
    let mut store = Store::open()?;
    let [title, due, repeat, agent] = [&title, &due, &repeat, &agent].map(trimmed);
    let old = store.file.task(id)?.clone();
    check_revision(&old, trimmed(&revision))?;
    let reopen = reopen.unwrap_or(false);
    if !reopen && [title, due, repeat, agent].iter().all(|text| text.is_empty()) {
        return Err(invalid_argument("there is nothing to change")
            .hint("Give title, due, repeat, agent or reopen."));
    }
    let task = TaskChange { title, due, repeat, agent, reopen, origin: store.origin() }
        .apply(&old, &store.now)?;
    store.file.task(id)?.clone_from(&task);
    let is_rescheduled = !due.is_empty() || !repeat.is_empty() || !agent.is_empty();
    let warnings = if is_rescheduled { warnings(&store, &task) } else { Vec::new() };
    save_and_report(&store, "Updated", &task, warnings)
}

/// Mark a task as done.
#[tool]
pub(crate) fn complete(
    id: Option<u32>,
    /// Words of its title, in place of the id.
    title: Option<String>,
    /// From its data, if known.
    occurrence: Option<String>,
) -> Result<Output<TaskResult>> {
    let mut store = Store::open()?;
    let id = match (id, title) {
        (Some(id), _) => id,
        (None, Some(title)) => by_title::find_open(store.file.tasks(), &title)?,
        (None, None) => return Err(invalid_argument("give the task's `id` or its `title`")),
    };
    let task = store.file.task(id)?;
    check_occurrence(task, trimmed(&occurrence), &store.now)?;
    change::complete(task, &store.now)?;
    let task = task.clone();
    if task.is_done {
        return save_and_report(&store, "Completed", &task, Vec::new());
    }
    let mut output = save_and_report(&store, "Done for this time. Next is", &task, Vec::new())?;
    // Not a warning, since those are shown to people too.
    output.text.push_str("\nTo end it, use tasks_delete.");
    Ok(output)
}

/// Delete a task and its reminders.
#[tool(category = "destructive")]
pub(crate) fn delete(
    id: u32,
    /// From its data. Fails if it has changed since.
    revision: Option<String>,
) -> Result<Output<TaskResult>> {
    let mut store = Store::open()?;
    check_revision(store.file.task(id)?, trimmed(&revision))?;
    let task = store.file.remove(id)?;
    save_and_report(&store, "Deleted", &task, Vec::new())
}

/// Start a task's agent now.
#[tool]
pub(crate) fn run(id: u32) -> Result<Output<TaskResult>> {
    let mut store = Store::open()?;
    let task = store.file.task(id)?.clone();
    let request = task.agent_request().ok_or_else(|| match task.assignment_hint() {
        Some(advice) => Error::new(advice),
        None => Error::new(format!("task {id} has no agent"))
            .hint("Give it one with tasks_update, or `agentos tasks edit`."),
    })?;
    events::publish("plugin.agent_requested", request)?;
    save_and_report(
        &store,
        "Started",
        &task,
        vec!["The result will be in `agentos inbox`.".to_owned()],
    )
}

fn trimmed(argument: &Option<String>) -> &str {
    argument.as_deref().unwrap_or_default().trim()
}

fn save_and_report(
    store: &Store,
    verb: &str,
    task: &Task,
    warnings: Vec<String>,
) -> Result<Output<TaskResult>> {
    store.save()?;
    turn::record(&store.context, task);
    let mut text = format!("{verb} task {}: {}", task.id, task.summary(&store.now));
    text.extend(warnings.iter().map(|warning| format!("\n{warning}")));
    Ok(Output::new(text, TaskResult { task: task.to_data(&store.now), warnings }))
}

fn warnings(store: &Store, task: &Task) -> Vec<String> {
    let mut warnings = Vec::new();
    match task.pending() {
        Some(due) => {
            if *due < store.now {
                let now = time::format_for_display(&store.now, &store.now);
                warnings.push(format!("That time has passed: it is now {now}."));
            }
            if !store.timers_fire() {
                warnings.push(NO_SCHEDULER_WARNING.to_owned());
            }
        }
        None if task.agent.is_some() && task.due.is_none() => {
            warnings.push("It has no due time, so its agent does not start by itself.".to_owned());
        }
        None => {}
    }
    warnings
}
