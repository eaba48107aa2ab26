//! Extended attributes. On Linux they hold a file's ACL too.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, ErrorKind},
};

use xattr::FileExt;

/// Values by name.
pub type Attributes = BTreeMap<OsString, Vec<u8>>;

/// The attributes that vouch for particular contents, so the system itself drops or renews them at
/// a write.
pub const CONTENT_BOUND_NAMES: [&str; 3] = ["security.capability", "security.evm", "security.ima"];

/// Returns none on a file system that has no such thing.
pub fn read(file: &File) -> io::Result<Attributes> {
    let mut attributes = Attributes::new();
    let names = match file.list_xattr() {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(attributes),
        names => names?,
    };
    for name in names {
        if let Some(value) = file.get_xattr(&name)? {
            attributes.insert(name, value);
        }
    }
    Ok(attributes)
}

/// Leaves the file with exactly `wanted`, and so without an ACL that it inherited from its folder.
pub fn replace(file: &File, wanted: &Attributes) -> io::Result<()> {
    let present = read(file)?;
    for name in present.keys().filter(|name| !wanted.contains_key(*name)) {
        ignore_if_system_managed(name, file.remove_xattr(name))?;
    }
    // In reverse, `user.*` comes before the ACL, which may take away the right to set those.
    for (name, value) in wanted.iter().rev().filter(|it| present.get(it.0) != Some(it.1)) {
        ignore_if_system_managed(name, file.set_xattr(name, value))?;
    }
    Ok(())
}

/// The system assigns labels of its own, which most users may not set or remove.
fn ignore_if_system_managed(name: &OsStr, outcome: io::Result<()>) -> io::Result<()> {
    let is_managed = ["security.", "com.apple."]
        .iter()
        .any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()));
    match outcome {
        Err(error) if !is_managed => {
            let problem = format!("its attribute {} cannot be kept: {error}", name.display());
            Err(io::Error::new(error.kind(), problem))
        }
        _ => Ok(()),
    }
}
