//! The marks that Linux's overlayfs keeps in a layer: whiteouts and `user.overlay.*` attributes.

use std::{
    fs::Metadata,
    io,
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::Path,
};

const ATTRIBUTE_PREFIX: &str = "user.overlay.";
const ORIGIN_ATTRIBUTE: &str = "user.overlay.origin";
const OPAQUE_ATTRIBUTE: &str = "user.overlay.opaque";

/// Makes an entry that hides the one of the same name in the layers below.
#[cfg(target_os = "linux")]
pub fn create_whiteout(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, FileType, Mode, mknodat};

    Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}

/// Fails, since only Linux has whiteouts.
#[cfg(not(target_os = "linux"))]
pub fn create_whiteout(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Returns whether an entry stands for a deletion.
pub fn is_whiteout(metadata: &Metadata) -> bool {
    metadata.file_type().is_char_device() && metadata.rdev() == 0
}

/// Returns whether a folder replaces the one below it, and does not merge with it.
pub fn is_opaque(folder: &Path) -> io::Result<bool> {
    Ok(xattr::get(folder, OPAQUE_ATTRIBUTE)?.is_some_and(|value| value == b"y"))
}

/// Returns whether a file began as a copy of one in a lower layer, under any name.
pub fn is_copied_up(file: &Path) -> bool {
    matches!(xattr::get(file, ORIGIN_ATTRIBUTE), Ok(Some(_)))
}

/// Removes the attributes that overlayfs gave an entry. That needs the right to write it.
pub fn remove_attributes(path: &Path) -> io::Result<()> {
    xattr::list(path)?
        .filter(|name| name.as_encoded_bytes().starts_with(ATTRIBUTE_PREFIX.as_bytes()))
        .try_for_each(|name| xattr::remove(path, name))
}
