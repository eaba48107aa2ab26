//! The Responses dialect: the requests that its API refuses, and its events. Each reply starts with
//! reasoning, as a reasoning model's does.

use serde_json::{Value, json};

use crate::{
    Request,
    anthropic::event,
    reply::{Ending, ReplyPart},
    request::items,
    rules::require,
};

pub(crate) fn check(request: &Request) -> Result<(), String> {
    let is_stored = request.body["store"] != false;
    let tools = items(&request.body["tools"]);
    require(tools.iter().all(|tool| tool["strict"] == false), "strict mode refuses this schema")?;
    let input = request.messages();
    let mut waiting: Vec<&Value> = Vec::new();
    let mut has_reasoning = false;
    for (position, item) in input.iter().enumerate() {
        let fail = |problem: &str| format!("item {position} {problem}");
        match item["type"].as_str() {
            Some("reasoning") => {
                let next = input.get(position + 1).map_or(&Value::Null, |next| &next["id"]);
                require(
                    is_stored || item["encrypted_content"].is_string(),
                    &fail("is not stored"),
                )?;
                require(next.is_string(), &fail("lacks its required following item"))?;
                has_reasoning = true;
            }
            Some("function_call_output") => {
                let call = waiting.iter().position(|id| **id == item["call_id"]);
                waiting.remove(call.ok_or(fail("is a result with no call"))?);
                has_reasoning = false;
            }
            kind => {
                require(has_reasoning || item["id"].is_null(), &fail("lacks its reasoning"))?;
                waiting.extend((kind == Some("function_call")).then_some(&item["call_id"]));
                has_reasoning &= item["role"] != "user";
            }
        }
    }
    waiting.first().map_or(Ok(()), |call| Err(format!("the call {call} has no result")))
}

pub(crate) fn body(parts: &[ReplyPart], ending: Ending) -> Vec<Vec<u8>> {
    let done = |item: Value| event(json!({"type": "response.output_item.done", "item": item}));
    let mut chunks = Vec::new();
    let mut text = String::new();
    let mut calls = Vec::new();
    if !matches!(parts, [ReplyPart::Bytes(_), ..]) && ending != Ending::Bare {
        let item = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VjcmV0"});
        chunks.push(done(item));
    }
    for part in parts {
        match part {
            ReplyPart::Bytes(bytes) => chunks.push(bytes.clone()),
            ReplyPart::Text(delta) => {
                text.push_str(delta);
                chunks.push(event(json!({"type": "response.output_text.delta", "delta": delta})));
            }
            ReplyPart::ToolCall { tool, arguments } => calls.push(json!({
                "type": "function_call", "id": format!("fc_{}", calls.len()), "status": "completed",
                "call_id": format!("call_{}", calls.len()), "name": tool, "arguments": arguments,
            })),
        }
    }
    let (kind, details) = match ending {
        Ending::Finished => ("response.completed", Value::Null),
        Ending::Truncated => ("response.incomplete", json!({"reason": "max_output_tokens"})),
        Ending::Bare | Ending::Disconnect | Ending::Hang => return chunks,
    };
    let message = (!text.is_empty()).then(|| {
        let phase = if calls.is_empty() { "final_answer" } else { "commentary" };
        let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
        json!({"type": "message", "id": "msg_1", "role": "assistant", "phase": phase, "content": content})
    });
    chunks.extend(message.into_iter().chain(calls).map(done));
    let usage = json!({"input_tokens": 10, "output_tokens": 5});
    let response = json!({"incomplete_details": details, "usage": usage});
    chunks.push(event(json!({"type": kind, "response": response})));
    chunks
}
