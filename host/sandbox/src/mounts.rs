//! Where the guest's paths are on the host.

use std::path::{Path, PathBuf};

/// The real path of a call's scratch folder. No disk can have it, so it exists only in the overlay.
pub const SCRATCH: &str = "/dev/null/scratch";

/// A preopened folder. Every guest gets all of these, since libc asks once and a service outlives
/// its first call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mount {
    Folder,
    Data,
    Scratch,
    Cache,
    Knowledge,
    /// The whole host, for granted folders outside the working one. Permissions bound it like the rest.
    Host,
}

impl Mount {
    pub(crate) const ALL: [Self; 6] =
        [Self::Folder, Self::Data, Self::Scratch, Self::Cache, Self::Knowledge, Self::Host];

    pub(crate) fn guest_path(self) -> &'static str {
        match self {
            Self::Folder => "/",
            Self::Data => "/.agentos/data",
            Self::Scratch => "/.agentos/tmp",
            Self::Cache => "/.agentos/cache",
            Self::Knowledge => "/.agentos/knowledge",
            Self::Host => "/.agentos/host",
        }
    }
}

/// The real paths behind the folders that a guest sees.
#[derive(Clone, Debug)]
pub struct Mounts {
    /// The working folder.
    pub folder: PathBuf,
    /// The plugin's own data.
    pub data: PathBuf,
    /// The plugin's own cache, not the whole of the home's.
    pub cache: PathBuf,
    /// The user's notes.
    pub knowledge: PathBuf,
}

impl Mounts {
    pub(crate) fn real_path(&self, mount: Mount) -> &Path {
        match mount {
            Mount::Folder => &self.folder,
            Mount::Data => &self.data,
            Mount::Scratch => Path::new(SCRATCH),
            Mount::Cache => &self.cache,
            Mount::Knowledge => &self.knowledge,
            Mount::Host => Path::new("/"),
        }
    }

    /// Returns the guest's name for a real path: relative inside the working folder.
    pub fn to_guest(&self, real: &Path) -> PathBuf {
        match real.strip_prefix(&self.folder) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            Ok(inside) => inside.into(),
            Err(_) => {
                Path::new(Mount::Host.guest_path()).join(real.strip_prefix("/").unwrap_or(real))
            }
        }
    }

    /// Returns the host's name for a path that a guest printed and someone passed back.
    pub fn to_host(given: &Path) -> PathBuf {
        given
            .strip_prefix(Mount::Host.guest_path())
            .map_or(given.into(), |rest| Path::new("/").join(rest))
    }
}
