//! One folder of the cache. Nothing in it is needed, so a failure here is only logged.

use std::{fs, io, time::SystemTime};

use agentos_sdk::{
    context::{Level, log},
    files,
};
use disk::File;

use crate::paths;

/// How many searched folders keep their index.
const MAX_INDEXES: usize = 32;

pub(crate) struct CacheDir(String);

impl CacheDir {
    pub(crate) fn named(name: &str) -> Self {
        Self(format!("{}/{name}", paths::cache()))
    }

    pub(crate) fn for_index(key: u64) -> Self {
        Self::named(&format!("indexes/{key:016x}"))
    }

    pub(crate) fn names(&self, ending: &str) -> Vec<String> {
        let entries = ok_or_log(files::list(&self.0));
        let names = entries.into_iter().flatten().map(|entry| entry.name);
        names.filter(|name| name.ends_with(ending)).collect()
    }

    pub(crate) fn open(&self, name: &str) -> Option<File> {
        ok_or_log(File::open(self.path(name)))
    }

    pub(crate) fn read(&self, name: &str) -> Option<Vec<u8>> {
        ok_or_log(self.open(name)?.read(0, usize::MAX))
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> bool {
        let written = fs::create_dir_all(&self.0).and_then(|()| fs::write(self.path(name), bytes));
        ok_or_log(written).is_some()
    }

    pub(crate) fn remove(&self, name: &str) {
        ok_or_log(fs::remove_file(self.path(name)));
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.0)
    }
}

/// Drops the indexes that changed longest ago, since nothing tells when a folder is gone for good.
pub(crate) fn evict_old_indexes() {
    let indexes = CacheDir::named("indexes");
    let mut paths: Vec<_> = indexes.names("").iter().map(|name| indexes.path(name)).collect();
    let Some(excess) = (paths.len() + 1).checked_sub(MAX_INDEXES) else { return };
    let modified = |path: &String| fs::metadata(path).and_then(|it| it.modified());
    paths.sort_by_cached_key(|path| modified(path).unwrap_or(SystemTime::UNIX_EPOCH));
    for path in paths.iter().take(excess) {
        ok_or_log(fs::remove_dir_all(path));
    }
}

fn ok_or_log<T>(outcome: io::Result<T>) -> Option<T> {
    if let Err(error) = &outcome
        && error.kind() != io::ErrorKind::NotFound
    {
        log(Level::Info, format_args!("cannot use the cache: {error}"));
    }
    outcome.ok()
}
