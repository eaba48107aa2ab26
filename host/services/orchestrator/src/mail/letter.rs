//! The file that holds one event or timer for one recipient.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use agentos_home::files::{self, Doing};
use agentos_overlay::Attachment;
use agentos_protocol::{
    CallId, Failure, Id, PluginName, ToolName,
    tool::{Caller, ToolCall},
};
use agentos_registry::{Digest, TIMER_TOPIC};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// How many handlers in a row one event may set off.
const LONGEST_CHAIN: u32 = 8;
/// How many it may set off in all, since each handler can publish many events.
const LARGEST_CHAIN: u32 = 1000;

/// Has an underscore, so no plugin can be called this.
pub(super) const FROM_USER: &str = "_user";
pub(super) const FROM_HOST: &str = "_host";
/// How the name of a timer's file starts.
pub(super) const TIMER_PREFIX: &str = "timer-";

/// What is left of the limits on a chain of events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Chain {
    length: u32,
    size: u32,
}

impl Chain {
    pub(super) const NEW: Self = Self { length: LONGEST_CHAIN, size: LARGEST_CHAIN };

    /// The share of each of `letters` that a handler sends. `None` ends the chain.
    pub(super) fn split(self, letters: usize) -> Option<Self> {
        let size = self.size.saturating_sub(1) / u32::try_from(letters.max(1)).ok()?;
        Some(Self { length: self.length.saturating_sub(1), size })
            .filter(|it| it.length > 0 && it.size > 0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Letter {
    pub(super) id: Id,
    pub(super) topic: String,
    pub(super) source: String,
    /// For a timer, when it is due.
    pub(super) time: Timestamp,
    pub(super) payload: Value,
    /// The working folder that its handler runs in.
    pub(super) folder: PathBuf,
    pub(super) chain: Chain,
    /// For an event, whose turn or call it came of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) caller: Option<Caller>,
    /// Of the call that published it, which leads to that call's entry in the history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) scope: Option<Id>,
    /// For a timer that has been put off: how often its handler has failed, and until when.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) retry: Option<(u32, Timestamp)>,
}

impl Letter {
    pub(super) fn new(topic: &str, source: &str, payload: Value, folder: &Path) -> Self {
        let (topic, source, folder) = (topic.into(), source.into(), folder.into());
        Self {
            id: Id::random(),
            topic,
            source,
            time: Timestamp::now(),
            payload,
            folder,
            chain: Chain::NEW,
            caller: None,
            scope: None,
            retry: None,
        }
    }

    /// Its id and its time are all there is to it, so that setting it again to the same changes nothing.
    pub(super) fn timer(id: &str, due: Timestamp, folder: &Path) -> Self {
        let letter = Self::new(TIMER_TOPIC, FROM_HOST, json!({"id": id}), folder);
        let digest = Digest::of(format!("{id} {due}").as_bytes()).to_string();
        Self { id: Id::try_from(digest[..16].to_owned()).unwrap_or(letter.id), time: due, ..letter }
    }

    pub(super) fn timer_file(id: &str) -> String {
        format!("{TIMER_PREFIX}{}.json", &Digest::of(id.as_bytes()).to_string()[..32])
    }

    /// When the timer in this file is due, if there is one.
    pub(super) fn time_at(path: &Path) -> Option<Timestamp> {
        serde_json::from_slice::<Self>(&fs::read(path).ok()?).ok().map(|letter| letter.time)
    }

    /// Sorts in the order of sending.
    pub(super) fn event_file(&self) -> String {
        static SEQUENCE: AtomicU32 = AtomicU32::new(0);
        format!(
            "event-{:020}-{:010}-{}.json",
            self.time.as_microsecond(),
            SEQUENCE.fetch_add(1, Relaxed),
            self.id
        )
    }

    pub(super) fn is_timer(&self) -> bool {
        self.topic == TIMER_TOPIC
    }

    /// An event is due at once, even if the clock has been set back since it was sent.
    pub(super) fn due(&self) -> Timestamp {
        if self.is_timer() {
            self.retry.map_or(self.time, |(_, time)| time)
        } else {
            Timestamp::MIN
        }
    }

    pub(super) fn to_bytes(&self) -> Result<Vec<u8>, Failure> {
        let mut json = serde_json::to_vec(self)
            .map_err(|error| Failure::failed(format!("cannot store an event: {error}")))?;
        json.push(b'\n');
        Ok(json)
    }

    /// What `on-event` is given.
    pub(super) fn for_guest(&self) -> String {
        let Self { id, topic, source, time, payload, .. } = self;
        json!({"id": id, "topic": topic, "source": source, "time": time, "payload": payload})
            .to_string()
    }

    /// How the audit trail and the history show its handling.
    pub(super) fn as_call(&self, plugin: &PluginName) -> ToolCall {
        ToolCall {
            id: CallId::random(),
            tool: ToolName::join(plugin, &self.topic),
            arguments: self.payload.clone(),
        }
    }
}

/// A letter as it was found in a mailbox.
#[derive(Clone)]
pub(crate) struct Delivery {
    pub(super) letter: Letter,
    pub(super) path: PathBuf,
    bytes: Vec<u8>,
}

impl Delivery {
    /// Every letter in a mailbox, the first due first. A damaged one is set aside and reported.
    pub(super) fn all_in(mailbox: &Path, report: impl Fn(Failure)) -> Result<Vec<Self>, Failure> {
        let mut found = Vec::new();
        for path in files::entries(mailbox)?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|it| it == "json"))
        {
            let Some(bytes) = files::if_present(fs::read(&path)).doing("read", &path)? else {
                continue;
            };
            match serde_json::from_slice(&bytes) {
                Ok(letter) => found.push(Self { letter, path, bytes }),
                Err(error) => {
                    let aside = path.with_extension("damaged");
                    files::if_present(fs::rename(&path, &aside)).doing("move", &path)?;
                    report(Failure::failed(format!("{} was set aside: {error}", aside.display())));
                }
            }
        }
        found.sort_by_key(|delivery| delivery.letter.due());
        Ok(found)
    }

    /// Stages the letter's removal. `false` if it has been handled or changed since it was found.
    pub(crate) fn claim(&self, attachment: &mut Attachment) -> Result<bool, Failure> {
        let taken = files::if_present(attachment.take(&self.path)).doing("read", &self.path)?;
        Ok(taken.flatten().as_ref() == Some(&self.bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn handlers(chain: Chain, fan_out: usize) -> usize {
        1 + chain.split(fan_out).map_or(0, |next| fan_out * handlers(next, fan_out))
    }

    #[test]
    fn chain_ends_however_much_each_handler_publishes() {
        assert_eq!(handlers(Chain::NEW, 1), LONGEST_CHAIN as usize);
        for fan_out in [2, 3, 30, 999, 1000] {
            assert!(handlers(Chain::NEW, fan_out) <= LARGEST_CHAIN as usize, "{fan_out}");
        }
    }
}
