//! Tells whether a file still has the contents that were accepted.

use std::{fs::File, io::Read, path::Path};

use agentos_protocol::Failure;
use agentos_storage::files::{FileStamp, PathContext};
use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The hash of a file's contents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fingerprint {
    sha256: String,
    /// Saves hashing a large file at each start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stamp: Option<FileStamp>,
}

impl Fingerprint {
    /// Hashes contents that have been read already.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self { sha256: HEXLOWER.encode(&Sha256::digest(bytes)), stamp: None }
    }

    /// Hashes a file. `None` if the path is not a regular file's.
    pub fn of_file(path: &Path) -> Result<Option<Self>, Failure> {
        if !path.is_file() {
            return Ok(None);
        }
        let stamp = FileStamp::of(path)?;
        let file = File::open(path).path_context("read", path)?;
        // A link can lead to a file of the kernel's that has no length and never ends.
        let length = file.metadata().path_context("read", path)?.len();
        let mut file = file.take(length);
        let mut hasher = Sha256::new();
        let mut buffer = vec![0; 64 << 10];
        while let count @ 1.. = file.read(&mut buffer).path_context("read", path)? {
            hasher.update(&buffer[..count]);
        }
        Ok(Some(Self { sha256: HEXLOWER.encode(&hasher.finalize()), stamp }))
    }

    /// Returns the hash in lower-case hexadecimal.
    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    /// A file that cannot be read counts as changed.
    pub(super) fn still_holds(accepted: Option<&Self>, path: &Path) -> bool {
        let Some(accepted) = accepted else { return !path.is_file() };
        (accepted.stamp.is_some() && FileStamp::of(path) == Ok(accepted.stamp))
            || Self::of_file(path)
                .is_ok_and(|now| now.is_some_and(|it| it.sha256 == accepted.sha256))
    }
}
