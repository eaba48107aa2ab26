//! The event log: every process copies its events to it, and watchers follow it, so they slow nobody.

mod reader;

use std::{path::PathBuf, sync::Arc, time::Duration};

use agentos_protocol::{
    Event, Failure, Notification, SystemEvent, agent::AgentEvent, event_queue::QueueEvent,
    model::ModelEvent, secret::Mask, tool::ToolEvent, voice::VoiceEvent, workspace::WorkspaceEvent,
};
use agentos_storage::rotating_log::RotatingLog;
use agentos_text::json;
pub use reader::EventLogReader;
use serde_json::{Value, json};

use crate::{Bus, Service, Subscription, Tasks};

/// Events gather for this long after a write, so that a run of calls does not wake the log for
/// each.
const WRITE_INTERVAL: Duration = Duration::from_millis(10);
const MAX_LINES_PER_WRITE: usize = 256;

/// The service that logs events, with secrets masked and long texts cut short.
pub struct EventLog {
    /// Read afresh for each write, since another process may have set a secret.
    mask: Box<dyn Fn() -> Result<Mask, Failure> + Send + Sync>,
    log: RotatingLog,
    /// Taken from the bus at once and kept across restarts, so that no event is missed.
    events: tokio::sync::Mutex<Subscription>,
}

impl EventLog {
    /// Subscribes at once, so that no later event is missed. `mask` gives the secrets to hide.
    pub fn new(
        bus: &Bus,
        folder: PathBuf,
        mask: impl Fn() -> Result<Mask, Failure> + Send + Sync + 'static,
    ) -> Self {
        let events = bus.subscribe(|event| is_logged(&event.body)).into();
        Self { mask: Box::new(mask), log: RotatingLog::new(folder), events }
    }

    /// Writes `first` and whatever else is waiting.
    fn write(&self, first: Option<Arc<Event>>, events: &mut Subscription) -> Result<(), Failure> {
        let mut waiting =
            first.into_iter().chain(std::iter::from_fn(|| events.try_next())).peekable();
        while waiting.peek().is_some() {
            let mask = (self.mask)()?;
            let lines = waiting
                .by_ref()
                .take(MAX_LINES_PER_WRITE)
                .map(|event| to_log_record(&event, &mask));
            self.log.append_all(lines.collect::<Result<Vec<_>, _>>()?)?;
        }
        Ok(())
    }
}

/// Leaves out what streams, and what only passes between two services.
fn is_logged(notification: &Notification) -> bool {
    !matches!(
        notification,
        Notification::Model(
            ModelEvent::Text { .. } | ModelEvent::Reasoning { .. } | ModelEvent::Progress { .. }
        ) | Notification::Tool(
            ToolEvent::Progress { .. } | ToolEvent::Output { .. } | ToolEvent::Phase { .. }
        ) | Notification::Agent(AgentEvent::EntriesStored { .. } | AgentEvent::SteeringSent { .. })
            | Notification::Voice(VoiceEvent::Sound { .. })
            | Notification::Queue(QueueEvent::Queued { .. })
            | Notification::System(SystemEvent::PluginsChanged {})
            | Notification::Workspace(WorkspaceEvent::TurnEnded(_))
    )
}

/// Plugins' events, logs, failures and notices are kept whole. The rest is cut short, since threads
/// hold the full text.
fn to_log_record(event: &Event, mask: &Mask) -> Result<Value, Failure> {
    let mut line = serde_json::to_value(event).map_err(Failure::failed)?;
    mask.json(&mut line);
    let whole = match &event.body {
        Notification::Plugin(_) => "/payload",
        Notification::System(SystemEvent::Notice { .. }) => "/payload/text",
        Notification::Tool(ToolEvent::Log { .. }) => "/payload/message",
        Notification::Queue(_) => "/payload/error",
        _ => "/payload/result/error",
    };
    let kept = line.pointer_mut(whole).map(Value::take);
    json::abridge(&mut line);
    if let Some((field, kept)) = line.pointer_mut(whole).zip(kept) {
        *field = kept;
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
        tasks.spawn(async move {
            let mut events = self.events.lock().await;
            loop {
                let first = events.next().await;
                self.write(Some(first), &mut events)?;
                tokio::time::sleep(WRITE_INTERVAL).await;
            }
        });
        Ok(())
    }

    async fn stop(&self) {
        // There is nobody left to tell of a failure.
        self.write(None, &mut *self.events.lock().await).ok();
    }
}
