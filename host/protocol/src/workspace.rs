//! The workspace service's requests and notifications.

use std::{path::PathBuf, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    AgentName, Failure, Request, ThreadId, WorkspaceName,
    agent::{AgentChoice, AgentInfo, Answer, TurnMode},
    speaker::Speaker,
    thread::ThreadLine,
    tool::{ApprovalPolicy, CallOptions, Content},
    turn_event::TurnEnd,
    turn_settings::TurnSettings,
};

/// A workspace: a set of threads, with their goals and their memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceInfo {
    /// The workspace's name, which is also the name of its folder in the home.
    pub name: WorkspaceName,
    /// The working folder that the workspace pins.
    pub folder: Option<PathBuf>,
    /// This is the workspace that commands use.
    pub current: bool,
}

/// Makes a workspace, and does not switch to it. It fails if the name is taken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CreateWorkspace {
    /// The workspace's name, which is also the name of its folder in the home.
    pub name: WorkspaceName,
    /// A working folder to pin, which must exist.
    pub folder: Option<PathBuf>,
}

impl Request for CreateWorkspace {
    type Reply = WorkspaceInfo;
    const TOPIC: &'static str = "workspace.create_requested";
}

/// Lists every workspace, among which there is always `default`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListWorkspaces;

impl Request for ListWorkspaces {
    type Reply = Vec<WorkspaceInfo>;
    const TOPIC: &'static str = "workspace.list_requested";
}

/// Makes a workspace the current one, for every later command on this home.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SwitchWorkspace {
    /// The workspace, which must exist already.
    pub name: WorkspaceName,
}

impl Request for SwitchWorkspace {
    type Reply = WorkspaceInfo;
    const TOPIC: &'static str = "workspace.switch_requested";
}

/// Finds the current workspace and the working folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResolveLocation {
    /// The folder to work in, unless the workspace pins another.
    pub folder: PathBuf,
    /// The person named this folder, so it wins over the one that the workspace pins.
    pub named: bool,
}

/// The workspace and the working folder in which work is done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// The workspace that keeps the threads.
    pub workspace: WorkspaceName,
    /// The working folder, absolute and with no links in it.
    pub folder: PathBuf,
}

impl Request for ResolveLocation {
    type Reply = Location;
    const TOPIC: &'static str = "workspace.place_requested";
}

/// A thread, as a list shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadInfo {
    /// The thread's id, which is unique within its workspace.
    pub id: ThreadId,
    /// The title that the thread was given, or else the start of its first message.
    pub title: String,
    /// The working folder that the thread began in.
    pub folder: String,
    /// The time at which the thread's file was last written.
    pub updated: Timestamp,
    /// The thread that this began as a copy of, by a fork or a rewind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<ThreadId>,
}

/// Starts a thread that has no messages yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CreateThread {
    /// The workspace to keep the thread in, and the folder that it begins in.
    pub location: Location,
    /// The thread's title. With `None`, its first message stands for one.
    pub title: Option<String>,
}

impl Request for CreateThread {
    type Reply = ThreadInfo;
    const TOPIC: &'static str = "workspace.thread_create_requested";
}

/// Lists a workspace's threads, most recently used first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListThreads {
    /// The workspace whose threads are listed.
    pub workspace: WorkspaceName,
}

impl Request for ListThreads {
    type Reply = Vec<ThreadInfo>;
    const TOPIC: &'static str = "workspace.thread_list_requested";
}

/// Finds the last used thread that began in this working folder, or else the workspace's last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LatestThread {
    /// The working folder, and the only workspace that is searched.
    pub location: Location,
}

impl Request for LatestThread {
    type Reply = ThreadId;
    const TOPIC: &'static str = "workspace.latest_thread_requested";
}

/// Reads a thread's lines, oldest first, with those that a compaction stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadThread {
    /// The workspace that keeps the thread.
    pub workspace: WorkspaceName,
    /// The thread, which must exist already.
    pub thread: ThreadId,
}

impl Request for ReadThread {
    type Reply = Vec<ThreadLine>;
    const TOPIC: &'static str = "workspace.thread_read_requested";
}

/// Appends a [`crate::thread::ThreadEntry::Note`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddNote {
    /// The workspace that keeps the thread.
    pub workspace: WorkspaceName,
    /// The thread, which must exist already.
    pub thread: ThreadId,
    /// The note, which the model reads with the next message.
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
    /// The workspace that keeps the thread.
    pub workspace: WorkspaceName,
    /// The thread, which must exist already.
    pub thread: ThreadId,
    /// The agents that replace the assigned ones, in the order that they answer.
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
    /// The workspace that keeps the thread, or is to.
    pub workspace: WorkspaceName,
    /// The thread, or `None` to start one.
    pub thread: Option<ThreadId>,
    /// The agent and the model. An agent that is named is assigned to the thread, and what is left
    /// open stays as it was.
    pub choice: AgentChoice,
}

/// Resolves the agent and the model that would answer a message to this target.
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
    pub target: MessageTarget,
    /// The message. It goes to the agents that it starts with, as `@name`, or else to the assigned
    /// ones. A resumed goal's goes to the goal's own agent.
    pub text: String,
    /// The images, and the texts of files, that go with the message.
    pub attachments: Vec<Content>,
    /// The turn's mode: to converse or to plan.
    pub mode: TurnMode,
    /// The options for every call of the turn.
    pub options: CallOptions,
    /// What holds for this turn alone.
    pub settings: TurnSettings,
}

/// A turn that began, and so is in its thread however it ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnResult {
    /// The turn's thread, which is new if the target named none.
    pub thread: ThreadId,
    /// The answer, or the failure. Even after a failure, what was done up to then is stored.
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
    /// The reply is `true` if there were any such agents, and so may be events to drain.
    type Reply = bool;
    const TOPIC: &'static str = "workspace.finish_requested";
    const DEADLINE: Option<Duration> = None;
}

/// The notifications about threads, from the workspace service and the thread store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum WorkspaceEvent {
    /// A thread has been started.
    #[serde(rename = "workspace.thread_created")]
    ThreadCreated {
        /// The workspace that keeps the thread.
        workspace: WorkspaceName,
        /// The new thread's id.
        thread: ThreadId,
    },
    /// The current workspace has been changed.
    #[serde(rename = "cli.workspace_switched")]
    Switched {
        /// The workspace that is now the current one.
        workspace: WorkspaceName,
    },
    /// A turn has begun, and the thread store has stored this message.
    #[serde(rename = "workspace.message_received")]
    MessageReceived {
        /// The workspace that keeps the thread.
        workspace: WorkspaceName,
        /// The thread that the turn is stored in.
        thread: ThreadId,
        /// What the person or the plugin said.
        text: String,
        /// The working folder.
        folder: String,
        /// The model of the first agent to answer, as `PROVIDER/NAME`.
        model: String,
        /// Nothing that the turn changes will be committed.
        dry_run: bool,
        /// A plugin sent the message, not the person.
        background: bool,
        /// The speaker, if the message was spoken.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        speaker: Option<Speaker>,
    },
    /// A turn that had begun has ended, however that was.
    #[serde(rename = "workspace.turn_ended")]
    TurnEnded(TurnEnd),
    /// A turn that had begun has ended with no answer.
    #[serde(rename = "workspace.turn_failed")]
    TurnFailed {
        /// The thread, which holds what was done up to then.
        thread: ThreadId,
        /// Why the turn failed, for a person to read.
        reason: String,
    },
}
