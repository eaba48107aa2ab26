//! The workspace service's requests and notifications, and the lines of a thread.

use std::{path::PathBuf, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    AgentName, CallId, Failure, Id, Request, ThreadId, WorkspaceName,
    agent::{AgentChoice, AgentInfo, Answer, Approach},
    message::Message,
    tool::{Approvals, CallOptions},
    voice::Speaker,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceInfo {
    pub name: WorkspaceName,
    /// The working folder that it pins.
    pub folder: Option<PathBuf>,
    pub current: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CreateWorkspace {
    pub name: WorkspaceName,
    pub folder: Option<PathBuf>,
}

impl Request for CreateWorkspace {
    type Reply = WorkspaceInfo;
    const TOPIC: &'static str = "workspace.create_requested";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListWorkspaces;

impl Request for ListWorkspaces {
    type Reply = Vec<WorkspaceInfo>;
    const TOPIC: &'static str = "workspace.list_requested";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SwitchWorkspace {
    pub name: WorkspaceName,
}

impl Request for SwitchWorkspace {
    type Reply = WorkspaceInfo;
    const TOPIC: &'static str = "workspace.switch_requested";
}

/// Finds the current workspace and the working folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Locate {
    pub folder: PathBuf,
    /// The person named this folder, so it wins over the one that the workspace pins.
    pub named: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub workspace: WorkspaceName,
    /// Absolute, with no links in it.
    pub folder: PathBuf,
}

impl Request for Locate {
    type Reply = Place;
    const TOPIC: &'static str = "workspace.place_requested";
}

/// One line of a thread's file. Every release must go on reading every line ever written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadLine {
    pub time: Timestamp,
    #[serde(flatten)]
    pub entry: ThreadEntry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum ThreadEntry {
    /// The first line.
    Thread {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        title: Option<String>,
        /// The working folder that it began in.
        folder: String,
    },
    /// Comes before the user's message that opens a turn.
    Turn {
        agent: AgentName,
        /// Only when the user named one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        dry_run: Option<Id>,
    },
    Message(Message),
    /// Something that happened between turns. The model reads it with the next message.
    Note {
        text: String,
    },
    /// From here on these answer a message that names nobody.
    Assigned {
        agents: Vec<AgentName>,
    },
    /// `to` finishes the turn, and takes the place of `from` among the assigned agents.
    Handoff {
        from: AgentName,
        to: AgentName,
        context: String,
    },
    /// A message of the worker that this call started. Only its result joins the history.
    Worker {
        call: CallId,
        agent: AgentName,
        message: Message,
    },
    Compaction(Compaction),
    /// A type from a later release, which this one passes over.
    #[serde(other)]
    Unknown,
}

/// Stands for every line before it, so that a turn need read no further back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    pub summary: String,
    /// The latest ones, which the summary leaves out.
    pub messages: Vec<Message>,
    /// Those that are assigned. This and the rest are filled in when it is stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<AgentName>,
    /// As in the turn's first line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadInfo {
    pub id: ThreadId,
    /// The one that it was given, or else the start of its first message.
    pub title: String,
    pub folder: String,
    pub updated: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CreateThread {
    pub place: Place,
    pub title: Option<String>,
}

impl Request for CreateThread {
    type Reply = ThreadInfo;
    const TOPIC: &'static str = "workspace.thread_create_requested";
}

/// Most recently used first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListThreads {
    pub workspace: WorkspaceName,
}

impl Request for ListThreads {
    type Reply = Vec<ThreadInfo>;
    const TOPIC: &'static str = "workspace.thread_list_requested";
}

/// The last used thread that began in this working folder, or else the workspace's last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LatestThread {
    pub place: Place,
}

impl Request for LatestThread {
    type Reply = ThreadId;
    const TOPIC: &'static str = "workspace.latest_thread_requested";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadThread {
    pub workspace: WorkspaceName,
    pub thread: ThreadId,
}

impl Request for ReadThread {
    type Reply = Vec<ThreadLine>;
    const TOPIC: &'static str = "workspace.thread_read_requested";
}

/// Appends a [`ThreadEntry::Note`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddNote {
    pub workspace: WorkspaceName,
    pub thread: ThreadId,
    pub text: String,
}

impl Request for AddNote {
    type Reply = ();
    const TOPIC: &'static str = "workspace.note_received";
    // It waits for a turn that another process is running.
    const DEADLINE: Option<Duration> = None;
}

/// Appends a [`ThreadEntry::Assigned`], if all the agents exist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AssignThread {
    pub workspace: WorkspaceName,
    pub thread: ThreadId,
    pub agents: Vec<AgentName>,
}

impl Request for AssignThread {
    type Reply = ();
    const TOPIC: &'static str = "workspace.assignment_requested";
    // It waits for a turn that another process is running.
    const DEADLINE: Option<Duration> = None;
}

/// Where a message goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub workspace: WorkspaceName,
    /// `None` starts a thread.
    pub thread: Option<ThreadId>,
    /// An agent that it names is assigned to the thread. What it leaves open stays as it was.
    pub choice: AgentChoice,
}

/// Settles who would answer a message to this address.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FindRecipient(pub Address, pub Approvals);

impl Request for FindRecipient {
    type Reply = AgentInfo;
    const TOPIC: &'static str = "workspace.recipient_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Runs one turn. It fails only if the turn never began, and then nothing was stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SendMessage {
    pub address: Address,
    /// It goes to the agents that it starts with, as `@name`, or else to those that are assigned.
    pub text: String,
    pub approach: Approach,
    pub options: CallOptions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub thread: ThreadId,
    pub outcome: Result<Answer, Failure>,
}

impl Request for SendMessage {
    type Reply = Turn;
    const TOPIC: &'static str = "workspace.message_received";
    const DEADLINE: Option<Duration> = None;
}

/// Waits for the agents that plugins have started. Cancelling it stops them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinishErrands;

impl Request for FinishErrands {
    /// Whether there were any, and so may be events to settle.
    type Reply = bool;
    const TOPIC: &'static str = "workspace.finish_requested";
    const DEADLINE: Option<Duration> = None;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum WorkspaceEvent {
    #[serde(rename = "workspace.thread_created")]
    ThreadCreated { workspace: WorkspaceName, thread: ThreadId },
    /// A turn has begun with this message.
    #[serde(rename = "workspace.message_received")]
    MessageReceived {
        workspace: WorkspaceName,
        thread: ThreadId,
        text: String,
        folder: String,
        model: String,
        dry_run: bool,
        /// A plugin sent it, not the person.
        background: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        speaker: Option<Speaker>,
    },
    /// A turn that had begun has ended with no answer.
    #[serde(rename = "workspace.turn_failed")]
    TurnFailed { thread: ThreadId, reason: String },
    /// Answers an agent: what it sent is on disk, unless there is a failure.
    #[serde(rename = "workspace.stored")]
    Stored { failure: Option<Failure> },
}
