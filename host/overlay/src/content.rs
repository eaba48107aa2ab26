//! The bytes of a staged file, and the quota that they count against.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use agentos_os::files::{Errno, FileExt};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::disk::Disk;

/// Source files stay in memory, and the default quota cannot take more than 256 handles.
const SPILL_THRESHOLD_BYTES: u64 = 4 << 20;
const FIRST_CHUNK_BYTES: usize = 4 << 10;
const CHUNK_BYTES: usize = 64 << 10;

/// Bounds what one call, or one whole dry run, may stage.
#[derive(Clone)]
pub struct Quota {
    limit: u64,
    spill_folder: Arc<PathBuf>,
    used: Arc<AtomicU64>,
    exceeded: Arc<AtomicBool>,
}

impl Quota {
    /// Creates a quota of `limit` bytes. Large files go to unnamed files in `spill_folder`, which
    /// vanish with the process.
    pub fn new(limit: u64, spill_folder: PathBuf) -> Self {
        let spill_folder = spill_folder.into();
        Self { limit, spill_folder, used: Arc::default(), exceeded: Arc::default() }
    }

    /// Returns the same allowance, for another call.
    pub(crate) fn share(&self) -> Self {
        Self { exceeded: Arc::default(), ..self.clone() }
    }

    pub(crate) fn limit(&self) -> u64 {
        self.limit
    }

    pub(crate) fn was_exceeded(&self) -> bool {
        self.exceeded.load(Relaxed)
    }

    pub(crate) fn reserve(&self, bytes: u64) -> io::Result<()> {
        let within = |used: u64| used.checked_add(bytes).filter(|total| *total <= self.limit);
        if self.used.fetch_update(Relaxed, Relaxed, within).is_err() {
            self.exceeded.store(true, Relaxed);
            return Err(Errno::DQUOT.into());
        }
        Ok(())
    }

    pub(crate) fn release(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}

pub(crate) struct StagedBuffer {
    memory: Vec<u8>,
    spilled: Option<File>,
    size: u64,
    quota: Quota,
}

impl StagedBuffer {
    pub(crate) fn new(quota: &Quota) -> Self {
        Self { memory: Vec::new(), spilled: None, size: 0, quota: quota.clone() }
    }

    pub(crate) fn filled(mut source: impl Read, quota: &Quota) -> io::Result<Self> {
        let mut buffer = Self::new(quota);
        each_chunk(&mut source, |chunk| match is_zeros(chunk) {
            true => buffer.resize(buffer.size + chunk.len() as u64),
            false => buffer.write_at(chunk, buffer.size),
        })?;
        Ok(buffer)
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn resize(&mut self, size: u64) -> io::Result<()> {
        self.quota.reserve(size.saturating_sub(self.size))?;
        let outcome = self.resize_storage(size);
        let charged = size.max(self.size);
        if outcome.is_ok() {
            self.size = size;
        }
        self.quota.release(charged - self.size);
        outcome
    }

    fn resize_storage(&mut self, size: u64) -> io::Result<()> {
        if self.spilled.is_none() && size > SPILL_THRESHOLD_BYTES {
            let file = tempfile::tempfile_in(&*self.quota.spill_folder)?;
            file.write_all_at(&self.memory, 0)?;
            self.memory = Vec::new();
            self.spilled = Some(file);
        }
        if let Some(file) = &self.spilled {
            return file.set_len(size);
        }
        self.memory.resize(size as usize, 0);
        if size < self.size {
            // What the quota gets back must really be free.
            self.memory.shrink_to_fit();
        }
        Ok(())
    }

    pub(crate) fn write_at(&mut self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let end = offset.saturating_add(bytes.len() as u64);
        if end > self.size {
            self.resize(end)?;
        }
        match &self.spilled {
            Some(file) => file.write_all_at(bytes, offset)?,
            None => self.memory[offset as usize..end as usize].copy_from_slice(bytes),
        }
        Ok(())
    }

    pub(crate) fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        match &self.spilled {
            Some(file) => file.read_at(into, offset),
            None => (&self.memory[offset.min(self.size) as usize..]).read(into),
        }
    }
}

impl Drop for StagedBuffer {
    fn drop(&mut self) {
        self.quota.release(self.size);
    }
}

#[derive(Clone)]
pub(crate) enum Content {
    /// Whatever the disk has at this path, so that a move copies nothing.
    Disk(PathBuf),
    /// Copied before a write if it is shared.
    Staged(Arc<StagedBuffer>),
}

impl Content {
    pub(crate) fn reader(&self, disk: &mut Disk) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Self::Disk(path) => Box::new(disk.open(path)?),
            Self::Staged(buffer) => {
                let buffer = buffer.clone();
                Box::new(from_start(move |into, offset| buffer.read_at(into, offset)))
            }
        })
    }

    pub(crate) fn digest(&self, disk: &mut Disk) -> io::Result<Digest> {
        Digest::of(self.reader(disk)?)
    }
}

/// Reads from the start of something that is read by offset.
pub(crate) fn from_start(read_at: impl Fn(&mut [u8], u64) -> io::Result<usize>) -> impl Read {
    struct Cursor<F>(F, u64);

    impl<F: Fn(&mut [u8], u64) -> io::Result<usize>> Read for Cursor<F> {
        fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
            (self.0)(into, self.1).inspect(|count| self.1 += *count as u64)
        }
    }

    Cursor(read_at, 0)
}

fn each_chunk(
    source: &mut impl Read,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    // Most files are small, and zeroing a whole chunk takes longer than reading one of those.
    let mut chunk = vec![0; FIRST_CHUNK_BYTES];
    loop {
        let count = source.read(&mut chunk)?;
        if count == 0 {
            return Ok(());
        }
        take(&chunk[..count])?;
        if count == chunk.len() {
            chunk.resize(CHUNK_BYTES, 0);
        }
    }
}

fn is_zeros(bytes: &[u8]) -> bool {
    static ZEROS: [u8; CHUNK_BYTES] = [0; CHUNK_BYTES];
    ZEROS.starts_with(bytes)
}

/// Seeks over blocks of zeros, so that they take no room. The caller sets the file's final length.
pub(crate) fn copy_with_holes(
    mut source: impl Read,
    target: &mut (impl Write + Seek),
) -> io::Result<()> {
    const BLOCK_BYTES: usize = 4096;
    each_chunk(&mut source, |chunk| {
        chunk.chunks(if is_zeros(chunk) { CHUNK_BYTES } else { BLOCK_BYTES }).try_for_each(
            |block| match is_zeros(block) {
                true => target.seek(SeekFrom::Current(block.len() as i64)).map(drop),
                false => target.write_all(block),
            },
        )
    })
}

/// A SHA-256 digest, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest(pub(crate) String);

impl Digest {
    pub(crate) fn of(mut source: impl Read) -> io::Result<Self> {
        let mut hasher = Sha256::new();
        each_chunk(&mut source, |chunk| {
            hasher.update(chunk);
            Ok(())
        })?;
        Ok(Self(data_encoding::HEXLOWER.encode(&hasher.finalize())))
    }
}
