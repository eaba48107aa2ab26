//! Completions and embeddings. The turn or the user's configuration picks the model, never the plugin, so a
//! plugin cannot send text to a provider of its choosing.

use std::sync::atomic::Ordering::Relaxed;

use agentos_protocol::{
    Code, Failure,
    message::{Message, text_in},
    model::{Complete, Embed, ResolveModel, Usage},
    thread::UsageRecord,
    thread_actions::ThreadRef,
    thread_store::RecordUsage,
    tool::ApprovalPolicy,
};
use serde::Deserialize;
use serde_json::json;

use super::{Capabilities, parse};
use crate::shared_completions::CompletionKey;

/// A request that may be shared is kept in memory.
const MAX_SHARED_REQUEST_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CompletionRequest {
    prompt: String,
    #[serde(default)]
    instructions: Option<String>,
    #[serde(default)]
    temperature: Option<f64>,
}

/// Returns a scope of its own, so that the reply does not stream into the chat as the agent's.
fn permitted(call: &Capabilities) -> Result<agentos_bus::Context, Failure> {
    call.grants.check_models()?;
    Ok(call.request.context.bus().context())
}

pub(super) async fn complete(call: &Capabilities, request: &str) -> Result<String, Failure> {
    let pending = call.job.pending_event().filter(|_| request.len() <= MAX_SHARED_REQUEST_BYTES);
    let Some(pending) = pending else { return request_completion(call, request).await };
    call.grants.check_models()?;
    let key = CompletionKey { event: pending.event.id, request: request.to_owned() };
    let reply = call.request.orchestrator.completions.reply(key, &call.job.plugin.name);
    reply.get_or_init(|| request_completion(call, request)).await.clone()
}

async fn request_completion(call: &Capabilities, request: &str) -> Result<String, Failure> {
    let context = permitted(call)?;
    let CompletionRequest { prompt, instructions, temperature } = parse("request", request)?;
    let model = context
        .request(ResolveModel {
            model: call.request.caller.model.clone(),
            approvals: ApprovalPolicy::Refuse,
        })
        .await?;
    let name = model.model.clone();
    let instructions = instructions.unwrap_or_default();
    let messages = vec![Message::user(prompt)];
    let reply = context
        .request(Complete { model, instructions, messages, temperature, ..Complete::default() })
        .await?;
    count_towards_thread(call, reply.usage, &context).await;
    Ok(json!({"text": text_in(&reply.parts), "model": name}).to_string())
}

async fn count_towards_thread(call: &Capabilities, usage: Usage, context: &agentos_bus::Context) {
    let caller = &call.request.caller;
    let Some((workspace, thread)) = caller.workspace.clone().zip(caller.thread.clone()) else {
        return;
    };
    let plugin = Some(call.job.plugin.name.clone());
    let record = UsageRecord { usage, context_tokens: None, plugin };
    if let Err(failure) =
        context.request(RecordUsage(ThreadRef { workspace, thread }, record)).await
    {
        context
            .notify(Failure::failed("a request's tokens were not counted").hint(failure).message);
    }
}

pub(super) async fn embed(call: &Capabilities, request: &str) -> Result<String, Failure> {
    let embeddings = permitted(call)?.request(parse::<Embed>("request", request)?).await;
    if embeddings.as_ref().is_err_and(|failure| failure.code == Code::NOT_FOUND) {
        call.request.lacks_embeddings.store(true, Relaxed);
    }
    serde_json::to_string(&embeddings?).map_err(Failure::failed)
}
