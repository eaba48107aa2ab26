//! The bus that services meet on, the supervisor that keeps them running, and the event log.
//!
//! A request goes to the one service that serves its type, and waits in that service's inbox
//! across a restart. A notification goes to every subscriber, which loses none.

mod blocking;
mod context;
mod event_log;
mod inbox;
mod notifications;
mod supervisor;
#[cfg(test)]
mod tests;

use std::{any::Any, sync::Arc};

pub use blocking::{begin_blocking, blocking};
pub use context::Context;
pub use event_log::{EventLog, EventLogReader};
pub use notifications::Subscription;
pub use supervisor::{Service, Supervisor, Tasks};

/// Carries one process's requests and notifications. Its clones are the same bus.
#[derive(Clone, Default)]
pub struct Bus {
    inboxes: Arc<inbox::Inboxes>,
    subscribers: Arc<notifications::Subscribers>,
    _held: Option<Arc<dyn Any + Send + Sync>>,
}

impl Bus {
    /// Creates a bus that keeps `resource` until all the work on it has ended, even work that
    /// outlives its service.
    pub fn holding(resource: Arc<dyn Any + Send + Sync>) -> Self {
        Self { _held: Some(resource), ..Self::default() }
    }
}
