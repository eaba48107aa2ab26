//! The toolchains' caches. A command reads the user's, and writes to a layer that only confined
//! commands in the same working folder see.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use agentos_overlay::{StoredPath, remove_tree};
use agentos_protocol::Failure;
use agentos_storage::{
    Lock,
    files::{self, PathContext},
};
use sha2::{Digest, Sha256};

use super::{View, locate};
use crate::messages::Mount;

/// Folders that hold others' data too, so that the command gets none of what the user has there.
const PRIVATE_FOLDERS: [&str; 1] = ["$XDG_CACHE_HOME|~/.cache"];
/// See [`locate`] for the form.
const CACHES: &str = "$CARGO_HOME|~/.cargo|/registry $CARGO_HOME|~/.cargo|/git $CARGO_TARGET_DIR \
    $PIP_CACHE_DIR $UV_CACHE_DIR $npm_config_cache|$NPM_CONFIG_CACHE|~/.npm|/_cacache \
    $npm_config_cache|$NPM_CONFIG_CACHE|~/.npm|/_npx ~/.yarn/berry ~/.bun/install/cache \
    $XDG_DATA_HOME|~/.local/share|/pnpm/store $GOMODCACHE $GOPATH|~/go|/pkg $GOCACHE \
    ~/.m2/repository ~/.m2/wrapper $GRADLE_USER_HOME|~/.gradle|/caches $GRADLE_USER_HOME|~/.gradle|/wrapper";
const IN_CACHE_HOME: &str =
    "pip uv pypoetry pre-commit yarn node node-gyp ms-playwright go-build ccache";
/// The layers of a folder that no command has run in for this long are deleted.
const MAX_IDLE_TIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// One working folder's layers. Only one command at a time can write to them.
pub struct CacheLayers {
    folder: PathBuf,
    /// Takes the writes of a command that does not hold the lock.
    throwaway: PathBuf,
    lock: Option<Lock>,
}

fn name_for(path: &Path) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..12])
}

impl CacheLayers {
    /// Opens the layers in `store` that belong to `owner`. Unless `keeps_writes` is set and no other
    /// command has them, writes go to a new folder in `scratch`.
    pub fn open(
        store: &Path,
        owner: &Path,
        keeps_writes: bool,
        scratch: &Path,
    ) -> Result<Self, Failure> {
        let folder = store.join(name_for(owner));
        if !folder.exists() {
            let is_idle = |it: &PathBuf| {
                it.metadata()
                    .and_then(|it| it.modified())
                    .is_ok_and(|time| time + MAX_IDLE_TIME < SystemTime::now())
            };
            files::entries(store)?
                .iter()
                .filter(|it| is_idle(it))
                .for_each(|it| _ = remove_tree(it));
        }
        let lock =
            keeps_writes.then(|| Lock::try_acquire(&folder.join("lock"))).transpose()?.flatten();
        if lock.is_some() {
            let touched = File::open(&folder).and_then(|it| it.set_modified(SystemTime::now()));
            touched.path_context("write", &folder)?;
        }
        Ok(Self { folder, throwaway: scratch.join("caches"), lock })
    }

    /// Returns the folder that the command's writes go to, if they are kept.
    pub fn kept_folder(&self) -> Option<&Path> {
        self.lock.as_ref().map(|_| self.folder.as_path())
    }

    /// Adds the caches to a view that has its granted folders and its system already.
    pub fn add_to(&self, view: &mut View) -> Result<(), Failure> {
        let private: Vec<_> = PRIVATE_FOLDERS.into_iter().filter_map(locate).collect();
        let inside =
            private.iter().flat_map(|home| IN_CACHE_HOME.split(' ').map(|name| home.join(name)));
        let caches =
            CACHES.split_whitespace().filter_map(locate).chain(inside.filter(|it| it.is_dir()));
        let all = private.iter().cloned().map(|it| (it, false)).chain(caches.map(|it| (it, true)));
        for (path, is_shown) in all {
            let target = view.in_real_home(&path);
            let real = view.resolve(&path).filter(|it| it.is_dir());
            let holds_home =
                |it: &PathBuf| view.home.as_ref().is_some_and(|home| home.starts_with(it));
            // Its mount point could not be made, or it is part of what the command was granted.
            let is_in_the_way = view.shows(&target) && real.as_ref() != Some(&target);
            let is_granted =
                view.granted.iter().any(|it| target.starts_with(&it.0) && (it.1 || !is_shown));
            if !(is_in_the_way || is_granted || real.iter().chain([&target]).any(holds_home)) {
                let mount = self
                    .mount(&target, real.filter(|_| is_shown))
                    .path_context("write", &self.folder)?;
                view.mounts.insert(target, mount);
            }
        }
        Ok(())
    }

    fn mount(&self, target: &Path, users: Option<PathBuf>) -> std::io::Result<Mount> {
        let name = name_for(target);
        let kept = Some(self.folder.join(&name)).filter(|it| self.lock.is_none() && it.is_dir());
        let upper = self.kept_folder().unwrap_or(&self.throwaway).join(&name);
        let lower: Vec<_> = kept.into_iter().chain(users).map(StoredPath).collect();
        if lower.is_empty() && self.lock.is_none() {
            return Ok(Mount::Temporary);
        }
        fs::create_dir_all(&upper)?;
        if lower.is_empty() {
            return Ok(Mount::Writable(StoredPath(upper)));
        }
        let work = upper.with_extension("work");
        remove_tree(&work)?;
        Ok(Mount::Layers { lower, writes: Some([upper, work].map(StoredPath)) })
    }
}
