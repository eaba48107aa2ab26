//! What runs in the background.
//!
//! None of it fails on a damaged file: the host would try a timer again and again, and report each
//! failure. Mending the file restarts the service, and [`catch_up`] then sets the timer again.

use agentos_sdk::{
    Event, Result,
    context::{self, Level},
    events, json, on,
};

use crate::{
    alarm,
    change::one_line,
    extracted::{self, Added, Item, Turn},
    given,
    instance::Instance,
    store::{Store, whole_second},
    tools::NOTHING_FIRES,
    turn,
};

const NOTICE: &str = "plugin.notice";

#[on("timer")]
pub(crate) fn ring(#[state] instance: &mut Instance, _event: Event) -> Result {
    let mut store = match Store::open() {
        Ok(store) => store,
        Err(error) => {
            let text = format!("A reminder is held up by {error}");
            return events::publish(NOTICE, json!({"text": text, "keep": true}));
        }
    };
    for reminder in given::only_new(alarm::ring(&mut store.file, &store.now, instance.started))? {
        events::publish(NOTICE, json!({"text": reminder.text, "keep": true}))?;
        if let Some(request) = reminder.request {
            events::publish("plugin.agent_requested", request)?;
        }
    }
    store.save()
}

/// Takes up hand edits.
#[on("service.started")]
pub(crate) fn catch_up(_event: Event) -> Result {
    match Store::open() {
        Ok(store) => store.save(),
        Err(error) => events::publish(NOTICE, json!({"text": error.to_string()})),
    }
}

#[on("agent.response_generated")]
pub(crate) fn extract(event: Event) -> Result {
    let touched = turn::end(&event);
    let items: Vec<Item> =
        extraction::from_turn(&event, "tasks", extracted::RULES).unwrap_or_else(|error| {
            context::log(Level::Warn, format_args!("no tasks were extracted: {error}"));
            Vec::new()
        });
    if items.is_empty() {
        return Ok(());
    }
    let mut store = match Store::open() {
        Ok(store) => store,
        Err(error) => {
            let titles: Vec<_> = items.iter().map(|item| one_line(&item.title)).collect();
            let text = format!("\"{}\" could not be saved: {error}", titles.join("\", \""));
            return events::publish(NOTICE, json!({"text": text, "keep": true}));
        }
    };
    // "Tomorrow" counts from the turn, even if the event has waited since.
    let time = event
        .time
        .parse()
        .map_or_else(|_| store.now.clone(), |it| whole_second(it, store.now.time_zone()));
    let (message, origin) =
        (event.payload["message"].as_str().unwrap_or_default(), store.origin().map(str::to_owned));
    let turn = Turn { message, time, origin: origin.as_deref(), touched };
    let added = extracted::add(&mut store.file, &items, &turn)?;
    for Added { task, note } in &added {
        let mut text = format!("Task created: {} (task {})", task.summary(&store.now), task.id);
        let warning = (task.due.is_some() && !store.timers_fire()).then_some(NOTHING_FIRES);
        text.extend(warning.into_iter().chain(note.as_deref()).map(|line| format!("\n  {line}")));
        events::publish("plugin.task_created", task.payload())?;
        events::publish(NOTICE, json!({"text": text, "undo": true}))?;
    }
    if added.is_empty() { Ok(()) } else { store.save() }
}
