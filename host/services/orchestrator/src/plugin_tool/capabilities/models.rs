//! Completions and embeddings. The turn or the user's configuration picks the model, never the plugin, so a
//! plugin cannot send text to a provider of its choosing.

use agentos_protocol::{
    Failure,
    message::{Message, text_in},
    model::{Complete, Embed, ResolveModel},
    tool::ApprovalPolicy,
};
use serde::Deserialize;
use serde_json::json;

use super::{Capabilities, parse};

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
    Ok(json!({"text": text_in(&reply.parts), "model": name}).to_string())
}

pub(super) async fn embed(call: &Capabilities, request: &str) -> Result<String, Failure> {
    let embeddings = permitted(call)?.request(parse::<Embed>("request", request)?).await?;
    serde_json::to_string(&embeddings).map_err(Failure::failed)
}
