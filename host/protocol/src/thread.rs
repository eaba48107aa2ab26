//! The format of a thread's file.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AgentName, CallId, Id, message::Message};

/// One line of a thread's file. Every release must go on reading every line ever written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadLine {
    /// When it was stored.
    pub time: Timestamp,
    /// Its keys stand beside `time` in the JSON.
    #[serde(flatten)]
    pub entry: ThreadEntry,
}

/// What one line of a thread records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum ThreadEntry {
    /// The first line.
    Thread {
        /// Only if it was given one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        title: Option<String>,
        /// The working folder that it began in.
        folder: String,
    },
    /// Comes before the user's message that opens a turn.
    Turn {
        /// The first to answer.
        agent: AgentName,
        /// Only when the user named one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        /// The dry run that the turn was part of. Once that ends, its changes are gone.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        dry_run: Option<Id>,
    },
    /// A part of the history that models are sent.
    Message(Message),
    /// Something that happened between turns. The model reads it with the next message.
    Note {
        /// Written for the model, such as that changes were undone.
        text: String,
    },
    /// From here on these answer a message that names nobody.
    Assigned {
        /// They answer in this order.
        agents: Vec<AgentName>,
    },
    /// `to` finishes the turn, and takes the place of `from` among the assigned agents.
    Handoff {
        /// The one that gave up the turn.
        from: AgentName,
        /// The one that carried on.
        to: AgentName,
        /// What `from` wanted `to` to know. It may be empty.
        context: String,
    },
    /// A message of the worker that this call started. Only its result joins the history.
    Worker {
        /// The call that delegated the task.
        call: CallId,
        /// The worker.
        agent: AgentName,
        /// From the worker's own conversation.
        message: Message,
    },
    /// Written when the history has outgrown the model's window.
    Compaction(Compaction),
    /// A type from a later release, which this one passes over.
    #[serde(other)]
    Unknown,
}

/// Stands for every line before it, so that a turn need read no further back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    /// The model's account of the earlier messages.
    pub summary: String,
    /// The latest ones, which the summary leaves out.
    pub messages: Vec<Message>,
    /// Those that are assigned. This and the rest are filled in when it is stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<AgentName>,
    /// As in the turn's first line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// As in the turn's first line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<Id>,
}
