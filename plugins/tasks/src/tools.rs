//! The tools.

use agentos_sdk::{Error, Result, events, tool};

use crate::{
    change::{self, TaskChange},
    listing::{self, TaskFilter},
    store::Store,
    task::Task,
    time::{self, invalid_argument},
    turn,
};

pub(crate) const NO_SCHEDULER_WARNING: &str = "Warning: nothing is running to fire it. Reminders come only while `agentos chat` or `agentos serve` runs.";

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
) -> Result<String> {
    let mut store = Store::open()?;
    let [due, repeat, agent] = [&due, &repeat, &agent].map(given);
    let task = TaskChange { title: &title, due, repeat, agent, origin: store.origin() }
        .create(&store.now)?;
    let task = store.file.add(task, None)?;
    events::publish("plugin.task_created", task.created_payload())?;
    Ok(finish(&store, "Created", &task)? + &warnings(&store, &task))
}

/// List the open to-dos and reminders, with their ids.
#[tool(read)]
pub(crate) fn list(
    when: Option<TaskFilter>,
    /// Only this agent's.
    agent: Option<String>,
    /// How many to skip.
    offset: Option<usize>,
) -> Result<String> {
    let store = Store::open()?;
    Ok(listing::page(&store.file, when, given(&agent), offset.unwrap_or(0), &store.now))
}

/// Change a task. Give only what changes. "none" removes due, repeat or agent.
#[tool]
pub(crate) fn update(
    id: u32,
    title: Option<String>,
    due: Option<String>,
    repeat: Option<String>,
    #[confirm] agent: Option<String>,
) -> Result<String> {
    let mut store = Store::open()?;
    let [title, due, repeat, agent] = [&title, &due, &repeat, &agent].map(given);
    let old = store.file.task(id)?.clone();
    if [title, due, repeat, agent].iter().all(|text| text.is_empty()) {
        return Err(invalid_argument("there is nothing to change")
            .hint("Give title, due, repeat or agent."));
    }
    let task =
        TaskChange { title, due, repeat, agent, origin: store.origin() }.apply(&old, &store.now)?;
    store.file.task(id)?.clone_from(&task);
    let is_rescheduled = !due.is_empty() || !repeat.is_empty() || !agent.is_empty();
    let warnings = if is_rescheduled { warnings(&store, &task) } else { String::new() };
    Ok(finish(&store, "Updated", &task)? + &warnings)
}

/// Mark a task as done.
#[tool]
pub(crate) fn complete(id: u32) -> Result<String> {
    let mut store = Store::open()?;
    let task = store.file.task(id)?;
    change::complete(task, &store.now)?;
    let task = task.clone();
    if task.is_done {
        return finish(&store, "Completed", &task);
    }
    Ok(finish(&store, "Done for this time. Next is", &task)? + "\nTo end it, use tasks_delete.")
}

/// Delete a task and its reminders.
#[tool(category = "destructive")]
pub(crate) fn delete(id: u32) -> Result<String> {
    let mut store = Store::open()?;
    let task = store.file.remove(id)?;
    finish(&store, "Deleted", &task)
}

/// Start a task's agent now.
#[tool]
pub(crate) fn run(id: u32) -> Result<String> {
    let mut store = Store::open()?;
    let task = store.file.task(id)?.clone();
    let request = task.agent_request().ok_or_else(|| match task.assignment_hint() {
        Some(advice) => Error::new(advice),
        None => {
            Error::new(format!("task {id} has no agent")).hint("Give it one with tasks_update.")
        }
    })?;
    events::publish("plugin.agent_requested", request)?;
    Ok(finish(&store, "Started", &task)? + "\nThe result will be in `agentos inbox`.")
}

fn given(argument: &Option<String>) -> &str {
    argument.as_deref().unwrap_or_default().trim()
}

fn finish(store: &Store, verb: &str, task: &Task) -> Result<String> {
    store.save()?;
    turn::record(&store.context, task);
    Ok(format!("{verb} task {}: {}", task.id, task.summary(&store.now)))
}

fn warnings(store: &Store, task: &Task) -> String {
    let mut text = String::new();
    match task.pending() {
        Some(due) => {
            if *due < store.now {
                text += &format!(
                    "\nThat time has passed: it is now {}.",
                    time::format_for_display(&store.now, &store.now)
                );
            }
            if !store.timers_fire() {
                text += &format!("\n{NO_SCHEDULER_WARNING}");
            }
        }
        None if task.agent.is_some() && task.due.is_none() => {
            text += "\nIt has no due time, so its agent starts only on tasks_run.";
        }
        None => {}
    }
    text
}
