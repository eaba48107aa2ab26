//! A plugin that waits to be installed, and the config that it would get.

use agentos_oci::Signer;
use agentos_protocol::{Code, Failure, PluginName, manifest::Manifest};
use agentos_sandbox::Digest;
use serde_json::Value;

use crate::{
    Grants, Pin, PluginConfig, builds::Build, plugin_folder::PluginFolder, status::describe,
};

/// A plugin that has been fetched and checked.
pub struct Candidate {
    /// The name that the plugin would be installed under.
    pub name: PluginName,
    /// The manifest as it would be in force.
    pub manifest: Manifest,
    /// The config as it would be stored now.
    pub config: PluginConfig,
    /// The plugin takes the name of one from another source, and so inherits nothing.
    pub displaces: bool,
    /// The source of the plugin that it displaces, if the two differ only in a version. The person
    /// may then vouch for it, with [`Registry::examine_as_update`].
    pub earlier_source: Option<String>,
    /// Where in a repository it came from.
    pub pin: Option<Pin>,
    pub(crate) bytes: Vec<u8>,
    pub(super) build: Build,
    pub(crate) own_manifest: Option<String>,
    /// The source, flags and grants that this install brings by itself.
    pub(super) options: InstallOptions,
}

pub(super) struct InstallOptions {
    /// The config for a name that is new, or was another source's.
    pub(super) fresh: PluginConfig,
    pub(super) grants: Grants,
    pub(super) exports: Vec<String>,
    pub(super) replace: bool,
    pub(super) update: bool,
    pub(super) read_only: bool,
    /// A project's file says all that the config has, so nothing of the old one is kept.
    pub(super) is_declared: bool,
}

impl InstallOptions {
    /// Returns the config to store as things stand, and whether the name's past is this source's
    /// own.
    pub(super) fn config(&self, folder: &PluginFolder) -> Result<(PluginConfig, bool), Failure> {
        let wasm = folder.wasm()?;
        if wasm.is_some() && !self.replace {
            return Err(Failure::new(
                Code::CONFLICT,
                format!("a plugin is already called {}", folder.name),
            )
            .hint("Add --replace to replace it, --update if it is a new version of it, or --name to keep both."));
        }
        let is_drop_in = wasm.as_ref().is_some_and(|wasm| *wasm != folder.installed());
        let is_update = self.update && wasm.is_some();
        let own = PluginConfig::read(&folder.config())
            .ok()
            .filter(|old| (is_update || old.source == self.fresh.source) && !is_drop_in);
        let same_source = own.is_some();
        let mut config = match own {
            _ if self.is_declared => self.fresh.clone(),
            Some(own) if wasm.is_some() && !own.removed => own,
            own => PluginConfig {
                settings: own.map(|own| own.settings).unwrap_or_default(),
                ..self.fresh.clone()
            },
        };
        config.source.clone_from(&self.fresh.source);
        config.read_only |= self.read_only;
        config.exports = Some(self.exports.clone()).filter(|it| !it.is_empty()).or(config.exports);
        config.grants.add(&self.grants);
        Ok((config, same_source))
    }
}

impl Candidate {
    /// Adds grants, to be stored when it is installed.
    pub fn grant(&mut self, more: &Grants) {
        self.options.grants.add(more);
        self.config.grants.add(more);
    }

    /// Returns the grants that would give it the rest of what it asks for.
    pub fn missing_grants(&self) -> Grants {
        let mut missing = Grants::default();
        let asked = crate::requested_permissions(&self.manifest, &self.config.grants);
        asked.iter().filter(|it| !it.granted).for_each(|it| missing.add(&it.grant));
        missing
    }

    /// Gives it exactly this config, but for its source and its signer.
    pub(crate) fn declare(&mut self, config: &PluginConfig) {
        self.options.fresh = PluginConfig { source: self.config.source.clone(), ..config.clone() };
        self.options.is_declared = true;
    }

    /// Returns who signed it. Fails if the plugin that it would replace has another signer.
    pub(crate) fn signer(&self, folder: &PluginFolder) -> Result<Option<Signer>, Failure> {
        let signer = self.pin.as_ref().and_then(|pin| pin.signer.clone());
        match folder.required_signer(self.config.source.as_deref())? {
            Some(required) if signer.as_ref() != Some(&required) => Err(folder.needs_signer(
                &required,
                if signer.is_some() { "you named another signer" } else { "this build is not" },
            )),
            _ => Ok(signer),
        }
    }

    /// Returns the digest of the bytes that were fetched, which are the ones that get installed.
    pub fn digest(&self) -> Digest {
        self.build.digest
    }

    /// Returns the plugin's entry in `plugins list --json` as it would be, with `displaces`.
    pub fn to_json(&self) -> Value {
        let mut json =
            describe(&self.name, &self.manifest, &self.config, self.digest(), self.build.world);
        json["displaces"] = self.displaces.into();
        json["tag"] = self.pin.as_ref().and_then(|pin| pin.tag.clone()).into();
        json["digest"] = self.pin.as_ref().map(|pin| pin.digest.to_string()).into();
        json
    }
}
