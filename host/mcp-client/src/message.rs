//! Reads what a server sends, so that one odd thing in a message costs that thing alone.

use agentos_text::json;
use rmcp::model::{ErrorData, RequestId, ServerJsonRpcMessage, ServerResult};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    listener::{ELICIT, LIST_ROOTS},
    repair,
};

pub(crate) const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The library's types refuse a whole list or form for one odd item. So such results pass it under
/// this key, and such requests under a method with this prefix, and stay plain JSON.
const UNTYPED_RESULT: &str = "agentos/untyped";
pub(crate) const UNTYPED_METHOD_PREFIX: &str = "agentos/";
/// The keys by which those results are known.
const UNTYPED_KEYS: [&str; 5] =
    ["prompts", "messages", "resources", "resourceTemplates", "contents"];
const INPUT_REQUIRED: &str = "input_required";
/// How many objects in a log line are tried as the start of a message.
const MAX_FALSE_STARTS: usize = 8;

pub(crate) enum Incoming {
    Message(Box<ServerJsonRpcMessage>),
    /// The server's own error, or an answer that cannot be read. It may name no request.
    Failed {
        id: Option<RequestId>,
        error: ErrorData,
    },
}

impl Incoming {
    pub(crate) fn unreadable(id: Option<RequestId>, cause: impl std::fmt::Display) -> Self {
        let problem = format!(
            "its answer cannot be read: {cause}\n  \
             The call may or may not have taken effect. Check before you repeat it."
        );
        Self::Failed { id, error: ErrorData::parse_error(problem, None) }
    }
}

/// Returns the messages in a line or a body. Whatever is no message, such as a log line, gives none.
pub(crate) fn read(bytes: &[u8]) -> Vec<Incoming> {
    let text = String::from_utf8_lossy(bytes);
    let json = json::mend(text.trim_start_matches('\u{feff}').as_bytes());
    let error = match serde_json::from_slice(&json) {
        Ok(Value::Array(batch)) => return batch.into_iter().filter_map(convert).collect(),
        Ok(message) => return convert(message).into_iter().collect(),
        Err(error) => json::describe_error(&error),
    };
    // A server may print something with no line ending just before or after a message.
    let json = json::without_non_finite_numbers(&json);
    let is_json = json.trim_ascii_start().starts_with(b"{\"");
    let starts = (0..json.len()).filter(|at| json[*at..].starts_with(b"{\""));
    for start in starts.take(if is_json { 1 } else { MAX_FALSE_STARTS }) {
        let values = serde_json::Deserializer::from_slice(&json[start..]).into_iter();
        let messages: Vec<_> = values.map_while(Result::ok).filter_map(convert).collect();
        if !messages.is_empty() {
            return messages;
        }
    }
    salvage(&json, error).into_iter().collect()
}

/// Returns the failure for something that cannot be parsed, if it looks like an answer.
pub(crate) fn salvage(json: &[u8], cause: String) -> Option<Incoming> {
    let has = |key| json::member(json, key).is_some();
    let is_answer = json.trim_ascii_start().starts_with(b"{")
        && !has("method")
        && (has("result") || has("jsonrpc"));
    is_answer.then(|| Incoming::unreadable(json::request_id(json), cause))
}

fn convert(mut message: Value) -> Option<Incoming> {
    let fields = message.as_object_mut()?;
    let was_marked = fields.insert("jsonrpc".into(), "2.0".into()).is_some();
    let has_outcome = fields.contains_key("result") || fields.contains_key("error");
    if fields.contains_key("method") && !has_outcome {
        fields.retain(|_, value| !value.is_null());
        if let Some(Value::String(method)) = fields.get_mut("method")
            && [ELICIT, LIST_ROOTS].contains(&method.as_str())
        {
            method.insert_str(0, UNTYPED_METHOD_PREFIX);
        }
        return serde_json::from_value(message).ok().map(Incoming::Message);
    }
    let signs = [was_marked, has_outcome, fields.contains_key("id")];
    if signs.into_iter().filter(|it| *it).count() < 2 {
        return None;
    }
    // Our ids are numbers, which some servers give back as text.
    let id = message["id"].as_i64().or_else(|| message["id"].as_str()?.parse().ok());
    let id = id.map(RequestId::Number);
    let mut result = match (message["error"].take(), message["result"].take()) {
        // With no id, these are answers to our notifications.
        (error, result) if id.is_none() && (result.is_object() || error["code"] == -32601) => {
            return None;
        }
        (Value::Null | Value::Bool(false), Value::Object(result)) => result,
        (Value::Null, _) => return Some(Incoming::unreadable(id, "it has no result")),
        (error, _) => {
            let words = error["message"].as_str().or(error.as_str());
            let words = words.map_or_else(|| error.to_string(), String::from);
            let error =
                ErrorData::deserialize(&error).unwrap_or(ErrorData::internal_error(words, None));
            return Some(Incoming::Failed { id, error });
        }
    };
    result.retain(|_, value| !value.is_null());
    let has = |key| result.contains_key(key);
    let kind = result.get("resultType").and_then(Value::as_str).unwrap_or("complete");
    if has("task") || !["complete", INPUT_REQUIRED].contains(&kind) {
        let problem = "it goes on as a task, which is not supported";
        return Some(Incoming::Failed { id, error: ErrorData::internal_error(problem, None) });
    }
    let is_call_result = ["content", "structuredContent", "isError"].into_iter().any(has);
    if kind == INPUT_REQUIRED
        || (!is_call_result && !has("tools") && UNTYPED_KEYS.into_iter().any(has))
    {
        result = Map::from_iter([(UNTYPED_RESULT.into(), result.into())]);
    } else if has("protocolVersion") || has("supportedVersions") {
        repair::greeting(&mut result);
    } else if is_call_result {
        repair::content(&mut result);
    } else {
        repair::tools(&mut result);
    }
    Some(match serde_json::from_value(json!({"jsonrpc": "2.0", "id": id, "result": result})) {
        Ok(message) => Incoming::Message(message),
        Err(error) => Incoming::unreadable(id, error),
    })
}

/// Returns a result that is read as plain JSON.
pub(crate) fn untyped(result: &ServerResult) -> Option<&Value> {
    if let ServerResult::CustomResult(custom) = result {
        custom.0.get(UNTYPED_RESULT)
    } else {
        None
    }
}

pub(crate) fn needs_input(result: &Value) -> bool {
    result["resultType"] == INPUT_REQUIRED
}
