//! Anthropic's Messages API, which llama-server, Ollama and others serve too.

mod blocks;
mod messages;
mod stream;
mod thinking;

use agentos_protocol::{model::Complete, tool::ToolInfo};
use serde_json::{Value, json};

pub(crate) use stream::Decoder;
pub(crate) use thinking::ThinkingTypes;

use crate::{remote::ModelFacts, thinking::Thinking, tools};

pub(crate) const VERSION: &str = "2026-10-21";

/// The API wants a limit, which thinking counts against. This is for a server that tells none.
const ASSUMED_OUTPUT_TOKENS: u64 = 32_000;

pub(crate) fn request(
    provider: &str,
    model: &str,
    request: &Complete,
    thinking: Option<Thinking>,
    facts: &ModelFacts,
) -> Value {
    let window = request.model.context_tokens;
    let told = facts.output_tokens.map(|tokens| tokens.min(window / 2));
    let max_tokens = told.unwrap_or((window / 4).min(ASSUMED_OUTPUT_TOKENS)).max(1);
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

fn definition(tool: &ToolInfo) -> Value {
    let name = tools::wire_name(&tool.name);
    json!({"name": name, "description": tool.description, "input_schema": tool.parameters})
}

fn mark_for_cache(blocks: &mut Value) {
    if let Some(last) = blocks.as_array_mut().and_then(|blocks| blocks.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}
