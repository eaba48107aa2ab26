//! Downloads a model's files into the cache, with resumption. A file gets its name only once its
//! checksum is right.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use agentos_protocol::{Code, Failure};
use agentos_storage::{
    Lock,
    files::{self, PathContext},
};
use agentos_text::size;

use super::{blocking, cache_dir::ModelCacheDir, checksum::ExpectedFile, hub::HubClient};
use crate::memory;

/// The limit is on consecutive attempts that gain no byte. Any progress restarts the count.
const MAX_STALLED_ATTEMPTS: u32 = 3;
const RETRY_DELAY: Duration = Duration::from_millis(500);

/// A model's files on the hub. Nothing is fetched until [`Self::run`].
pub struct Download {
    pub(super) hub: HubClient,
    pub(super) cache_dir: ModelCacheDir,
    pub(super) files: Vec<ExpectedFile>,
}

impl Download {
    /// Returns the hub's host name, to tell the user where the files come from.
    pub fn host(&self) -> &str {
        self.hub.host()
    }

    /// Returns the total size in bytes, including files that are already on disk.
    pub fn size(&self) -> u64 {
        self.files.iter().map(|file| file.size).fold(0, u64::saturating_add)
    }

    /// Estimates whether the model fits in memory, to spare the user a download that they could not
    /// load.
    pub fn check_memory(&self, name: &str) -> Result<(), Failure> {
        // Safetensors have 16 bits for each weight, and are quantised to about five.
        let loaded = |file: &ExpectedFile| match file.name.ends_with(".safetensors") {
            true => file.size / 3,
            false => file.size,
        };
        let weights = self.files.iter().map(loaded).fold(0, u64::saturating_add);
        memory::require(Path::new(name), weights.saturating_mul(5) / 4, memory::available())
    }

    /// Downloads the files, and returns the model's path. `progress` gets the bytes on disk so far.
    /// Dropping the future keeps them for the next attempt.
    pub async fn run(self, mut progress: impl FnMut(u64)) -> Result<PathBuf, Failure> {
        files::create_folder(&self.cache_dir.folder)?;
        let lock = self.cache_dir.folder.join("download.lock");
        let _lock = loop {
            match Lock::try_acquire(&lock)? {
                Some(lock) => break lock,
                None => tokio::time::sleep(RETRY_DELAY).await,
            }
        };
        let mut done = 0_u64;
        for expected in &self.files {
            let path = self.cache_dir.folder.join(&expected.name);
            if !matches(expected, &path).await? {
                self.fetch(expected, &path, &mut |bytes| progress(done + bytes)).await?;
            }
            done += expected.size;
        }
        self.cache_dir.write_manifest(self.files)
    }

    async fn fetch(
        &self,
        expected: &ExpectedFile,
        path: &Path,
        progress: &mut impl FnMut(u64),
    ) -> Result<(), Failure> {
        // Named by its checksum, so that a newer version is never added to an older one's start.
        let partial = self.cache_dir.folder.join(format!("{}.partial", expected.checksum));
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(&partial)
            .path_context("write", &partial)?;
        let length =
            |file: &File| file.metadata().map(|it| it.len()).path_context("read", &partial);
        let mut furthest = length(&file)?;
        let mut attempts = 0;
        while length(&file)? < expected.size {
            let broken = match self.append(expected, &mut file, &partial, progress).await {
                Ok(()) => break,
                Err(failure) if failure.code == Code::UNAVAILABLE => failure,
                Err(failure) => return Err(failure),
            };
            let reached = length(&file)?;
            attempts = if reached > furthest { 1 } else { attempts + 1 };
            furthest = furthest.max(reached);
            if attempts == MAX_STALLED_ATTEMPTS {
                let name = &expected.name;
                let reached = size(reached);
                let all = size(expected.size);
                let problem = format!("the download of {name} broke off at {reached} of {all}");
                return Err(Failure::new(Code::UNAVAILABLE, problem)
                    .hint(broken.message.lines().next().unwrap_or_default())
                    .hint("Try again, and it goes on from there."));
            }
            tokio::time::sleep(RETRY_DELAY * attempts).await;
        }

        if !matches(expected, &partial).await? {
            fs::remove_file(&partial).path_context("remove", &partial)?;
            let problem = format!("{} arrived damaged: its checksum is wrong", expected.name);
            return Err(Failure::failed(problem).hint(
                "It was deleted. Try again, and check any proxy or mirror if this repeats.",
            ));
        }
        file.sync_all().path_context("write", &partial)?;
        path.parent().map_or(Ok(()), files::create_folder)?;
        fs::rename(&partial, path).path_context("write", path)
    }

    /// Makes one request, which succeeds once the file has at least the expected size.
    async fn append(
        &self,
        expected: &ExpectedFile,
        file: &mut File,
        path: &Path,
        progress: &mut impl FnMut(u64),
    ) -> Result<(), Failure> {
        let have = file.metadata().path_context("read", path)?.len();
        let (mut response, mut offset) = self.hub.get(&expected.name, have).await?;
        file.set_len(offset).path_context("write", path)?;
        while offset < expected.size {
            progress(offset);
            let broken =
                |cause| Failure::new(Code::UNAVAILABLE, format!("{}: {cause}", self.host()));
            let chunk =
                response.chunk().await.map_err(|error| broken(agentos_network::cause(error)))?;
            let chunk = chunk.ok_or_else(|| broken("the reply ended early".into()))?;
            file.write_all(&chunk).path_context("write", path).map_err(|failure| {
                failure.hint("Make room, or set AGENTOS_CACHE to a folder that has it.")
            })?;
            offset += chunk.len() as u64;
        }
        Ok(())
    }
}

async fn matches(expected: &ExpectedFile, path: &Path) -> Result<bool, Failure> {
    let expected = expected.clone();
    let path = path.to_owned();
    blocking(move || expected.matches(&path)).await
}
