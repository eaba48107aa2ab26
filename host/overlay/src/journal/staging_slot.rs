//! A commit's temporary paths. All of them follow from its record, so recovery finds them.

use std::path::{Path, PathBuf};

use super::{record::Record, recorded_change::RecordedChange};
use crate::disk::TEMPORARY_PREFIX;

/// One change, with where its new entry waits and where its old one is set aside.
pub(super) struct StagingSlot<'a> {
    pub(super) index: usize,
    pub(super) change: &'a RecordedChange,
    /// See [`Record::root`].
    pub(super) root: usize,
    pub(super) anchor: &'a Path,
    /// Holds the temporary files of an entry that lies deeper than its anchor, since the folders in
    /// between may be what keeps others from reading it.
    pub(super) private_folder: Option<PathBuf>,
    pub(super) new: PathBuf,
    pub(super) old: PathBuf,
}

impl<'a> StagingSlot<'a> {
    pub(super) fn all_of(record: &'a Record) -> Vec<Self> {
        let prefix = format!("{TEMPORARY_PREFIX}{}", record.token);
        let slots = record.changes.iter().enumerate().map(|(index, change)| {
            if change.carried {
                let anchor = &record.folder;
                return Self {
                    index,
                    change,
                    root: index,
                    anchor,
                    private_folder: None,
                    new: PathBuf::new(),
                    old: PathBuf::new(),
                };
            }
            let root = record.root(index);
            let anchor = record.anchor(root);
            let private_folder =
                (root != index && !record.anchors.is_empty()).then(|| anchor.join(&prefix));
            let folder = private_folder.as_deref().unwrap_or(anchor);
            let [new, old] =
                ["new", "old"].map(|end| folder.join(format!("{prefix}-{index}.{end}")));
            Self { index, change, root, anchor, private_folder, new, old }
        });
        slots.collect()
    }
}
