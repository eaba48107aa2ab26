//! The checks before a call: its schema, the agent's tool list, and its grants, in that order.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use agentos_event_queue::{PendingEvent, QueuedEvent};
use agentos_overlay::{Locator, PathSet};
use agentos_protocol::{
    Code, Failure, PluginName, ToolName,
    manifest::{Effect, Tool},
    tool::{MAX_ARGUMENT_BYTES, ToolCall, arguments_too_large},
};
use agentos_registry::{Plugin, World};
use agentos_sandbox::{Mounts, ProgramInput};
use serde_json::Value;

use super::{GuestInput, PluginCall, mounts, program};
use crate::{
    arguments,
    audit::Check,
    catalog::no_such_tool,
    grant_checks::{
        agent_policy, outside_reads,
        paths::{self, MOVES_FOLDERS},
    },
    handler::{ACTS_OUTSIDE, Footprint, MAY_ACT_OUTSIDE, Refusal},
    request::RequestContext,
};

/// A plugin with its folders resolved.
#[derive(Clone)]
struct MountedPlugin {
    plugin: Arc<Plugin>,
    grant: PathSet,
    mounts: Mounts,
}

/// The plugins that a [`Preparer`] has loaded, or failed to.
#[derive(Default)]
pub(crate) struct MountedPlugins(HashMap<PluginName, Result<MountedPlugin, Failure>>);

/// Prepares calls between which no folder or link moves.
pub(crate) struct Preparer<'a> {
    request: &'a RequestContext,
    locator: Locator,
    plugins: MountedPlugins,
}

impl<'a> Preparer<'a> {
    pub(crate) fn new(request: &'a RequestContext) -> Self {
        Self::resume(request, MountedPlugins::default())
    }

    /// Looks at the files afresh, and keeps an earlier preparer's plugins.
    pub(crate) fn resume(request: &'a RequestContext, plugins: MountedPlugins) -> Self {
        Self { request, locator: request.locator(), plugins }
    }

    pub(crate) fn into_plugins(self) -> MountedPlugins {
        self.plugins
    }

    pub(crate) fn call(&mut self, call: &ToolCall) -> Result<PluginCall, Refusal> {
        let (mounted, index) = self.find(&call.tool).map_err(Refusal::at(Check::Schema))?;
        let plugin = mounted.plugin.clone();
        let tool = &plugin.manifest.tools[index];
        let validator = plugin.arguments_validator(index).map_err(Refusal::at(Check::Schema))?;
        let mut arguments =
            arguments::check(&call.tool, &call.arguments, &tool.parameters, validator)
                .map_err(Refusal::at(Check::Schema))?;
        agent_policy::check_tool(self.request, &call.tool).map_err(Refusal::at(Check::Tools))?;

        let mut job = self.job(mounted, call.clone(), effect_of(&plugin, tool, &arguments));
        job.is_external_on_demand =
            job.effect() == Effect::Write && tool.effect == Effect::External;
        job.confirm = tool.confirm || tool.confirm_when.iter().any(|it| !arguments[it].is_null());
        if !tool.paths.is_empty() {
            paths::confine_to_arguments(
                self.request,
                &mut self.locator,
                &mut job,
                tool,
                &mut arguments,
            )
            .map_err(Refusal::at(Check::Grants))?;
        }
        job.tool_index = Some(index);
        job.input =
            self.guest_input(&mut job, tool, &arguments).map_err(Refusal::at(Check::Schema))?;
        Ok(finish_footprint(job))
    }

    /// An event's handler gets the plugin's whole grant.
    pub(crate) fn event(
        &mut self,
        plugin: &PluginName,
        event: &QueuedEvent,
        pending: Option<PendingEvent>,
    ) -> Result<PluginCall, Failure> {
        let topic = &event.topic;
        let mounted = self.mount(plugin)?;
        let effect = mounted.plugin.handler(topic).ok_or_else(|| {
            Failure::new(Code::NOT_FOUND, format!("{plugin} does not subscribe to {topic}"))
                .hint(format!("To see what it takes: agentos plugins inspect {plugin}"))
        })?;
        let input = GuestInput::Event { json: event.for_guest(), pending: pending.map(Box::new) };
        Ok(finish_footprint(PluginCall {
            input,
            ..self.job(mounted, event.as_call(plugin), effect)
        }))
    }

    fn guest_input(
        &mut self,
        job: &mut PluginCall,
        tool: &Tool,
        arguments: &Value,
    ) -> Result<GuestInput, Failure> {
        let json = arguments.to_string();
        if json.len() > MAX_ARGUMENT_BYTES {
            return Err(arguments_too_large());
        }
        let name = tool.name.clone();
        match job.plugin.world {
            World::Function | World::Service => {
                return Ok(GuestInput::Tool { name, arguments: json });
            }
            World::Component => {
                job.mounts.host_paths = self.host_paths(job);
                let environment = job.plugin.environment()?;
                let input = ProgramInput { environment, ..ProgramInput::default() };
                return Ok(GuestInput::Typed { name, arguments: arguments.clone(), input });
            }
            World::Program => {}
        }
        job.mounts.has_tmp = !program::names_tmp(arguments)
            && self.locator.kind_of(&job.mounts.folder.join("tmp")).is_none();
        program::input(job, tool, arguments, json).map(GuestInput::Program)
    }

