//! Requests for a part of a thread, which cost the same however long it is.

use serde::{Deserialize, Serialize};

use crate::{Request, thread::ThreadLine, thread_actions::ThreadRef};

/// The start of a line in a thread's file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadPosition {
    /// Tells the file from one that a rename or a rewind has put in its place.
    pub file: u64,
    /// The number of bytes before the line.
    pub offset: u64,
}

/// Consecutive lines of a thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadSlice {
    /// The lines, oldest first.
    pub lines: Vec<ThreadLine>,
    /// The offset of the first line, if any turn comes before it.
    pub earlier: Option<u64>,
    /// The position after the last line.
    pub end: ThreadPosition,
}

/// Reads the last turns before an offset.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadTurns {
    /// The thread, which must exist.
    pub target: ThreadRef,
    /// The start of a line, or `None` for the end of the thread.
    pub before: Option<u64>,
    /// The maximum number of turns.
    pub limit: usize,
}

impl Request for ReadTurns {
    type Reply = ThreadSlice;
    const TOPIC: &'static str = "workspace.turns_requested";
}

/// Reads what has been appended since a position. It fails if the file has been replaced.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadAppended(pub ThreadRef, pub ThreadPosition);

impl Request for ReadAppended {
    type Reply = ThreadSlice;
    const TOPIC: &'static str = "workspace.appended_lines_requested";
}

/// Asks whether no process holds a thread and nothing follows a position. A turn that has not ended
/// by then never will.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IsThreadAtRest(pub ThreadRef, pub ThreadPosition);

impl Request for IsThreadAtRest {
    type Reply = bool;
    const TOPIC: &'static str = "workspace.thread_rest_requested";
}
