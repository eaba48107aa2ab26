//! Staged files, atomic commit and undo. Nothing here knows of WebAssembly.
//!
//! A call works on an [`Overlay`]: POSIX-like operations, checked against its [`Permissions`], whose
//! writes stay in a layer above the disk. Finishing it gives a [`Transaction`], which the
//! [`Journal`] commits, or a [`DryRun`] absorbs, or which is dropped and leaves no trace.
//!
//! Paths inside this crate are *real*: absolute host paths with no link before the last part. The
//! disk is reached one directory handle at a time and no link is ever followed by the system, so
//! a link swapped in after a check makes the operation fail instead of going elsewhere.

mod attachment;
mod binary_patch;
mod cache;
mod change;
mod content;
mod diff;
mod disk;
mod error;
mod extended;
mod file;
mod journal;
mod layer;
mod merge;
mod observed;
mod operations;
mod patterns;
mod resolve;
mod rights;
mod rules;
#[cfg(test)]
mod tests;
mod transaction;
mod usage;

pub use attachment::Attachment;
pub use change::Role;
pub use content::Quota;
pub use disk::{Kind, Stat};
pub use error::{Errno, Error, Refusal};
pub use file::OpenFile;
pub use journal::{CommitInfo, Journal, JournalGuard, JournalUsage, Timers};
pub use observed::FolderSnapshot;
pub use operations::{OpenOptions, Opened, Overlay};
pub use patterns::{NamePatterns, fold};
pub use resolve::{At, Located, Locator, MAX_PATH_BYTES, MAX_PATH_DEPTH};
pub use rights::{AccessMode, PathSet, Permissions, governed_folder};
pub use rules::PathRules;
pub use transaction::{DryRun, Fingerprint, Transaction};
