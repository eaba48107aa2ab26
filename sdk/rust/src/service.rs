//! A plugin that keeps state in memory between calls.

use std::{cell::RefCell, thread::LocalKey};

use crate::{Error, Result};

/// The state of a service plugin. Name it as `service` in [`plugin!`](crate::plugin!), and take it
/// in tools and handlers as a first argument marked `#[state]`.
///
/// The state is only a copy of `/.agentos/data`: the host drops it after a trap, a timeout,
/// discarded writes or an outside change to the data, and calls [`start`](Self::start) again.
/// These three functions can read that data and the settings, and log. They can change nothing.
pub trait Service: Sized + 'static {
    /// Builds the state.
    fn start() -> Result<Self>;

    /// Runs now and then in a long-lived process. An error restarts the service.
    fn health(&self) -> Result {
        Ok(())
    }

    /// Runs on an orderly stop only, so nothing may depend on it.
    fn stop(self) {}
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not this plugin's service",
    note = "add `service: {Self}` to plugin!"
)]
#[doc(hidden)]
pub trait IsService: Service {
    const STATE: &'static LocalKey<RefCell<Option<Self>>>;
}

#[doc(hidden)]
pub fn with_state<S: IsService, T>(work: impl FnOnce(&mut S) -> Result<T>) -> Result<T> {
    let stopped = || Error::new("the service has not started").with_code("unavailable");
    S::STATE.with_borrow_mut(|state| work(state.as_mut().ok_or_else(stopped)?))
}
