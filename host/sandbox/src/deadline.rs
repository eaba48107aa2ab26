//! Ends a call when its time is up or it is cancelled.

use std::{
    iter,
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_protocol::Failure;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use wasmtime::{Store, UpdateDeadline};

use crate::outcome::TimedOut;

/// The least that a call sleeps before it looks at a paused clock again.
const MIN_SLEEP: Duration = Duration::from_millis(1);

/// The time that a running call has left. Its clones share one clock.
#[derive(Clone)]
pub struct Deadline {
    clock: Arc<Mutex<Clock>>,
    pub(crate) time: Duration,
    cancellation: CancellationToken,
    /// That of the call which made this one.
    outer: Option<Box<Self>>,
}

struct Clock {
    /// The time that was used before the last pause.
    used: Duration,
    running_since: Option<Instant>,
    /// A command may have several questions open at once.
    pauses: usize,
}

/// Starts the clock again when it is dropped.
struct Pause<'a>(&'a Mutex<Clock>);

impl<'a> Pause<'a> {
    fn new(clock: &'a Mutex<Clock>) -> Self {
        let mut state = clock.lock();
        let running = state.running_since.take().map(|since| since.elapsed());
        state.used += running.unwrap_or_default();
        state.pauses += 1;
        Self(clock)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.pauses -= 1;
        state.running_since = (state.pauses == 0).then(Instant::now);
    }
}

impl Deadline {
    pub(crate) fn start(
        time: Duration,
        cancellation: CancellationToken,
        outer: Option<&Self>,
    ) -> Self {
        let clock = Clock { used: Duration::ZERO, running_since: Some(Instant::now()), pauses: 0 };
        let outer = outer.cloned().map(Box::new);
        Self { clock: Arc::new(Mutex::new(clock)), time, cancellation, outer }
    }

    fn with_outer_ones(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |deadline| deadline.outer.as_deref())
    }

    pub(crate) fn remaining(&self) -> Duration {
        let own = |deadline: &Self| {
            let clock = deadline.clock.lock();
            let running = clock.running_since.map(|since| since.elapsed()).unwrap_or_default();
            deadline.time.saturating_sub(clock.used + running)
        };
        self.with_outer_ones().map(own).min().unwrap_or_default()
    }

    /// Fails once the call is cancelled, or its time is up.
    pub(crate) fn check(&self) -> wasmtime::Result<()> {
        match () {
            () if self.cancellation.is_cancelled() => Err(Failure::cancelled().into()),
            () if self.remaining().is_zero() => Err(TimedOut(self.time).into()),
            () => Ok(()),
        }
    }

    /// Waits for `work` with the clock stopped. The call can still be cancelled.
    pub async fn paused<T>(&self, work: impl Future<Output = T>) -> T {
        let _pauses: Vec<_> = self.with_outer_ones().map(|it| Pause::new(&it.clock)).collect();
        work.await
    }

    /// Makes the guest's own code stop at the deadline.
    pub(crate) fn interrupt<T>(&self, store: &mut Store<T>) {
        let deadline = self.clone();
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| {
            deadline.check().map(|()| UpdateDeadline::Continue(1))
        });
    }

    /// Runs a call, and drops whatever it is waiting for at the deadline.
    pub(crate) async fn run<T>(
        &self,
        call: impl Future<Output = wasmtime::Result<T>>,
    ) -> wasmtime::Result<T> {
        let time_up = async {
            while !self.remaining().is_zero() {
                tokio::time::sleep(self.remaining().max(MIN_SLEEP)).await;
            }
        };
        tokio::select! {
            biased;
            ended = call => ended,
            () = self.cancellation.cancelled() => Err(Failure::cancelled().into()),
            () = time_up => Err(TimedOut(self.time).into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn pause_is_not_counted_by_the_outer_call_either_and_the_rest_is() {
        let time = Duration::from_millis(500);
        let outer = Deadline::start(time, CancellationToken::new(), None);
        let inner = Deadline::start(Duration::MAX, CancellationToken::new(), Some(&outer));
        let paused = async {
            inner.paused(tokio::time::sleep(time * 2)).await;
            Ok(outer.remaining())
        };
        assert!(!inner.run(paused).await.unwrap().is_zero());
        let endless = inner.run(std::future::pending::<wasmtime::Result<()>>()).await;
        assert!(endless.unwrap_err().is::<TimedOut>());
    }
}
