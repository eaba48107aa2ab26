//! What tools there are, and which handler a call goes to.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure, PluginName, ToolName,
    manifest::{Effect, Tool},
    tool::{Caller, CheckServers, ListTools, ToolCall, ToolInfo},
};
use agentos_registry::Plugin;
use agentos_text as text;

use crate::{
    Orchestrator, handler::PreparedCall, host_tool::HostCall, mcp_tool::McpCall,
    plugin_tool::Preparer, request::RequestContext,
};

/// Finds a call's handler. It may load a plugin, and so block.
pub(crate) fn resolve(
    request: &RequestContext,
    preparer: &mut Preparer<'_>,
    call: ToolCall,
) -> PreparedCall {
    let Orchestrator { mcp, plugins, host_tools, .. } = &*request.orchestrator;
    if let Some(tool) = host_tools.get(&call.tool) {
        let prepared = HostCall::prepare(request, tool.clone(), call.clone());
        return PreparedCall { call, handler: prepared.map(|it| Arc::new(it) as _) };
    }
    let is_plugin =
        |name: &PluginName| plugins.registry.get(name).is_ok_and(|it| it.config.enabled);
    let of_thread = request.orchestrator.thread_servers.of(&request.caller);
    let find = |prefix| mcp.server(&prefix).or_else(|| of_thread.as_ref()?.server(&prefix));
    let server = call.tool.split().and_then(|(prefix, _)| find(prefix));
    let handler = match server.filter(|server| !is_plugin(server.prefix())) {
        Some(server) => Ok(Arc::new(McpCall::new(call.clone(), server.clone())) as _),
        None => preparer.call(&call).map(|job| Arc::new(job) as _),
    };
    PreparedCall { call, handler }
}

pub(crate) fn no_such_tool(name: &ToolName, known: &[ToolName]) -> Failure {
    let hint = match text::closest(name.as_str(), known.iter().map(ToolName::as_str)) {
        Some(likely) => format!("Did you mean {likely}? To see them all: agentos tools"),
        None => "To see them all: agentos tools".into(),
    };
    Failure::new(Code::NOT_FOUND, format!("no tool is called {name}")).hint(hint)
}

pub(crate) async fn list_tools(
    orchestrator: Arc<Orchestrator>,
    ListTools { caller }: ListTools,
    context: Context,
) -> Result<Vec<ToolInfo>, Failure> {
    let plugins = orchestrator.plugins.enabled().await?;
    let plugin_names = names(&plugins);
    let is_only_list =
        caller.agent.is_some() && matches!(orchestrator.mode, crate::RunMode::OneShot);
    let from_servers = orchestrator.mcp.list_tools(&caller, &plugin_names, is_only_list);
    let mut tools = context.until_cancelled(from_servers).await?;
    if let Some(client) = orchestrator.thread_servers.of(&caller) {
        let from_thread = client.list_tools(&caller, &plugin_names, false);
        tools.extend(context.until_cancelled(from_thread).await?);
    }
    tools.extend(plugins.iter().flat_map(|plugin| tools_of(plugin, &caller)));
    tools.retain(|tool| orchestrator.host_tools.get(&tool.name).is_none());
    tools.extend(orchestrator.host_tools.offered_to(&caller).cloned());
    tools.retain(|tool| caller.may_use(&tool.name));
    tools.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(tools)
}

pub(crate) async fn check_servers(
    orchestrator: Arc<Orchestrator>,
    _: CheckServers,
    context: Context,
) -> Result<Vec<(String, Result<usize, Failure>)>, Failure> {
    let plugins = names(&orchestrator.plugins.enabled().await?);
    context.until_cancelled(orchestrator.mcp.check_servers(&plugins)).await
}

fn names(plugins: &[Arc<Plugin>]) -> Vec<PluginName> {
    plugins.iter().map(|plugin| plugin.name.clone()).collect()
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
        effect: plugin.effect_of(tool),
        category: tool.category,
        confirm: tool.confirm,
        reaches_out: tool.effect == Effect::External || asked.models || !asked.net.is_empty(),
    });
    tools.collect()
}
