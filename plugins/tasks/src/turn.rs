//! Which tasks an agent has dealt with in its turn, so that extraction leaves them alone.
//!
//! They are in the cache: another process may handle the end of the turn, and they mean nothing
//! afterwards. If they vanish, the worst result is a second task.

use std::fs;

use agentos_sdk::{
    Event, Value,
    context::{self, Level},
};
use serde::{Deserialize, Serialize};

use crate::task::Task;

const PATH: &str = "/.agentos/cache/turns.json";
/// A turn that fails has no end, so its entries have to age out.
const MAX_TOUCHED_TASKS: usize = 50;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct TouchedTask {
    pub(crate) title: String,
    /// The due time, in Unix seconds.
    pub(crate) due: Option<i64>,
    pub(crate) thread: Value,
    /// The event that ended its turn. That event's handler may run again.
    pub(crate) ended_by: Option<String>,
}

pub(crate) fn record(context: &Value, task: &Task) {
    if context["thread"].is_null() {
        return;
    }
    let mut all = load();
    all.drain(..all.len().saturating_sub(MAX_TOUCHED_TASKS));
    let due = task.due.as_ref().map(|due| due.timestamp().as_second());
    all.push(TouchedTask {
        title: task.title.clone(),
        due,
        thread: context["thread"].clone(),
        ended_by: None,
    });
    save(&all);
}

/// Returns the tasks of the turn that `event` ends.
pub(crate) fn end(event: &Event) -> Vec<TouchedTask> {
    let thread = context::current()["thread"].take();
    let mut all = load();
    if all.iter().any(|it| it.thread == thread) {
        all.retain_mut(|it| {
            it.thread != thread || *it.ended_by.get_or_insert_with(|| event.id.clone()) == event.id
        });
        save(&all);
    }
    all.retain(|it| it.thread == thread);
    all
}

fn load() -> Vec<TouchedTask> {
    fs::read(PATH).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn save(all: &[TouchedTask]) {
    if let Err(error) =
        serde_json::to_vec(all).map_err(Into::into).and_then(|json| fs::write(PATH, json))
    {
        context::log(Level::Warn, format_args!("cannot write {PATH}: {error}"));
    }
}
