//! Where the guest's paths are on the host.

use std::path::{Path, PathBuf};

use agentos_overlay::PathAt;

/// The real path of a call's scratch folder. No disk can have it, so it exists only in the overlay.
pub const SCRATCH: &str = "/dev/null/scratch";
/// The path at which every guest finds its scratch folder.
pub const SCRATCH_IN_GUEST: &str = "/.agentos/tmp";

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

    /// Returns the mount that a whole guest path is in, as libc would choose it, and the name there.
    pub(crate) fn of(path: &str) -> (Self, &str) {
        let path = path.trim_start_matches('/');
        let mut mounts = Self::ALL.into_iter().filter(|mount| *mount != Self::Folder);
        let inner = mounts.find_map(|mount| {
            let rest = path.strip_prefix(&mount.guest_path()[1..])?;
            (rest.is_empty() || rest.starts_with('/'))
                .then(|| (mount, rest.trim_start_matches('/')))
        });
        let (mount, name) = inner.unwrap_or((Self::Folder, path));
        (mount, if name.is_empty() { "." } else { name })
    }

    pub(crate) fn guest_path(self) -> &'static str {
        match self {
            Self::Folder => "/",
            Self::Data => "/.agentos/data",
            Self::Scratch => SCRATCH_IN_GUEST,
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
    /// `/tmp` is the scratch folder, and not a folder in the working one.
    pub has_tmp: bool,
    /// The places that the guest can also name as the host does, with the folders on the way there.
    pub host_paths: Vec<PathBuf>,
}

impl Mounts {
    /// The working folder is last, since it may hold the others.
    const OWN: [Mount; 4] = [Mount::Data, Mount::Cache, Mount::Knowledge, Mount::Folder];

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

    /// Returns the place that `name` means, from a mount's root. A preopened `/tmp` would not do,
    /// since Go takes it for the start of `/tmpl` too.
    pub(crate) fn at<'a>(&'a self, mount: Mount, name: &'a str) -> PathAt<'a> {
        let in_tmp =
            name.strip_prefix("tmp").filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let (mount, name) = match in_tmp.map(|rest| rest.trim_start_matches('/')) {
            Some(rest) if self.has_tmp && mount == Mount::Folder => {
                (Mount::Scratch, if rest.is_empty() { "." } else { rest })
            }
            _ if mount == Mount::Folder && self.is_host_path(name) => (Mount::Host, name),
            _ => (mount, name),
        };
        let root = self.real_path(mount);
        PathAt { root, folder: root, name }
    }

    fn is_host_path(&self, name: &str) -> bool {
        let mut places = self.host_paths.iter().filter_map(|path| path.strip_prefix("/").ok());
        places.any(|place| Path::new(name).starts_with(place) || place.starts_with(name))
            && !name.is_empty()
    }

    /// Returns the place that a whole guest path means.
    pub(crate) fn locate<'a>(&'a self, path: &'a str) -> PathAt<'a> {
        let (mount, name) = Mount::of(path);
        self.at(mount, name)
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

    /// Returns a name for an entry that is the same on every machine: relative in the working folder,
    /// and the guest's in its data, its cache and the notes. Nothing else has one.
    pub fn own_name(&self, real: &Path) -> Option<String> {
        Self::OWN.into_iter().find_map(|mount| {
            let inside = real.strip_prefix(self.real_path(mount)).ok()?.to_str()?;
            let prefix = if mount == Mount::Folder { "" } else { mount.guest_path() };
            (!inside.is_empty()).then(|| Path::new(prefix).join(inside).display().to_string())
        })
    }

    /// Returns the mount's real root and the rest of the path, for a name from [`Self::own_name`].
    pub fn own_path<'a>(&'a self, name: &'a str) -> (&'a Path, &'a Path) {
        let inside =
            |mount: Mount| Some((mount, Path::new(name).strip_prefix(mount.guest_path()).ok()?));
        let found = Self::OWN.into_iter().filter(|mount| *mount != Mount::Folder).find_map(inside);
        let (mount, rest) = found.unwrap_or((Mount::Folder, Path::new(name)));
        (self.real_path(mount), rest)
    }

    /// Returns the host's name for a path that a guest printed and someone passed back.
    pub fn to_host(given: &Path) -> PathBuf {
        given
            .strip_prefix(Mount::Host.guest_path())
            .map_or(given.into(), |rest| Path::new("/").join(rest))
    }
}
