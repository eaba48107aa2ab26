//! What undo has to know of the event queue's files.

use std::path::{Path, PathBuf};

/// Tells undo about the files that stand for timers.
pub trait Timers {
    /// Returns whether the file at `path` is a timer or a queued event.
    fn is_timer(&self, path: &Path) -> bool;

    /// Returns whether the timer at `path`, with these contents, has fired.
    fn has_fired(&self, path: &Path, contents: &[u8]) -> bool;

    /// Returns the folder of the plugin that set the timer at `path`, if there is a timer.
    fn owner_folder(&self, path: &Path) -> Option<PathBuf>;
}
