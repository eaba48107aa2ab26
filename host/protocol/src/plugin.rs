//! Events from and to plugins.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentName, Id, PluginName, Request, WorkspaceName, history::FileChange, limit::Limit};

/// What a plugin published, once its call has committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Published {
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
    pub limits: Vec<Limit>,
}

/// Each plugin as `plugins list --json` has it, with its `health` and `reloads` in this process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListPlugins;

impl Request for ListPlugins {
    type Reply = Vec<Value>;
    const TOPIC: &'static str = "tool.plugin_list_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Whether any process on this home fires timers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TimersFire;

impl Request for TimersFire {
    type Reply = bool;
    const TOPIC: &'static str = "tool.timer_check_requested";
}

/// Hands one plugin an event from the user, and waits for its handler.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Emit {
    /// No other is given the event.
    pub plugin: PluginName,
    /// Chooses the handler, and so its effect.
    pub topic: String,
    /// Any JSON, passed on as it is.
    pub payload: Value,
    /// For the handler, which runs as a call does.
    pub options: crate::tool::CallOptions,
}

impl Request for Emit {
    type Reply = Vec<FileChange>;
    const TOPIC: &'static str = "tool.emit_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Waits until the events that this process has set off have been handled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settle;

impl Request for Settle {
    type Reply = ();
    const TOPIC: &'static str = "tool.settle_requested";
    const DEADLINE: Option<Duration> = None;
}
