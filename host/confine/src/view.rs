//! The files that a confined command sees, as a list of mounts. What is not added is absent.

mod caches;
mod config_files;
mod repository;
mod toolchains;

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use agentos_overlay::{CommandLayers, LayeredFolder, PathRules, StoredPath};
pub use caches::CacheLayers;
pub use repository::RepositoryData;

use crate::messages::{Limits, Mount, SandboxSpec};

const SYSTEM_FOLDERS: &str = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store \
    /snap /run/current-system /home/linuxbrew /var/lib/dpkg /var/lib/rpm";
/// Only root could read these.
const SYSTEM_SECRETS: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/pki/tls/private";
/// Programs keep their locks, logs and state in these, and nobody misses them.
const SCRATCH_IN_HOME: &str = ".cache .npm .gradle .m2 .java .ivy2 .yarn .bun .local/state .config/configstore \
    .config/go .config/matplotlib .cargo/.package-cache .cargo/.package-cache-mutate .cargo/.global-cache \
    .bash_history .python_history .node_repl_history .lesshst .viminfo .wget-hsts";

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) fn is_scratch_in_home(path: &Path) -> bool {
    SCRATCH_IN_HOME.split_whitespace().any(|scratch| path.starts_with(scratch))
}

/// What a confined command sees. Add its granted folders before anything else.
#[derive(Clone)]
pub struct View {
    /// An empty folder to build the view on. With `None`, the view is the machine's own.
    root: Option<PathBuf>,
    mounts: BTreeMap<PathBuf, Mount>,
    /// The folders that the command was granted, and whether it may change each.
    granted: Vec<(PathBuf, bool)>,
    hidden: Vec<PathBuf>,
    /// The folders that are shown only because they are on `PATH`.
    searched: Vec<PathBuf>,
    /// The real path of the user's home folder.
    home: Option<PathBuf>,
}

impl View {
    /// Starts a view that has nothing. `root` must be an empty folder.
    pub fn empty(root: PathBuf) -> Self {
        let mut view = Self { root: Some(root), ..Self::whole_machine() };
        view.mounts.insert("/proc".into(), Mount::Processes);
        view.mounts.insert("/dev".into(), Mount::Devices);
        view
    }

    /// Starts a view that has every file and process. Its network must be the machine's.
    pub fn whole_machine() -> Self {
        let home = env::home_dir()
            .and_then(|it| it.canonicalize().ok())
            .filter(|it| it.parent().is_some());
        let mounts = BTreeMap::new();
        Self {
            root: None,
            mounts,
            granted: Vec::new(),
            hidden: Vec::new(),
            searched: Vec::new(),
            home,
        }
    }

    /// Adds a call's folders, whose changes go to `layers`.
    pub fn add_layers(&mut self, layers: &CommandLayers) {
        for LayeredFolder { path, mask, upper } in &layers.folders {
            let lower = [mask, path].map(|layer| StoredPath(layer.clone())).into();
            let writes =
                upper.as_ref().map(|it| [it.clone(), it.with_extension("work")].map(StoredPath));
            self.mounts.insert(path.clone(), Mount::Layers { lower, writes });
            self.granted.push((path.clone(), upper.is_some()));
        }
        layers.files.iter().for_each(|file| self.add_granted(file, false));
        self.hidden.clone_from(&layers.hidden);
    }

    /// Adds a file or a folder as it is, so that changes to it are made at once.
    pub fn add_granted(&mut self, path: &Path, is_writable: bool) {
        let source = StoredPath(path.into());
        let mount = if is_writable { Mount::Writable(source) } else { Mount::ReadOnly(source) };
        self.mounts.insert(path.into(), mount);
        self.granted.push((path.into(), is_writable));
    }

    /// Adds the system's folders, a temporary home, and the toolchains. `temporary` becomes `/tmp`.
    pub fn add_system(&mut self, temporary: &Path) {
        for folder in SYSTEM_FOLDERS.split_whitespace().map(Path::new) {
            match folder.read_link() {
                Ok(destination) => {
                    self.add_unless_granted(folder, Mount::Link(StoredPath(destination)))
                }
                Err(_) => self.add_read_only(folder),
            }
        }
        SYSTEM_SECRETS.split(' ').for_each(|path| self.cover(Path::new(path)));
        for folder in ["/tmp", "/var/tmp"] {
            self.add_unless_granted(
                Path::new(folder),
                Mount::Writable(StoredPath(temporary.into())),
            );
        }
        if let Some((home, named)) = self.home.clone().zip(env::home_dir()) {
            self.add_unless_granted(&home, Mount::Temporary);
            if named != home && named.is_absolute() {
                self.add_unless_granted(&named, Mount::Link(StoredPath(home)));
            }
        }
        toolchains::add(self);
        config_files::add(self);
    }

    /// Makes sure that `folder` is there, if only as an empty one.
    pub fn add_start_folder(&mut self, folder: &Path) {
        if !self.shows(folder) {
            self.mounts.entry(folder.into()).or_insert(Mount::Folder);
        }
    }

    /// Adds the terminal that the command's streams lead to, so that it can find its name.
    pub fn add_terminal(&mut self, device: &Path) {
        self.mounts.insert("/dev/console".into(), Mount::ReadOnly(StoredPath(device.into())));
    }

