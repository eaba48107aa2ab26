//! What a call saw on the disk, so that its commit can tell whether that still holds.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    content::Digest,
    disk::{Disk, Kind, Listing, Stat, unless_absent},
    layer::{self, Layer},
};

/// Timestamps are this coarse on FAT, and inodes are reused at once, so a file changed more
/// recently than this can change again and look the same. Such a file is compared by content.
pub(crate) const SETTLED_AFTER_SECONDS: i64 = 3;

/// Only the first sight of each thing counts: if a later one differed, so will the check.
#[derive(Default)]
pub(crate) struct Observed {
    entries: HashMap<PathBuf, Option<Stat>>,
    contents: HashMap<PathBuf, Digest>,
    listings: HashMap<PathBuf, Listing>,
    /// A folder whose changes are no conflict.
    pub(crate) except: Option<PathBuf>,
}

impl Observed {
    fn counts(&self, path: &Path) -> bool {
        self.except.as_ref().is_none_or(|folder| !path.starts_with(folder))
    }

    pub(crate) fn entry(&mut self, path: &Path, stat: Option<Stat>) {
        if self.counts(path) {
            self.entries.entry(path.into()).or_insert(stat);
        }
    }

    pub(crate) fn listing(&mut self, path: &Path, listing: &Listing) {
        if self.counts(path) {
            self.listings.entry(path.into()).or_insert_with(|| listing.clone());
        }
    }

    pub(crate) fn content(&mut self, path: &Path, disk: &mut Disk) -> io::Result<()> {
        let settled = |stat: &Stat| layer::now().0 - stat.changed.0 > SETTLED_AFTER_SECONDS;
        let seen = self.entries.get(path).and_then(Option::as_ref);
        if self.counts(path) && !seen.is_some_and(settled) && !self.contents.contains_key(path) {
            self.contents.insert(path.into(), Digest::of(disk.open(path)?)?);
        }
        Ok(())
    }

    /// A path that is no longer as it was seen.
    pub(crate) fn first_stale(&self, disk: &mut Disk) -> io::Result<Option<&Path>> {
        for (path, seen) in &self.entries {
            let same = match (seen, disk.stat(path)?) {
                // What a folder holds matters only to those who listed it.
                (Some(Stat { kind: Kind::Folder, .. }), Some(now)) => now.kind == Kind::Folder,
                (seen, now) => *seen == now,
            };
            if !same {
                return Ok(Some(path));
            }
        }
        for (path, seen) in &self.listings {
            if disk.list(path)? != *seen {
                return Ok(Some(path));
            }
        }
        for (path, seen) in &self.contents {
            if unless_absent(disk.open(path).and_then(Digest::of))?.as_ref() != Some(seen) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }
}

/// A folder and all that it holds, as they were at one moment.
#[derive(Clone)]
pub struct FolderSnapshot(pub(crate) Arc<Observed>);

impl FolderSnapshot {
    /// Walks the whole tree now, and follows no link.
    pub fn of(folder: &Path) -> io::Result<Self> {
        let mut layer = Layer::recording();
        let mut pending = vec![folder.to_owned()];
        while let Some(path) = pending.pop() {
            match layer.below(&path)?.map(|node| node.stat.kind) {
                Some(Kind::Folder) => {
                    pending.extend(layer.list(&path)?.into_keys().map(|name| path.join(name)));
                }
                Some(Kind::File) => drop(unless_absent(layer.open(&path))?),
                _ => {}
            }
        }
        Ok(Self(layer.observed.unwrap_or_default().into()))
    }

    /// Whether nothing has changed since. What cannot be checked counts as changed.
    pub fn is_current(&self) -> bool {
        matches!(self.0.first_stale(&mut Disk::default()), Ok(None))
    }
}
