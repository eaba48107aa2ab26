//! When a thread's calls ran. The thread does not say, and the event log does while it lasts.

use std::collections::HashMap;

use agentos_bus::EventLogReader;
use agentos_home::Home;
use agentos_protocol::{
    CallId, Failure, Id,
    change::FileChange,
    message::Message,
    thread::{ThreadEntry, ThreadLine},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Serialize)]
pub(super) struct CallTiming {
    id: CallId,
    started: Timestamp,
    ended: Timestamp,
    /// The call's changes, without diffs, which the log cuts short.
    changes: Vec<FileChange>,
    /// The id of the turn's history entry.
    undo: Option<u64>,
}

#[derive(Deserialize)]
struct LogLine {
    time: Timestamp,
    scope: Id,
    topic: String,
    payload: LogPayload,
}

#[derive(Deserialize)]
struct LogPayload {
    call: Option<LoggedCall>,
    result: Option<LoggedResult>,
    entry: Option<u64>,
}

#[derive(Deserialize)]
struct LoggedResult {
    changes: Vec<FileChange>,
}

#[derive(Deserialize)]
struct LoggedCall {
    id: CallId,
}

pub(super) fn read(home: &Home, thread: &[ThreadLine]) -> Result<Vec<CallTiming>, Failure> {
    let ids = thread.iter().filter_map(|line| match &line.entry {
        ThreadEntry::Message(Message::Tool { id, .. })
        | ThreadEntry::Worker { message: Message::Tool { id, .. }, .. } => Some((id, None)),
        _ => None,
    });
    let mut starts: HashMap<_, _> = ids.collect();
    let mut timings = Vec::new();
    if starts.is_empty() {
        return Ok(timings);
    }
    let mut entries = HashMap::new();
    EventLogReader::from_start(home.events()).each(|LogLine { time, scope, topic, payload }| {
        entries.extend(payload.entry.map(|entry| (scope, entry)));
        let Some(LoggedCall { id }) = payload.call else { return };
        match (topic.as_str(), starts.get_mut(&id), payload.result) {
            ("tool.started", Some(start), _) => *start = Some(time),
            (_, Some(&mut Some(started)), Some(LoggedResult { mut changes })) => {
                changes.iter_mut().for_each(|change| change.diff.clear());
                let undo = entries.get(&scope).copied();
                timings.push(CallTiming { id, started, ended: time, changes, undo });
            }
            _ => {}
        }
    })?;
    Ok(timings)
}
