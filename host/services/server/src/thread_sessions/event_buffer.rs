//! A thread's recent events, for replay. Each reader keeps its own position, so a slow one costs no
//! other.

use std::{collections::VecDeque, sync::Arc};

use agentos_protocol::{Id, ThreadId, turn_event::TURN_ENDED};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::replay::TimedEvent;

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
    /// How much of the thread's file the events cover.
    mark: FileMark,
    /// The start of the turn that this server is running.
    turn: Option<ReplayStart>,
    /// This server's turns whose lines are yet to be read. Their events came from the bus.
    own_turns: Vec<Id>,
}

/// The end of a part of the thread's file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FileMark {
    pub(crate) offset: u64,
    /// The last turn before the offset may go on after it.
    pub(crate) is_running: bool,
}

/// Where a new reader begins. The thread's lines before `mark` have the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ReplayStart {
    pub(crate) position: u64,
    pub(crate) mark: FileMark,
}

#[derive(Serialize)]
struct BufferedEvent<'a> {
    thread: &'a ThreadId,
    cursor: String,
    #[serde(flatten)]
    event: &'a TimedEvent,
}

impl EventBuffer {
    pub(super) fn new(thread: ThreadId) -> Self {
        Self {
            thread,
            name: Id::random(),
            first: 0,
            events: VecDeque::new(),
            bytes: 0,
            mark: FileMark::default(),
            turn: None,
            own_turns: Vec::new(),
        }
    }

    pub(crate) fn end(&self) -> u64 {
        self.first + self.events.len() as u64
    }

    pub(crate) fn start(&self) -> ReplayStart {
        self.turn.unwrap_or(ReplayStart { position: self.end(), mark: self.mark })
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

    pub(super) fn begin_turn(&mut self, id: Id) {
        // Only now, so that readers have had time for the end of a long turn.
        self.drop_old_events();
        self.turn = Some(self.start());
        self.own_turns.push(id);
    }

    /// Forgets a turn that was never stored, and returns whether readers have seen any of it.
    pub(super) fn forget_turn(&mut self, id: Id) -> bool {
        self.own_turns.retain(|own| *own != id);
        self.start().position < self.end()
    }

    pub(super) fn end_turn(&mut self) {
        self.turn = None;
    }

    /// Makes every reader start over, since the thread's file is no longer the one that they read.
    pub(super) fn reset(&mut self) {
        self.first = self.end() + 1;
        self.events.clear();
        self.bytes = 0;
        self.turn = self.turn.map(|_| ReplayStart { position: self.first, mark: self.mark });
    }

    /// Adds the events that the file has up to `mark`, but for those that came from the bus.
    pub(super) fn add_stored(&mut self, events: Vec<TimedEvent>, mark: FileMark) {
        self.mark = mark;
        for event in events {
            if !self.own_turns.contains(&event.turn) {
                self.drop_old_events();
                self.push(&event);
            } else if event.event.topic == TURN_ENDED {
                self.own_turns.retain(|own| *own != event.turn);
            }
        }
    }

    pub(super) fn push(&mut self, event: &TimedEvent) {
        let buffered =
            BufferedEvent { thread: &self.thread, cursor: self.cursor(self.end() + 1), event };
        if let Ok(event) = serde_json::value::to_raw_value(&buffered) {
            self.bytes += event.get().len();
            self.events.push_back(event.into());
        }
    }

    fn drop_old_events(&mut self) {
        while self.bytes > MAX_BUFFER_BYTES
            && self.turn.is_none()
            && let Some(oldest) = self.events.pop_front()
        {
            self.first += 1;
            self.bytes -= oldest.get().len();
        }
    }
}

#[cfg(test)]
mod tests {
    use agentos_protocol::turn_event::TurnEvent;

    use super::*;

    #[test]
    fn running_turn_is_kept_whole_and_an_older_cursor_is_known_to_be_stale() {
        let mut buffer = EventBuffer::new(ThreadId::random());
        buffer.begin_turn(Id::random());
        for _ in 0..6 {
            let event = TurnEvent::new("model.text", "x".repeat(1_000_000));
            buffer.push(&TimedEvent {
                turn: Id::random(),
                time: Default::default(),
                event,
                stored: false,
            });
        }
        assert_eq!((buffer.start().position, buffer.position(&buffer.cursor(0))), (0, Some(0)));
        buffer.end_turn();
        buffer.begin_turn(Id::random());
        let positions = [1, 2, 6, 7].map(|position| buffer.position(&buffer.cursor(position)));
        assert_eq!(positions, [None, Some(2), Some(6), None]);
        assert_eq!(buffer.start().position, 6);
        assert!(buffer.get(1).is_none() && buffer.get(2).is_some());
        assert_eq!(EventBuffer::new(ThreadId::random()).position(&buffer.cursor(0)), None);
    }
}
