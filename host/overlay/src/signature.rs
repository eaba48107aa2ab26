//! Identifies an entry's contents without holding them.

use std::{io, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    content::Digest,
    disk::Disk,
    layer::{Node, NodeBody},
    serde_path,
};

/// An entry's kind, with a file's digest or a link's target.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ContentSignature {
    File { size: u64, sha256: Digest },
    Folder,
    Link(#[serde(with = "serde_path")] PathBuf),
    Special,
}

impl ContentSignature {
    pub(crate) fn of(node: &Node, disk: &mut Disk) -> io::Result<Self> {
        Ok(match &node.body {
            NodeBody::File(content) => {
                Self::File { size: node.stat.size, sha256: content.digest(disk)? }
            }
            NodeBody::Folder => Self::Folder,
            NodeBody::Link(target) => Self::Link(target.clone()),
            NodeBody::Special => Self::Special,
        })
    }
}
