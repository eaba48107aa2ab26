//! Events from and to plugins.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentName, Id, PluginName, Request, WorkspaceName, policy::AgentPolicy};

/// The topic that a timer fires as, which needs no subscription.
pub const TIMER_TOPIC: &str = "timer";
/// The topic that a chat sends to a service after each start, when its files may have been edited.
pub const STARTED_TOPIC: &str = "service.started";
/// The topic on which a plugin that is granted it can start an agent.
pub const AGENT_TOPIC: &str = "plugin.agent_requested";
/// The host's own topics that a plugin may be given. Both carry the conversation.
pub const CONVERSATION_TOPICS: [&str; 2] =
    ["workspace.message_received", "agent.response_generated"];
/// The topic on which a plugin that is granted it can show the person a line.
pub const NOTICE_TOPIC: &str = "plugin.notice";

/// What a plugin published, once its call has committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PluginEvent {
    /// The event's topic, which starts with `plugin.`.
    pub topic: String,
    /// The plugin that published the event, as set by the host.
    pub source: PluginName,
    /// The event's payload: any JSON, of the plugin's choosing.
    pub payload: Value,
}

/// A plugin's request to start an agent, with the location and the limits that the host has
/// resolved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentRequest {
    /// The id of the inbox item that the agent's outcome replaces.
    pub id: Id,
    /// The plugin that asked.
    pub source: PluginName,
    /// The agent to start. There may be no such agent.
    pub agent: AgentName,
    /// A title of one short line, by default the start of the text.
    pub title: String,
    /// The message for the agent.
    pub text: String,
    /// The workspace for the agent's thread, or `None` for the current one.
    pub workspace: Option<WorkspaceName>,
    /// The working folder.
    pub folder: PathBuf,
    /// The policies of those on whose behalf the agent acts, which bind all its calls.
    pub limits: Vec<AgentPolicy>,
}

/// Lists each plugin as `plugins list --json` has it, with its `health` and `reloads` in this
/// process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListPlugins;

impl Request for ListPlugins {
    type Reply = Vec<Value>;
    const TOPIC: &'static str = "tool.plugin_list_requested";
    const DEADLINE: Option<Duration> = None;
}
