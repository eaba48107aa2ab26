//! Stops a runaway calculation while it can still say why. The host would stop it with a trap.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, Instant},
};

use agentos_sdk::{Error, Result};

const EVALUATION_TIMEOUT: Duration = Duration::from_secs(5);
/// Well short of the sandbox's stack, part of which a guest cannot measure. Unoptimised code
/// has far larger frames, and runs only in native tests.
const MAX_STACK_BYTES: usize = if cfg!(debug_assertions) { 1 << 20 } else { 256 << 10 };
/// Reading the clock is a call to the host, which costs far more than a step of arithmetic.
const STEPS_PER_CLOCK_CHECK: u32 = 256;

pub(crate) struct Budget {
    started: Instant,
    timeout: Duration,
    stack_start: usize,
    steps: AtomicU32,
    exceeded: OnceLock<Error>,
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(EVALUATION_TIMEOUT)
    }
}

impl Budget {
    pub(crate) fn new(timeout: Duration) -> Self {
        let started = Instant::now();
        let stack_start = stack_position();
        Self { started, timeout, stack_start, steps: AtomicU32::new(0), exceeded: OnceLock::new() }
    }

    pub(crate) fn check(&self) -> Result {
        self.exceeded.get().cloned().map_or(Ok(()), Err)
    }
}

impl fend_core::Interrupt for Budget {
    fn should_interrupt(&self) -> bool {
        let checks_clock =
            self.steps.fetch_add(1, Ordering::Relaxed).is_multiple_of(STEPS_PER_CLOCK_CHECK);
        if stack_position().abs_diff(self.stack_start) > MAX_STACK_BYTES {
            self.exceeded.get_or_init(|| {
                Error::new("the expression nests too deeply, or calls itself without end")
                    .hint("Calculate it in parts.")
                    .with_code("limit")
            });
        } else if checks_clock && self.started.elapsed() > self.timeout {
            self.exceeded.get_or_init(|| {
                Error::new(format!("the calculation was stopped after {:?}", self.timeout))
                    .hint("Its numbers are too large. Use smaller ones, or logarithms.")
                    .with_code("timeout")
            });
        }
        self.exceeded.get().is_some()
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
