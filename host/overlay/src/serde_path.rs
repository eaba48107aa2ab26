//! Stores a path as a string, or as an array of bytes when it is not UTF-8.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use agentos_os::files::{OsStrExt, OsStringExt};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    match path.to_str() {
        Some(text) => text.serialize(serializer),
        None => path.as_os_str().as_bytes().serialize(serializer),
    }
}

pub(crate) fn deserialize<'a, D: Deserializer<'a>>(source: D) -> Result<PathBuf, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes(Vec<u8>),
    }

    Ok(match Stored::deserialize(source)? {
        Stored::Text(text) => text.into(),
        Stored::Bytes(bytes) => OsString::from_vec(bytes).into(),
    })
}

/// A path that is stored in this way, for use inside other types.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StoredPath(#[serde(with = "self")] pub PathBuf);
