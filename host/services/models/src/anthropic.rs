//! Anthropic's Messages API, which llama-server, Ollama and others serve too.

mod blocks;
mod messages;
mod stream;

use agentos_home::config::Thinking as Level;
use agentos_protocol::{model::Complete, tool::ToolInfo};
use serde_json::{Value, json};

pub(crate) use stream::Decoder;

use crate::{thinking::Thinking, tools};

pub(crate) const VERSION: &str = "2026-10-21";

/// The API wants a limit, which thinking counts against. Every current model allows this one.
const MAX_OUTPUT_TOKENS: u64 = 32_000;
/// The API takes no smaller budget.
const MIN_THINKING_BUDGET_TOKENS: u64 = 1024;

pub(crate) fn request(
    provider: &str,
    model: &str,
    request: &Complete,
    thinking: Option<Thinking>,
) -> Value {
    let max_tokens = (request.model.context_tokens / 4).clamp(1, MAX_OUTPUT_TOKENS);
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
    }
    if !request.instructions.trim().is_empty() {
        body["system"] = json!([{"type": "text", "text": request.instructions}]);
        mark_for_cache(&mut body["system"]);
    }
    // Claude has no temperature any more. Other models behind this API do.
    if let Some(temperature) = request.temperature.filter(|_| !model.contains("claude")) {
        body["temperature"] = json!(temperature);
    }
    let Some(thinking) = thinking else { return body };
    match (thinking.effort(), thinking.alternate_form) {
        (None, false) => body["thinking"] = json!({"type": "disabled"}),
        (None, true) => body["thinking"] = json!({"type": "between_tools"}),
        (Some(effort), false) => {
            body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
            body["output_config"] = json!({"effort": effort});
        }
        // Thinking with a budget cannot start in the middle of a turn.
        (Some(_), true) if resumes_turn_without_thinking => {}
        (Some(_), true) => {
            let budget_tokens = budget(thinking.level, max_tokens);
            body["thinking"] = json!({"type": "enabled", "budget_tokens": budget_tokens});
        }
    }
    body
}

fn definition(tool: &ToolInfo) -> Value {
    let mut schema = tools::simplify(&tool.parameters);
    // The API refuses these at the top. Arguments are still checked against the original.
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, _| !matches!(keyword.as_str(), "anyOf" | "allOf"));
    }
    let name = tools::wire_name(&tool.name);
    json!({"name": name, "description": tool.description, "input_schema": schema})
}

fn mark_for_cache(blocks: &mut Value) {
    if let Some(last) = blocks.as_array_mut().and_then(|blocks| blocks.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}

/// Returns at most half of the reply's tokens, so that there is room left to answer.
fn budget(level: Level, max_tokens: u64) -> u64 {
    let share = match level {
        Level::Off | Level::Low => 16,
        Level::Medium => 4,
        Level::High => 2,
    };
    (max_tokens / share).max(MIN_THINKING_BUDGET_TOKENS)
}
