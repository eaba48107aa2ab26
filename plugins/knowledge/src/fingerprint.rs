//! Tells from their metadata whether files have changed. That is most of a search, so workers share it.

use std::time::Duration;

use agentos_sdk::{
    Result,
    files::{self, Stat},
    parallel::Worker,
};
use text_util::document::{MAX_DOCUMENT_MIB, has_document_name};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Longer than any book. A file is held in memory whole, and read again for each result.
const MAX_FILE_BYTES: usize = 8 << 20;
/// The coarsest clock of a file system, FAT's, ticks every 2 seconds. Until it has ticked, a
/// second edit may leave a file's size and time as they were.
const MTIME_GRANULARITY: Duration = Duration::from_millis(2100);

/// A file's size, its fingerprint and whether that is settled, `None` for what is no file, or why it is
/// left out. A tuple is the shortest in JSON.
pub(crate) type Examined = Result<Option<(u64, u64, bool)>, String>;

pub(crate) struct Fingerprinter {
    pub(crate) prefix: String,
    pub(crate) now: Duration,
}

impl Worker for Fingerprinter {
    type Setup = (String, Duration);
    type Task = Vec<String>;
    type Output = Vec<Examined>;

    fn new((prefix, now): Self::Setup) -> Result<Self> {
        Ok(Self { prefix, now })
    }

    fn run(&mut self, names: Vec<String>) -> Result<Vec<Examined>> {
        Ok(self.examine_all(&names))
    }
}

impl Fingerprinter {
    pub(crate) fn examine_all(&self, names: &[String]) -> Vec<Examined> {
        let paths: Vec<_> =
            names.iter().map(|name| [self.prefix.as_str(), name].concat()).collect();
        let stats = names.iter().zip(files::stat_many(&paths));
        stats.map(|(name, stat)| self.examine(name, &stat.map_err(|it| it.to_string())?)).collect()
    }

    pub(crate) fn examine(&self, name: &str, stat: &Stat) -> Examined {
        let &Stat { is_file, size, modified, changed } = stat;
        if size > max_bytes(name) as u64 {
            return Err(format!("over {} MiB", max_bytes(name) >> 20));
        }
        let fingerprint = hash(name, [size, modified.as_nanos() as u64, changed.as_nanos() as u64]);
        Ok(is_file.then(|| (size, fingerprint, self.now.abs_diff(modified) > MTIME_GRANULARITY)))
    }
}

pub(crate) fn max_bytes(name: &str) -> usize {
    if has_document_name(name) { MAX_DOCUMENT_MIB << 20 } else { MAX_FILE_BYTES }
}

pub(crate) fn hash<const COUNT: usize>(name: &str, numbers: [u64; COUNT]) -> u64 {
    let seed = xxh3_64_with_seed(numbers.map(u64::to_le_bytes).as_flattened(), 0);
    xxh3_64_with_seed(name.as_bytes(), seed)
}
