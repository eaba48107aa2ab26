//! Calls the tools that offer context for a message to an agent.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use agentos_bus::{Context, blocking};
use agentos_protocol::{
    CallId, Code, Failure, ToolName,
    model::OfferEmbeddingModel,
    tool::{ContextOffer, GatherContext, ToolCall},
};
use agentos_text::shorten;
use serde_json::{Value, json};

use crate::{Orchestrator, pipeline, plugin_tool::Preparer, request::RequestContext};

/// Bounds the message that a tool is given, and what it gives back.
const MAX_TEXT_BYTES: usize = 16 << 10;
/// Bounds what a thread stores with each message.
const MAX_KEYS: usize = 256;
const MAX_KEY_BYTES: usize = 64;

/// A tool that fails is reported, and the turn goes on without it.
pub(crate) async fn gather(
    orchestrator: Arc<Orchestrator>,
    GatherContext { mut message, known, small_model, caller, options }: GatherContext,
    context: Context,
) -> Result<Vec<ContextOffer>, Failure> {
    shorten(&mut message, MAX_TEXT_BYTES);
    let request = RequestContext::new(orchestrator.clone(), context, caller, options)?;
    let mut found = Vec::new();
    for plugin in orchestrator.plugins.enabled().await? {
        let offered =
            plugin.manifest.tools.iter().filter(|it| it.context && plugin.receives_messages());
        for declared in offered.collect::<Vec<_>>() {
            let tool = ToolName::join(&plugin.name, &declared.name);
            if !request.caller.may_use(&tool) {
                continue;
            }
            let known = known.get(&tool).cloned().unwrap_or_default();
            let arguments: Value = [
                ("message", json!(message)),
                ("known", json!(known)),
                ("small_model", json!(small_model)),
            ]
            .into_iter()
            .filter(|(name, _)| declared.parameters["properties"].get(name).is_some())
            .collect();
            match ask_with_embeddings(&request, &tool, &arguments).await {
                Ok(offer) if offer.text.trim().is_empty() => {}
                Ok(offer) => found.push(offer),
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

/// Offers the embedding model when a tool first lacks it. That happens between two calls, since
/// neither a question nor a download fits in a call's timeout.
async fn ask_with_embeddings(
    request: &Arc<RequestContext>,
    tool: &ToolName,
    arguments: &Value,
) -> Result<ContextOffer, Failure> {
    let offer = ask(request, tool, arguments).await?;
    if request.lacks_embeddings.swap(false, Relaxed)
        && request.options.accepts_offers
        && request.context.request(OfferEmbeddingModel).await?
    {
        return ask(request, tool, arguments).await;
    }
    Ok(offer)
}

async fn ask(
    request: &Arc<RequestContext>,
    tool: &ToolName,
    arguments: &Value,
) -> Result<ContextOffer, Failure> {
    let call = ToolCall { id: CallId::random(), tool: tool.clone(), arguments: arguments.clone() };
    let preparing = request.clone();
    let job = blocking(move || Preparer::new(&preparing).call(&call).map_err(|it| it.failure));
    let mut job = job.await?;
    // The guest has its input by now. The message belongs in its thread, and not in the audit trail.
    job.call.arguments = json!({});
    let job = Arc::new(job);
    let output = pipeline::run_quietly(request, &job.call, job.clone()).await?.output;
    let mut text = output.text();
    // The keys of a text that is cut would stand for more than the model gets.
    let data = output.data.as_ref().filter(|_| text.len() <= MAX_TEXT_BYTES);
    let keys = data.and_then(|data| data["keys"].as_array()).into_iter().flatten();
    let keys = keys.filter_map(Value::as_str).filter(|key| key.len() <= MAX_KEY_BYTES);
    let keys = keys.take(MAX_KEYS).map(str::to_owned).collect();
    shorten(&mut text, MAX_TEXT_BYTES);
    Ok(ContextOffer { tool: tool.clone(), text, keys })
}
