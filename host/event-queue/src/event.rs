//! The file that holds one event or timer for one recipient.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use agentos_protocol::{
    CallId, Failure, Id, PluginName, ToolName,
    plugin::TIMER_TOPIC,
    tool::{Caller, ToolCall},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::sha256_hex;

/// How many handlers in a row one event may set off.
const MAX_CHAIN_DEPTH: u32 = 8;
/// How many it may set off in all, since each handler can publish many events.
const MAX_CHAIN_HANDLERS: u32 = 1000;

/// The source of an event from `plugins emit`. It has an underscore, so no plugin can be called this.
pub const FROM_USER: &str = "_user";
/// The source of timers and of the host's own events.
pub const FROM_HOST: &str = "_host";
/// How the name of a timer's file starts.
pub(crate) const TIMER_PREFIX: &str = "timer-";

/// What is left of the limits on a chain of events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ChainBudget {
    length: u32,
    size: u32,
}

impl ChainBudget {
    pub(crate) const NEW: Self = Self { length: MAX_CHAIN_DEPTH, size: MAX_CHAIN_HANDLERS };

    /// Returns the share of each of the events that a handler sends. `None` ends the chain.
    pub(crate) fn split(self, events: usize) -> Option<Self> {
        let size = self.size.saturating_sub(1) / u32::try_from(events.max(1)).ok()?;
        Some(Self { length: self.length.saturating_sub(1), size })
            .filter(|it| it.length > 0 && it.size > 0)
    }
}

/// One event or timer, as its file has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueuedEvent {
    /// The same for every recipient of one event.
    pub id: Id,
    /// Chooses the handler.
    pub topic: String,
    /// The plugin that published the event, or [`FROM_USER`] or [`FROM_HOST`].
    pub source: String,
    /// When an event was sent, or when a timer is due.
    pub time: Timestamp,
    /// Any JSON.
    pub payload: Value,
    /// The working folder that the handler runs in.
    pub folder: PathBuf,
    pub(crate) chain: ChainBudget,
    /// Whose turn or call an event came of. A timer has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caller: Option<Caller>,
    /// The scope of the call that published the event, which leads to its history entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Id>,
    /// How often a postponed timer's handler has failed, and when it is next tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<(u32, Timestamp)>,
}

impl QueuedEvent {
    /// Makes an event that is sent now, and that starts a new chain.
    pub fn new(topic: &str, source: &str, payload: Value, folder: &Path) -> Self {
        Self {
            id: Id::random(),
            topic: topic.into(),
            source: source.into(),
            time: Timestamp::now(),
            payload,
            folder: folder.into(),
            chain: ChainBudget::NEW,
            caller: None,
            scope: None,
            retry: None,
        }
    }

    /// Makes a timer from its id and its time alone, so that setting it again changes nothing.
    pub(crate) fn timer(id: &str, due: Timestamp, folder: &Path) -> Self {
        let event = Self::new(TIMER_TOPIC, FROM_HOST, json!({"id": id}), folder);
        let digest = sha256_hex(format!("{id} {due}").as_bytes());
        Self { id: Id::try_from(digest[..16].to_owned()).unwrap_or(event.id), time: due, ..event }
    }

    pub(crate) fn timer_file_name(id: &str) -> String {
        format!("{TIMER_PREFIX}{}.json", &sha256_hex(id.as_bytes())[..32])
    }

    /// When the timer in this file is due, if there is one.
    pub(crate) fn time_at(path: &Path) -> Option<Timestamp> {
        serde_json::from_slice::<Self>(&fs::read(path).ok()?).ok().map(|event| event.time)
    }

    /// Returns a new file name, which sorts in the order of sending.
    pub(crate) fn file_name(&self) -> String {
        static SEQUENCE: AtomicU32 = AtomicU32::new(0);
        format!(
            "event-{:020}-{:010}-{}.json",
            self.time.as_microsecond(),
            SEQUENCE.fetch_add(1, Relaxed),
            self.id
        )
    }

    /// Whether this is a timer, and not an event.
    pub fn is_timer(&self) -> bool {
        self.topic == TIMER_TOPIC
    }

    /// Returns when to deliver this. An event is due at once, even if the clock has been set back.
    pub fn due(&self) -> Timestamp {
        if self.is_timer() {
            self.retry.map_or(self.time, |(_, time)| time)
        } else {
            Timestamp::MIN
        }
    }

    /// Returns the contents of the file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Failure> {
        let mut json = serde_json::to_vec(self)
            .map_err(|error| Failure::failed(format!("cannot store an event: {error}")))?;
        json.push(b'\n');
        Ok(json)
    }

    /// Returns the JSON that `on-event` is given.
    pub fn for_guest(&self) -> String {
        let Self { id, topic, source, time, payload, .. } = self;
        json!({"id": id, "topic": topic, "source": source, "time": time, "payload": payload})
            .to_string()
    }

    /// Returns the call that the audit trail and the history show for a handler's run.
    pub fn as_call(&self, plugin: &PluginName) -> ToolCall {
        ToolCall {
            id: CallId::random(),
            tool: ToolName::join(plugin, &self.topic),
            arguments: self.payload.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn handlers(chain: ChainBudget, fan_out: usize) -> usize {
        1 + chain.split(fan_out).map_or(0, |next| fan_out * handlers(next, fan_out))
    }

    #[test]
    fn chain_ends_however_much_each_handler_publishes() {
        assert_eq!(handlers(ChainBudget::NEW, 1), MAX_CHAIN_DEPTH as usize);
        for fan_out in [2, 3, 30, 999, 1000] {
            assert!(
                handlers(ChainBudget::NEW, fan_out) <= MAX_CHAIN_HANDLERS as usize,
                "{fan_out}"
            );
        }
    }
}
