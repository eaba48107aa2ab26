//! Ends a call when its time is up or it is cancelled.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_protocol::Failure;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use wasmtime::{Store, UpdateDeadline};

use crate::outcome::TimedOut;

/// The least that a call sleeps before it looks at a paused clock again.
const MIN_SLEEP: Duration = Duration::from_millis(1);

/// Its clones share one clock.
#[derive(Clone)]
pub(crate) struct Deadline {
    clock: Arc<Mutex<Clock>>,
    pub(crate) time: Duration,
    cancellation: CancellationToken,
}

struct Clock {
    /// The time that was used before the last pause.
    used: Duration,
    running_since: Option<Instant>,
}

impl Deadline {
    pub(crate) fn start(time: Duration, cancellation: CancellationToken) -> Self {
        let clock = Clock { used: Duration::ZERO, running_since: Some(Instant::now()) };
        Self { clock: Arc::new(Mutex::new(clock)), time, cancellation }
    }

    pub(crate) fn remaining(&self) -> Duration {
        let clock = self.clock.lock();
        let running = clock.running_since.map(|since| since.elapsed()).unwrap_or_default();
        self.time.saturating_sub(clock.used + running)
    }

    /// Waits for `work` with the clock stopped. The call can still be cancelled.
    pub(crate) async fn paused<T>(&self, work: impl Future<Output = T>) -> T {
        {
            let mut clock = self.clock.lock();
            let running = clock.running_since.take().map(|since| since.elapsed());
            clock.used += running.unwrap_or_default();
        }
        let outcome = work.await;
        self.clock.lock().running_since = Some(Instant::now());
        outcome
    }

    /// Makes the guest's own code stop at the deadline.
    pub(crate) fn interrupt<T>(&self, store: &mut Store<T>) {
        let deadline = self.clone();
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| match () {
            () if deadline.cancellation.is_cancelled() => Err(Failure::cancelled().into()),
            () if deadline.remaining().is_zero() => Err(TimedOut(deadline.time).into()),
            () => Ok(UpdateDeadline::Continue(1)),
        });
    }

    /// Runs a call, and drops whatever it is waiting for at the deadline.
    pub(crate) fn block_on<T>(
        &self,
        call: impl Future<Output = wasmtime::Result<T>>,
    ) -> wasmtime::Result<T> {
        let time_up = async {
            while !self.remaining().is_zero() {
                tokio::time::sleep(self.remaining().max(MIN_SLEEP)).await;
            }
        };
        Handle::current().block_on(async {
            tokio::select! {
                biased;
                ended = call => ended,
                () = self.cancellation.cancelled() => Err(Failure::cancelled().into()),
                () = time_up => Err(TimedOut(self.time).into()),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pause_is_not_counted_and_the_rest_is() {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_time().build().unwrap();
        let _entered = runtime.enter();
        let time = Duration::from_millis(500);
        let deadline = Deadline::start(time, CancellationToken::new());
        let paused = async {
            deadline.paused(tokio::time::sleep(time * 2)).await;
            Ok(deadline.remaining())
        };
        assert!(!deadline.block_on(paused).unwrap().is_zero());
        let endless = deadline.block_on(std::future::pending::<wasmtime::Result<()>>());
        assert!(endless.unwrap_err().is::<TimedOut>());
    }
}
