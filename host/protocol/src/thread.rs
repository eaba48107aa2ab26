//! The format of a thread's file.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    AgentName, CallId, Id,
    message::{AgentContext, Message},
    model::Usage,
    turn_event::TurnEvent,
};

/// One line of a thread's file. Every release must go on reading every line ever written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadLine {
    /// The time at which the line was stored.
    pub time: Timestamp,
    /// What the line records. Its keys stand beside `time` in the JSON.
    #[serde(flatten)]
    pub entry: ThreadEntry,
}

/// What one line of a thread records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum ThreadEntry {
    /// The first line.
    Thread {
        /// The thread's title, if it was given one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        title: Option<String>,
        /// The working folder that the thread began in.
        folder: String,
        /// The thread that this began as a copy of, by a fork or a rewind.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source: Option<crate::ThreadId>,
    },
    /// The start of a turn, which comes before the user's message.
    Turn {
        /// The id that the turn's events carry. A turn without one has none stored.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<Id>,
        /// The first agent to answer.
        agent: AgentName,
        /// The model, only when the user named one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        /// The dry run that the turn was part of. Once that ends, its changes are gone.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        dry_run: Option<Id>,
    },
    /// A part of the history that models are sent.
    Message(Message),
    /// What goes with the last user's message from now on.
    Context(AgentContext),
    /// A warning that goes with the last tool's result from now on.
    Warning {
        /// The warning for the model, such as that it is repeating itself.
        text: String,
    },
    /// Something that happened between turns. The model reads it with the next message.
    Note {
        /// The note for the model, such as that changes were undone.
        text: String,
    },
    /// A change to the agents that answer a message which names nobody.
    Assigned {
        /// The assigned agents, in the order that they answer.
        agents: Vec<AgentName>,
    },
    /// A handoff: `to` finishes the turn, and takes the place of `from` among the assigned agents.
    Handoff {
        /// The agent that gave up the turn.
        from: AgentName,
        /// The agent that carried on.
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
        /// The message, from the worker's own conversation.
        message: Message,
    },
    /// A summary, written when the history has outgrown the model's context window.
    Compaction(Compaction),
    /// Files were changed, by the turn or by the person after it.
    Changed(ChangeRef),
    /// The tokens that a turn, a compaction or a plugin's request took.
    Usage(UsageRecord),
    /// Something that the turn's watchers saw. The line has the time at which it happened.
    Event(TurnEvent),
    /// A type from a later release, which this one passes over.
    #[serde(other)]
    Unknown,
}

/// A summary that stands for every line before it, so that a turn need read no further back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    /// The model's account of the earlier messages.
    pub summary: String,
    /// The latest messages, which the summary leaves out.
    pub messages: Vec<Message>,
    /// The assigned agents. The thread store fills in this, `model` and `dry_run`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<AgentName>,
    /// The model of the turn's [`ThreadEntry::Turn`], only when the user named one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The dry run that the turn was part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<Id>,
}

/// An entry of the undo history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangeRef {
    /// The entry's id.
    pub entry: u64,
    /// The working folder whose history has it.
    pub folder: PathBuf,
}

/// Tokens that count towards a thread.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageRecord {
    /// The tokens, as providers reported them.
    #[serde(flatten)]
    pub usage: Usage,
    /// The size of the conversation at the end, which is estimated if no provider told it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
    /// The plugin that made the request, unless the agents did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<crate::PluginName>,
}
