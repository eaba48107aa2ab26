//! The temporary folder that stands in for a home.

use std::{
    env,
    fs::Permissions,
    path::{Path, PathBuf},
};

use agentos_os::files::PermissionsExt;
use agentos_protocol::Failure;
use agentos_storage::files::PathContext;

/// A folder that only this user can enter. It is removed when this is dropped.
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub(crate) fn new() -> Result<Self, Failure> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("agentos-").permissions(private).tempdir();
        let folder = folder.path_context("create a folder in", &env::temp_dir());
        let fix = "Set TMPDIR to a folder that you can write, or give the builder a home.";
        Ok(Self(folder.map_err(|failure| failure.hint(fix))?.keep()))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn remove(&self) {
        // Commands' layers have folders with no permissions, which `TempDir` would leave behind.
        // There is nobody left to tell of a failure.
        agentos_overlay::remove_tree(&self.0).ok();
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.remove();
    }
}
