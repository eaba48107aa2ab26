//! Anthropic's dialect: the requests that its API refuses, and its events.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{
    Request,
    reply::{Ending, ReplyPart, halves},
    request::items,
    rules::require,
};

const MAX_CACHE_BREAKPOINTS: usize = 4;

pub(crate) fn check(request: &Request) -> Result<(), String> {
    let body = &request.body;
    require(request.headers.contains_key("anthropic-version"), "anthropic-version is missing")?;
    let max_tokens = body["max_tokens"].as_u64().ok_or("max_tokens is missing")?;
    let budget = body["thinking"]["budget_tokens"].as_u64();
    require(budget.is_none_or(|it| (1024..max_tokens).contains(&it)), "the budget does not fit")?;
    for tool in items(&body["tools"]) {
        let is_valid = is_name(&tool["name"]) && tool["input_schema"]["type"] == "object";
        require(is_valid, &format!("the tool {tool} is not well formed"))?;
    }
    let content = request.messages().iter().flat_map(|message| items(&message["content"]));
    let blocks = content.chain(items(&body["system"])).chain(items(&body["tools"]));
    let marks = blocks.filter(|block| !block["cache_control"].is_null()).count();
    require(marks <= MAX_CACHE_BREAKPOINTS, "too many blocks have cache_control")?;
    check_history(request.messages())
}

fn check_history(messages: &[Value]) -> Result<(), String> {
    let mut waiting: Vec<&Value> = Vec::new();
    let mut ids = HashSet::new();
    for (position, message) in messages.iter().enumerate() {
        let is_user = position % 2 == 0;
        let role = if is_user { "user" } else { "assistant" };
        require(message["role"] == role, &format!("message {position} is not the {role}'s"))?;
        let content = &message["content"];
        let mut blocks = items(content);
        require(has_text(content) || !blocks.is_empty(), &format!("message {position} is empty"))?;
        while is_user
            && let [result, rest @ ..] = blocks
            && let Some(call) = waiting.iter().position(|id| result["tool_use_id"] == **id)
        {
            waiting.remove(call);
            blocks = rest;
        }
        if let Some(id) = waiting.first() {
            return Err(format!("the call {id} has no result at the start of message {position}"));
        }
        for block in blocks {
            let is_valid = match block["type"].as_str().unwrap_or_default() {
                "text" => has_text(&block["text"]),
                "image" => is_user,
                _ if is_user => false,
                "thinking" => block["thinking"].is_string() && has_text(&block["signature"]),
                "redacted_thinking" => has_text(&block["data"]),
                "tool_use" => {
                    waiting.push(&block["id"]);
                    let named = is_name(&block["id"]) && is_name(&block["name"]);
                    named && block["input"].is_object() && ids.insert(&block["id"])
                }
                _ => false,
            };
            require(is_valid, &format!("message {position} cannot have the block {block}"))?;
        }
    }
    require(messages.len() % 2 == 1, "the last message is not the user's")
}

fn has_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

fn is_name(value: &Value) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    value.as_str().is_some_and(|name| (1..=128).contains(&name.len()) && name.chars().all(allowed))
}

/// Every reply uses the same call ids, as in the other dialects.
pub(crate) fn body(parts: &[ReplyPart], ending: Ending) -> Vec<Vec<u8>> {
    let mut chunks = Vec::new();
    if !matches!(parts, [ReplyPart::Bytes(_), ..]) && ending != Ending::Bare {
        let message =
            json!({"role": "assistant", "usage": {"input_tokens": 10, "output_tokens": 1}});
        chunks.push(event(json!({"type": "message_start", "message": message})));
    }
    let blocks =
        parts.chunk_by(|one, next| matches!((one, next), (ReplyPart::Text(_), ReplyPart::Text(_))));
    for (index, block) in blocks.enumerate() {
        let (start, deltas): (_, Vec<_>) = match &block[0] {
            ReplyPart::Bytes(bytes) => {
                chunks.push(bytes.clone());
                continue;
            }
            ReplyPart::Text(_) => {
                let deltas = block.iter().filter_map(|part| match part {
                    ReplyPart::Text(text) => Some(json!({"type": "text_delta", "text": text})),
                    _ => None,
                });
                (json!({"type": "text", "text": ""}), deltas.collect())
            }
            ReplyPart::ToolCall { tool, arguments } => (
                json!({"type": "tool_use", "id": format!("toolu_{index}"), "name": tool, "input": {}}),
                halves(arguments)
                    .map(|it| json!({"type": "input_json_delta", "partial_json": it}))
                    .into(),
            ),
        };
        chunks.push(event(
            json!({"type": "content_block_start", "index": index, "content_block": start}),
        ));
        for delta in deltas {
            chunks.push(event(
                json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ));
        }
        chunks.push(event(json!({"type": "content_block_stop", "index": index})));
    }
    let reason = match ending {
        Ending::Finished if matches!(parts, [.., ReplyPart::ToolCall { .. }]) => "tool_use",
        Ending::Finished => "end_turn",
        Ending::Truncated => "max_tokens",
        Ending::Bare | Ending::Disconnect | Ending::Hang => return chunks,
    };
    let delta = json!({"stop_reason": reason});
    let usage = json!({"output_tokens": 5});
    chunks.push(event(json!({"type": "message_delta", "delta": delta, "usage": usage})));
    chunks.push(event(json!({"type": "message_stop"})));
    chunks
}

pub(crate) fn event(data: Value) -> Vec<u8> {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default()).into_bytes()
}
