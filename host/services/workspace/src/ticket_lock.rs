//! A ticket lock between processes: first come, first served.
//!
//! A ticket is a numbered file that its holder keeps locked. One that nobody has locked was left by
//! a process that died, and is passed over.

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_protocol::Failure;
use agentos_storage::{Lock, files};

/// The lock file that is held for an instant, while tickets are counted.
const GUARD_FILE: &str = "door";

pub(crate) struct Ticket {
    folder: PathBuf,
    number: u64,
    _lock: Lock,
}

impl Ticket {
    pub(crate) fn take(folder: &Path) -> Result<Self, Failure> {
        let _guard = Lock::acquire(&folder.join(GUARD_FILE))?;
        let number = numbers(folder)?.max().map_or(0, |last| last.saturating_add(1));
        let _lock = Lock::acquire(&folder.join(number.to_string()))?;
        Ok(Self { folder: folder.into(), number, _lock })
    }

    pub(crate) fn is_first(&self) -> Result<bool, Failure> {
        let _guard = Lock::acquire(&self.folder.join(GUARD_FILE))?;
        Ok(!is_any_held(&self.folder, self.number)?)
    }
}

/// Returns whether any living process has a ticket.
pub(crate) fn is_held(folder: &Path) -> Result<bool, Failure> {
    let _guard = Lock::acquire(&folder.join(GUARD_FILE))?;
    is_any_held(folder, u64::MAX)
}

/// Clears away the dead tickets that it meets. Its caller must hold the guard.
fn is_any_held(folder: &Path, below: u64) -> Result<bool, Failure> {
    for number in numbers(folder)?.filter(|number| *number < below) {
        let path = folder.join(number.to_string());
        if Lock::try_acquire(&path)?.is_none() {
            return Ok(true);
        }
        files::remove(&path)?;
    }
    Ok(false)
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // If it stays, the next in line clears it away.
        fs::remove_file(self.folder.join(self.number.to_string())).ok();
    }
}

fn numbers(folder: &Path) -> Result<impl Iterator<Item = u64>, Failure> {
    Ok(files::entries(folder)?.into_iter().filter_map(|it| it.file_name()?.to_str()?.parse().ok()))
}
