//! The MCP servers that a caller may use, and what they offer besides tools.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_mcp_client::{Requester, Server};
use agentos_protocol::{
    Code, Failure, PluginName, ToolName,
    mcp::{
        GetPrompt, LIST_RESOURCES_TOOL, ListInstructions, ListPrompts, ListResources, PromptInfo,
        PromptMessage, ResourceInfo,
    },
    tool::{Caller, CheckServers, ToolCall, ToolInfo},
};
use futures_util::future::join_all;
use serde_json::json;

use crate::{
    Orchestrator, RunMode,
    audit::{self, Verdict},
    mcp_tool::McpRequester,
    pipeline::mask_content,
    request::RequestContext,
};

impl Orchestrator {
    /// Returns the server whose tools start with `prefix`, unless a plugin has that name.
    pub(crate) fn mcp_server(&self, caller: &Caller, prefix: &PluginName) -> Option<Arc<Server>> {
        let of_thread = || self.thread_servers.of(caller)?.server(prefix).cloned();
        let server = self.mcp.server(prefix).cloned().or_else(of_thread)?;
        let is_plugin = self.plugins.registry.get(prefix).is_ok_and(|it| it.config.enabled);
        (!is_plugin).then_some(server)
    }

    /// Starts the caller's servers, and returns each with its tools. `is_only_list` waits longer.
    pub(crate) async fn start_servers(
        &self,
        caller: &Caller,
        is_only_list: bool,
        context: &Context,
    ) -> Result<Vec<(Arc<Server>, Vec<ToolInfo>)>, Failure> {
        let plugins = self.plugin_names().await?;
        let is_only_list = is_only_list && self.mode == RunMode::OneShot;
        let starting = self.mcp.start(caller, &plugins, is_only_list);
        let mut servers = context.until_cancelled(starting).await?;
        if let Some(client) = self.thread_servers.of(caller) {
            servers.extend(context.until_cancelled(client.start(caller, &plugins, false)).await?);
        }
        Ok(servers)
    }

    async fn plugin_names(&self) -> Result<Vec<PluginName>, Failure> {
        Ok(self.plugins.enabled().await?.iter().map(|plugin| plugin.name.clone()).collect())
    }

    /// Gathers one kind of list from each running server. One that fails costs only its own.
    async fn gather<T, F: Future<Output = Result<Vec<T>, Failure>>>(
        &self,
        caller: &Caller,
        context: &Context,
        list: impl Fn(Arc<Server>, &[ToolInfo]) -> Option<F>,
    ) -> Result<Vec<T>, Failure> {
        let mut servers = self.start_servers(caller, true, context).await?;
        servers.retain(|(server, _)| server.is_up());
        let lists: Vec<_> =
            servers.into_iter().filter_map(|(it, tools)| list(it, &tools)).collect();
        let mut all = Vec::new();
        for outcome in join_all(lists).await {
            match outcome {
                Ok(items) => all.extend(items),
                Err(failure) if failure.code == Code::CANCELLED => return Err(failure),
                Err(failure) => context.notify(failure.message),
            }
        }
        Ok(all)
    }
}

pub(crate) async fn check(
    orchestrator: Arc<Orchestrator>,
    _: CheckServers,
    context: Context,
) -> Result<Vec<(String, Result<usize, Failure>)>, Failure> {
    let plugins = orchestrator.plugin_names().await?;
    context.until_cancelled(orchestrator.mcp.check_servers(&plugins)).await
}

pub(crate) async fn list_instructions(
    orchestrator: Arc<Orchestrator>,
    ListInstructions(caller): ListInstructions,
    context: Context,
) -> Result<Vec<(PluginName, String)>, Failure> {
    let mut servers = orchestrator.start_servers(&caller, true, &context).await?;
    servers.retain(|(_, tools)| tools.iter().any(|tool| caller.may_use(&tool.name)));
    let told = |server: &Server| Some((server.prefix().clone(), server.instructions()?));
    Ok(servers.iter().filter_map(|(server, _)| told(server)).collect())
}

pub(crate) async fn list_prompts(
    orchestrator: Arc<Orchestrator>,
    ListPrompts(caller): ListPrompts,
    context: Context,
) -> Result<Vec<PromptInfo>, Failure> {
    let context = &context;
    let list = |server: Arc<Server>, _: &[_]| Some(async move { server.prompts(context).await });
    orchestrator.gather(&caller, context, list).await
}

pub(crate) async fn list_resources(
    orchestrator: Arc<Orchestrator>,
    ListResources(caller): ListResources,
    context: Context,
) -> Result<Vec<ResourceInfo>, Failure> {
    let context = &context;
    let list = |server: Arc<Server>, tools: &[ToolInfo]| {
        let tool = ToolName::join(server.prefix(), LIST_RESOURCES_TOOL);
        let is_offered = tools.iter().any(|it| it.name == tool) && caller.may_use(&tool);
        is_offered.then_some(async move { server.resources(context).await })
    };
    orchestrator.gather(&caller, context, list).await
}

/// A person chooses a prompt, so it needs no approval. It is audited as a call is.
pub(crate) async fn get_prompt(
    orchestrator: Arc<Orchestrator>,
    GetPrompt { prompt, arguments, caller, options }: GetPrompt,
    context: Context,
) -> Result<Option<Vec<PromptMessage>>, Failure> {
    let Some(server) = orchestrator.mcp_server(&caller, &prompt.server) else { return Ok(None) };
    server.check_folder(&options.folder)?;
    if !server.admits(&caller) {
        return Err(Failure::denied(format!(
            "this agent may not use the server {}",
            prompt.server
        ))
        .hint(format!("To allow it, add {} to the agent's `tools`.", prompt.server)));
    }
    let request = RequestContext::new(orchestrator, context, caller, options)?;
    let call = ToolCall::new(prompt.to_string().as_str(), json!({}));
    audit::write(&request, &call, Verdict::Allowed)?;
    let requester: Arc<dyn Requester> = Arc::new(McpRequester { request: request.clone(), call });
    let mut outcome = server.get_prompt(&requester, &prompt, arguments).await;
    request.orchestrator.trust.note_untrusted_input(&request);
    match &mut outcome {
        Ok(messages) => {
            messages.iter_mut().for_each(|it| mask_content(&request.mask, &mut it.content))
        }
        Err(failure) => request.mask.text(&mut failure.message),
    }
    outcome.map(Some)
}
