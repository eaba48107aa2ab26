//! Anthropic's Messages API, which llama-server, Ollama and others serve too.

mod blocks;
mod messages;
mod stream;
mod thinking;

use agentos_protocol::{model::Complete, tool::ToolInfo};
use serde_json::{Value, json};

pub(crate) use stream::Decoder;
pub(crate) use thinking::ThinkingTypes;

use crate::{history, remote::ModelFacts, thinking::Thinking, tools};

pub(crate) const VERSION: &str = "2026-10-21";

/// The API wants a limit, which thinking counts against. This is for a server that tells none.
const ASSUMED_OUTPUT_TOKENS: u64 = 32_000;
/// Agents keep this much of the window free for the reply.
const MIN_OUTPUT_TOKENS: u64 = 8192;
/// These two overestimate a prompt, which only shortens the longest reply to a very long one.
const BYTES_PER_TOKEN: usize = 3;
const IMAGE_TOKENS: usize = 3300;

pub(crate) fn request(
    provider: &str,
    model: &str,
    request: &Complete,
    thinking: Option<Thinking>,
    facts: &ModelFacts,
) -> Value {
    let max_tokens = max_tokens(request, facts);
    let mut messages = messages::build(&request.messages, provider);
    let resumes_turn_without_thinking = messages::resumes_turn_without_thinking(&messages);
    // The last mark writes the cache. The one before it is where the previous step wrote, which
    // the server would not look back for past a large batch of calls.
    for message in messages.iter_mut().rev().filter(|message| message["role"] == "user").take(2) {
        mark_for_cache(&mut message["content"]);
    }
    let mut body =
        json!({"model": model, "max_tokens": max_tokens, "messages": messages, "stream": true});
    // These two outlast a history that is trimmed, so each has a mark of its own.
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(definition).collect();
        mark_for_cache(&mut body["tools"]);
        if request.answer_only {
            body["tool_choice"] = json!({"type": "none"});
        }
    }
    if !request.instructions.trim().is_empty() {
        body["system"] = json!([{"type": "text", "text": request.instructions}]);
        mark_for_cache(&mut body["system"]);
    }
    // Claude has no temperature any more. Other models behind this API do.
    if let Some(temperature) = request.temperature.filter(|_| !model.contains("claude")) {
        body["temperature"] = json!(temperature);
    }
    thinking::add(&mut body, thinking, facts.thinking, !resumes_turn_without_thinking);
    body
}

/// Some models refuse a limit that does not fit the window together with the prompt.
fn max_tokens(request: &Complete, facts: &ModelFacts) -> u64 {
    let window = request.model.context_tokens;
    let Some(allowed) = facts.output_tokens else {
        return (window / 4).clamp(1, ASSUMED_OUTPUT_TOKENS);
    };
    let images: Vec<_> =
        request.messages.iter().flat_map(|it| history::images(it.content())).collect();
    let bytes =
        json!(request).to_string().len() - images.iter().map(|it| it.1.len()).sum::<usize>();
    let prompt = (bytes / BYTES_PER_TOKEN + images.len() * IMAGE_TOKENS) as u64;
    let room = window.saturating_sub(prompt).clamp(MIN_OUTPUT_TOKENS.min(window / 4), window / 2);
    allowed.min(room).max(1)
}

fn definition(tool: &ToolInfo) -> Value {
    let name = tools::wire_name(&tool.name);
    json!({"name": name, "description": tool.description, "input_schema": tool.parameters})
}

fn mark_for_cache(blocks: &mut Value) {
    if let Some(last) = blocks.as_array_mut().and_then(|blocks| blocks.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}
