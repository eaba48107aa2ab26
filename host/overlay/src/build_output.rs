//! Recognises the folders that build tools fill, which have no diff and no place in the journal.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use crate::paths::split;

const FOLDER_NAMES: [&str; 2] = ["node_modules", "__pycache__"];
/// A folder that holds one of these is a cache or a virtual environment.
pub(crate) const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
/// Folders that builds often fill and nothing marks.
const LIKELY_NAMES: [&str; 4] = ["build", "dist", "obj", "out"];

/// Returns whether a folder is build output, given a way to ask whether it holds a name.
pub(crate) fn is_root(folder: &Path, mut holds: impl FnMut(&str) -> bool) -> bool {
    let name = folder.file_name().unwrap_or_default();
    FOLDER_NAMES.iter().any(|known| name == *known)
        || (!crate::git::is_repository_data(folder) && MARKERS.iter().any(|marker| holds(marker)))
}

pub(crate) fn is_marker(name: &OsStr) -> bool {
    MARKERS.iter().any(|marker| name.eq_ignore_ascii_case(marker))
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
