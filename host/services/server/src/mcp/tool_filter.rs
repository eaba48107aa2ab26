//! Which tools a client gets, and what it is told of them.

use std::collections::HashSet;

use agentos_protocol::{
    Failure, PluginName, ToolName,
    history::HistoryEntry,
    manifest::Effect,
    policy::AgentPolicy,
    tool::{Caller, ListTools, ToolInfo},
};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use super::{history_tools, results};
use crate::ServerContext;

/// The other agent has a shell of its own, and gets a second only if its user wants that.
const SHELL_PLUGIN: &str = "shell";

/// The plugins whose tools an MCP client may list and call.
#[derive(Clone, Debug, Default)]
pub struct ToolFilter {
    /// The plugins to offer. With none, every plugin but `shell` is offered.
    pub plugins: Vec<PluginName>,
    /// Offer `shell` as well.
    pub shell: bool,
}

impl ToolFilter {
    pub(super) fn check(&self, plugin: &PluginName) -> Result<(), Failure> {
        let (is_offered, flag) = match plugin.as_str() {
            _ if self.plugins.contains(plugin) => return Ok(()),
            SHELL_PLUGIN => (self.shell, "--shell".to_owned()),
            _ => (self.plugins.is_empty(), format!("--plugin {plugin}")),
        };
        is_offered.then_some(()).ok_or_else(|| {
            Failure::denied(format!("the tools of {plugin} are not offered here"))
                .hint(format!("To offer them, start the server with {flag}."))
        })
    }

    pub(super) fn check_tool(&self, tool: &ToolName) -> Result<(), Failure> {
        tool.split().map_or(Ok(()), |(plugin, _)| self.check(&plugin))
    }

    /// Returns the caller for a client's calls, whose limit also binds any agent that a call
    /// starts.
    pub(super) fn caller(&self) -> Caller {
        let names =
            self.plugins.iter().map(PluginName::as_str).chain(self.shell.then_some(SHELL_PLUGIN));
        let limit = match (self.plugins.is_empty(), self.shell) {
            (true, true) => return Caller::default(),
            (true, false) => {
                AgentPolicy { except: vec![SHELL_PLUGIN.into()], ..AgentPolicy::default() }
            }
            _ => AgentPolicy {
                tools: Some(names.map(String::from).collect()),
                ..AgentPolicy::default()
            },
        };
        Caller { limits: vec![limit], ..Caller::default() }
    }

    /// Filters a folder's history down to what only the offered plugins did, and the undoing of
    /// that.
    pub(super) fn visible_entries(&self, mut entries: Vec<HistoryEntry>) -> Vec<HistoryEntry> {
        if self.plugins.is_empty() {
            return entries;
        }
        let mut visible = HashSet::new();
        for entry in entries.iter().rev() {
            let is_offered = || entry.plugins.iter().all(|plugin| self.check(plugin).is_ok());
            if entry.undoes.map_or_else(is_offered, |id| visible.contains(&id)) {
                visible.insert(entry.id);
            }
        }
        entries.retain(|entry| visible.contains(&entry.id));
        entries
    }

    /// Lists the offered tools. `history` and `undo` come with the first tool that can change
    /// something, so that a client which is given only reading tools cannot write through them.
    pub(super) async fn list(&self, server: &ServerContext) -> Result<Vec<Tool>, Failure> {
        let mut tools = server.request(ListTools { caller: self.caller() }).await?;
        tools.retain(|tool| self.check_tool(&tool.name).is_ok());
        if tools.iter().any(|tool| tool.effect != Effect::Read) {
            tools.extend(history_tools::tools());
        }
        Ok(tools.into_iter().map(describe).collect())
    }
}

/// Describes a tool in MCP's terms. A plugin's hints follow from what the sandbox enforces. Nothing
/// stops a tool that may write from overwriting, so all of those are destructive. Another server's
/// hints are passed on as they are.
fn describe(tool: ToolInfo) -> Tool {
    let reads = tool.effect == Effect::Read;
    let hints = ToolAnnotations::new().read_only(reads).idempotent(reads).destructive(!reads);
    let mut schema = match tool.parameters {
        Value::Object(schema) => schema,
        _ => Default::default(),
    };
    // Clients refuse the whole list if one schema lacks it.
    schema.insert("type".into(), "object".into());
    let relayed = tool.annotations.and_then(|it| serde_json::from_value(json!(it)).ok());
    let mut described = Tool::new(tool.name.to_string(), tool.description, schema)
        .with_annotations(relayed.unwrap_or(hints.open_world(tool.reaches_out)));
    described.output_schema = tool.output.and_then(results::output_schema).map(Into::into);
    described
}
