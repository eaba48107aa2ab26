//! Interrupts running guests so that they check their clocks. It sleeps while none runs.

use std::{
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::Duration,
};

use wasmtime::Engine;

/// Bounds how late a timeout or Ctrl-C can be noticed.
const EPOCH_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) struct EpochTicker {
    engine: Engine,
    running: AtomicUsize,
    asleep: AtomicBool,
    thread: OnceLock<Thread>,
}

/// Keeps the ticker going.
pub(crate) struct TickerGuard<'a>(&'a EpochTicker);

impl EpochTicker {
    pub(crate) fn new(engine: &Engine) -> Arc<Self> {
        Arc::new(Self {
            engine: engine.clone(),
            running: AtomicUsize::new(0),
            asleep: AtomicBool::new(false),
            thread: OnceLock::new(),
        })
    }

    pub(crate) fn run(self: &Arc<Self>) -> TickerGuard<'_> {
        self.running.fetch_add(1, SeqCst);
        let thread = self.thread.get_or_init(|| {
            let ticker = Arc::downgrade(self);
            thread::spawn(move || tick(&ticker)).thread().clone()
        });
        if self.asleep.load(SeqCst) {
            thread.unpark();
        }
        TickerGuard(self)
    }
}

fn tick(ticker: &Weak<EpochTicker>) {
    loop {
        thread::sleep(EPOCH_INTERVAL);
        let Some(strong) = ticker.upgrade() else { return };
        strong.engine.increment_epoch();
        // Set before the count is read, so a call that starts now sees it or is counted.
        strong.asleep.store(true, SeqCst);
        let idle = strong.running.load(SeqCst) == 0;
        drop(strong);
        if idle {
            thread::park();
        }
        ticker.upgrade().inspect(|ticker| ticker.asleep.store(false, SeqCst));
    }
}

impl Drop for TickerGuard<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

impl Drop for EpochTicker {
    fn drop(&mut self) {
        self.thread.get().inspect(|thread| thread.unpark());
    }
}
