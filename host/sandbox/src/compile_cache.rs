//! Compiled code on disk, by the digest of its source.
//!
//! These files are native code. They are used only from a folder that no other user can write,
//! and which the overlay keeps from every guest.

use std::{
    fmt, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::Read,
    path::{Path, PathBuf},
};

use agentos_os::files::is_private;
use agentos_storage::{Lock, files};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use wasmtime::{Engine, Module, component::Component};

use crate::program::Compiled;

const FOLDER: &str = "compiled";
const FUNCTIONS: &str = "functions";
const ASSETS: &str = "assets";
/// A hard link to shared code, which outlasts its eviction.
const LINKED: &str = "linked";
/// Compiled code that plugins share, which differ only in their assets.
const SHARED: &str = "shared";
/// Each file of these two kinds takes tens of megabytes, so only the newest few are kept.
const MAX_KEPT: usize = 4;

/// The SHA-256 of a plugin's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest([u8; 32]);

impl Digest {
    /// Hashes the whole contents of a file.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&data_encoding::HEXLOWER.encode(&self.0))
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = data_encoding::HEXLOWER_PERMISSIVE.decode(text.as_bytes()).ok();
        let digest = bytes.and_then(|bytes| bytes.try_into().ok());
        digest.map(Self).ok_or("a SHA-256 is 64 hexadecimal digits")
    }
}

/// Returns the folder of compiled code in this cache, if it is there and will be ignored.
pub fn distrusted_cache(cache: &Path) -> Option<PathBuf> {
    Some(cache.join(FOLDER)).filter(|folder| folder.exists() && !is_private(folder))
}

pub(crate) struct CompileCache {
    folder: PathBuf,
    /// Differs between engine versions, settings and processors.
    engine: u64,
}

impl CompileCache {
    pub(crate) fn new(cache: &Path, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder: cache.join(FOLDER), engine: hasher.finish() }
    }

    fn path(&self, digest: Digest, extension: &str) -> PathBuf {
        self.folder.join(format!("{digest}-{:016x}.{extension}", self.engine))
    }

    /// Returns the path of a file that is there, and that nobody else could have written.
    fn trusted(&self, digest: Digest, extension: &str) -> Option<PathBuf> {
        Some(self.path(digest, extension))
            .filter(|path| is_private(&self.folder) && is_private(path))
    }

    /// Returns a plugin's code and its assets.
    pub(crate) fn load(&self, digest: Digest, engine: &Engine) -> Option<(Compiled, Vec<u8>)> {
        let (path, assets) = match self.trusted(digest, "cwasm") {
            Some(path) => (path, Vec::new()),
            None => (self.trusted(digest, LINKED)?, fs::read(self.trusted(digest, ASSETS)?).ok()?),
        };
        // SAFETY: only this cache writes here, from this build's own compiler, and it replaces files
        // whole, so a mapped one never changes.
        #[allow(unsafe_code)]
        let compiled = unsafe {
            let component = Component::deserialize_file(engine, &path).map(Compiled::Component);
            component
                .or_else(|_| Module::deserialize_file(engine, &path).map(Compiled::Module))
                .ok()
        };
        Some((compiled?, assets))
    }

    /// Makes other processes wait for this one's result instead of compiling the same file.
    pub(crate) fn lock(&self, digest: Digest) -> Option<Lock> {
        Lock::acquire(&self.path(digest, "lock")).ok()
    }

    /// A cache that cannot be written costs only time, so a failure is not an error.
    pub(crate) fn store(&self, digest: Digest, compiled: impl Read) {
        files::write_from(&self.path(digest, "cwasm"), compiled).ok();
    }

    pub(crate) fn load_functions(&self, interpreter: Digest) -> Option<Vec<u8>> {
        fs::read(self.trusted(interpreter, FUNCTIONS)?).ok()
    }

    pub(crate) fn store_functions(&self, interpreter: Digest, functions: &[u8]) {
        self.store_among_newest(interpreter, FUNCTIONS, functions);
    }

    fn store_among_newest(&self, digest: Digest, kind: &str, contents: &[u8]) {
        files::write(&self.path(digest, kind), contents).ok();
        let mut stored = files::entries(&self.folder).unwrap_or_default();
        stored.retain(|path| path.extension().is_some_and(|extension| extension == kind));
        stored.sort_by_cached_key(|path| fs::metadata(path).and_then(|file| file.modified()).ok());
        for old in stored.iter().rev().skip(MAX_KEPT) {
            fs::remove_file(old).ok();
        }
    }

    pub(crate) fn store_shared(&self, code: Digest, compiled: &[u8]) {
        self.store_among_newest(code, SHARED, compiled);
    }

    /// Stores a plugin as its assets and another name for the shared code, if that is here.
    pub(crate) fn link_to_shared(&self, digest: Digest, code: Digest, assets: &[u8]) {
        if let Some(shared) = self.trusted(code, SHARED)
            && files::write(&self.path(digest, ASSETS), assets).is_ok()
        {
            fs::hard_link(shared, self.path(digest, LINKED)).ok();
        }
    }

    pub(crate) fn unlock(&self, digest: Digest, lock: Option<Lock>) {
        fs::remove_file(self.path(digest, "lock")).ok();
        drop(lock);
    }

    pub(crate) fn remove(&self, digest: Digest) {
        for extension in ["cwasm", LINKED, ASSETS] {
            fs::remove_file(self.path(digest, extension)).ok();
        }
    }
}
