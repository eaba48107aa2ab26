//! The marks that Linux's overlayfs keeps in a layer: whiteouts and `user.overlay.*` attributes.

use std::{io, path::Path};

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

/// What overlayfs's attributes said of an entry.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// The folder replaces the one below it, and does not merge with it.
    pub is_opaque: bool,
    /// The entry began as a copy of one in a lower layer, under any name.
    pub is_copied_up: bool,
}

/// Removes the attributes that overlayfs gave an entry. That needs the right to write it.
pub fn take_marks(path: &Path) -> io::Result<Marks> {
    let mut marks = Marks::default();
    for name in xattr::list(path)? {
        if name.as_encoded_bytes().starts_with(ATTRIBUTE_PREFIX.as_bytes()) {
            marks.is_copied_up |= name == ORIGIN_ATTRIBUTE;
            marks.is_opaque |=
                name == OPAQUE_ATTRIBUTE && xattr::get(path, &name)?.is_some_and(|it| it == b"y");
            xattr::remove(path, name)?;
        }
    }
    Ok(marks)
}
