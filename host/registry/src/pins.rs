//! Which artifact each build was pulled from, and whose signature it had.

use std::{fs, path::PathBuf};

use agentos_oci::{ContentDigest, Signer};
use agentos_protocol::{Code, Failure};
use agentos_sandbox::Digest;
use agentos_storage::files;
use serde::{Deserialize, Serialize};

use crate::{Plugin, PluginConfig, Registry, plugin_folder::PluginFolder};

/// Two builds are kept. The pins before theirs serve to notice that a tag has moved.
const MAX_PINS: usize = 64;

/// A build's place in its plugin's repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    /// The tag that it was installed by, if any.
    pub tag: Option<String>,
    /// The digest of the artifact's manifest.
    pub digest: ContentDigest,
    /// The digest of the plugin's file.
    pub sha256: Digest,
    /// Whose signature was verified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signer: Option<Signer>,
}

impl PluginFolder {
    pub(crate) fn pins_file(&self) -> PathBuf {
        self.path.join("pins.json")
    }

    /// Returns the pins, newest first. A file that cannot be read vouches for no build.
    pub(crate) fn pins(&self) -> Vec<Pin> {
        let json = fs::read(self.pins_file()).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    pub(crate) fn record_pin(&self, pin: &Pin) -> Result<(), Failure> {
        let mut pins = self.pins();
        pins.retain(|old| old != pin);
        pins.insert(0, pin.clone());
        pins.truncate(MAX_PINS);
        files::write(&self.pins_file(), &serde_json::to_vec_pretty(&pins).map_err(Failure::failed)?)
    }

    /// Fails if the plugin has a signer, and this build was not verified against it.
    pub(crate) fn check_signed(&self, config: &PluginConfig, build: Digest) -> Result<(), Failure> {
        let Some(signer) = &config.signer else { return Ok(()) };
        let vouches = |pin: &Pin| pin.sha256 == build && pin.signer.as_ref() == Some(signer);
        if self.pins().iter().any(vouches) {
            return Ok(());
        }
        // With this code the file is not remembered as bad, since a change to the config mends it.
        Err(Failure { code: Code::UNAVAILABLE, ..self.needs_signer(signer, "this build is not") })
    }

    pub(crate) fn needs_signer(&self, signer: &Signer, problem: &str) -> Failure {
        Failure::denied(format!("{} must be signed by {signer}, and {problem}", self.name)).hint(
            format!(
                "Install a signed build from its registry, or delete `signer` from {}",
                self.config().display()
            ),
        )
    }

    /// Returns the signer that a build from `source` must have. A removed plugin's counts for as
    /// long as that source would inherit its data.
    pub(crate) fn required_signer(&self, source: Option<&str>) -> Result<Option<Signer>, Failure> {
        match PluginConfig::read(&self.config()) {
            Ok(config) => {
                Ok(config.signer.filter(|_| !config.removed || config.source.as_deref() == source))
            }
            Err(broken) if self.pins().iter().any(|pin| pin.signer.is_some()) => Err(broken),
            Err(_) => Ok(None),
        }
    }
}

impl Registry {
    /// Returns where in its repository the build in use came from. `None` for any other build.
    pub fn pin_of(&self, plugin: &Plugin) -> Option<Pin> {
        self.folder(&plugin.name).pins().into_iter().find(|pin| pin.sha256 == plugin.digest)
    }
}
