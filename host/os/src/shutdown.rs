//! Lets work that must not be cut short, such as a commit, finish before the process exits.

use parking_lot::{RwLock, RwLockReadGuard};

use crate::process::{SignalKind, kill_children};

static CRITICAL_SECTIONS: RwLock<()> = RwLock::new(());

/// Holds [`prepare`] back until it is dropped.
pub struct CriticalSection {
    _guard: RwLockReadGuard<'static, ()>,
}

impl CriticalSection {
    /// Starts a section, or blocks for ever once [`prepare`] has been called. Sections must not
    /// nest.
    pub fn enter() -> Self {
        Self { _guard: CRITICAL_SECTIONS.read() }
    }
}

/// Kills the child processes, and waits for the critical sections. Only exiting may follow.
pub fn prepare() {
    kill_children();
    std::mem::forget(CRITICAL_SECTIONS.write());
}

/// Returns whether the process was started with this signal ignored, as `nohup` does.
#[allow(unsafe_code)]
pub fn is_ignored(signal: SignalKind) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal.as_raw_value(), std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
