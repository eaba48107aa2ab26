//! The events service's requests and notifications, and what it asks of the orchestrator.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Failure, PluginName, Request, change::FileChange, tool::CallOptions};

/// The owner of an event queue.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Recipient {
    /// The queue that gets every published event, and passes it on to the bus and the event log.
    Bus,
    /// A plugin, which gets the events that it subscribes to, and its timers.
    Plugin(PluginName),
}

/// Runs a plugin's handler on a queued event. The handler's commit also removes the event's file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeliverEvent {
    /// The plugin whose queue holds the event.
    pub plugin: PluginName,
    /// The event's file.
    pub file: PathBuf,
    /// What the file held when it was found. If that has changed since, nothing runs.
    pub contents: Vec<u8>,
}

/// How a [`DeliverEvent`] ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Delivery {
    /// The event is out of the queue.
    Handled,
    /// The plugin's service is backing off, so its events must wait.
    Postponed,
    /// The handler failed, and the event is still queued.
    Failed(Failure),
}

impl Request for DeliverEvent {
    type Reply = Delivery;
    const TOPIC: &'static str = "tool.delivery_requested";
    // The handler has a call's timeout, but may wait long for a slot.
    const DEADLINE: Option<Duration> = None;
}

/// Asks whether any process on this home fires timers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckTimers;

impl Request for CheckTimers {
    type Reply = bool;
    const TOPIC: &'static str = "event.timer_check_requested";
}

/// Hands one plugin an event from the user, and waits for its handler.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmitEvent {
    /// The only plugin that is given the event.
    pub plugin: PluginName,
    /// The event's topic, which chooses the handler and so its effect.
    pub topic: String,
    /// The event's payload: any JSON, passed on as it is.
    pub payload: Value,
    /// The options for the handler, which runs as a call does.
    pub options: CallOptions,
}

impl Request for EmitEvent {
    type Reply = Vec<FileChange>;
    const TOPIC: &'static str = "tool.emit_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Waits until the events that this process has set off have been handled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DrainEvents;

impl Request for DrainEvents {
    type Reply = ();
    const TOPIC: &'static str = "event.drain_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Notifications about plugins' queued events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum QueueEvent {
    /// This process has put events in a queue. It is never logged.
    #[serde(rename = "event.queued")]
    Queued {
        /// The owner of the queue.
        recipient: Recipient,
    },
    /// A plugin's handler has failed, and has no caller to fail to.
    #[serde(rename = "event.handler_failed")]
    HandlerFailed {
        /// The plugin whose handler failed.
        plugin: PluginName,
        /// The failure, which names the topic and says what went wrong.
        error: Failure,
    },
}
