//! Messages that a thread's queue took, and that never got their turn.

use serde::{Deserialize, Serialize};

use crate::{AgentName, Failure, Id, Request, thread_actions::ThreadRef};

/// A message as its sender wrote it. A thread's `.unsent` file stores this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnsentMessage {
    /// The id by which the message is withdrawn.
    pub id: Id,
    /// The text.
    pub text: String,
    /// Each image's bytes, in base64.
    #[serde(default)]
    pub images: Vec<String>,
    /// The agent that was to take over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentName>,
    /// The message was to be planned.
    #[serde(default)]
    pub plan: bool,
    /// Why the message was not sent, unless it is still waiting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

/// Keeps a message with its thread until it is taken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeepUnsent(pub ThreadRef, pub UnsentMessage);

impl Request for KeepUnsent {
    type Reply = ();
    const TOPIC: &'static str = "workspace.unsent_message_received";
}

/// Lists a thread's kept messages, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListUnsent(pub ThreadRef);

impl Request for ListUnsent {
    type Reply = Vec<UnsentMessage>;
    const TOPIC: &'static str = "workspace.unsent_list_requested";
}

/// Removes a kept message, and replies with it if it was there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TakeUnsent(pub ThreadRef, pub Id);

impl Request for TakeUnsent {
    type Reply = Option<UnsentMessage>;
    const TOPIC: &'static str = "workspace.unsent_message_requested";
}
