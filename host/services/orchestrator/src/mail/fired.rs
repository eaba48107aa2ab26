//! The log of timers that have fired, which undo must never set again.

use std::path::{Path, PathBuf};

use agentos_home::log::{Follower, Log};
use agentos_overlay::Timers;
use agentos_protocol::{Failure, Id};
use serde::{Deserialize, Serialize};

use super::letter::{Delivery, Letter, TIMER_PREFIX};

#[derive(PartialEq, Serialize, Deserialize)]
struct FiredTimer {
    plugin: String,
    /// It stands for the timer's name and its time.
    id: Id,
}

impl FiredTimer {
    fn new(path: &Path, timer: &Letter) -> Self {
        let mailbox = path.parent().and_then(Path::file_name).unwrap_or_default();
        Self { plugin: mailbox.to_string_lossy().into(), id: timer.id }
    }
}

pub(crate) struct FiredTimers {
    mailboxes: PathBuf,
    plugins: PathBuf,
    folder: PathBuf,
    log: Log,
}

impl FiredTimers {
    pub(crate) fn new(mailboxes: PathBuf, plugins: PathBuf) -> Self {
        let folder = mailboxes.with_file_name("fired");
        Self { mailboxes, plugins, log: Log::new(folder.clone()), folder }
    }

    /// Does nothing for an event.
    pub(crate) fn record(&self, Delivery { letter, path, .. }: &Delivery) -> Result<(), Failure> {
        if letter.is_timer() { self.log.append(&FiredTimer::new(path, letter)) } else { Ok(()) }
    }
}

impl Timers for FiredTimers {
    fn is_timer(&self, path: &Path) -> bool {
        path.extension().is_some_and(|it| it == "json")
            && self.mailboxes.canonicalize().is_ok_and(|mailboxes| path.starts_with(mailboxes))
    }

    fn has_fired(&self, path: &Path, contents: &[u8]) -> bool {
        let Ok(timer) = serde_json::from_slice::<Letter>(contents) else { return false };
        let wanted = FiredTimer::new(path, &timer);
        let mut has_fired = false;
        let read = Follower::from_start(self.folder.clone())
            .each(|it: FiredTimer| has_fired |= it == wanted);
        has_fired || (read.is_err() && timer.time < jiff::Timestamp::now())
    }

    fn owner_folder(&self, path: &Path) -> Option<PathBuf> {
        let is_timer = self.is_timer(path) && path.file_name()?.to_str()?.starts_with(TIMER_PREFIX);
        let plugin = path.parent()?.file_name().filter(|_| is_timer)?;
        self.plugins.join(plugin).canonicalize().ok()
    }
}
