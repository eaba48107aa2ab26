//! A thread's recent events, for replay. Each reader keeps its own position, so a slow one costs no
//! other.

use std::{collections::VecDeque, sync::Arc};

use agentos_protocol::{Id, ThreadId};
use jiff::Timestamp;
use serde_json::{Value, json, value::RawValue};

/// The limit on the events that are kept besides the running turn's, which are all kept.
const MAX_BUFFER_BYTES: usize = 4 << 20;

pub(crate) struct EventBuffer {
    thread: ThreadId,
    /// A random id, which tells this buffer's cursors from those of one before it.
    name: Id,
    /// The position of the first event that is kept.
    first: u64,
    events: VecDeque<Arc<RawValue>>,
    bytes: usize,
    turn: Option<ReplayStart>,
}

/// Where a new reader begins. The thread's lines from before `time` have the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ReplayStart {
    pub(crate) position: u64,
    pub(crate) time: Timestamp,
}

impl EventBuffer {
    pub(super) fn new(thread: ThreadId) -> Self {
        Self { thread, name: Id::random(), first: 0, events: VecDeque::new(), bytes: 0, turn: None }
    }

    pub(crate) fn end(&self) -> u64 {
        self.first + self.events.len() as u64
    }

    pub(crate) fn start(&self) -> ReplayStart {
        self.turn.unwrap_or_else(|| ReplayStart { position: self.end(), time: Timestamp::now() })
    }

    pub(crate) fn cursor(&self, position: u64) -> String {
        format!("{}-{position}", self.name)
    }

    /// Returns a cursor's position, or `None` if anything after the cursor is gone.
    pub(crate) fn position(&self, cursor: &str) -> Option<u64> {
        let position = cursor.strip_prefix(&format!("{}-", self.name))?.parse().ok()?;
        (self.first..=self.end()).contains(&position).then_some(position)
    }

    pub(crate) fn get(&self, position: u64) -> Option<Arc<RawValue>> {
        self.events.get(position.checked_sub(self.first)?.try_into().ok()?).cloned()
    }

    /// Old events go only now, so that readers have had time for the end of a long turn.
    pub(super) fn begin_turn(&mut self) {
        while self.bytes > MAX_BUFFER_BYTES
            && let Some(oldest) = self.events.pop_front()
        {
            self.first += 1;
            self.bytes -= oldest.get().len();
        }
        self.turn = Some(self.start());
    }

    pub(super) fn end_turn(&mut self) {
        self.turn = None;
    }

    /// Adds an event. `event` has the topic and the payload.
    pub(super) fn push(&mut self, turn: Id, id: Id, time: Timestamp, mut event: Value) {
        let cursor = self.cursor(self.end() + 1);
        event["thread"] = json!(self.thread);
        event["turn"] = json!(turn);
        event["cursor"] = json!(cursor);
        event["id"] = json!(id);
        event["time"] = json!(time);
        if let Ok(event) = serde_json::value::to_raw_value(&event) {
            self.bytes += event.get().len();
            self.events.push_back(event.into());
        }
    }

    /// Adds an event that is not on the bus.
    pub(super) fn push_synthetic(&mut self, turn: Id, topic: &str, payload: Value) {
        let event = json!({"topic": topic, "payload": payload});
        self.push(turn, Id::random(), Timestamp::now(), event);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_turn_is_kept_whole_and_an_older_cursor_is_known_to_be_stale() {
        let mut buffer = EventBuffer::new(ThreadId::random());
        buffer.begin_turn();
        for _ in 0..6 {
            buffer.push_synthetic(Id::random(), "model.text", json!("x".repeat(1_000_000)));
        }
        assert_eq!((buffer.start().position, buffer.position(&buffer.cursor(0))), (0, Some(0)));
        buffer.end_turn();
        buffer.begin_turn();
        let positions = [1, 2, 6, 7].map(|position| buffer.position(&buffer.cursor(position)));
        assert_eq!(positions, [None, Some(2), Some(6), None]);
        assert_eq!(buffer.start().position, 6);
        assert!(buffer.get(1).is_none() && buffer.get(2).is_some());
        assert_eq!(EventBuffer::new(ThreadId::random()).position(&buffer.cursor(0)), None);
    }
}
