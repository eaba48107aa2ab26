//! What a record knows of an entry: enough to recognise it, and to make it again around its contents.

use std::io;

use agentos_os::xattrs::CONTENT_BOUND_NAMES;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    content::Digest,
    disk::{Disk, Kind},
    extended_metadata::ExtendedMetadata,
    layer::Node,
    read_set::TIMESTAMP_RESOLUTION_SECONDS,
    signature::ContentSignature,
};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RecordedNode {
    #[serde(rename = "shape")]
    pub(super) signature: ContentSignature,
    pub(super) mode: Option<u32>,
    pub(super) owner: Option<(u32, u32)>,
    /// Absent, like `inode`, for a file whose contents are new, unless a call set its times.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) modified: Option<(i64, i64)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) inode: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) extended: Option<ExtendedMetadata>,
}

impl RecordedNode {
    /// With `sets_times`, the modification time is recorded for any kind of entry.
    pub(super) fn of(node: &Node, sets_times: bool, disk: &mut Disk) -> io::Result<Self> {
        let is_untouched_file = node.keeps_time && node.stat.kind == Kind::File;
        let mut extended = node.extended.as_ref().map(|source| source.read(disk)).transpose()?;
        if let Some(ExtendedMetadata { attributes, .. }) =
            extended.as_mut().filter(|_| !node.keeps_time)
        {
            attributes.retain(|name, _| CONTENT_BOUND_NAMES.iter().all(|tied| name != tied));
        }
        Ok(Self {
            signature: ContentSignature::of(node, disk)?,
            mode: node.stat.mode,
            owner: node.stat.owner,
            modified: (is_untouched_file || sets_times).then_some(node.stat.modified),
            inode: is_untouched_file.then_some(node.stat.identity.1),
            extended,
        })
    }

    pub(super) fn kind(&self) -> Kind {
        match self.signature {
            ContentSignature::File { .. } => Kind::File,
            ContentSignature::Folder => Kind::Folder,
            ContentSignature::Link(_) => Kind::Link,
            ContentSignature::Special => Kind::Special,
        }
    }

    /// Returns the size of a file, and 0 for anything else.
    pub(super) fn size(&self) -> u64 {
        match self.signature {
            ContentSignature::File { size, .. } => size,
            _ => 0,
        }
    }

    pub(super) fn is_sparse(&self) -> bool {
        self.extended.as_ref().is_some_and(|extended| extended.sparse)
    }

    /// Returns whether the entry is a file with these bytes.
    pub(super) fn describes(&self, bytes: &[u8]) -> bool {
        matches!(&self.signature, ContentSignature::File { sha256, .. } if Digest::of(bytes).is_ok_and(|it| it == *sha256))
    }

    /// Returns whether `node` has these contents, whatever its mode.
    pub(super) fn matches(&self, node: &Node, disk: &mut Disk) -> io::Result<bool> {
        let may_match = self.kind() == node.stat.kind
            && (self.kind() != Kind::File || self.size() == node.stat.size);
        Ok(may_match && self.signature == ContentSignature::of(node, disk)?)
    }

    /// Returns whether `node` has this mode and these attributes, as far as they were recorded.
    pub(super) fn has_access_of(&self, node: &Node, disk: &mut Disk) -> io::Result<bool> {
        let extended = node.extended.as_ref().map(|source| source.read(disk)).transpose()?;
        Ok(self.mode.is_none_or(|mode| node.stat.mode == Some(mode))
            && self.extended.as_ref().zip(extended).is_none_or(|(then, now)| *then == now))
    }

    /// Returns whether `node` is still as it was at `recorded_at`. A file is read only if its time
    /// cannot tell.
    pub(super) fn is_intact(
        &self,
        node: &Node,
        recorded_at: Timestamp,
        disk: &mut Disk,
    ) -> io::Result<bool> {
        let stat = node.stat;
        let time_tells = self.modified == Some(stat.modified)
            && self.inode == Some(stat.identity.1)
            && self.size() == stat.size
            && recorded_at.as_second() - stat.modified.0 > TIMESTAMP_RESOLUTION_SECONDS;
        Ok(self.mode == stat.mode && (time_tells || self.matches(node, disk)?))
    }
}

/// Works like [`RecordedNode::matches`], where either may be absent.
pub(super) fn matches(
    recorded: &Option<RecordedNode>,
    node: &Option<Node>,
    disk: &mut Disk,
) -> io::Result<bool> {
    match (recorded, node) {
        (Some(recorded), Some(node)) => recorded.matches(node, disk),
        _ => Ok(recorded.is_none() && node.is_none()),
    }
}
