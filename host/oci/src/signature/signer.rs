//! Whose signature a build must have.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use agentos_protocol::{Code, Failure};
use serde::{Deserialize, Serialize};
use sigstore_verify::types::DerPublicKey;

use super::verify::Verifier;
use crate::ContentDigest;

/// A public key, or an identity that Sigstore certifies. It holds all that verifying needs, so that
/// no later change to a file can change whom it trusts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredSigner", into = "StoredSigner")]
pub struct Signer(pub(super) Trust);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Trust {
    Key(DerPublicKey),
    Identity { identity: String, issuer: String, trusted_root: Option<String> },
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StoredSigner {
    /// The key's DER in base64, which is a PEM file without its first and last lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    issuer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trusted_root: Option<String>,
}

/// A signer as a person names one, with files for the key and the trusted root.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SignerOptions {
    /// A public key in PEM, such as `cosign.pub`.
    pub key: Option<PathBuf>,
    /// The email address or workflow URL in a keyless signature's certificate.
    pub identity: Option<String>,
    /// The URL of the OpenID Connect provider that vouched for `identity`.
    pub issuer: Option<String>,
    /// The `trusted_root.json` of a private Sigstore, in place of the public one's.
    pub trusted_root: Option<PathBuf>,
}

fn invalid(problem: impl fmt::Display) -> Failure {
    Failure::new(Code::INVALID_ARGUMENTS, problem)
}

impl SignerOptions {
    /// Returns the signer, with its files' text from `read`.
    pub fn load(
        &self,
        mut read: impl FnMut(&Path) -> Result<String, Failure>,
    ) -> Result<Signer, Failure> {
        let mut stored = StoredSigner {
            identity: self.identity.clone(),
            issuer: self.issuer.clone(),
            ..StoredSigner::default()
        };
        if let Some(path) = &self.key {
            let key = DerPublicKey::from_pem(read(path)?.trim()).map_err(|_| {
                invalid(format!("{} is not a public key in PEM", path.display()))
                    .hint("Give the cosign.pub that `cosign generate-key-pair` writes.")
            })?;
            stored.key = Some(key.to_base64());
        }
        if let Some(path) = &self.trusted_root {
            let root: serde_json::Value = serde_json::from_str(&read(path)?)
                .map_err(|error| invalid(format!("{} is not JSON: {error}", path.display())))?;
            stored.trusted_root = Some(root.to_string());
        }
        let signer = Signer::try_from(stored)?;
        Verifier::new(&signer)?;
        Ok(signer)
    }
}

impl TryFrom<StoredSigner> for Signer {
    type Error = Failure;

    fn try_from(stored: StoredSigner) -> Result<Self, Failure> {
        match stored {
            StoredSigner { key: Some(key), identity: None, issuer: None, trusted_root: None } => {
                let key = DerPublicKey::from_base64(&key);
                Ok(Self(Trust::Key(key.map_err(|_| invalid("the signer's key is not base64"))?)))
            }
            StoredSigner {
                key: None,
                identity: Some(identity),
                issuer: Some(issuer),
                trusted_root,
            } if !identity.is_empty() && !issuer.is_empty() => {
                Ok(Self(Trust::Identity { identity, issuer, trusted_root }))
            }
            _ => Err(invalid("a signer is either a `key`, or an `identity` with its `issuer`")),
        }
    }
}

impl From<Signer> for StoredSigner {
    fn from(Signer(trust): Signer) -> Self {
        match trust {
            Trust::Key(key) => Self { key: Some(key.to_base64()), ..Self::default() },
            Trust::Identity { identity, issuer, trusted_root } => {
                Self { key: None, identity: Some(identity), issuer: Some(issuer), trusted_root }
            }
        }
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Trust::Key(key) => {
                write!(formatter, "the key {:.23}", ContentDigest::of(key.as_bytes()))
            }
            Trust::Identity { identity, issuer, trusted_root } => {
                write!(formatter, "{identity} (issuer {issuer}")?;
                for root in trusted_root.iter().map(|root| ContentDigest::of(root.as_bytes())) {
                    write!(formatter, ", trusted root {root:.23}")?;
                }
                write!(formatter, ")")
            }
        }
    }
}
