//! `rescued/` in the journal: the only copies of people's edits. Nothing but a person deletes them.

use std::{
    fs::File,
    io::{self, Seek},
    path::{Path, PathBuf},
};

use agentos_os::files::OpenOptionsExt;
use agentos_storage::files;

use super::fail_point::fail_point;
use crate::{content::copy_with_holes, disk::Disk};

/// Copies files into a folder of one commit's own, under the paths that they had.
pub(super) struct RescueFolder<'a> {
    pub(super) folder: PathBuf,
    working_folder: &'a Path,
}

impl<'a> RescueFolder<'a> {
    pub(super) fn new(journal: &Path, name: &str, working_folder: &'a Path) -> Self {
        Self { folder: journal.join("rescued").join(name), working_folder }
    }

    /// Copies `source`, which holds a version of the file at `path`. Returns the copy's path.
    pub(super) fn copy(&self, source: &Path, path: &Path, disk: &mut Disk) -> io::Result<PathBuf> {
        let inside = path.strip_prefix(self.working_folder).or_else(|_| path.strip_prefix("/"));
        let mut copy = self.folder.join(inside.unwrap_or(path));
        while copy.exists() {
            copy.as_mut_os_string().push("~");
        }
        fail_point()?;
        files::create_folder(copy.parent().unwrap_or(&self.folder)).map_err(io::Error::other)?;
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&copy)?;
        copy_with_holes(disk.open(source)?, &mut file)?;
        let length = file.stream_position()?;
        file.set_len(length)?;
        file.sync_all()?;
        files::sync_parent(&copy).map_err(io::Error::other)?;
        Ok(copy)
    }
}
