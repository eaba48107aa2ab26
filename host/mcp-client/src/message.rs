//! Reads what a server sends, so that one odd thing in a message costs that thing alone.

use agentos_text::json;
use rmcp::model::{ContentBlock, ErrorData, RequestId, ServerJsonRpcMessage};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub(crate) const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The key in a listing's `_meta` for the tools that were left out of it.
pub(crate) const SKIPPED_TOOLS: &str = "agentos/skipped";
const MAX_TOOL_NAME_BYTES: usize = 128;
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
    if has("task") || result.get("resultType").is_some_and(|it| it != "complete") {
        let problem = "it asks a question or goes on as a task, and neither is supported";
        return Some(Incoming::Failed { id, error: ErrorData::internal_error(problem, None) });
    } else if has("protocolVersion") {
        repair_greeting(&mut result);
    } else if ["content", "structuredContent", "isError"].into_iter().any(has) {
        repair_content(&mut result);
    } else {
        repair_tools(&mut result);
    }
    Some(match serde_json::from_value(json!({"jsonrpc": "2.0", "id": id, "result": result})) {
        Ok(message) => Incoming::Message(message),
        Err(error) => Incoming::unreadable(id, error),
    })
}

/// Keeps of an answer to `initialize` only what is used.
fn repair_greeting(result: &mut Map<String, Value>) {
    let capabilities = result.remove("capabilities").unwrap_or_default();
    // A server that names no capability at all is there for its tools.
    let has_tools =
        capabilities.as_object().is_none_or(|it| it.is_empty() || it.contains_key("tools"));
    result.retain(|key, _| key == "protocolVersion");
    result.insert("capabilities".into(), if has_tools { json!({"tools": {}}) } else { json!({}) });
    result.insert("serverInfo".into(), json!({"name": "", "version": ""}));
}

/// Keeps of each tool what is used and well formed, and names the tools that cannot be used.
fn repair_tools(result: &mut Map<String, Value>) {
    let Some(Value::Array(tools)) = result.get_mut("tools") else { return };
    let mut skipped = Vec::new();
    let repaired = std::mem::take(tools).into_iter().filter_map(|tool| {
        let label =
            tool["name"].as_str().map_or("one with no name".into(), |it| format!("{it:.40}"));
        repair_tool(tool).map_err(|why| skipped.push(format!("{label} ({why})"))).ok()
    });
    *tools = repaired.collect();
    result.retain(|key, _| key == "tools" || key == "nextCursor");
    if let Some(cursor) = result.get_mut("nextCursor").filter(|it| !it.is_string()) {
        *cursor = if cursor.is_number() { cursor.to_string() } else { String::new() }.into();
    }
    result.insert("_meta".into(), json!({SKIPPED_TOOLS: skipped}));
}

fn repair_tool(mut tool: Value) -> Result<Value, &'static str> {
    let name = tool["name"].as_str().filter(|it| (1..=MAX_TOOL_NAME_BYTES).contains(&it.len()));
    let name = name.ok_or("a name has 1 to 128 bytes")?.to_owned();
    let mut schema = match tool["inputSchema"].take() {
        Value::Null => Map::new(),
        Value::Object(schema) => schema,
        _ => return Err("its inputSchema is not a schema"),
    };
    // A provider refuses a whole request for one schema that is not of this form.
    schema.retain(|key, value| !(value.is_null() || (key == "properties" && *value == json!([]))));
    if *schema.entry("type").or_insert("object".into()) != "object"
        || schema.get("properties").is_some_and(|it| !it.is_object())
    {
        return Err("its inputSchema does not describe an object");
    }
    schema.retain(|key, value| key != "required" || value.is_array());
    Ok(json!({
        "name": name,
        "description": tool["description"].as_str(),
        "inputSchema": schema,
        "outputSchema": tool["outputSchema"].as_object(),
    }))
}

/// Turns each piece of a call's result that is of no known form into text.
fn repair_content(result: &mut Map<String, Value>) {
    let pieces = match result.remove("content") {
        Some(Value::Array(pieces)) => pieces,
        Some(piece) => vec![piece],
        None => Vec::new(),
    };
    let repair = |mut piece: Value| {
        if let Some(fields) = piece.as_object_mut() {
            fields.retain(|key, _| key != "annotations" && key != "_meta");
        }
        match piece {
            Value::String(text) => json!({"type": "text", "text": text}),
            piece if ContentBlock::deserialize(&piece).is_ok() => piece,
            piece => json!({"type": "text", "text": piece.to_string()}),
        }
    };
    let is_error = result
        .get("isError")
        .or(result.get("is_error"))
        .is_some_and(|it| ![json!(false), json!("false"), json!(0)].contains(it));
    result.retain(|key, _| key == "structuredContent");
    result.insert("content".into(), pieces.into_iter().map(repair).collect());
    result.insert("isError".into(), is_error.into());
}
