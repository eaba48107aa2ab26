//! The `mcpServers` section of `config.yaml`.

use std::{collections::BTreeMap, num::NonZero};

use serde::Deserialize;

/// Unknown keys are passed over, since people paste entries from programs that add their own.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct McpServer {
    /// The program of a server on standard input and output. An entry has this or `url`.
    pub command: Option<String>,
    /// For `command`. Here, as in the other texts, `${NAME}` stands for a variable.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub args: Vec<String>,
    /// Added to the few variables that `command` inherits.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub env: BTreeMap<String, String>,
    /// The folder that `command` runs in.
    pub cwd: Option<String>,
    /// The address of a server on Streamable HTTP.
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    pub url: Option<String>,
    /// Sent with each request to `url`.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub headers: BTreeMap<String, String>,
    /// Read only to refuse `sse`, since `command` or `url` tells the rest.
    #[serde(rename = "type")]
    pub transport: Option<String>,
    /// Leaves the server out, and keeps its entry.
    pub disabled: bool,
    /// How some programs say the same.
    pub enabled: Option<bool>,
    /// The tools that run unasked and in parallel, by the server's names or patterns with `*`.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub safe: Vec<String>,
    /// In place of the home's `limits.call_seconds`.
    pub call_seconds: Option<NonZero<u32>>,
}
