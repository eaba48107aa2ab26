//! The queues in which plugins' events and timers wait: a folder for each recipient, and a file for
//! each event.
//!
//! A file is written by the commit of the call that sent it, and removed by the commit of its
//! handler. So a handler can run twice, after a crash, but only one run can land, whichever process
//! makes it. The orchestrator makes those commits, and the events service decides when.

mod call_origin;
mod event;
mod fired_timers;
mod outbox;
mod pending;

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use agentos_home::Home;
use agentos_os::files::{is_marked, mark};
use agentos_protocol::{Failure, event_queue::Recipient};
use agentos_storage::{
    Lock,
    files::{self, PathContext},
};
pub use call_origin::CallOrigin;
pub use event::{FROM_HOST, FROM_USER, QueuedEvent};
pub use fired_timers::FiredTimers;
pub use outbox::{Outbox, Sender, StagedEvents};
pub use pending::PendingEvent;
use sha2::{Digest, Sha256};

/// The folder of [`Recipient::Bus`]. It has an underscore, so no plugin can be called this.
const BUS_FOLDER: &str = "_bus";
/// Each process that fires timers keeps a shared lock on this file.
const TIMER_LOCK: &str = "resident.lock";

/// A home's queues.
pub struct EventQueue {
    home: Home,
    root: PathBuf,
    timer_lock: PathBuf,
    fires_timers: AtomicBool,
    fired_timers: FiredTimers,
}

impl EventQueue {
    /// Opens and creates nothing yet.
    pub fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            root: home.pending_events(),
            timer_lock: home.events().join(TIMER_LOCK),
            fires_timers: AtomicBool::new(false),
            fired_timers: FiredTimers::new(home.pending_events(), home.plugins()),
        }
    }

    /// Returns the real path of a recipient's folder, which is created if need be.
    pub fn folder(&self, recipient: &Recipient) -> Result<PathBuf, Failure> {
        let path = self.root.join(self.folder_name(recipient));
        files::create_folder(&path)?;
        path.canonicalize().path_context("open", &path)
    }

    /// Returns each recipient that has a folder, with its path.
    pub fn folders(&self) -> Result<Vec<(Recipient, PathBuf)>, Failure> {
        let recipient = |path: &Path| match path.file_name()?.to_str()? {
            BUS_FOLDER => Some(Recipient::Bus),
            _ => self.home.plugin_of_folder(path).map(Recipient::Plugin),
        };
        let paths = files::entries(&self.root)?.into_iter();
        Ok(paths.filter_map(|path| Some((recipient(&path)?, path))).collect())
    }

    /// Waits to be the one process that delivers to this recipient. The lock only saves work and
    /// keeps order. It is the commit that makes an event land once.
    pub fn lock(&self, recipient: &Recipient) -> Result<Lock, Failure> {
        Lock::acquire(&self.root.join(format!("{}.lock", self.folder_name(recipient))))
    }

    /// Queues one of the host's own events, which belongs to no commit.
    pub fn push(&self, recipient: &Recipient, event: &QueuedEvent) -> Result<(), Failure> {
        files::write(&self.folder(recipient)?.join(event.file_name()), &event.to_bytes()?)
    }

    /// Returns the log of timers that have fired.
    pub fn fired_timers(&self) -> &FiredTimers {
        &self.fired_timers
    }

    /// Tells every process on the home that this one fires timers, until the file is closed.
    pub fn register_timer_process(&self) -> Result<File, Failure> {
        self.fires_timers.store(true, Ordering::Relaxed);
        let path = &self.timer_lock;
        files::create_folder(path.parent().unwrap_or(path))?;
        let file = File::options().read(true).append(true).create(true).open(path);
        let file = file.path_context("open", path)?;
        mark(&file).path_context("lock", path)?;
        Ok(file)
    }

    /// Whether this process or another on its home fires timers.
    pub fn has_timer_process(&self) -> bool {
        self.fires_timers.load(Ordering::Relaxed)
            || File::open(&self.timer_lock).is_ok_and(|file| is_marked(&file))
    }

    fn folder_name(&self, recipient: &Recipient) -> String {
        match recipient {
            Recipient::Bus => BUS_FOLDER.into(),
            Recipient::Plugin(name) => self.home.plugin_key(name),
        }
    }
}

fn recipient_name(recipient: &Recipient) -> &str {
    match recipient {
        Recipient::Bus => BUS_FOLDER,
        Recipient::Plugin(name) => name.as_str(),
    }
}

/// Stored file names and ids are made from this, so it must never change.
fn sha256_hex(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(bytes))
}
