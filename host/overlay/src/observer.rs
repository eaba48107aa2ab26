//! Notes which entries calls have seen, so that they can be given the same files again.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

/// How much of an entry a call has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seen {
    /// A listing counted it among the entries that are hidden.
    Hidden,
    /// Its name and metadata, or that nothing is there.
    Metadata,
    /// It was opened, changed or removed.
    Contents,
}

/// Collects from every overlay that it is given to.
#[derive(Clone, Default)]
pub struct Observer(Arc<Mutex<BTreeMap<PathBuf, Seen>>>);

impl Observer {
    /// Returns the real paths so far, with each folder before what it holds.
    pub fn entries(&self) -> BTreeMap<PathBuf, Seen> {
        self.0.lock().clone()
    }

    pub(crate) fn note(&self, path: &Path, seen: Seen) {
        let mut entries = self.0.lock();
        let known = entries.entry(path.into()).or_insert(seen);
        *known = seen.max(*known);
    }
}
