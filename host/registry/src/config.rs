//! A plugin's `config.yaml`.

use std::{num::NonZero, path::Path};

use agentos_home::yaml;
use agentos_protocol::Failure;
use agentos_storage::files::PathContext;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Grants, Signer};

/// The user's say over one plugin. With no file, it is enabled and has no grants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginConfig {
    /// A disabled plugin stays installed, but offers no tools and gets no events.
    pub enabled: bool,
    /// The file, URL or repository that the plugin was installed from, or `bundled`. A dropped file has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Whose signature every build must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signer: Option<Signer>,
    /// Every tool and handler has the effect `read`, whatever the manifest says.
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// The only tools that are offered, by their names without the plugin's, or by patterns with `*`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exports: Option<Vec<String>>,
    /// A call's timeout, in place of the home's `limits.call_seconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_seconds: Option<NonZero<u32>>,
    /// Only the plugin's data is left, for the same source to take up again.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) removed: bool,
    /// The plugin's grants, which are kept when the same source is installed over it.
    #[serde(deserialize_with = "yaml::or_empty")]
    pub grants: Grants,
    /// The plugin's own settings, which it reads from its context.
    #[serde(deserialize_with = "yaml::or_empty")]
    pub settings: Map<String, Value>,
}

impl Default for PluginConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            source: None,
            signer: None,
            read_only: false,
            exports: None,
            call_seconds: None,
            removed: false,
            grants: Grants::default(),
            settings: Map::new(),
        }
    }
}

impl PluginConfig {
    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        if !path.try_exists().path_context("read", path)? {
            return Ok(Self::default());
        }
        Ok(yaml::read::<Option<Self>>(path)?.unwrap_or_default())
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
