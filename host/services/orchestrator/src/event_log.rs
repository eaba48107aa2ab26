//! Copies this process's events to the log in `events/`, and follows what other processes put there.

use std::{sync::Arc, time::Duration};

use agentos_bus::{Bus, Service, Subscription, Tasks};
use agentos_home::{
    Home,
    log::{Follower, Log},
};
use agentos_protocol::{
    Event, Failure, Notification, SystemEvent, agent::AgentEvent, model::ModelEvent,
    plugin::Published, tool::ToolEvent, voice::VoiceEvent, workspace::WorkspaceEvent,
};
use agentos_registry::Mask;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Stay, audit, mail::ROUND};

/// A plugin that is granted this topic can show the person a line.
pub(crate) const NOTICE_TOPIC: &str = "plugin.notice";

/// After a write, events gather for this long, so that a run of calls does not wake it for each.
const PAUSE: Duration = Duration::from_millis(10);
const LINES_PER_WRITE: usize = 256;

/// The service that logs events, with secrets masked and long texts cut short.
pub struct EventLog {
    home: Home,
    stay: Stay,
    log: Log,
    /// Taken from the bus at once and kept across restarts, so that no event is missed.
    events: tokio::sync::Mutex<Subscription>,
}

impl EventLog {
    /// It misses no event from now on. Only a resident one passes on other processes' notices.
    pub fn new(bus: &Bus, home: &Home, stay: Stay) -> Self {
        let events = bus.subscribe(|event| is_logged(&event.body)).into();
        Self { home: home.clone(), stay, log: Log::new(home.events()), events }
    }

    /// Writes `first` and whatever else is waiting.
    fn write(&self, first: Option<Arc<Event>>, events: &mut Subscription) -> Result<(), Failure> {
        let mut waiting =
            first.into_iter().chain(std::iter::from_fn(|| events.try_next())).peekable();
        while waiting.peek().is_some() {
            let mask = Mask::new(&agentos_home::secrets::read(&self.home)?);
            let lines = waiting.by_ref().take(LINES_PER_WRITE).map(|event| line(&event, &mask));
            self.log.append_all(lines.collect::<Result<Vec<_>, _>>()?)?;
        }
        Ok(())
    }

    async fn follow(mut follower: Follower, bus: Bus) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Line {
            process: u32,
            #[serde(flatten)]
            event: Published,
        }

        loop {
            tokio::time::sleep(ROUND).await;
            let foreign = follower
                .read::<Line>()?
                .into_iter()
                .filter(|line| line.process != std::process::id());
            for text in foreign.filter_map(|line| notice_in(&line.event)) {
                bus.context().notify(text);
            }
        }
    }
}

/// The line that an event asks to show, if it is a notice. It always says which plugin speaks.
pub(crate) fn notice_in(event: &Published) -> Option<String> {
    let text = event.payload["text"]
        .as_str()
        .or(event.payload.as_str())
        .filter(|_| event.topic == NOTICE_TOPIC)?;
    let undo = event.payload["undo"].as_u64().map(|id| format!(" (agentos undo {id})"));
    Some(format!("{}: {}{}", event.source, text.replace('\n', "\n  "), undo.unwrap_or_default()))
}

/// Leaves out what streams, and what only passes between two services.
fn is_logged(notification: &Notification) -> bool {
    !matches!(
        notification,
        Notification::Model(
            ModelEvent::Text { .. } | ModelEvent::Reasoning { .. } | ModelEvent::Progress { .. }
        ) | Notification::Tool(
            ToolEvent::Progress { .. } | ToolEvent::Output { .. } | ToolEvent::Phase { .. }
        ) | Notification::Agent(AgentEvent::EntriesProduced { .. })
            | Notification::Voice(VoiceEvent::Sound { .. })
            | Notification::Workspace(WorkspaceEvent::Stored { .. })
    )
}

/// Plugins' events, logs, failures and notices are kept whole. The rest is cut short, since threads
/// hold the full text.
fn line(event: &Event, mask: &Mask) -> Result<Value, Failure> {
    let mut line = serde_json::to_value(event).map_err(Failure::failed)?;
    mask.json(&mut line);
    let whole = match &event.body {
        Notification::Plugin(_) => "/payload",
        Notification::System(SystemEvent::Notice { .. }) => "/payload/text",
        Notification::Tool(ToolEvent::Log { .. }) => "/payload/message",
        _ => "/payload/result/error",
    };
    let kept = line.pointer_mut(whole).map(Value::take);
    audit::abridge(&mut line);
    if let Some((place, kept)) = line.pointer_mut(whole).zip(kept) {
        *place = kept;
    }
    line["process"] = json!(std::process::id());
    Ok(line)
}

#[async_trait::async_trait]
impl Service for EventLog {
    fn name(&self) -> &'static str {
        "event log"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        if self.stay == Stay::Resident {
            // Opened here, so that nothing written after the start can come before its place.
            let follower = Follower::from_end(self.home.events())?;
            tasks.spawn(Self::follow(follower, tasks.bus().clone()));
        }
        tasks.spawn(async move {
            let mut events = self.events.lock().await;
            loop {
                let first = events.next().await;
                self.write(Some(first), &mut events)?;
                tokio::time::sleep(PAUSE).await;
            }
        });
        Ok(())
    }

    async fn stop(&self) {
        // There is nobody left to tell of a failure.
        self.write(None, &mut *self.events.lock().await).ok();
    }
}
