//! Verifies a file's size and checksum.

use std::{fs::File, io::Read, path::Path};

use agentos_protocol::Failure;
use agentos_storage::files::{self, PathContext};
use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::{Digest, Sha256};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ExpectedFile {
    /// The path within the repository.
    pub(super) name: String,
    pub(super) size: u64,
    /// The checksum in hex. The hub gives SHA-256 for a large file, and Git's object id for a small
    /// one.
    pub(super) checksum: String,
}

impl ExpectedFile {
    pub(super) fn checksum_from_etag(tag: &str) -> Option<String> {
        let hex = tag.trim_start_matches("W/").trim_matches('"').to_ascii_lowercase();
        (matches!(hex.len(), 40 | 64) && hex.chars().all(|c| c.is_ascii_hexdigit())).then_some(hex)
    }

    /// Checks the size and the checksum, which reads the whole file.
    pub(super) fn matches(&self, path: &Path) -> Result<bool, Failure> {
        let Some(file) = files::if_present(File::open(path)).path_context("read", path)? else {
            return Ok(false);
        };
        if file.metadata().path_context("read", path)?.len() != self.size {
            return Ok(false);
        }
        let found = match self.checksum.len() {
            40 => digest(Sha1::new_with_prefix(format!("blob {}\0", self.size)), file),
            _ => digest(Sha256::new(), file),
        };
        Ok(found.path_context("read", path)? == self.checksum)
    }
}

fn digest(mut hasher: impl Digest, mut file: File) -> std::io::Result<String> {
    let mut buffer = vec![0; 1 << 20];
    while let count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok(HEXLOWER.encode(&hasher.finalize()))
}
