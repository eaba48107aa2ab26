//! The digests by which a registry names what it stores.

use std::{fmt, str::FromStr};

use agentos_protocol::{Code, Failure};
use data_encoding::HEXLOWER;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "sha256:";

/// A SHA-256, written `sha256:HEX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ContentDigest(pub(crate) [u8; 32]);

impl ContentDigest {
    /// Hashes a manifest or a blob.
    pub fn of(bytes: &[u8]) -> Self {
        let mut hash = [0; 32];
        hash.copy_from_slice(digest(&SHA256, bytes).as_ref());
        Self(hash)
    }

    /// Returns the tag under which a registry with no referrers API lists what refers to this.
    pub(crate) fn as_tag(&self) -> String {
        self.to_string().replace(':', "-")
    }
}

impl fmt::Display for ContentDigest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{PREFIX}{}", HEXLOWER.encode(&self.0)))
    }
}

impl FromStr for ContentDigest {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let bytes = text.strip_prefix(PREFIX).and_then(|hex| HEXLOWER.decode(hex.as_bytes()).ok());
        bytes.and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or_else(|| {
            let rule = "a digest is sha256: and 64 lower-case hexadecimal digits";
            Failure::new(Code::INVALID_ARGUMENTS, rule)
        })
    }
}

impl TryFrom<String> for ContentDigest {
    type Error = Failure;

    fn try_from(text: String) -> Result<Self, Failure> {
        text.parse()
    }
}

impl From<ContentDigest> for String {
    fn from(digest: ContentDigest) -> Self {
        digest.to_string()
    }
}
