//! Writes that land whole or not at all, and errors that name their file.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
};

use agentos_os::files::{DirBuilderExt, MetadataExt};
use agentos_protocol::Failure;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

/// Names the file in an I/O error.
pub trait PathContext<T> {
    /// Turns an error into a failure with the message "cannot VERB PATH: CAUSE".
    fn path_context(self, verb: &str, path: &Path) -> Result<T, Failure>;
}

impl<T> PathContext<T> for io::Result<T> {
    fn path_context(self, verb: &str, path: &Path) -> Result<T, Failure> {
        self.map_err(|error| Failure::failed(format!("cannot {verb} {}: {error}", path.display())))
    }
}

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Removes a file, unless it is gone already.
pub fn remove(path: &Path) -> Result<(), Failure> {
    if_present(fs::remove_file(path)).path_context("remove", path).map(drop)
}

/// Creates a folder and its parents, closed to other users.
pub fn create_folder(path: &Path) -> Result<(), Failure> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path).path_context("create", path)
}

/// Returns a folder's entries, sorted. A missing folder has none.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let entries =
        if_present(fs::read_dir(folder)).path_context("list", folder)?.into_iter().flatten();
    let paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
    let mut paths = paths.path_context("list", folder)?;
    paths.sort();
    Ok(paths)
}

/// Replaces a file in one step, with mode 0600. Missing parents are created.
pub fn write(path: &Path, contents: &[u8]) -> Result<(), Failure> {
    write_from(path, contents)
}

/// Works like [`write`], with all that a reader gives.
pub fn write_from(path: &Path, contents: impl Read) -> Result<(), Failure> {
    let staged = stage(path, contents)?;
    staged.persist(path).map_err(io::Error::from).path_context("write", path)?;
    sync_parent(path)
}

/// Works like [`write`], but leaves an existing file alone and returns `false`.
pub fn write_new(path: &Path, contents: &[u8]) -> Result<bool, Failure> {
    match stage(path, contents)?.persist_noclobber(path).map_err(io::Error::from) {
        Ok(_) => sync_parent(path).map(|()| true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error).path_context("write", path),
    }
}

fn stage(path: &Path, mut contents: impl Read) -> Result<NamedTempFile, Failure> {
    let folder = parent(path);
    create_folder(folder)?;
    let mut staged = NamedTempFile::new_in(folder).path_context("write", path)?;
    io::copy(&mut contents, staged.as_file_mut())
        .and_then(|_| staged.as_file().sync_all())
        .path_context("write", path)?;
    Ok(staged)
}

/// Makes a file's creation, removal or new name survive a power cut.
pub fn sync_parent(path: &Path) -> Result<(), Failure> {
    File::open(parent(path)).and_then(|folder| folder.sync_all()).path_context("sync", parent(path))
}

pub(crate) fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if folder.as_os_str().is_empty() => Path::new("."),
        folder => folder.unwrap_or(path),
    }
}

/// Differs once a file has been changed or replaced, without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl FileStamp {
    /// Returns a file's stamp, or `None` when there is no such file.
    pub fn of(path: &Path) -> Result<Option<Self>, Failure> {
        let found = if_present(fs::metadata(path)).path_context("read", path)?;
        Ok(found.map(|file| Self {
            inode: file.ino(),
            size: file.size(),
            changed: (file.ctime(), file.ctime_nsec()),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn write_new_keeps_an_existing_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a/b.txt");
        assert_eq!(write_new(&path, b"first"), Ok(true));
        assert_eq!(write_new(&path, b"second"), Ok(false));
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(entries(parent(&path)), Ok(vec![path]));
    }
}
