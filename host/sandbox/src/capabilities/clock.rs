//! The wall clock, read through the current call's [`crate::Host`] so that a call can be replayed.

use std::time::{Duration, UNIX_EPOCH};

use wasmtime_wasi::HostWallClock;

use crate::state::SharedCallState;

pub(crate) struct WallClock(pub(crate) SharedCallState);

impl HostWallClock for WallClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        let host = self.0.lock().host.clone();
        host.now().duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}
