//! Calls the tools that offer context for a message to an agent.

use std::sync::Arc;

use agentos_bus::{Context, blocking};
use agentos_protocol::{
    CallId, Code, Failure, ToolName,
    tool::{GatherContext, ToolCall},
};
use agentos_text::shorten;
use serde_json::json;

use crate::{Orchestrator, pipeline, plugin_tool::Preparer, request::RequestContext};

/// Bounds the message that a tool is given, and what it gives back.
const MAX_TEXT_BYTES: usize = 16 << 10;

/// A tool that fails is reported, and the turn goes on without it.
pub(crate) async fn gather(
    orchestrator: Arc<Orchestrator>,
    GatherContext { mut message, caller, options }: GatherContext,
    context: Context,
) -> Result<Vec<(ToolName, String)>, Failure> {
    shorten(&mut message, MAX_TEXT_BYTES);
    let request = RequestContext::new(orchestrator.clone(), context, caller, options)?;
    let mut found = Vec::new();
    for plugin in orchestrator.plugins.enabled().await? {
        let offered =
            plugin.manifest.tools.iter().filter(|it| it.context && plugin.receives_messages());
        let names = offered.map(|tool| ToolName::join(&plugin.name, &tool.name));
        for tool in names.filter(|tool| request.caller.may_use(tool)).collect::<Vec<_>>() {
            match ask(&request, &tool, &message).await {
                Ok(text) if text.trim().is_empty() => {}
                Ok(text) => found.push((tool, text)),
                Err(failure) if failure.code == Code::CANCELLED => return Err(failure),
                Err(failure) => {
                    orchestrator
                        .notify(Failure::failed(format!("{tool} gave no context")).hint(failure));
                }
            }
        }
    }
    Ok(found)
}

async fn ask(
    request: &Arc<RequestContext>,
    tool: &ToolName,
    message: &str,
) -> Result<String, Failure> {
    let arguments = json!({"message": message});
    let call = ToolCall { id: CallId::random(), tool: tool.clone(), arguments };
    let preparing = request.clone();
    let job = blocking(move || Preparer::new(&preparing).call(&call).map_err(|it| it.failure));
    let job = Arc::new(job.await?);
    let mut text = pipeline::run_quietly(request, &job.call, job.clone()).await?.output.text();
    shorten(&mut text, MAX_TEXT_BYTES);
    Ok(text)
}
