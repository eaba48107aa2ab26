//! Requests that search, measure, rename, cut back or delete threads.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Request, ThreadId, WorkspaceName,
    history::UndoResult,
    model::Usage,
    thread::ChangeRef,
    tool::CallOptions,
    workspace::{MessageTarget, ThreadInfo},
};

/// A thread that must exist already.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadRef {
    /// The workspace that keeps the thread.
    pub workspace: WorkspaceName,
    /// The thread's id.
    pub thread: ThreadId,
}

/// Finds the threads that have every one of some words, most recently used first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SearchThreads {
    /// The workspace whose threads are searched.
    pub workspace: WorkspaceName,
    /// The words or phrases. Each may be part of a longer word, in any case.
    pub terms: Vec<String>,
}

/// A thread that a search found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadMatch {
    /// The thread, as a list shows it.
    #[serde(flatten)]
    pub thread: ThreadInfo,
    /// The text around a match.
    pub excerpt: String,
}

impl Request for SearchThreads {
    type Reply = Vec<ThreadMatch>;
    const TOPIC: &'static str = "workspace.thread_search_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Gives a thread another title.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RenameThread(pub ThreadRef, pub String);

impl Request for RenameThread {
    type Reply = ThreadInfo;
    const TOPIC: &'static str = "workspace.thread_rename_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Deletes a thread, with its runs in the memory and its goals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeleteThread(pub ThreadRef);

impl Request for DeleteThread {
    type Reply = ();
    const TOPIC: &'static str = "workspace.thread_delete_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Deletes what the agents service keeps of a thread: its runs in the memory, and its goals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForgetThread(pub ThreadRef);

impl Request for ForgetThread {
    type Reply = ();
    const TOPIC: &'static str = "agent.thread_forget_requested";
}

/// Records a change to files that the person made between turns, so that a rewind takes it back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordChange(pub ThreadRef, pub ChangeRef);

impl Request for RecordChange {
    type Reply = ();
    const TOPIC: &'static str = "workspace.change_received";
    const DEADLINE: Option<Duration> = None;
}

/// Reads a thread turn by turn, with what it has cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutlineThread(pub ThreadRef);

/// A thread without its calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadOutline {
    /// The thread, as a list shows it.
    pub thread: ThreadInfo,
    /// The turns, oldest first.
    pub turns: Vec<TurnOutline>,
    /// The tokens of the agents' own requests.
    pub usage: Usage,
    /// The tokens of plugins' requests, such as for drawing facts from a message.
    pub background_usage: Usage,
    /// The size of the conversation when a model last saw it.
    pub context_tokens: Option<u64>,
}

/// One turn of a [`ThreadOutline`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnOutline {
    /// The time at which the turn began.
    pub time: Timestamp,
    /// The message that began it.
    pub message: String,
    /// The last agent to write any text, and that text.
    pub reply: Option<crate::agent::AgentReply>,
    /// How many calls the agents made, without their workers'.
    pub calls: usize,
    /// The turn ended with a reply, and was not cut short.
    pub is_answered: bool,
}

impl Request for OutlineThread {
    type Reply = ThreadOutline;
    const TOPIC: &'static str = "workspace.thread_outline_requested";
}

/// Starts a thread with all that came before one turn of another. No file changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForkThread {
    /// The thread to copy, which is left as it is.
    pub source: ThreadRef,
    /// The position, from 0, of the first turn that is left out.
    pub turn: usize,
}

impl Request for ForkThread {
    type Reply = ThreadId;
    const TOPIC: &'static str = "workspace.thread_fork_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Cuts a thread back to before one turn, and undoes what it has changed since. If any of that
/// cannot be undone, the thread and the files stay as they are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RewindThread {
    /// The thread to cut back.
    pub target: ThreadRef,
    /// The position, from 0, of the first turn that goes.
    pub turn: usize,
    /// The options of the conversation, for its approvals.
    pub options: CallOptions,
}

/// What a [`RewindThread`] did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewound {
    /// The new thread that holds the whole conversation as it was.
    pub backup: ThreadId,
    /// The undos, newest change first.
    pub undone: Vec<UndoResult>,
}

impl Request for RewindThread {
    type Reply = Rewound;
    const TOPIC: &'static str = "workspace.thread_rewind_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Puts a summary in the place of a thread's whole history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompactThread {
    /// The thread, and the agent and model that are to summarise it.
    pub target: MessageTarget,
    /// What the summary is to keep above all. It may be empty.
    pub focus: String,
    /// The options of the conversation.
    pub options: CallOptions,
}

impl Request for CompactThread {
    /// The summary.
    type Reply = String;
    const TOPIC: &'static str = "workspace.compaction_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Reads who answers in a thread, and whether its changes are reviewed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadThreadSettings(pub ThreadRef);

/// What holds for a thread's next message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadSettings {
    /// The thread, as a list shows it.
    #[serde(flatten)]
    pub thread: ThreadInfo,
    /// The agents that answer a message which names nobody.
    pub agents: Vec<crate::AgentName>,
    /// Every change to files needs approval, whichever process runs the turn.
    pub review: bool,
}

impl Request for ReadThreadSettings {
    type Reply = ThreadSettings;
    const TOPIC: &'static str = "workspace.thread_settings_requested";
}

/// Sets [`ThreadSettings::review`], which holds at once for a turn that is running.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetReview(pub ThreadRef, pub bool);

impl Request for SetReview {
    type Reply = ();
    const TOPIC: &'static str = "workspace.review_requested";
}
