//! The KV cache of recent prompts' starts, on disk, so that a new process need not read the same
//! instructions and tools again. Nothing of a conversation is saved.
//!
//! A file that cannot be read or written costs only time, so no failure here is reported.

use std::{
    cmp::Reverse,
    fs::{self, File},
    path::{Path, PathBuf},
    time::SystemTime,
};

use agentos_storage::{Lock, files};
use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use crate::{
    decoder::{Decoder, KvCache, read_tokens},
    error::Result,
};

/// Fewer tokens are read in about the time that a file takes.
const MIN_TOKENS: usize = 128;
/// Enough for a few agents. The newest file stays, whatever its size.
const MAX_BYTES: u64 = 2 << 30;
const EXTENSION: &str = "kv";

pub(super) struct PromptCache {
    folder: PathBuf,
}

impl PromptCache {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    /// Returns a saved cache that has more of `tokens` than the `cached` that are at hand.
    pub(super) fn load(&self, decoder: &Decoder, tokens: &[u32], cached: usize) -> Option<KvCache> {
        if tokens.len() < cached + MIN_TOKENS {
            return None;
        }
        let candidates = self.paths().into_iter().filter_map(|path| {
            let file = File::open(&path).ok()?;
            // The name is the tokens' checksum.
            let Some(saved) = read_tokens(&file).ok().filter(|it| path == self.path(it)) else {
                fs::remove_file(path).ok();
                return None;
            };
            let shared = saved.iter().zip(tokens).take_while(|(old, new)| old == new).count();
            (shared >= cached + MIN_TOKENS).then_some((shared, path, file))
        });
        let (_, path, file) = candidates.max_by_key(|(shared, ..)| *shared)?;
        file.set_modified(SystemTime::now()).ok();
        decoder.read_cache(&file).inspect_err(|_| drop(fs::remove_file(path))).ok()
    }

    /// Saves the cache's first `count` tokens, unless that has been done.
    pub(super) fn save(&self, decoder: &Decoder, cache: &KvCache, count: usize) {
        let path = self.path(&cache.tokens()[..count]);
        if count >= MIN_TOKENS && !path.exists() {
            self.write(decoder, cache, count, &path).ok();
        }
    }

    fn write(&self, decoder: &Decoder, cache: &KvCache, count: usize, path: &Path) -> Result<()> {
        files::create_folder(&self.folder)?;
        let Some(_lock) = Lock::try_acquire(&self.folder.join("prompt.lock"))? else {
            return Ok(());
        };
        let partial = self.folder.join("prompt.partial");
        decoder
            .write_cache(cache, count, &mut File::create(&partial)?)
            .inspect_err(|_| drop(fs::remove_file(&partial)))?;
        fs::rename(&partial, path)?;

        let described = self.paths().into_iter().filter_map(|it| Some((it.metadata().ok()?, it)));
        let mut saved: Vec<_> = described.collect();
        saved.sort_by_key(|(file, _)| Reverse(file.modified().ok()));
        let mut total = 0;
        for (file, other) in saved {
            total += file.len();
            if total > MAX_BYTES && other != path {
                files::remove(&other)?;
            }
        }
        Ok(())
    }

    fn paths(&self) -> Vec<PathBuf> {
        let mut paths = files::entries(&self.folder).unwrap_or_default();
        paths.retain(|path| path.extension().is_some_and(|ending| ending == EXTENSION));
        paths
    }

    fn path(&self, tokens: &[u32]) -> PathBuf {
        let digest = Sha256::digest(bytemuck::cast_slice(tokens));
        self.folder.join(HEXLOWER.encode(&digest[..16])).with_extension(EXTENSION)
    }
}
