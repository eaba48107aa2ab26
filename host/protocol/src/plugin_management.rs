//! Installing and changing plugins, for front ends that do not link the registry.
//!
//! Grants travel as the JSON form of `grants` in a plugin's `config.yaml`, and plugins as they are in
//! [`crate::plugin::ListPlugins`].

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{PluginName, Request};

/// The limit on a plugin's file, which is several times a bundled interpreter.
pub const MAX_PLUGIN_BYTES: u64 = 128 << 20;

/// What to install, and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstallOptions {
    /// A file, a URL or a bundled plugin's name. For an upload, the name of its file.
    pub source: String,
    /// The digest that a dry run gave. Only a dry run may leave it out.
    pub sha256: Option<String>,
    /// The name to install under, in place of the plugin's own.
    pub name: Option<PluginName>,
    /// The grants to add.
    pub grants: Option<Value>,
    /// Lets the plugin replace one that has the name.
    #[serde(default)]
    pub replace: bool,
    /// The plugin inherits all that the one it replaces has, even from another source.
    #[serde(default)]
    pub update: bool,
    /// Every tool and handler runs as `read`.
    #[serde(default)]
    pub read_only: bool,
    /// Describes the plugin as it would be, and stores nothing.
    #[serde(default)]
    pub dry_run: bool,
}

/// Installs a plugin, or previews that.
#[derive(Serialize, Deserialize)]
pub struct InstallPlugin {
    /// What to install, and how.
    pub options: InstallOptions,
    /// The plugin's file, if the client sent it.
    pub upload: Option<Vec<u8>>,
}

impl Request for InstallPlugin {
    type Reply = Value;
    const TOPIC: &'static str = "tool.plugin_install_requested";
    const DEADLINE: Option<Duration> = None;
}

/// A change to an installed plugin.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PluginChange {
    /// Switches the plugin on.
    Enable,
    /// Switches the plugin off.
    Disable,
    /// Adds these grants.
    Grant(Value),
    /// Takes back these grants.
    Revoke(Value),
    /// Describes the plugin as a rollback would leave it, and changes nothing.
    PreviewRollback,
    /// Goes back one build, or from a bad file to the last good one.
    RollBack,
}

/// Changes a plugin, and replies with how it then stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangePlugin {
    /// The plugin to change.
    pub name: PluginName,
    /// What to do to it.
    pub change: PluginChange,
    /// The build that the person was shown: the one in use, or the one that a rollback restores.
    pub sha256: Option<String>,
}

impl Request for ChangePlugin {
    type Reply = Value;
    const TOPIC: &'static str = "tool.plugin_change_requested";
    const DEADLINE: Option<Duration> = None;
}
