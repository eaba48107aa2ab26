//! What a call saw on the disk, so that its commit can tell whether that still holds.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use crate::{
    content::Digest,
    disk::{DirListing, Disk, Kind, Stat, none_if_absent, now},
};

/// Timestamps are this coarse on FAT, and inodes are reused at once, so a file changed more
/// recently than this can change again and look the same. Such a file is compared by content.
pub(crate) const TIMESTAMP_RESOLUTION_SECONDS: i64 = 3;

/// The entries, listings and contents that a call has read. Only the first read of each counts: if
/// a later one differed, so will the check.
#[derive(Default)]
pub(crate) struct ReadSet {
    entries: HashMap<PathBuf, Option<Stat>>,
    contents: HashMap<PathBuf, Digest>,
    listings: HashMap<PathBuf, DirListing>,
    /// What the call's workers have read.
    pub(crate) forks: Vec<Self>,
    /// A folder whose changes are no conflict.
    pub(crate) ignored_folder: Option<PathBuf>,
}

impl ReadSet {
    /// Returns an empty set that tracks the same paths.
    pub(crate) fn fork(&self) -> Self {
        Self { ignored_folder: self.ignored_folder.clone(), ..Self::default() }
    }

    fn is_tracked(&self, path: &Path) -> bool {
        self.ignored_folder.as_ref().is_none_or(|folder| !path.starts_with(folder))
    }

    pub(crate) fn record_entry(&mut self, path: &Path, stat: Option<Stat>) {
        if self.is_tracked(path) {
            self.entries.entry(path.into()).or_insert(stat);
        }
    }

    pub(crate) fn record_listing(&mut self, path: &Path, listing: &DirListing) {
        if self.is_tracked(path) {
            self.listings.entry(path.into()).or_insert_with(|| listing.clone());
        }
    }

    pub(crate) fn record_content(&mut self, path: &Path, disk: &mut Disk) -> io::Result<()> {
        let settled = |stat: &Stat| now().0 - stat.changed.0 > TIMESTAMP_RESOLUTION_SECONDS;
        let seen = self.entries.get(path).and_then(Option::as_ref);
        if self.is_tracked(path) && !seen.is_some_and(settled) && !self.contents.contains_key(path)
        {
            self.contents.insert(path.into(), Digest::of(disk.open(path)?)?);
        }
        Ok(())
    }

    /// Returns a path that is no longer as it was seen.
    pub(crate) fn first_stale(&self, disk: &mut Disk) -> io::Result<Option<&Path>> {
        for (path, seen) in &self.entries {
            let same = match (seen, disk.stat(path)?) {
                // What a folder holds matters only to those who listed it.
                (Some(Stat { kind: Kind::Folder, .. }), Some(current)) => {
                    current.kind == Kind::Folder
                }
                (seen, current) => *seen == current,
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
            if none_if_absent(disk.open(path).and_then(Digest::of))?.as_ref() != Some(seen) {
                return Ok(Some(path));
            }
        }
        self.forks.iter().find_map(|fork| fork.first_stale(disk).transpose()).transpose()
    }
}
