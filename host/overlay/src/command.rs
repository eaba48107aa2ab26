//! The overlay's side of a confined command, which works on overlayfs and not on an [`Overlay`].
//!
//! Before the command, `export` writes what the call has staged, and a whiteout for each entry that
//! it may not see, as a layer above the disk. After it, `import` turns its upper layer into changes.
//!
//! [`Overlay`]: crate::Overlay

mod export;
mod hidden_index;
mod import;
mod mirror;

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use export::write_entry;
pub use hidden_index::hidden_entries;
pub use import::ImportError;
pub use mirror::Mirror;

use crate::{
    error::Error,
    permissions::{AccessMode, Permissions},
    scratch_folder::ScratchFolder,
};

/// A folder that a command sees through overlayfs.
#[derive(Clone, Debug)]
pub struct LayeredFolder {
    /// The folder's real path, which is also the lowest layer.
    pub path: PathBuf,
    /// The layer with the staged entries and the whiteouts.
    pub mask: PathBuf,
    /// The layer that takes the command's writes. Without one, the folder is read-only.
    pub upper: Option<PathBuf>,
}

/// The layers of one command. Dropping it deletes them.
pub struct CommandLayers {
    /// The granted folders, none of which is inside another.
    pub folders: Vec<LayeredFolder>,
    /// The grants that are single files outside those folders, which are read-only.
    pub files: Vec<PathBuf>,
    /// The entries that are left out for their names.
    pub hidden: Vec<PathBuf>,
    scratch: Arc<ScratchFolder>,
    /// Those of the call that started the command, which a later call may take the changes of.
    permissions: Permissions,
    /// An entry on the disk that has changed since this time is not what the command started from.
    started: (i64, i64),
    /// For each git index, the hidden entries that were marked so that git does not miss them.
    skipped: HashMap<PathBuf, Vec<Vec<u8>>>,
    /// The entries that a [`Mirror`] has brought up to date.
    mirrored: HashMap<PathBuf, mirror::Mirrored>,
}

impl CommandLayers {
    /// Checks whether the command may have this access to a real path.
    pub fn check(&self, path: &Path, need: AccessMode) -> Result<(), Error> {
        self.permissions.clone().check_for_command(path, need)
    }

    /// Returns the folder that holds the layers, where the sandbox can keep what it needs too.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }
}

/// What a call's commands have left, besides the changes that are staged.
#[derive(Clone, Default)]
pub(crate) struct CommandFiles {
    /// The folders of build output that they changed.
    pub(crate) output_roots: BTreeSet<PathBuf>,
    /// The layers that hold the new contents.
    pub(crate) layers: Vec<Arc<ScratchFolder>>,
}

impl CommandFiles {
    pub(crate) fn extend(&mut self, other: Self) {
        self.output_roots.extend(other.output_roots);
        self.layers.extend(other.layers);
    }
}
