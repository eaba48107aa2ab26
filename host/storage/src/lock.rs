//! Locks between processes.

use std::{
    fs::{File, TryLockError},
    path::Path,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use agentos_protocol::Failure;

use crate::files::{PathContext, create_folder, parent};

/// An exclusive lock, between threads as well as processes. The system frees it if its holder dies.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Blocks until the lock is free.
    pub fn acquire(path: &Path) -> Result<Self, Failure> {
        let file = Self::open(path)?;
        file.lock().path_context("lock", path)?;
        Ok(Self { _file: file })
    }

    /// Works like [`Self::acquire`], but gives up with `None` once `keep_waiting` says so. That is
    /// asked every few milliseconds, with the time so far.
    pub fn acquire_while(
        path: &Path,
        mut keep_waiting: impl FnMut(Duration) -> bool,
    ) -> Result<Option<Self>, Failure> {
        if let Some(lock) = Self::try_acquire(path)? {
            return Ok(Some(lock));
        }
        // The system's wait cannot be interrupted, so another thread makes it. If nobody wants the
        // lock by the time that it has it, it lets go.
        let (sender, acquired) = mpsc::channel();
        let lock_path = path.to_owned();
        let started = Instant::now();
        thread::Builder::new()
            .spawn(move || sender.send(Self::acquire(&lock_path)).ok())
            .path_context("lock", path)?;
        while keep_waiting(started.elapsed()) {
            if let Ok(lock) = acquired.recv_timeout(Duration::from_millis(20)) {
                return lock.map(Some);
            }
        }
        Ok(None)
    }

    /// Takes the lock, or returns `None` when someone else holds it.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>, Failure> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).path_context("lock", path),
        }
    }

    fn open(path: &Path) -> Result<File, Failure> {
        create_folder(parent(path))?;
        File::options().create(true).append(true).open(path).path_context("lock", path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lock_is_exclusive_until_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let held = Lock::acquire(&path).unwrap();
        assert!(Lock::try_acquire(&path).unwrap().is_none());
        assert!(Lock::acquire_while(&path, |_| false).unwrap().is_none());
        let mut held = Some(held);
        let release = |_| {
            drop(held.take());
            true
        };
        assert!(Lock::acquire_while(&path, release).unwrap().is_some());
    }
}
