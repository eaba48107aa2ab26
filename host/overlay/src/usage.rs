//! How much room a plugin's data or cache takes.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{
    disk::{Disk, Kind, Stat},
    layer::Node,
    transaction::Transaction,
};

/// The cost of each name, so that a limit on bytes bounds their number too.
pub(crate) const ENTRY_BYTES: u64 = 1024;

pub(crate) fn charged_bytes(stat: &Stat) -> u64 {
    ENTRY_BYTES + if stat.kind == Kind::File { stat.size } else { 0 }
}

/// Returns everything beneath a folder, with no link followed.
pub(crate) fn list_recursively(folder: &Path) -> io::Result<Vec<(PathBuf, Stat)>> {
    let mut disk = Disk::default();
    let mut found = Vec::new();
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        for path in disk.list(&folder)?.into_keys().map(|name| folder.join(name)) {
            let Some(stat) = disk.stat(&path)? else { continue };
            pending.extend((stat.kind == Kind::Folder).then(|| path.clone()));
            found.push((path, stat));
        }
    }
    Ok(found)
}

impl Transaction {
    /// Returns the size that `folder` would have after the commit, if the commit makes it grow.
    pub fn grown_size(&self, folder: &Path) -> io::Result<Option<u64>> {
        let cost = |node: &Option<Node>| node.as_ref().map_or(0, |node| charged_bytes(&node.stat));
        let inside = || self.changes.iter().filter(|change| change.path.starts_with(folder));
        let removed: u64 = inside().map(|change| cost(&change.before)).sum();
        let added: u64 = inside().map(|change| cost(&change.after)).sum();
        if added <= removed {
            return Ok(None);
        }
        let present: u64 =
            list_recursively(folder)?.iter().map(|(_, stat)| charged_bytes(stat)).sum();
        Ok(Some(present + added - removed))
    }
}
