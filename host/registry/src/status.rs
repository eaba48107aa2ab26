//! How a plugin stands, for a person or a script to read.

use std::sync::Arc;

use agentos_protocol::{Failure, PluginName, ToolName, manifest::Manifest};
use agentos_sandbox::{Digest, World};
use serde_json::{Value, json};

use crate::{Pin, Plugin, PluginConfig, Registry, permission_summary::PermissionSummary, warnings};

/// A plugin's state, which can include both a version in use and a problem.
pub struct PluginStatus {
    /// The plugin's name, which is known even when nothing of it can be loaded.
    pub name: PluginName,
    /// The version in use, if there is one.
    pub plugin: Option<Arc<Plugin>>,
    /// The fault in the plugin's files.
    pub problem: Option<Failure>,
    /// Why the version in use cannot work with its settings. A disabled plugin has none.
    pub settings_problem: Option<Failure>,
    /// Where in its repository the version in use came from.
    pub pin: Option<Pin>,
    can_roll_back: bool,
}

impl PluginStatus {
    /// Returns the plugin's entry in `plugins list --json`.
    pub fn to_json(&self) -> Value {
        let Self { name, plugin, problem, settings_problem, pin, can_roll_back } = self;
        let mut json = match plugin {
            Some(it) => describe(name, &it.manifest, &it.config, it.digest, it.world),
            None => json!({"name": name, "enabled": false}),
        };
        let problem = problem.as_ref().or(settings_problem.as_ref());
        json["problem"] = json!(problem.map(|problem| &problem.message));
        json["tag"] = json!(pin.as_ref().and_then(|pin| pin.tag.as_ref()));
        json["digest"] = json!(pin.as_ref().map(|pin| pin.digest));
        json["can_roll_back"] = json!(can_roll_back);
        json
    }
}

/// Describes a build with a config, whether or not the two are installed.
pub(crate) fn describe(
    name: &PluginName,
    manifest: &Manifest,
    config: &PluginConfig,
    digest: Digest,
    world: World,
) -> Value {
    let tools: Vec<_> =
        manifest.tools.iter().map(|tool| ToolName::join(name, &tool.name)).collect();
    json!({
        "name": name,
        "version": manifest.version,
        "kind": world,
        "enabled": config.enabled,
        "read_only": config.read_only,
        "source": config.source,
        "signer": config.signer.as_ref().map(ToString::to_string),
        "sha256": digest,
        "tools": tools,
        "grants": config.grants,
        "permissions": PermissionSummary::new(manifest, &config.grants),
        "warnings": warnings(manifest),
        "manifest": manifest,
    })
}

impl Registry {
    /// Returns a plugin's status, after loading it if its files have changed. Any failure becomes
    /// the `problem`.
    pub fn status(&self, name: &PluginName) -> PluginStatus {
        let (plugin, problem) = match self.refresh(name, false) {
            Ok((plugin, problem)) => (Some(plugin), problem),
            Err(problem) => (None, Some(problem)),
        };
        let folder = self.folder(name);
        let enabled = plugin.as_ref().filter(|plugin| plugin.config.enabled);
        PluginStatus {
            name: name.clone(),
            settings_problem: enabled.and_then(|plugin| self.settings_problem(plugin)),
            pin: plugin.as_ref().and_then(|plugin| self.pin_of(plugin)),
            can_roll_back: plugin.is_some()
                && folder.rollback_target(problem.is_some()).exists()
                // No build mends a broken config.
                && (problem.is_none() || PluginConfig::read(&folder.config()).is_ok()),
            plugin,
            problem,
        }
    }
}
