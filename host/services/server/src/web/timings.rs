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
pub(super) struct Timing {
    id: CallId,
    started: Timestamp,
    ended: Timestamp,
    /// Without diffs, which the log cuts short.
    changes: Vec<FileChange>,
    /// Its turn's id in the history.
    undo: Option<u64>,
}

#[derive(Deserialize)]
struct Line {
    time: Timestamp,
    scope: Id,
    topic: String,
    payload: Payload,
}

#[derive(Deserialize)]
struct Payload {
    call: Option<Call>,
    result: Option<Outcome>,
    entry: Option<u64>,
}

#[derive(Deserialize)]
struct Outcome {
    changes: Vec<FileChange>,
}

#[derive(Deserialize)]
struct Call {
    id: CallId,
}

pub(super) fn read(home: &Home, thread: &[ThreadLine]) -> Result<Vec<Timing>, Failure> {
    let ids = thread.iter().filter_map(|line| match &line.entry {
        ThreadEntry::Message(Message::Tool { id, .. })
        | ThreadEntry::Worker { message: Message::Tool { id, .. }, .. } => Some((id, None)),
        _ => None,
    });
    let (mut starts, mut timings) = (ids.collect::<HashMap<_, _>>(), Vec::new());
    if starts.is_empty() {
        return Ok(timings);
    }
    let mut entries = HashMap::new();
    EventLogReader::from_start(home.events()).each(|Line { time, scope, topic, payload }| {
        entries.extend(payload.entry.map(|entry| (scope, entry)));
        let Some(Call { id }) = payload.call else { return };
        match (topic.as_str(), starts.get_mut(&id), payload.result) {
            ("tool.started", Some(start), _) => *start = Some(time),
            (_, Some(&mut Some(started)), Some(Outcome { mut changes })) => {
                changes.iter_mut().for_each(|change| change.diff.clear());
                let undo = entries.get(&scope).copied();
                timings.push(Timing { id, started, ended: time, changes, undo });
            }
            _ => {}
        }
    })?;
    Ok(timings)
}
