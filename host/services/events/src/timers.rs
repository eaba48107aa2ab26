//! Fires timers: polls every queue for those that are due, and for events that a dead process left.

use std::{collections::HashMap, time::Duration};

use agentos_event_queue::{PendingEvent, QueuedEvent};
use agentos_protocol::{Failure, event_queue::Recipient};
use agentos_storage::files::FileStamp;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use crate::deliver::Dispatcher;

/// How late a timer can be. The wall clock is read afresh each time, since the clock that a sleep
/// runs on stops while the machine is suspended.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A queue with events that could not be delivered is tried again this often.
const POLLS_BETWEEN_RETRIES: u32 = 10;
/// Timestamps can be two seconds coarse, and until one has passed a second change can hide in it.
const RESCANS_AFTER_CHANGE: u32 = 5;
/// A timer is never dropped, so one whose handler always fails must settle to a slow pace.
const INITIAL_BACKOFF: Duration = Duration::from_secs(2);
const MAX_BACKOFF: Duration = Duration::from_secs(3600);

pub(crate) struct Timers {
    next_poll: Instant,
    queues: HashMap<Recipient, QueueSnapshot>,
}

/// What a poll last saw in a queue, so that an idle one costs a single `stat`.
#[derive(Default)]
struct QueueSnapshot {
    stamp: Option<FileStamp>,
    rescans_left: u32,
    first_due: Option<Timestamp>,
    polls_to_skip: u32,
}

impl Timers {
    pub(crate) fn new() -> Self {
        Self { next_poll: Instant::now(), queues: HashMap::new() }
    }

    pub(crate) async fn next_poll(&self) {
        sleep_until(self.next_poll).await;
    }

    /// Returns the recipients that have something due.
    pub(crate) fn poll(&mut self, dispatcher: &Dispatcher) -> Result<Vec<Recipient>, Failure> {
        self.next_poll = Instant::now() + POLL_INTERVAL;
        let mut due = Vec::new();
        for (recipient, folder) in dispatcher.queue.folders()? {
            let stamp = FileStamp::of(&folder)?;
            let snapshot = self.queues.entry(recipient.clone()).or_default();
            if snapshot.stamp != stamp {
                *snapshot = QueueSnapshot {
                    stamp,
                    rescans_left: RESCANS_AFTER_CHANGE,
                    ..QueueSnapshot::default()
                };
            }
            if let Some(left) = snapshot.rescans_left.checked_sub(1) {
                let pending = PendingEvent::all_in(&folder, |failure| dispatcher.notify(failure))?;
                snapshot.first_due = pending.first().map(|first| first.event.due());
                snapshot.rescans_left = left;
            }
            if snapshot.first_due.is_none_or(|due| due > Timestamp::now()) {
                continue;
            }
            due.extend((snapshot.polls_to_skip == 0).then_some(recipient));
            snapshot.polls_to_skip =
                snapshot.polls_to_skip.checked_sub(1).unwrap_or(POLLS_BETWEEN_RETRIES);
        }
        Ok(due)
    }
}

/// Returns a timer whose handler has failed, put off for longer than the last time.
pub(crate) fn with_backoff(timer: &QueuedEvent) -> QueuedEvent {
    let failures = timer.retry.map_or(0, |(failures, _)| failures);
    let delay = MAX_BACKOFF.min(INITIAL_BACKOFF * 2u32.pow(failures.min(16)));
    let mut timer = timer.clone();
    timer.retry = Some((failures + 1, Timestamp::now() + delay));
    timer
}