    /// Adds a file or folder to read, unless it is missing, is there already, or holds the home.
    pub fn add_read_only(&mut self, path: &Path) {
        let Some(real) = self.resolve(path) else { return };
        if self.home.as_ref().is_some_and(|home| home.starts_with(&real))
            || real == Path::new("/tmp")
        {
            return;
        }
        for target in [real.clone(), self.in_real_home(path)] {
            if !self.shows(&target) {
                self.mounts.entry(target).or_insert(Mount::ReadOnly(StoredPath(real.clone())));
            }
        }
    }

    /// Adds the folder `real`, which has no links in its path, to be read under another name.
    pub fn add_read_only_at(&mut self, real: &Path, target: &Path) {
        self.add_unless_granted(target, Mount::ReadOnly(StoredPath(real.into())));
    }

    /// Puts something unreadable on top of `path`, if the view would show it as it is.
    pub fn cover(&mut self, path: &Path) {
        let mut covered = Vec::from_iter(self.root.is_none().then(|| path.to_owned()));
        for (target, mount) in self.mounts.iter().filter(|_| self.root.is_some()) {
            let source = match mount {
                Mount::ReadOnly(source) | Mount::Writable(source) => Some(source),
                Mount::Layers { lower, .. } if !self.is_granted(target) => lower.last(),
                _ => None,
            };
            let inside = source.and_then(|source| path.strip_prefix(&source.0).ok());
            covered.extend(inside.map(|inside| target.join(inside).components().collect()));
        }
        self.mounts.extend(covered.into_iter().map(|target| (target, Mount::Cover)));
    }

    /// Covers our own folders wherever they would show, and the hidden names in `PATH`'s folders.
    pub fn apply_rules(&mut self, rules: &PathRules) {
        let folders =
            self.searched.iter().filter_map(|folder| folder.canonicalize().ok()?.read_dir().ok());
        let entries = folders.flatten().flatten().map(|entry| entry.path());
        let hidden: Vec<_> = entries.filter(|path| rules.why_hidden(path).is_some()).collect();
        hidden.iter().chain(rules.reserved()).for_each(|path| self.cover(path));
    }

    /// Returns the mounts by their paths, each after those that it lies inside.
    pub fn mounts(&self) -> &BTreeMap<PathBuf, Mount> {
        &self.mounts
    }

    /// Returns whether the view has what the machine has at `path`, hidden names apart.
    pub fn shows(&self, path: &Path) -> bool {
        match path.ancestors().find_map(|above| Some((above, self.mounts.get(above)?))) {
            Some((_, Mount::Temporary | Mount::Folder | Mount::Cover)) => false,
            Some((target, Mount::Writable(source))) => source.0 == target,
            Some(_) => true,
            None => self.root.is_none(),
        }
    }

    /// Returns whether `path` is in a folder where the command can keep files of its own.
    pub fn is_private(&self, path: &Path) -> bool {
        let nearest = path.ancestors().find_map(|above| Some((above, self.mounts.get(above)?)));
        matches!(nearest, Some((target, Mount::Writable(source))) if source.0 != target)
    }

    fn is_granted(&self, path: &Path) -> bool {
        self.granted.iter().any(|(folder, _)| path.starts_with(folder))
    }

    fn add_unless_granted(&mut self, target: &Path, mount: Mount) {
        if !self.is_granted(target) {
            self.mounts.insert(target.into(), mount);
        }
    }

    /// Returns the real path of something that the user's settings name. No link that a command
    /// could have made is followed, since it would then choose what the next command sees.
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let is_writable =
            |real: PathBuf| self.granted.iter().any(|it| it.1 && real.starts_with(&it.0));
        let mut folders = path.ancestors().skip(1).filter_map(|above| above.canonicalize().ok());
        let real = path.canonicalize().ok().filter(|_| path.is_absolute())?;
        (real == path || !folders.any(is_writable)).then_some(real)
    }

    /// Returns `path` with any link to the home replaced by the home's real path.
    fn in_real_home(&self, path: &Path) -> PathBuf {
        let inside = env::home_dir().and_then(|named| path.strip_prefix(named).ok());
        let path =
            self.home.as_ref().zip(inside).map_or(path.into(), |(home, inside)| home.join(inside));
        path.components().collect()
    }

    pub(crate) fn into_spec(self, has_own_network: bool, limits: Option<Limits>) -> SandboxSpec {
        let temporary_home =
            self.home.filter(|home| self.mounts.get(home) == Some(&Mount::Temporary));
        SandboxSpec {
            root: self.root.map(StoredPath),
            mounts: self
                .mounts
                .into_iter()
                .map(|(target, mount)| (StoredPath(target), mount))
                .collect(),
            has_own_network,
            hidden: self.hidden.into_iter().map(StoredPath).collect(),
            temporary_home: temporary_home.map(StoredPath),
            limits,
        }
    }
}

/// Returns the path that a pattern such as `$CARGO_HOME|~/.cargo|/bin` stands for: the first
/// variable that is set or else the default, with what follows that.
fn locate(pattern: &str) -> Option<PathBuf> {
    let mut parts = pattern.split('|');
    let start = |part: &str| match (part.strip_prefix('$'), part.strip_prefix("~/")) {
        (Some(name), _) => {
            env::split_paths(&env::var_os(name)?).next().filter(|it| it.is_absolute())
        }
        (_, Some(rest)) => Some(env::home_dir()?.join(rest)),
        _ => None,
    };
    let start = parts.find_map(start)?;
    Some(
        parts
            .find_map(|part| part.strip_prefix('/'))
            .map_or(start.clone(), |rest| start.join(rest)),
    )
}
