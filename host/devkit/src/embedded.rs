//! The contract, the SDKs, the templates and the `python` plugin's source, which this binary carries.

use std::{fs, path::Path};

use agentos_protocol::Failure;
use agentos_storage::files::{self, PathContext};

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// Returns the files below a folder of the repository, with their paths from there.
pub(crate) fn files_under(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(move |(path, contents)| {
        Some((path.strip_prefix(folder)?.strip_prefix('/')?, *contents))
    })
}

/// Copies `folder` into `destination`. A copy that matches is left alone, or Cargo would rebuild
/// it. Any other is replaced whole, so that no file of an older SDK stays behind.
pub(crate) fn refresh(folder: &str, destination: &Path) -> Result<(), Failure> {
    let copy = destination.join(folder);
    if files_under(folder)
        .all(|(path, wanted)| fs::read(copy.join(path)).is_ok_and(|it| it == wanted))
    {
        return Ok(());
    }
    files::if_present(fs::remove_dir_all(&copy)).path_context("remove", &copy)?;
    files_under(folder).try_for_each(|(path, contents)| write(&copy.join(path), contents))
}

/// Writes a project's file. Unlike the home's files, a project's get the user's usual permissions.
pub(crate) fn write(path: &Path, contents: &[u8]) -> Result<(), Failure> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent).path_context("create", parent)?;
    }
    fs::write(path, contents).path_context("write", path)
}

#[cfg(test)]
mod tests {
    use agentos_storage::files::FileStamp;

    use super::*;

    #[test]
    fn copy_is_replaced_only_when_it_differs() {
        let folder = tempfile::tempdir().unwrap();
        let [contract, stale] = ["wit/plugin.wit", "wit/old.wit"].map(|it| folder.path().join(it));
        refresh("wit", folder.path()).unwrap();
        let stamp = FileStamp::of(&contract);
        let original = fs::read(&contract).unwrap();
        refresh("wit", folder.path()).unwrap();
        assert_eq!(FileStamp::of(&contract), stamp);

        fs::write(&contract, "older").unwrap();
        fs::write(&stale, "older").unwrap();
        refresh("wit", folder.path()).unwrap();
        assert_eq!((fs::read(&contract).unwrap(), stale.exists()), (original, false));
    }
}
