//! The `mcpServers` section of `config.yaml`.

use std::{collections::BTreeMap, num::NonZero, path::PathBuf};

use agentos_protocol::host_rule::HostRule;
use serde::{Deserialize, Deserializer, Serialize};

/// One entry of `mcpServers`. Unknown keys are passed over, since people paste entries from
/// programs that add their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct McpServer {
    /// The program of a server on standard input and output. An entry has this or `url`.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<String>,
    /// The arguments for `command`. Here, as in the other texts, `${NAME}` stands for a variable.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    #[serde(skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    /// Environment variables to add to the few that `command` inherits.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    /// The folder that `command` runs in.
    #[serde(skip_serializing_if = "is_default")]
    pub cwd: Option<String>,
    /// The address of a server on Streamable HTTP.
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    #[serde(skip_serializing_if = "is_default")]
    pub url: Option<String>,
    /// Headers to send with each request to `url`.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    #[serde(skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    /// The transport's name, which is read only to refuse `sse`, since `command` or `url` tells the
    /// rest.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "is_default")]
    pub transport: Option<String>,
    /// Leaves the server out, and keeps its entry.
    #[serde(skip_serializing_if = "is_default")]
    pub disabled: bool,
    /// The opposite of `disabled`, which some programs write instead.
    #[serde(skip_serializing_if = "is_default")]
    pub enabled: Option<bool>,
    /// The tools that run unasked and in parallel, by the server's names or patterns with `*`.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    #[serde(skip_serializing_if = "is_default")]
    pub safe: Vec<String>,
    /// A call's timeout, in place of the home's `limits.call_seconds`.
    #[serde(skip_serializing_if = "is_default")]
    pub call_seconds: Option<NonZero<u32>>,
    /// All that `command` may use, besides the system and the toolchains.
    #[serde(deserialize_with = "present")]
    #[serde(skip_serializing_if = "is_default")]
    pub grants: Option<McpGrants>,
    /// With `false`, `command` sees hidden files and the home too.
    #[serde(skip_serializing_if = "is_default")]
    pub confine: Option<bool>,
}

impl McpServer {
    /// Every key that an entry's fields are read from.
    pub const KEYS: [&str; 15] = [
        "command",
        "args",
        "env",
        "cwd",
        "url",
        "serverUrl",
        "httpUrl",
        "headers",
        "type",
        "disabled",
        "enabled",
        "safe",
        "call_seconds",
        "grants",
        "confine",
    ];
}

/// The files and the hosts that a server is limited to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpGrants {
    /// The paths that it may read. A relative one starts from the folder that it runs in.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    #[serde(skip_serializing_if = "is_default")]
    pub read: Vec<PathBuf>,
    /// The paths that it may also change.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    #[serde(skip_serializing_if = "is_default")]
    pub write: Vec<PathBuf>,
    /// The hosts that it may reach.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    #[serde(skip_serializing_if = "is_default")]
    pub net: Vec<HostRule>,
}

/// `grants:` with nothing under it grants nothing, and must not pass for no limit.
fn present<'a, D: Deserializer<'a>>(source: D) -> Result<Option<McpGrants>, D::Error> {
    crate::yaml::or_empty(source).map(Some)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
