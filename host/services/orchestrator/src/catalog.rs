//! What tools and plugins there are, and how that changes.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::Arc,
};

use agentos_bus::Context;
use agentos_protocol::{
    Failure, PluginName, SystemEvent, ToolName,
    manifest::{Effect, Tool},
    tool::{Caller, ToolEvent, ToolInfo},
};
use agentos_registry::Plugin;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Orchestrator, blocking};

const RELOADS_KEPT: usize = 20;

type Enabled = HashMap<PluginName, Arc<Plugin>>;

/// Kept only by a process that watches the plugins.
#[derive(Default)]
pub(crate) struct Catalog {
    /// `None` until the first look.
    enabled: Mutex<Option<Enabled>>,
    reloads: Mutex<HashMap<PluginName, VecDeque<Timestamp>>>,
    /// Of each service at its last check.
    problems: Mutex<HashMap<PluginName, Option<String>>>,
}

fn tools_of(plugin: &Plugin, caller: &Caller) -> Vec<ToolInfo> {
    let asked = &plugin.manifest.capabilities;
    // An agent gets context without asking for it.
    let is_offered = |tool: &&Tool| !tool.context || caller.agent.is_none();
    let tools = plugin.manifest.tools.iter().filter(is_offered).map(|tool| ToolInfo {
        name: ToolName::join(&plugin.name, &tool.name),
        description: tool.description.clone(),
        parameters: tool.parameters.clone(),
        output: tool.output.clone(),
        effect: tool.effect,
        category: tool.category,
        confirm: tool.confirm,
        reaches_out: tool.effect == Effect::External || asked.models || !asked.net.is_empty(),
    });
    tools.collect()
}

impl Orchestrator {
    pub(crate) async fn list_tools(
        self: Arc<Self>,
        caller: Caller,
        context: Context,
    ) -> Result<Vec<ToolInfo>, Failure> {
        let registry = self.registry.clone();
        let plugins = blocking(move || registry.enabled()).await?;
        let mut tools = self.servers.tools(&caller, &plugins, &context).await?;
        tools.extend(plugins.iter().flat_map(|plugin| tools_of(plugin, &caller)));
        tools.retain(|tool| caller.may_use(&tool.name));
        tools.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(tools)
    }

    pub(crate) fn list_plugins(&self) -> Result<Vec<Value>, Failure> {
        let describe = |name: &PluginName| {
            let mut plugin = self.registry.status(name).to_json();
            if plugin["problem"].is_null() && plugin["enabled"] == true {
                plugin["problem"] = json!(self.catalog.problems.lock().get(name));
            }
            plugin["health"] = json!(match () {
                () if !plugin["problem"].is_null() => "failing",
                () if plugin["enabled"] == false => "disabled",
                () => "ok",
            });
            let reloads = self.catalog.reloads.lock().get(name).cloned();
            plugin["reloads"] = json!(reloads.unwrap_or_default());
            plugin
        };
        Ok(self.registry.names()?.iter().map(describe).collect())
    }

    /// Publishes what differs from the last look.
    pub(crate) async fn note_reloads(&self) -> Result<(), Failure> {
        let registry = self.registry.clone();
        let plugins = blocking(move || registry.enabled()).await?;
        let now: Enabled = plugins.into_iter().map(|it| (it.name.clone(), it)).collect();
        let Some(before) = self.catalog.enabled.lock().replace(now.clone()) else { return Ok(()) };
        for name in before.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
            if let (Some(old), Some(new)) = (before.get(name), now.get(name)) {
                if old.digest == new.digest && old.manifest == new.manifest {
                    continue;
                }
                let mut reloads = self.catalog.reloads.lock();
                let times = reloads.entry(name.clone()).or_default();
                times.push_back(Timestamp::now());
                times.drain(..times.len().saturating_sub(RELOADS_KEPT));
            }
            self.bus.context().publish(ToolEvent::ListChanged { source: name.clone() });
        }
        Ok(())
    }

    pub(crate) fn note_health(&self, plugin: &PluginName, problem: Option<&Failure>) {
        let problem = problem.map(|failure| failure.message.clone());
        let before = self.catalog.problems.lock().insert(plugin.clone(), problem.clone());
        if before.as_ref() != Some(&problem) {
            let service = format!("plugin {plugin}");
            self.bus.context().publish(SystemEvent::Health { service, problem });
        }
    }
}
