//! A folder that lasts as long as its owner, and is swept away if that is killed.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use agentos_os::files::{MetadataExt, PermissionsExt};
use agentos_protocol::{Failure, Id};
use agentos_storage::{Lock, files};

use crate::extended_metadata::BLOCK_BYTES;

const LOCK_EXTENSION: &str = "lock";

/// A private folder that is deleted when this is dropped.
pub struct ScratchFolder {
    path: PathBuf,
    _lock: Lock,
}

impl ScratchFolder {
    /// Creates a folder with a new name in `parent`.
    pub(crate) fn create(parent: &Path) -> Result<Self, Failure> {
        let path = parent.join(Id::random().to_string());
        // First, so that no sweep finds the folder unlocked.
        let lock = Lock::acquire(&path.with_extension(LOCK_EXTENSION))?;
        files::create_folder(&path)?;
        Ok(Self { path, _lock: lock })
    }

    /// Returns the folder's real path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Deletes the folders in `parent` whose owners have gone, once `settle` has succeeded.
    pub(crate) fn sweep(
        parent: &Path,
        settle: impl Fn() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        for path in files::entries(parent)?.into_iter().filter(|path| path.extension().is_none()) {
            if let Some(lock) = Lock::try_acquire(&path.with_extension(LOCK_EXTENSION))? {
                settle()?;
                drop(Self { path, _lock: lock });
            }
        }
        Ok(())
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        // What is left is found by a later sweep.
        remove_tree(&self.path).ok();
        fs::remove_file(self.path.with_extension(LOCK_EXTENSION)).ok();
    }
}

/// Removes an entry with all that it holds, whatever their modes. It need not exist.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let Some(metadata) = files::if_present(path.symlink_metadata())? else { return Ok(()) };
    if !metadata.is_dir() {
        return fs::remove_file(path);
    }
    fs::remove_dir_all(path).or_else(|_| {
        fs::set_permissions(path, PermissionsExt::from_mode(0o700))?;
        fs::read_dir(path)?.try_for_each(|entry| remove_tree(&entry?.path()))?;
        fs::remove_dir(path)
    })
}

/// Returns the bytes that a tree takes on the disk, as far as it can be read.
pub fn disk_usage(path: &Path) -> u64 {
    let mut bytes = 0;
    let mut pending = vec![path.to_owned()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            bytes += metadata.blocks() * BLOCK_BYTES;
            pending.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    bytes
}
