//! What a plugin says about itself. `wit/manifest.schema.json` is generated from these types.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::PluginName;

/// The limit on a tool's name, without its plugin's.
pub const MAX_TOOL_NAME_BYTES: usize = 64;

/// What a plugin's `describe` returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The plugin's name, which starts the name of each of its tools, unless the user installs it
    /// under another.
    pub name: PluginName,
    /// The version that people are shown, in any form that you like.
    #[serde(default)]
    pub version: String,
    /// What the plugin is for, for a person who is deciding whether to install it.
    #[serde(default)]
    pub description: String,
    /// What the plugin asks for. With nothing, it can only compute on its arguments.
    #[serde(default)]
    pub capabilities: Capabilities,
    /// The plugin's tools. No two may have the same name.
    #[serde(default)]
    pub tools: Vec<Tool>,
    /// The events that `on-event` takes. Each needs a grant.
    #[serde(default)]
    pub subscriptions: Vec<Subscription>,
    /// The JSON Schema of the plugin's settings. While they do not match it, the plugin is shown as
    /// failing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Value>,
    /// The component's exports that are not offered as tools. The host fills it in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub left_out: Vec<LeftOutExport>,
}

impl Manifest {
    /// Returns a manifest that has nothing but its name.
    pub fn named(name: PluginName) -> Self {
        Self {
            name,
            version: String::new(),
            description: String::new(),
            capabilities: Capabilities::default(),
            tools: Vec::new(),
            subscriptions: Vec::new(),
            settings: None,
            left_out: Vec::new(),
        }
    }
}

/// An export that is not offered as a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOutExport {
    /// The function's name, after its interface's and a `#` if it has one.
    pub name: String,
    /// Why it is left out, as a phrase.
    pub reason: String,
}

impl fmt::Display for LeftOutExport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.name, self.reason)
    }
}

/// Events that the plugin wants passed to `on-event`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subscription {
    /// A topic, or a pattern with `*`. Name `timer` only to give its handler another effect.
    pub topic: String,
    /// What `on-event` may do with one of these events.
    #[serde(default)]
    pub effect: Effect,
}

/// What a plugin asks for. It gets only as much of this as the user grants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Capabilities {
    /// Access to the folders that the user chooses.
    pub files: Option<Access>,
    /// A private folder, `/.agentos/data`, that lasts between calls. It needs no grant.
    pub data: bool,
    /// A private folder, `/.agentos/cache`, for what can be made again. Even a `read` call may
    /// write it, and it needs no grant.
    pub cache: bool,
    /// The user's notes, as `/.agentos/knowledge`.
    pub knowledge: bool,
    /// Hosts, as `[METHOD,... ]HOST[:PORT]`. `*.example.com` covers subdomains, and `*` leaves the
    /// choice to the user.
    pub net: Vec<String>,
    /// Keys that the user sets, and that the host adds to the plugin's requests.
    pub secrets: Vec<Secret>,
    /// Topics that start with `plugin.`, or patterns with `*`.
    pub publish: Vec<String>,
    /// Setting timers, which arrive at `on-event` as the topic `timer`.
    pub timers: bool,
    /// Completions and embeddings from the user's models, at the user's cost.
    pub models: bool,
    /// The first words of native commands, such as `git status`. `*` leaves the choice to the user.
    pub commands: Vec<String>,
    /// The other tools that the plugin calls: whole names, plugins' names, or patterns with `*`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
}

/// A key that the host adds to requests. The plugin never sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Secret {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    /// Where the secret is sent unless the user says otherwise, such as `https://api.example.com`.
    pub origin: String,
    /// How the secret is added to each request to that origin.
    pub send: Placement,
}

/// Where in a request the host puts a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    /// Send it as `Authorization: Bearer SECRET`.
    Bearer,
    /// Send it as the whole value of this header.
    Header(String),
    /// Send it as this query parameter.
    Query(String),
    /// Send it as the password of this user, in basic authentication.
    Basic(String),
}

/// What may be done with files and folders.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// Read and list, but change nothing.
    Read,
    /// Read, create, change, move and delete.
    Write,
}

/// A function that models and people can call, as `PLUGIN_TOOL`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// Letters, digits, `_` and `-`, without the plugin's name.
    pub name: String,
    /// What the tool does and when to use it. Models choose their tools by this.
    #[serde(default)]
    pub description: String,
    /// The JSON Schema of the arguments, which are an object.
    #[serde(default = "no_parameters")]
    pub parameters: Value,
    /// The JSON Schema of the result's data, which the tool then returns as its last piece. If
    /// other pieces come before that one, models get only those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// The most that a call may do.
    #[serde(default)]
    pub effect: Effect,
    /// This `external` tool acts outside only in some calls. Once the user has granted the tool, a
    /// call runs as `write`, in a dry run too, and counts as external from when it first acts outside.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_demand: bool,
    /// What sort of tool it is, as a label only.
    #[serde(default)]
    pub category: Category,
    /// Ask the user before each call.
    #[serde(default)]
    pub confirm: bool,
    /// Ask the user before a call that gives any of these arguments.
    #[serde(default)]
    pub confirm_when: Vec<String>,
    /// The host calls this `read` tool with each `message` to an agent, and sends its text along.
    /// It needs the grant to receive `workspace.message_received`. Models are not offered it.
    #[serde(default)]
    pub context: bool,
    /// The arguments that hold a path or a list of paths. A call can touch only those, and an
    /// omitted one means the working folder. A tool that names none gets its plugin's whole grant.
    #[serde(default)]
    pub paths: BTreeMap<String, Access>,
    /// The arguments that hold a glob, each with the one of `paths` that it searches. The host
    /// moves the folders at the glob's start into that path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub globs: BTreeMap<String, String>,
    /// A call's effect is `read` when each of these arguments has one of its listed values. `null`
    /// stands for an omitted one.
    #[serde(default)]
    pub read_when: BTreeMap<String, Vec<Value>>,
}

impl Tool {
    /// Returns a tool that has nothing but its name.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            parameters: no_parameters(),
            output: None,
            effect: Effect::default(),
            on_demand: false,
            category: Category::default(),
            confirm: false,
            confirm_when: Vec::new(),
            context: false,
            paths: BTreeMap::new(),
            globs: BTreeMap::new(),
            read_when: BTreeMap::new(),
        }
    }
}

fn no_parameters() -> Value {
    serde_json::json!({"type": "object", "properties": {}})
}

/// What a call may do. The sandbox enforces it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Changes nothing.
    Read,
    /// Changes files, in one transaction that can be undone.
    #[default]
    Write,
    /// Acts outside the sandbox, so it is approved first and cannot be undone.
    External,
}

impl Effect {
    /// Returns the word that a manifest has for this effect.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::External => "external",
        }
    }
}

/// A label for people and clients. It changes no right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Category {
    /// Any tool that no other label fits.
    #[default]
    General,
    /// The tool uses the network.
    Network,
    /// The tool deletes or overwrites things.
    Destructive,
}
