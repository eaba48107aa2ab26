//! The prompts and resources of other people's MCP servers.

use std::{collections::BTreeMap, fmt, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    PluginName, Request,
    tool::{CallOptions, Caller, Content},
};

/// After `SERVER_`, the name of the tool that lists a server's resources.
pub const LIST_RESOURCES_TOOL: &str = "list_mcp_resources";
/// After `SERVER_`, the name of the tool that reads one. Its one argument is `uri`.
pub const READ_RESOURCE_TOOL: &str = "read_mcp_resource";

/// Lists what the running servers that the caller may use say about their tools.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListInstructions(pub Caller);

impl Request for ListInstructions {
    /// Each text, with the name that starts its server's tools'.
    type Reply = Vec<(PluginName, String)>;
    const TOPIC: &'static str = "tool.instructions_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Lists the prompts of the servers that the caller may use. A server that fails is left out, with
/// a notice.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListPrompts(pub Caller);

impl Request for ListPrompts {
    type Reply = Vec<PromptInfo>;
    const TOPIC: &'static str = "tool.prompt_list_requested";
    const DEADLINE: Option<Duration> = None;
}

/// A prompt that a server offers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PromptInfo {
    /// The name that starts it.
    #[serde(flatten)]
    pub name: PromptName,
    /// The server's description, which may be empty.
    pub description: String,
    /// The texts that the prompt takes, in the server's order.
    pub arguments: Vec<PromptArgument>,
}

/// A server's prompt, which is written `SERVER:PROMPT`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PromptName {
    /// The server, by the name that starts its tools'.
    pub server: PluginName,
    /// The server's name for the prompt.
    pub prompt: String,
}

impl PromptName {
    /// Reads `SERVER:PROMPT`.
    pub fn parse(name: &str) -> Option<Self> {
        let (server, prompt) = name.split_once(':').filter(|(_, prompt)| !prompt.is_empty())?;
        Some(Self { server: server.parse().ok()?, prompt: prompt.into() })
    }
}

impl fmt::Display for PromptName {
    /// A command ends at a space, so each is written as `-`.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.server, self.prompt.replace(char::is_whitespace, "-"))
    }
}

impl PromptInfo {
    /// Returns the arguments as they are typed, such as `city= [state=]`.
    pub fn usage(&self) -> String {
        let word = |it: &PromptArgument| match it.required {
            true => format!("{}=", it.name),
            false => format!("[{}=]", it.name),
        };
        self.arguments.iter().map(word).collect::<Vec<_>>().join(" ")
    }
}

/// The values for a prompt's arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PromptArguments {
    /// Each by its name.
    Named(BTreeMap<String, String>),
    /// What a person typed after the prompt's name.
    Typed(String),
}

/// One argument of a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PromptArgument {
    /// The argument's key.
    pub name: String,
    /// The server's description, which may be empty.
    pub description: String,
    /// The prompt cannot be had without it.
    pub required: bool,
}

/// Gets a prompt's messages, with secrets masked. The server may ask the person something first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GetPrompt {
    /// The prompt.
    pub prompt: PromptName,
    /// The values of its arguments.
    pub arguments: PromptArguments,
    /// The caller, whose limits must admit the server.
    pub caller: Caller,
    /// The working folder, and whether there is anyone to ask.
    pub options: CallOptions,
}

impl Request for GetPrompt {
    /// `None` if there is no such server.
    type Reply = Option<Vec<PromptMessage>>;
    const TOPIC: &'static str = "tool.prompt_requested";
    const DEADLINE: Option<Duration> = None;
}

/// One message of a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PromptMessage {
    /// Whose words the message is to pass for.
    pub role: PromptRole,
    /// The message. An embedded resource is its text or its media.
    pub content: Content,
}

/// The speaker of a [`PromptMessage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PromptRole {
    /// The person.
    User,
    /// The model.
    Assistant,
}

/// Lists the resources of the servers whose [`LIST_RESOURCES_TOOL`] the caller may use. A server
/// that fails is left out, with a notice.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListResources(pub Caller);

impl Request for ListResources {
    type Reply = Vec<ResourceInfo>;
    const TOPIC: &'static str = "tool.resource_list_requested";
    const DEADLINE: Option<Duration> = None;
}

/// A resource that a server offers, or a template for many.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceInfo {
    /// The server, by the name that starts its tools'.
    pub server: PluginName,
    /// The resource's URI, or the URI template.
    pub uri: String,
    /// `uri` has parts in braces, which are to be filled in.
    pub is_template: bool,
    /// The server's name for the resource.
    pub name: String,
    /// The server's description, which may be empty.
    pub description: String,
    /// The media type, if the server gives one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
}

/// What a server says of one of its tools. It is passed on to MCP clients, and changes no right.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolAnnotations {
    /// A name for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// It changes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only_hint: Option<bool>,
    /// It may overwrite or delete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destructive_hint: Option<bool>,
    /// A second call with the same arguments changes nothing more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotent_hint: Option<bool>,
    /// It reaches other systems.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_world_hint: Option<bool>,
}
