//! Operations on real paths that never touch the disk.

use std::{ffi::OsStr, path::Path};

use agentos_os::files::OsStrExt;

/// Returns the folder and the name of a real path, at a fraction of what `Path`'s own methods cost.
pub(crate) fn split(path: &Path) -> Option<(&Path, &OsStr)> {
    let bytes = path.as_os_str().as_bytes();
    match bytes.iter().rposition(|byte| *byte == b'/').map(|slash| (slash, &bytes[slash + 1..])) {
        Some((slash, name)) if !matches!(name, b"" | b"." | b"..") => {
            Some((OsStr::from_bytes(&bytes[..slash.max(1)]).as_ref(), OsStr::from_bytes(name)))
        }
        _ => path.parent().zip(path.file_name()),
    }
}

/// Does what `Path::starts_with` does, for paths that are already clean, at a fraction of its cost.
pub(crate) fn is_within(path: &Path, root: &Path) -> bool {
    let root = root.as_os_str().as_encoded_bytes();
    let rest = path.as_os_str().as_encoded_bytes().strip_prefix(root);
    rest.is_some_and(|rest| matches!(rest, [] | [b'/', ..]) || root == b"/")
}

/// Returns `path` as it is shown to someone who works in `folder`.
pub(crate) fn relative<'a>(path: &'a Path, folder: &Path) -> &'a Path {
    path.strip_prefix(folder).ok().filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path)
}
