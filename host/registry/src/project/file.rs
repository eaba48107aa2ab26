//! What `agentos.yaml` holds.

use std::{
    collections::BTreeMap,
    num::NonZero,
    path::{Path, PathBuf},
};

use agentos_home::{
    config::McpServer,
    yaml::{self, or_empty},
};
use agentos_oci::SignerOptions;
use agentos_protocol::{AgentName, Failure, PluginName};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};

use crate::Grants;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProjectFile {
    #[serde(deserialize_with = "or_empty")]
    pub(super) plugins: BTreeMap<PluginName, Option<PluginEntry>>,
    /// Each is a definition, or the path of a file that has one.
    #[serde(deserialize_with = "or_empty")]
    pub(super) agents: BTreeMap<AgentName, Value>,
    #[serde(rename = "mcpServers", alias = "mcp_servers", deserialize_with = "or_empty")]
    pub(super) mcp_servers: BTreeMap<String, McpServer>,
    /// More files whose change needs accepting, such as those that a server's script imports.
    #[serde(deserialize_with = "or_empty")]
    pub(super) watch: Vec<PathBuf>,
}

/// A server's entry in the home may have other programs' keys. Here, one that is ignored could be a
/// misspelt `grants`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerKeys {
    #[serde(rename = "mcpServers", alias = "mcp_servers", deserialize_with = "or_empty")]
    servers: BTreeMap<String, BTreeMap<String, IgnoredAny>>,
}

impl ProjectFile {
    pub(super) fn parse(text: &str, path: &Path) -> Result<Self, Failure> {
        let file = yaml::parse::<Option<Self>>(text, path)?.unwrap_or_default();
        for (name, keys) in
            yaml::parse::<Option<ServerKeys>>(text, path)?.unwrap_or_default().servers
        {
            if let Some(key) = keys.keys().find(|key| !McpServer::KEYS.contains(&key.as_str())) {
                let problem = format!("{}, mcpServers.{name}: `{key}` is unknown", path.display());
                return Err(Failure::failed(problem)
                    .hint(format!("A server takes: {}", McpServer::KEYS.join(", "))));
            }
        }
        Ok(file)
    }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PluginEntry {
    /// With none, the entry adds grants to the user's own plugin.
    pub(super) source: Option<String>,
    pub(super) signer: Option<SignerOptions>,
    pub(super) manifest: Option<PathBuf>,
    pub(super) exports: Option<Vec<String>>,
    pub(super) read_only: bool,
    pub(super) call_seconds: Option<NonZero<u32>>,
    #[serde(deserialize_with = "or_empty")]
    pub(super) grants: Grants,
    #[serde(deserialize_with = "or_empty")]
    pub(super) settings: Map<String, Value>,
}
