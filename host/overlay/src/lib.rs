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
mod build_output;
mod change;
mod command;
mod content;
mod diff;
mod disk;
mod dry_run;
mod error;
mod extended_metadata;
#[cfg(test)]
#[path = "../../../tests/fuzz/driver.rs"]
mod fuzz_driver;
mod git;
mod granted_path;
mod journal;
mod landing;
mod layer;
mod locator;
mod merge;
mod move_detection;
mod nesting;
mod observer;
mod open_file;
mod overlay;
mod path_rules;
mod paths;
mod patterns;
mod permissions;
mod read_set;
mod resolve;
mod scratch_folder;
mod serde_path;
mod signature;
mod snapshot;
mod summary;
#[cfg(test)]
mod tests;
mod transaction;
mod usage;

pub use attachment::Attachment;
pub use change::Role;
pub use command::{CommandLayers, ImportError, LayeredFolder, Mirror, hidden_entries};
pub use content::Quota;
pub use disk::{Kind, Stat};
pub use dry_run::DryRun;
pub use error::{Errno, Error, Refusal};
pub use granted_path::granted_path;
pub use journal::{CommitInfo, Journal, JournalGuard, JournalUsage, Timers, conflict};
pub use locator::{Locator, ResolvedArgument};
pub use nesting::{Loan, OuterFiles};
pub use observer::{Observer, Seen};
pub use open_file::OpenFile;
pub use overlay::{NewTime, NewTimes, OpenOptions, OpenedEntry, Overlay};
pub use path_rules::PathRules;
pub use patterns::{NamePatterns, fold};
pub use permissions::{AccessMode, PathSet, Permissions, governed_folder};
pub use resolve::{MAX_PATH_BYTES, MAX_PATH_DEPTH, PathAt};
pub use scratch_folder::{ScratchFolder, disk_usage, remove_tree};
pub use serde_path::StoredPath;
pub use snapshot::FolderSnapshot;
pub use transaction::{Fingerprint, Transaction};
