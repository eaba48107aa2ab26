//! What a record knows of an entry: enough to recognise it, and to make it again around its contents.

use std::{io, path::PathBuf};

use agentos_os::attributes::TIED_TO_CONTENTS;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::any_path;
use crate::{
    content::Digest,
    disk::{Disk, Kind},
    extended::Extended,
    layer::{Body, Node},
    observed::SETTLED_AFTER_SECONDS,
};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) shape: Shape,
    pub(super) mode: Option<u32>,
    pub(super) owner: Option<(u32, u32)>,
    /// With `inode`, absent for a file whose contents are new.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) modified: Option<(i64, i64)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) inode: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) extended: Option<Extended>,
}

/// Enough to recognise an entry.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Shape {
    File { size: u64, sha256: Digest },
    Folder,
    Link(#[serde(with = "any_path")] PathBuf),
    Special,
}

impl Shape {
    pub(crate) fn of(node: &Node, disk: &mut Disk) -> io::Result<Self> {
        Ok(match &node.body {
            Body::File(content) => {
                Self::File { size: node.stat.size, sha256: content.digest(disk)? }
            }
            Body::Folder => Self::Folder,
            Body::Link(target) => Self::Link(target.clone()),
            Body::Special => Self::Special,
        })
    }
}

impl Mark {
    pub(super) fn of(node: &Node, disk: &mut Disk) -> io::Result<Self> {
        let is_untouched_file = node.keeps_time && node.stat.kind == Kind::File;
        let mut extended = node.extended.as_ref().map(|source| source.read(disk)).transpose()?;
        if let Some(Extended { attributes, .. }) = extended.as_mut().filter(|_| !node.keeps_time) {
            attributes.retain(|name, _| TIED_TO_CONTENTS.iter().all(|tied| name != tied));
        }
        Ok(Self {
            shape: Shape::of(node, disk)?,
            mode: node.stat.mode,
            owner: node.stat.owner,
            modified: is_untouched_file.then_some(node.stat.modified),
            inode: is_untouched_file.then_some(node.stat.identity.1),
            extended,
        })
    }

    pub(super) fn kind(&self) -> Kind {
        match self.shape {
            Shape::File { .. } => Kind::File,
            Shape::Folder => Kind::Folder,
            Shape::Link(_) => Kind::Link,
            Shape::Special => Kind::Special,
        }
    }

    /// Returns the size of a file, and 0 for anything else.
    pub(super) fn size(&self) -> u64 {
        match self.shape {
            Shape::File { size, .. } => size,
            _ => 0,
        }
    }

    pub(super) fn is_sparse(&self) -> bool {
        self.extended.as_ref().is_some_and(|extended| extended.sparse)
    }

    /// Whether it is a file with these bytes.
    pub(super) fn describes(&self, bytes: &[u8]) -> bool {
        matches!(&self.shape, Shape::File { sha256, .. } if Digest::of(bytes).is_ok_and(|it| it == *sha256))
    }

    /// Whether `node` has these contents, whatever its mode.
    pub(super) fn matches(&self, node: &Node, disk: &mut Disk) -> io::Result<bool> {
        let may_match = self.kind() == node.stat.kind
            && (self.kind() != Kind::File || self.size() == node.stat.size);
        Ok(may_match && self.shape == Shape::of(node, disk)?)
    }

    /// Whether `node` has this mode and these attributes, as far as they were recorded.
    pub(super) fn has_access_of(&self, node: &Node, disk: &mut Disk) -> io::Result<bool> {
        let extended = node.extended.as_ref().map(|source| source.read(disk)).transpose()?;
        Ok(self.mode.is_none_or(|mode| node.stat.mode == Some(mode))
            && self.extended.as_ref().zip(extended).is_none_or(|(then, now)| *then == now))
    }

    /// Whether `node` is still as it was at `marked`. A file is read only if its time cannot tell.
    pub(super) fn is_intact(
        &self,
        node: &Node,
        marked: Timestamp,
        disk: &mut Disk,
    ) -> io::Result<bool> {
        let stat = node.stat;
        let time_tells = self.modified == Some(stat.modified)
            && self.inode == Some(stat.identity.1)
            && self.size() == stat.size
            && marked.as_second() - stat.modified.0 > SETTLED_AFTER_SECONDS;
        Ok(self.mode == stat.mode && (time_tells || self.matches(node, disk)?))
    }
}

/// Like [`Mark::matches`], where either may be absent.
pub(super) fn matches(
    mark: &Option<Mark>,
    node: &Option<Node>,
    disk: &mut Disk,
) -> io::Result<bool> {
    match (mark, node) {
        (Some(mark), Some(node)) => mark.matches(node, disk),
        _ => Ok(mark.is_none() && node.is_none()),
    }
}
