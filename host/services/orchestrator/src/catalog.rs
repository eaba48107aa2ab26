//! What tools there are, and which handler a call goes to.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure, ToolName,
    manifest::{Effect, Tool},
    tool::{Caller, ListTools, ToolCall, ToolInfo},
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
    let host_tools = &request.orchestrator.host_tools;
    if let Some(tool) = host_tools.get(&call.tool) {
        let prepared = HostCall::prepare(request, tool.clone(), call.clone());
        return PreparedCall { call, handler: prepared.map(|it| Arc::new(it) as _) };
    }
    let find = |(prefix, _)| request.orchestrator.mcp_server(&request.caller, &prefix);
    let handler = match call.tool.split().and_then(find) {
        Some(server) => Ok(Arc::new(McpCall::new(call.clone(), server)) as _),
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
    let servers = orchestrator.start_servers(&caller, caller.agent.is_some(), &context).await?;
    let mut tools: Vec<_> = servers.into_iter().flat_map(|(_, tools)| tools).collect();
    let plugins = orchestrator.plugins.enabled().await?;
    tools.extend(plugins.iter().flat_map(|plugin| tools_of(plugin, &caller)));
    tools.retain(|tool| orchestrator.host_tools.get(&tool.name).is_none());
    tools.extend(orchestrator.host_tools.offered_to(&caller).cloned());
    tools.retain(|tool| caller.may_use(&tool.name));
    tools.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(tools)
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
        annotations: None,
    });
    tools.collect()
}
