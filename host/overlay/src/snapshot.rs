//! Detects changes to a whole folder, such as the data that a service holds in memory.

use std::{io, path::Path, sync::Arc};

use crate::{
    disk::{Disk, Kind, none_if_absent},
    layer::Layer,
    read_set::ReadSet,
};

/// A folder and all that it holds, as they were at one moment.
#[derive(Clone)]
pub struct FolderSnapshot(pub(crate) Arc<ReadSet>);

impl FolderSnapshot {
    /// Walks the whole tree now, and follows no link.
    pub fn of(folder: &Path) -> io::Result<Self> {
        let mut layer = Layer::tracking_reads();
        let mut pending = vec![folder.to_owned()];
        while let Some(path) = pending.pop() {
            match layer.lower_node(&path)?.map(|node| node.stat.kind) {
                Some(Kind::Folder) => {
                    pending.extend(layer.list(&path)?.into_keys().map(|name| path.join(name)));
                }
                Some(Kind::File) => drop(none_if_absent(layer.open(&path))?),
                _ => {}
            }
        }
        Ok(Self(layer.read_set.unwrap_or_default().into()))
    }

    /// Returns whether nothing has changed since. What cannot be checked counts as changed.
    pub fn is_current(&self) -> bool {
        matches!(self.0.first_stale(&mut Disk::default()), Ok(None))
    }
}