    /// No schema says which of a component's arguments are paths, so it gets them as the host spells
    /// them. Its libc drops the first slash, and an entry of that name in the working folder wins.
    fn host_paths(&mut self, job: &PluginCall) -> Vec<PathBuf> {
        let folder = &job.mounts.folder;
        let is_distinct = |path: &&PathBuf| {
            let first = path.components().nth(1);
            first.is_some_and(|first| self.locator.kind_of(&folder.join(first)).is_none())
        };
        job.rights.grant().paths().chain([folder]).filter(is_distinct).cloned().collect()
    }

    fn find(&mut self, name: &ToolName) -> Result<(MountedPlugin, usize), Failure> {
        let Some((plugin, tool)) = name.split() else { return Err(self.unknown(name)) };
        let mounted = match self.mount(&plugin) {
            Err(failure) if failure.code == Code::NOT_FOUND => return Err(self.unknown(name)),
            other => other?,
        };
        let index = mounted.plugin.manifest.tools.iter().position(|known| known.name == tool);
        Ok((mounted, index.ok_or_else(|| self.unknown(name))?))
    }

    fn mount(&mut self, name: &PluginName) -> Result<MountedPlugin, Failure> {
        let RequestContext { orchestrator, options, .. } = self.request;
        let mount = || {
            let plugin = orchestrator.plugins.registry.runnable_in(name, &options.folder)?;
            let mounts = mounts::prepare(self.request, &plugin)?;
            let grant = outside_reads::with_allowed(options, plugin.folders(&options.folder));
            let grant = agent_policy::narrow(self.request, grant);
            Ok(MountedPlugin { grant, plugin, mounts })
        };
        self.plugins.0.entry(name.clone()).or_insert_with(mount).clone()
    }

    fn unknown(&self, name: &ToolName) -> Failure {
        let plugins = self.request.orchestrator.plugins.registry.enabled().unwrap_or_default();
        let named = |plugin: &Arc<Plugin>| -> Vec<_> {
            plugin
                .manifest
                .tools
                .iter()
                .map(|tool| ToolName::join(&plugin.name, &tool.name))
                .collect()
        };
        let RequestContext { orchestrator, caller, .. } = self.request;
        let own = orchestrator.host_tools.offered_to(caller).map(|tool| tool.name.clone());
        let known: Vec<_> =
            plugins.iter().flat_map(named).chain(own).filter(|it| caller.may_use(it)).collect();
        no_such_tool(name, &known)
    }

    /// Returns a call with the plugin's whole grant, and no input yet.
    fn job(
        &self,
        MountedPlugin { plugin, grant, mounts }: MountedPlugin,
        call: ToolCall,
        effect: Effect,
    ) -> PluginCall {
        let mut rights = mounts::rights(self.request, &plugin, &mounts, grant.clone(), effect);
        if mounts::has_knowledge(&plugin) {
            rights.add_own(mounts.knowledge.clone());
        }
        let exclusive =
            (effect != Effect::Read && !grant.write.is_empty()).then_some(MOVES_FOLDERS);
        PluginCall {
            call,
            plugin,
            tool_index: None,
            input: GuestInput::Program(Default::default()),
            confirm: false,
            rights,
            footprint: Footprint {
                effect,
                paths: grant,
                plugin_state: Some(mounts.data.clone()),
                exclusive,
            },
            mounts,
            outside_reads: Vec::new(),
            is_external_on_demand: false,
            is_recorded: Default::default(),
            is_unrepeatable: Default::default(),
        }
    }
}

/// Adds what is not narrowed: the plugin's data, and its memory, timers and order of events.
fn finish_footprint(mut job: PluginCall) -> PluginCall {
    let asked = &job.plugin.manifest.capabilities;
    let Footprint { effect, paths: footprint, exclusive, .. } = &mut job.footprint;
    if mounts::has_knowledge(&job.plugin) {
        footprint.write.push(job.mounts.knowledge.clone());
    }
    if *effect == Effect::Read {
        footprint.read.append(&mut footprint.write);
    }
    let has_state = asked.data || asked.timers || !asked.publish.is_empty();
    if job.plugin.world == World::Service || (has_state && *effect != Effect::Read) {
        footprint.write.push(job.mounts.data.clone());
    } else if asked.data {
        footprint.read.push(job.mounts.data.clone());
    }
    if *effect == Effect::External {
        *exclusive = Some(ACTS_OUTSIDE);
    } else if job.is_external_on_demand {
        *exclusive = Some(MAY_ACT_OUTSIDE);
    } else if job.plugin.calls_tools() {
        *exclusive = Some("it may call other tools");
    }
    job
}

fn effect_of(plugin: &Plugin, tool: &Tool, arguments: &Value) -> Effect {
    let reads = tool.read_when.iter().all(|(name, values)| values.contains(&arguments[name]));
    if reads && !tool.read_when.is_empty() { Effect::Read } else { plugin.effect_of(tool) }
}
