//! The log of timers that have fired, which undo must never set again.

use std::path::{Path, PathBuf};

use agentos_overlay::Timers;
use agentos_protocol::{Failure, Id};
use agentos_storage::rotating_log::{LogReader, RotatingLog};
use serde::{Deserialize, Serialize};

use crate::{PendingEvent, QueuedEvent, event::TIMER_PREFIX};

#[derive(PartialEq, Serialize, Deserialize)]
struct FiredTimer {
    plugin: String,
    /// Stands for the timer's name and its time.
    id: Id,
}

impl FiredTimer {
    fn new(path: &Path, timer: &QueuedEvent) -> Self {
        let queue = path.parent().and_then(Path::file_name).unwrap_or_default();
        Self { plugin: queue.to_string_lossy().into(), id: timer.id }
    }
}

/// Tells undo which files are timers, and which of those have fired.
pub struct FiredTimers {
    queues: PathBuf,
    plugins: PathBuf,
    folder: PathBuf,
    log: RotatingLog,
}

impl FiredTimers {
    pub(crate) fn new(queues: PathBuf, plugins: PathBuf) -> Self {
        let folder = queues.with_file_name("fired");
        Self { queues, plugins, log: RotatingLog::new(folder.clone()), folder }
    }

    /// Notes that a timer has fired. It does nothing for an event.
    pub fn record(&self, PendingEvent { event, path, .. }: &PendingEvent) -> Result<(), Failure> {
        if event.is_timer() { self.log.append(&FiredTimer::new(path, event)) } else { Ok(()) }
    }
}

impl Timers for FiredTimers {
    fn is_timer(&self, path: &Path) -> bool {
        path.extension().is_some_and(|it| it == "json")
            && self.queues.canonicalize().is_ok_and(|queues| path.starts_with(queues))
    }

    fn has_fired(&self, path: &Path, contents: &[u8]) -> bool {
        let Ok(timer) = serde_json::from_slice::<QueuedEvent>(contents) else { return false };
        let wanted = FiredTimer::new(path, &timer);
        let mut has_fired = false;
        let read = LogReader::from_start(self.folder.clone())
            .each(|it: FiredTimer| has_fired |= it == wanted);
        has_fired || (read.is_err() && timer.time < jiff::Timestamp::now())
    }

    fn owner_folder(&self, path: &Path) -> Option<PathBuf> {
        let is_timer = self.is_timer(path) && path.file_name()?.to_str()?.starts_with(TIMER_PREFIX);
        let plugin = path.parent()?.file_name().filter(|_| is_timer)?;
        self.plugins.join(plugin).canonicalize().ok()
    }
}
