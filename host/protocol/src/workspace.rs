//! The workspace service's requests and notifications.

use std::{path::PathBuf, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    AgentName, Failure, Request, ThreadId, WorkspaceName,
    agent::{AgentChoice, AgentInfo, Answer, TurnMode},
    speaker::Speaker,
    thread::ThreadLine,
    tool::{ApprovalPolicy, CallOptions},
};

/// A workspace: a set of threads, with their goals and their memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceInfo {
    /// Also that of its folder in the home.
    pub name: WorkspaceName,
    /// The working folder that it pins.
    pub folder: Option<PathBuf>,
    /// Commands use this one.
    pub current: bool,
}

/// Makes a workspace, and does not switch to it. It fails if the name is taken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CreateWorkspace {
    /// Also that of its folder in the home.
    pub name: WorkspaceName,
    /// A working folder to pin, which must exist.
    pub folder: Option<PathBuf>,
}

impl Request for CreateWorkspace {
    type Reply = WorkspaceInfo;
    const TOPIC: &'static str = "workspace.create_requested";
}

/// Every workspace, among which there is always `default`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListWorkspaces;

impl Request for ListWorkspaces {
    type Reply = Vec<WorkspaceInfo>;
    const TOPIC: &'static str = "workspace.list_requested";
}

/// Makes a workspace the current one, for every later command on this home.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SwitchWorkspace {
    /// It must exist already.
    pub name: WorkspaceName,
}

impl Request for SwitchWorkspace {
    type Reply = WorkspaceInfo;
    const TOPIC: &'static str = "workspace.switch_requested";
}

/// Finds the current workspace and the working folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResolveLocation {
    /// The one to work in, unless the workspace pins another.
    pub folder: PathBuf,
    /// The person named this folder, so it wins over the one that the workspace pins.
    pub named: bool,
}

/// Where work is done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// The one that keeps the threads.
    pub workspace: WorkspaceName,
    /// Absolute, with no links in it.
    pub folder: PathBuf,
}

impl Request for ResolveLocation {
    type Reply = Location;
    const TOPIC: &'static str = "workspace.place_requested";
}

/// A thread, as a list shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadInfo {
    /// Unique within its workspace.
    pub id: ThreadId,
    /// The one that it was given, or else the start of its first message.
    pub title: String,
    /// The working folder that it began in.
    pub folder: String,
    /// When its file was last written.
    pub updated: Timestamp,
}

/// Starts a thread that has no messages yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CreateThread {
    /// The workspace to keep it in, and the folder that it begins in.
    pub place: Location,
    /// `None` lets its first message stand for one.
    pub title: Option<String>,
}

impl Request for CreateThread {
    type Reply = ThreadInfo;
    const TOPIC: &'static str = "workspace.thread_create_requested";
}

/// Most recently used first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListThreads {
    /// Threads of other workspaces are left out.
    pub workspace: WorkspaceName,
}

impl Request for ListThreads {
    type Reply = Vec<ThreadInfo>;
    const TOPIC: &'static str = "workspace.thread_list_requested";
}

/// The last used thread that began in this working folder, or else the workspace's last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LatestThread {
    /// No other workspace is searched.
    pub place: Location,
}

impl Request for LatestThread {
    type Reply = ThreadId;
    const TOPIC: &'static str = "workspace.latest_thread_requested";
}

/// A thread's lines, oldest first, with those that a compaction stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadThread {
    /// The one that keeps the thread.
    pub workspace: WorkspaceName,
    /// It must exist already.
    pub thread: ThreadId,
}

impl Request for ReadThread {
    type Reply = Vec<ThreadLine>;
    const TOPIC: &'static str = "workspace.thread_read_requested";
}

/// Appends a [`crate::thread::ThreadEntry::Note`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddNote {
    /// The one that keeps the thread.
    pub workspace: WorkspaceName,
    /// It must exist already.
    pub thread: ThreadId,
    /// The model reads it with the next message.
    pub text: String,
}

impl Request for AddNote {
    type Reply = ();
    const TOPIC: &'static str = "workspace.note_received";
    // It waits for a turn that another process is running.
    const DEADLINE: Option<Duration> = None;
}

/// Appends a [`crate::thread::ThreadEntry::Assigned`], if all the agents exist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AssignThread {
    /// The one that keeps the thread.
    pub workspace: WorkspaceName,
    /// It must exist already.
    pub thread: ThreadId,
    /// They replace those that were assigned, and answer in this order.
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
pub struct MessageTarget {
    /// The one that keeps the thread, or is to.
    pub workspace: WorkspaceName,
    /// `None` starts a thread.
    pub thread: Option<ThreadId>,
    /// An agent that it names is assigned to the thread. What it leaves open stays as it was.
    pub choice: AgentChoice,
}

/// Settles who would answer a message to this address.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FindRecipient(pub MessageTarget, pub ApprovalPolicy);

impl Request for FindRecipient {
    type Reply = AgentInfo;
    const TOPIC: &'static str = "workspace.recipient_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Runs one turn. It fails only if the turn never began, and then nothing was stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SendMessage {
    /// The thread, and any change to who answers in it.
    pub address: MessageTarget,
    /// It goes to the agents that it starts with, as `@name`, or else to those that are assigned.
    pub text: String,
    /// Whether to converse or to plan.
    pub approach: TurnMode,
    /// For every call of the turn.
    pub options: CallOptions,
}

/// A turn that began, and so is in its thread however it ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnResult {
    /// A new one, if the address named none.
    pub thread: ThreadId,
    /// Even after a failure, what was done up to then is stored.
    pub outcome: Result<Answer, Failure>,
}

impl Request for SendMessage {
    type Reply = TurnResult;
    const TOPIC: &'static str = "workspace.message_received";
    const DEADLINE: Option<Duration> = None;
}

/// Waits for the agents that plugins have started. Cancelling it stops them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AwaitBackgroundTurns;

impl Request for AwaitBackgroundTurns {
    /// Whether there were any, and so may be events to settle.
    type Reply = bool;
    const TOPIC: &'static str = "workspace.finish_requested";
    const DEADLINE: Option<Duration> = None;
}

/// What the workspace service tells of threads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum WorkspaceEvent {
    /// A thread has been started.
    #[serde(rename = "workspace.thread_created")]
    ThreadCreated {
        /// The one that keeps it.
        workspace: WorkspaceName,
        /// Its new id.
        thread: ThreadId,
    },
    /// A turn has begun with this message.
    #[serde(rename = "workspace.message_received")]
    MessageReceived {
        /// The one that keeps the thread.
        workspace: WorkspaceName,
        /// Where the turn is stored.
        thread: ThreadId,
        /// What the person or the plugin said.
        text: String,
        /// The working folder.
        folder: String,
        /// `PROVIDER/NAME`, that of the first agent to answer.
        model: String,
        /// Nothing that the turn changes will be committed.
        dry_run: bool,
        /// A plugin sent it, not the person.
        background: bool,
        /// Only if it was spoken.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        speaker: Option<Speaker>,
    },
    /// A turn that had begun has ended with no answer.
    #[serde(rename = "workspace.turn_failed")]
    TurnFailed {
        /// Holds what was done up to then.
        thread: ThreadId,
        /// For a person to read.
        reason: String,
    },
}
