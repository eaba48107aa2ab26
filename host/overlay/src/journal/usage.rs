//! How much of the journal a commit takes.

use std::ops::Add;

use super::contents::{moves, old_file};
use crate::change::{Change, Role};

/// Bytes in each of the journal's two parts. Neither can push the other out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JournalUsage {
    /// The user's files and notes.
    pub files: u64,
    /// Plugins' data.
    pub data: u64,
}

impl JournalUsage {
    /// Returns the size of the old contents that `changes` replace.
    pub(super) fn of(changes: &[Change]) -> Self {
        Self::counting(changes, |_| true)
    }

    /// Works like [`Self::of`], without the files that have a copy outside the journal.
    pub(super) fn of_unrescued(changes: &[Change]) -> Self {
        Self::counting(changes, |change| change.rescued.is_none())
    }

    fn counting(changes: &[Change], counts: impl Fn(&Change) -> bool) -> Self {
        let moves = moves(changes);
        let mut usage = Self::default();
        for change in
            changes.iter().filter(|it| counts(it) && !moves.contains_key(it.path.as_path()))
        {
            let part = if change.role == Role::Data { &mut usage.data } else { &mut usage.files };
            *part += old_file(change).map_or(0, |node| node.stat.size);
        }
        usage
    }

    /// Returns whether each part that this usage adds to stays within `limit`, on top of `earlier`.
    pub fn fits_after(self, earlier: Self, limit: u64) -> bool {
        let parts = [(self.files, earlier.files), (self.data, earlier.data)];
        parts.iter().all(|(more, earlier)| *more == 0 || earlier + more <= limit)
    }

    pub(super) fn exceeds(self, limit: u64) -> bool {
        !self.fits_after(Self::default(), limit)
    }
}

impl Add for JournalUsage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { files: self.files + other.files, data: self.data + other.data }
    }
}
