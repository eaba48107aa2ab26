//! The lines that plugins show the person.

use agentos_bus::{Bus, EventLogReader};
use agentos_protocol::{
    Failure, SystemEvent,
    plugin::{NOTICE_TOPIC, PluginEvent},
};
use serde::Deserialize;

use crate::timers::POLL_INTERVAL;

/// Returns the notice that an event asks to show, if any. It always names the plugin.
pub(crate) fn render(event: &PluginEvent) -> Option<SystemEvent> {
    let text = event.payload["text"]
        .as_str()
        .or(event.payload.as_str())
        .filter(|_| event.topic == NOTICE_TOPIC)?;
    let undo = event.payload["undo"].as_u64().map(|id| format!(" (agentos undo {id})"));
    let text =
        format!("{}: {}{}", event.source, text.replace('\n', "\n  "), undo.unwrap_or_default());
    Some(SystemEvent::Notice { text, in_inbox: event.payload["keep"] == true })
}

/// Shows the notices that other processes on the home publish, since any of them may fire a reminder.
pub(crate) async fn show_other_processes(mut log: EventLogReader, bus: Bus) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct LoggedEvent {
        process: u32,
        #[serde(flatten)]
        event: PluginEvent,
    }

    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let foreign = log
            .read::<LoggedEvent>()?
            .into_iter()
            .filter(|line| line.process != std::process::id());
        for notice in foreign.filter_map(|line| render(&line.event)) {
            bus.context().publish(notice);
        }
    }
}
