//! The rule that real providers hold a history to: each call has one result, straight after it.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use crate::{Dialect, Request, anthropic, request::items, responses};

pub(crate) fn check(dialect: Dialect, request: &Request) -> Result<(), String> {
    match dialect {
        Dialect::Anthropic => return anthropic::check(request),
        Dialect::Responses => return responses::check(request),
        Dialect::Ollama | Dialect::OpenAi => {}
    }
    let mut waiting = VecDeque::new();
    let mut ids = HashSet::new();
    for (position, message) in request.messages().iter().enumerate() {
        if message["role"] == "tool" {
            // OpenAI pairs by id. Ollama's templates pair by order, so its names must line up.
            let call = match dialect {
                Dialect::Ollama => {
                    waiting.front().filter(|name| message["tool_name"] == **name).map(|_| 0)
                }
                _ => waiting.iter().position(|id| message["tool_call_id"] == *id),
            };
            waiting.remove(call.ok_or(format!("message {position} is a result with no call"))?);
            continue;
        }
        if let Some(call) = waiting.front() {
            return Err(format!("the call {call} has no result before message {position}"));
        }
        for call in items(&message["tool_calls"]) {
            let key = key(dialect, call).ok_or(format!("the call {call} is not well formed"))?;
            if dialect == Dialect::OpenAi && !ids.insert(key) {
                return Err(format!("two calls have the id {key}"));
            }
            waiting.push_back(key);
        }
    }
    waiting.front().map_or(Ok(()), |call| Err(format!("the call {call} has no result")))
}

/// Returns the name or id that a result must have to answer this call.
fn key(dialect: Dialect, call: &Value) -> Option<&str> {
    let function = &call["function"];
    let name = function["name"].as_str().filter(|name| !name.is_empty())?;
    match dialect {
        Dialect::Ollama => function["arguments"].is_object().then_some(name),
        _ => {
            let arguments: Value = serde_json::from_str(function["arguments"].as_str()?).ok()?;
            call["id"].as_str().filter(|id| arguments.is_object() && !id.is_empty())
        }
    }
}
