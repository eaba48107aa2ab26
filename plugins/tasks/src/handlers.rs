//! What runs in the background.
//!
//! None of it fails on a damaged file: the host would try a timer again and again, and report each
//! failure. Mending the file restarts the service, and [`on_started`] then sets the timer again.

use agentos_sdk::{
    Event, Result,
    context::{self, Level},
    events, json, on,
};

use extraction::Subject;

use crate::{
    change::one_line,
    extracted::{self, AddedTask, ExtractedTask, TurnContext},
    reminder_log, reminders,
    service::ServiceState,
    store::{Store, truncate_to_second},
    tools::NO_SCHEDULER_WARNING,
    turn,
};

const NOTICE_TOPIC: &str = "plugin.notice";

#[on("timer")]
pub(crate) fn on_timer(#[state] state: &mut ServiceState, _event: Event) -> Result {
    let mut store = match Store::open() {
        Ok(store) => store,
        Err(error) => {
            let text = format!("A reminder is held up by {error}");
            return events::publish(NOTICE_TOPIC, json!({"text": text, "keep": true}));
        }
    };
    for reminder in
        reminder_log::record_new(reminders::fire_due(&mut store.file, &store.now, state.started))?
    {
        events::publish(NOTICE_TOPIC, json!({"text": reminder.text, "keep": true}))?;
        if let Some(request) = reminder.request {
            events::publish("plugin.agent_requested", request)?;
        }
    }
    store.save()
}

/// Takes up hand edits.
#[on("service.started")]
pub(crate) fn on_started(_event: Event) -> Result {
    match Store::open() {
        Ok(store) => store.save(),
        Err(error) => events::publish(NOTICE_TOPIC, json!({"text": error.to_string()})),
    }
}

#[on("agent.response_generated")]
pub(crate) fn extract(event: Event) -> Result {
    let touched = turn::end(&event);
    let items: Vec<ExtractedTask> =
        extraction::from_turn(&event, Subject::Tasks).unwrap_or_else(|error| {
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
            return events::publish(NOTICE_TOPIC, json!({"text": text, "keep": true}));
        }
    };
    // "Tomorrow" counts from the turn, even if the event has waited since.
    let time = event
        .time
        .parse()
        .map_or_else(|_| store.now.clone(), |it| truncate_to_second(it, store.now.time_zone()));
    let message = event.payload["message"].as_str().unwrap_or_default();
    let origin = store.origin().map(str::to_owned);
    let turn = TurnContext { message, time, origin: origin.as_deref(), touched };
    let added = extracted::add(&mut store.file, &items, &turn)?;
    for AddedTask { task, note } in &added {
        let mut text = format!("Task created: {} (task {})", task.summary(&store.now), task.id);
        let warning = (task.due.is_some() && !store.timers_fire()).then_some(NO_SCHEDULER_WARNING);
        text.extend(warning.into_iter().chain(note.as_deref()).map(|line| format!("\n  {line}")));
        events::publish("plugin.task_created", task.created_payload())?;
        events::publish(NOTICE_TOPIC, json!({"text": text, "undo": true}))?;
    }
    if added.is_empty() { Ok(()) } else { store.save() }
}
