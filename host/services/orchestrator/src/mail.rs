//! Events and timers for plugins.
//!
//! Each is a *letter*: a file in the recipient's mailbox. It is written by the commit of the call
//! that sent it, and removed by the commit of its handler. So a handler can run twice, after a
//! crash, but only one run can land, whichever process makes it.

mod act;
mod conversation;
mod deliver;
mod fired;
mod letter;
mod office;
mod post;

pub(crate) use fired::FiredTimers;
pub(crate) use letter::Delivery;
pub(crate) use office::{Office, ROUND};
pub(crate) use post::{Outbox, Posted};

use std::path::PathBuf;

use agentos_home::files::{self, Doing};
use agentos_protocol::{Failure, PluginName};

use crate::Orchestrator;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Recipient {
    /// Gets every published event, and passes it on to the bus and the event log.
    Bus,
    Plugin(PluginName),
}

impl Recipient {
    fn name(&self) -> &str {
        match self {
            Self::Bus => "_bus",
            Self::Plugin(name) => name.as_str(),
        }
    }
}

impl Orchestrator {
    fn mailboxes(&self) -> PathBuf {
        self.registry.mailboxes()
    }

    /// The real path of a mailbox, which is created if need be.
    fn mailbox(&self, recipient: &Recipient) -> Result<PathBuf, Failure> {
        let path = self.mailboxes().join(recipient.name());
        files::create_folder(&path)?;
        path.canonicalize().doing("open", &path)
    }
}
