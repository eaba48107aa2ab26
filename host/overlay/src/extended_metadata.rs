//! What a file has beyond its contents and its `stat`, and would lose in being replaced by a copy.

use std::{
    ffi::OsString,
    io::{self, ErrorKind},
    path::PathBuf,
    sync::Arc,
};

use agentos_os::{
    files::{MetadataExt, OsStringExt},
    xattrs::{self, Attributes},
};
use data_encoding::BASE64;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use crate::disk::Disk;

/// The unit of `st_blocks`.
pub(crate) const BLOCK_BYTES: u64 = 512;
/// Some file systems keep a small file's bytes in its inode, where they count as no blocks.
const MIN_HOLE_BYTES: u64 = 4096;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ExtendedMetadata {
    #[serde(default, skip_serializing_if = "Attributes::is_empty")]
    #[serde(serialize_with = "encode", deserialize_with = "decode")]
    pub(crate) attributes: Attributes,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) sparse: bool,
}

/// The source of a node's [`ExtendedMetadata`]. It is read only for a commit.
#[derive(Clone)]
pub(crate) enum ExtendedSource {
    Disk(PathBuf),
    Recorded(Arc<ExtendedMetadata>),
}

impl ExtendedSource {
    pub(crate) fn read(&self, disk: &mut Disk) -> io::Result<ExtendedMetadata> {
        let file = match self {
            Self::Recorded(extended) => return Ok(ExtendedMetadata::clone(extended)),
            Self::Disk(path) => match disk.open(path) {
                // An empty folder can be removed by someone who may not read it.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Ok(ExtendedMetadata::default());
                }
                file => file?,
            },
        };
        let metadata = file.metadata()?;
        let allocated = metadata.blocks() * BLOCK_BYTES;
        let sparse = metadata.is_file() && allocated + MIN_HOLE_BYTES <= metadata.len();
        Ok(ExtendedMetadata { attributes: xattrs::read(&file)?, sparse })
    }
}

fn encode<S: Serializer>(attributes: &Attributes, serializer: S) -> Result<S::Ok, S::Error> {
    let pairs = attributes.iter().map(|(name, value)| [name.as_encoded_bytes(), value]);
    serializer.collect_seq(pairs.map(|pair| pair.map(|bytes| BASE64.encode(bytes))))
}

fn decode<'a, D: Deserializer<'a>>(source: D) -> Result<Attributes, D::Error> {
    let bytes = |text: String| BASE64.decode(text.as_bytes()).map_err(D::Error::custom);
    let pairs = Vec::<(String, String)>::deserialize(source)?.into_iter();
    pairs.map(|(name, value)| Ok((OsString::from_vec(bytes(name)?), bytes(value)?))).collect()
}
