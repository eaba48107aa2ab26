//! The thread store's requests. But for [`RecordUsage`], their sender's turn must be the one that
//! holds the thread.

use serde::{Deserialize, Serialize};

use crate::{
    Request, ThreadId, WorkspaceName,
    thread::{ThreadEntry, UsageRecord},
    thread_actions::ThreadRef,
    tool::CallOptions,
};

/// Appends entries to a thread, and replies once they are on disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AppendEntries {
    /// The workspace that keeps the thread.
    pub workspace: WorkspaceName,
    /// The thread, which is created by its first entries.
    pub thread: ThreadId,
    /// The entries, in order.
    pub entries: Vec<ThreadEntry>,
}

impl Request for AppendEntries {
    type Reply = ();
    const TOPIC: &'static str = "thread.append_requested";
}

/// Appends the entries that open a turn, and announces its message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BeginTurn {
    /// The entries, which end with the message.
    pub opening: AppendEntries,
    /// The message's text.
    pub text: String,
    /// The first agent's model, as `PROVIDER/NAME`.
    pub model: String,
    /// The turn's options.
    pub options: CallOptions,
}

impl Request for BeginTurn {
    type Reply = ();
    const TOPIC: &'static str = "thread.turn_requested";
}

/// Counts a plugin's request to a model towards a thread, unless there is no such thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordUsage(pub ThreadRef, pub UsageRecord);

impl Request for RecordUsage {
    type Reply = ();
    const TOPIC: &'static str = "thread.usage_received";
}
