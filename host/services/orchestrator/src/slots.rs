//! Bounds how many calls run at once. Background work gives way to calls that someone waits for.

use std::{collections::VecDeque, num::NonZero, sync::Arc, thread, time::Duration};

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

/// A reminder must still ring on a machine that stays busy, or behind a command that runs for an hour.
const MAX_YIELD: Duration = Duration::from_secs(1);

pub(crate) struct Slots {
    count: usize,
    /// Foreground, then background.
    waiting: Mutex<[VecDeque<oneshot::Sender<Slot>>; 2]>,
    /// Changed only with `waiting` locked.
    free: watch::Sender<usize>,
    is_overloaded: fn() -> bool,
}

/// Dropping it passes it on.
pub(crate) struct Slot(Option<Arc<Slots>>);

fn has_more_work_than_cores() -> bool {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    sysinfo::System::load_average().is_ok_and(|load| load.one > cores as f64)
}

impl Slots {
    pub(crate) fn new(count: usize) -> Arc<Self> {
        Self::with_load(count, has_more_work_than_cores)
    }

    fn with_load(count: usize, is_overloaded: fn() -> bool) -> Arc<Self> {
        let free = watch::Sender::new(count);
        Arc::new(Self { count, waiting: Mutex::default(), free, is_overloaded })
    }

    /// Background work never takes the last slot. On an overloaded machine, it first waits a while
    /// for a moment when no other call runs.
    pub(crate) async fn acquire(self: &Arc<Self>, background: bool) -> Slot {
        if background && *self.free.borrow() < self.count && (self.is_overloaded)() {
            let mut free = self.free.subscribe();
            let idle = async { free.wait_for(|free| *free == self.count).await.map(drop) };
            tokio::time::timeout(MAX_YIELD, idle).await.ok();
        }
        let turn = {
            let mut waiting = self.waiting.lock();
            if *self.free.borrow() > self.kept_from(background) {
                self.free.send_modify(|free| *free -= 1);
                return Slot(Some(self.clone()));
            }
            let (sender, turn) = oneshot::channel();
            waiting[usize::from(background)].push_back(sender);
            turn
        };
        // The sender is dropped unused only with `self`, which this borrows.
        turn.await.unwrap_or(Slot(None))
    }

    fn kept_from(&self, background: bool) -> usize {
        usize::from(background && self.count > 1)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Some(slots) = self.0.take() else { return };
        loop {
            let mut waiting = slots.waiting.lock();
            let [foreground, background] = &mut *waiting;
            let has_room = *slots.free.borrow() >= slots.kept_from(true);
            let next = foreground.pop_front().or_else(|| background.pop_front_if(|_| has_room));
            let Some(next) = next else {
                return slots.free.send_modify(|free| *free += 1);
            };
            drop(waiting);
            match next.send(Slot(Some(slots.clone()))) {
                Ok(()) => return,
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::time::Instant;

    use super::*;

    #[tokio::test]
    async fn foreground_goes_first_and_a_waiter_that_left_loses_no_slot() {
        let slots = Slots::with_load(1, || false);
        let held = slots.acquire(false).await;
        let mut background = Box::pin(slots.acquire(true));
        let mut foreground = Box::pin(slots.acquire(false));
        assert!((&mut background).now_or_never().is_none());
        assert!(slots.acquire(false).now_or_never().is_none());
        assert!((&mut foreground).now_or_never().is_none());
        drop(held);
        assert!((&mut background).now_or_never().is_none());
        drop(foreground.now_or_never().unwrap());
        assert!(background.now_or_never().is_some());
    }

    #[tokio::test]
    async fn background_work_leaves_the_last_slot_free() {
        let slots = Slots::with_load(2, || false);
        let first = slots.acquire(true).await;
        let mut second = Box::pin(slots.acquire(true));
        assert!((&mut second).now_or_never().is_none());
        drop(slots.acquire(false).now_or_never().unwrap());
        assert!((&mut second).now_or_never().is_none());
        drop(first);
        assert!(second.now_or_never().is_some());
    }

    #[tokio::test(start_paused = true)]
    async fn under_load_background_work_waits_for_other_calls_but_not_for_ever() {
        let slots = Slots::with_load(5, || true);
        let started = Instant::now();
        let running = slots.acquire(true).await;
        assert_eq!(started.elapsed(), Duration::ZERO);
        drop(slots.acquire(true).await);
        assert_eq!(started.elapsed(), MAX_YIELD);

        let mut waiting = Box::pin(slots.acquire(true));
        assert!((&mut waiting).now_or_never().is_none());
        drop(running);
        assert!(waiting.now_or_never().is_some());
    }
}
