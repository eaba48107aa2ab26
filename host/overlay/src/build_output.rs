//! Recognises the folders that build tools fill, which have no diff and no place in the journal.

use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
};

use crate::paths::split;

const FOLDER_NAMES: [&str; 3] = ["node_modules", "__pycache__", "site-packages"];
const CACHE_MARKER: &str = "CACHEDIR.TAG";
const ENVIRONMENT_MARKER: &str = "pyvenv.cfg";
/// All that a virtual environment has at its top. With anything else, it is somebody's project too.
const ENVIRONMENT_ENTRIES: &str =
    "bin etc include lib lib64 man share pyvenv.cfg CACHEDIR.TAG .gitignore .lock";
/// Folders that builds often fill and nothing marks.
const LIKELY_NAMES: [&str; 4] = ["build", "dist", "obj", "out"];

/// Returns whether a folder is build output. `contents` is where its entries are on the disk.
pub(crate) fn is_root(folder: &Path, contents: &Path) -> bool {
    let holds = |name: &str| contents.join(name).symlink_metadata().is_ok();
    let names = || fs::read_dir(contents).into_iter().flatten().flatten().map(|it| it.file_name());
    is_root_with(folder, holds, names)
}

/// Works like [`is_root`], given ways to ask whether the folder holds a name, and for all its names.
pub(crate) fn is_root_with<I: Iterator<Item = OsString>>(
    folder: &Path,
    holds: impl Fn(&str) -> bool,
    names: impl FnOnce() -> I,
) -> bool {
    let name = folder.file_name().unwrap_or_default();
    match () {
        () if FOLDER_NAMES.iter().any(|known| name == *known) => true,
        () if crate::git::is_repository_data(folder) => false,
        () if holds(ENVIRONMENT_MARKER) => {
            names().all(|name| environment_entries().any(|it| name == it))
        }
        () => holds(CACHE_MARKER),
    }
}

/// Returns the parts of the virtual environment at `folder`, if that now holds other things too.
pub(crate) fn parts_of_shared_environment(folder: &Path) -> Option<impl Iterator<Item = PathBuf>> {
    let is_shared = folder.join(ENVIRONMENT_MARKER).exists() && !is_root(folder, folder);
    is_shared.then(|| environment_entries().map(|name| folder.join(name)))
}

fn environment_entries() -> impl Iterator<Item = &'static str> {
    ENVIRONMENT_ENTRIES.split(' ')
}

pub(crate) fn is_marker(name: &OsStr) -> bool {
    [CACHE_MARKER, ENVIRONMENT_MARKER].iter().any(|marker| name.eq_ignore_ascii_case(marker))
}

/// Returns the one of `roots` that `path` is, or is inside.
pub(crate) fn root_of<'a>(path: &Path, roots: &'a BTreeSet<PathBuf>) -> Option<&'a PathBuf> {
    if roots.is_empty() {
        return None;
    }
    let mut above = std::iter::successors(Some(path), |path| Some(split(path)?.0));
    above.find_map(|folder| roots.get(folder))
}

/// Returns whether a file outside any marked folder was probably made by a build.
pub(crate) fn is_likely_product(relative_path: &Path, first_bytes: &[u8]) -> bool {
    let mut folders = relative_path.parent().into_iter().flatten();
    first_bytes.contains(&0) || folders.any(|name| LIKELY_NAMES.iter().any(|known| name == *known))
}
