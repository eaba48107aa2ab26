//! Events between plugins. To receive them, mark a function [`#[on]`](crate::on).

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Result, host};

/// An event, as a handler receives it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The event's id, which stays the same if the handler has to run again.
    pub id: String,
    /// The topic, such as `plugin.task_created`, or `timer`.
    pub topic: String,
    /// The publishing plugin, `_user` or `_host`. The host sets this, so it can be trusted.
    pub source: String,
    /// The time when the event was sent, or when a timer was due, in RFC 3339.
    pub time: String,
    /// The event's data. A timer's is `{"id": ID}`.
    pub payload: Value,
}

impl Event {
    /// Creates an event from the user, for testing a handler.
    pub fn new(topic: impl Into<String>, payload: Value) -> Self {
        Self {
            id: "0".to_owned(),
            topic: topic.into(),
            source: "_user".to_owned(),
            time: "1970-01-01T00:00:00Z".to_owned(),
            payload,
        }
    }
}

/// Publishes an event when the call commits. List the topic under `publish` in
/// [`plugin!`](crate::plugin!).
pub fn publish(topic: &str, payload: impl Serialize) -> Result {
    host::publish(topic, &host::to_json("the payload", &payload)?)
}
