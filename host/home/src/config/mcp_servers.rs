//! The `mcpServers` section of `config.yaml`.

use std::{collections::BTreeMap, num::NonZero, path::PathBuf};

use agentos_protocol::host_rule::HostRule;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::Value;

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
    /// How to log in to `url`, where the defaults do not do.
    #[serde(deserialize_with = "settings_or_switch")]
    #[serde(skip_serializing_if = "is_default")]
    pub oauth: McpOAuth,
    /// `2026-07-28` uses that protocol at once, and not only when the server refuses the older.
    #[serde(skip_serializing_if = "is_default")]
    pub protocol_version: Option<String>,
    /// The folders that the server is told to work in. A relative one follows the working folder.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    #[serde(skip_serializing_if = "is_default")]
    pub roots: Vec<String>,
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
    /// Returns whether neither `disabled` nor `enabled` leaves the server out.
    pub fn is_enabled(&self) -> bool {
        !self.disabled && self.enabled != Some(false)
    }

    /// Every key that an entry's fields are read from.
    pub const KEYS: [&str; 18] = [
        "command",
        "args",
        "env",
        "cwd",
        "url",
        "serverUrl",
        "httpUrl",
        "headers",
        "oauth",
        "protocol_version",
        "roots",
        "type",
        "disabled",
        "enabled",
        "safe",
        "call_seconds",
        "grants",
        "confine",
    ];
}

/// An entry's `oauth`. The other spellings are other programs'.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct McpOAuth {
    /// The id of a client that was registered by hand.
    #[serde(alias = "clientId", skip_serializing_if = "is_default")]
    pub client_id: Option<String>,
    /// That client's secret.
    #[serde(alias = "clientSecret", skip_serializing_if = "is_default")]
    pub client_secret: Option<String>,
    /// The address of a client ID metadata document, for an authorization server that takes one.
    #[serde(skip_serializing_if = "is_default")]
    pub client_metadata_url: Option<String>,
    /// The scopes to ask for, in place of those that the server names.
    #[serde(deserialize_with = "words", skip_serializing_if = "is_default")]
    pub scopes: Vec<String>,
    /// The port of the redirect address, for a client that was registered with one.
    #[serde(alias = "callbackPort", skip_serializing_if = "is_default")]
    pub callback_port: Option<u16>,
    /// The only authorization server to use. It may then be on a private network.
    #[serde(skip_serializing_if = "is_default")]
    pub issuer: Option<String>,
    /// How tokens are got.
    #[serde(skip_serializing_if = "is_default")]
    pub grant: OAuthGrant,
}

/// The OAuth grant by which a login gets its tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OAuthGrant {
    /// A person agrees in a browser.
    #[default]
    AuthorizationCode,
    /// The client's id and secret are enough.
    ClientCredentials,
}

/// Other programs write `oauth: true` or `oauth: false`, which sets nothing here.
fn settings_or_switch<'a, D: Deserializer<'a>>(source: D) -> Result<McpOAuth, D::Error> {
    match Value::deserialize(source)? {
        Value::Null | Value::Bool(_) => Ok(McpOAuth::default()),
        settings => McpOAuth::deserialize(settings).map_err(D::Error::custom),
    }
}

/// Takes a list, or one text with spaces between its items.
fn words<'a, D: Deserializer<'a>>(source: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(source)? {
        Value::Null => Ok(Vec::new()),
        Value::String(text) => Ok(text.split_whitespace().map(String::from).collect()),
        list => Vec::deserialize(list).map_err(D::Error::custom),
    }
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
