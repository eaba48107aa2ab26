//! Events from and to plugins.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentName, Id, PluginName, Request, WorkspaceName, policy::AgentPolicy};

/// A timer fires as this topic, which needs no subscription.
pub const TIMER_TOPIC: &str = "timer";
/// A chat sends this to a service after each start, when its files may have been edited.
pub const STARTED_TOPIC: &str = "service.started";
/// A plugin that is granted this topic can start an agent.
pub const AGENT_TOPIC: &str = "plugin.agent_requested";
/// The host's own topics that a plugin may be given. Both carry the conversation.
pub const CONVERSATION_TOPICS: [&str; 2] =
    ["workspace.message_received", "agent.response_generated"];
/// A plugin that is granted this topic can show the person a line.
pub const NOTICE_TOPIC: &str = "plugin.notice";

/// What a plugin published, once its call has committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PluginEvent {
    /// Starts with `plugin.`.
    pub topic: String,
    /// Set by the host.
    pub source: PluginName,
    /// Any JSON, of the plugin's choosing.
    pub payload: Value,
}

/// A plugin's request to start an agent, with the place and the rights that the host has settled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentRequest {
    /// Of the item in the inbox that its outcome replaces.
    pub id: Id,
    /// The plugin that asked.
    pub source: PluginName,
    /// Who is to do it. There may be no such agent.
    pub agent: AgentName,
    /// One short line, by default the start of the text.
    pub title: String,
    /// The message for the agent.
    pub text: String,
    /// `None` is the current one.
    pub workspace: Option<WorkspaceName>,
    /// The working folder.
    pub folder: PathBuf,
    /// As in [`crate::tool::Caller::limits`].
    pub limits: Vec<AgentPolicy>,
}

/// Each plugin as `plugins list --json` has it, with its `health` and `reloads` in this process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListPlugins;

impl Request for ListPlugins {
    type Reply = Vec<Value>;
    const TOPIC: &'static str = "tool.plugin_list_requested";
    const DEADLINE: Option<Duration> = None;
}
