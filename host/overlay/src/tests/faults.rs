//! Makes a chosen step of a commit fail.

use std::{cell::Cell, io};

use agentos_os::files::Errno;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    /// This step fails, and later ones work.
    DiskFull,
    /// No step happens from this one on, which on the disk is the same as a dead process.
    Crash,
}

thread_local! {
    static PLAN: Cell<Option<(usize, Fault)>> = const { Cell::new(None) };
    static STEPS: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn next() -> io::Result<()> {
    let step = STEPS.replace(STEPS.get() + 1);
    match PLAN.get() {
        Some((at, Fault::DiskFull)) if step == at => Err(Errno::NOSPC.into()),
        Some((at, Fault::Crash)) if step >= at => Err(Errno::IO.into()),
        _ => Ok(()),
    }
}

/// Runs `work` with a fault at step `at`, and also returns whether it got that far.
pub(crate) fn inject<T>(at: usize, fault: Fault, work: impl FnOnce() -> T) -> (T, bool) {
    STEPS.set(0);
    PLAN.set(Some((at, fault)));
    let outcome = work();
    PLAN.set(None);
    (outcome, STEPS.get() > at)
}
