//! Reads what a server sends, so that one odd thing in a message costs that thing alone.

use agentos_text::json;
use rmcp::model::{ContentBlock, ErrorData, RequestId, ServerJsonRpcMessage};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub(crate) const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The key in a listing's `_meta` for the tools that were left out of it.
pub(crate) const SKIPPED_TOOLS: &str = "agentos/skipped";
const MAX_TOOL_NAME_BYTES: usize = 128;

pub(crate) enum Incoming {
    Message(Box<ServerJsonRpcMessage>),
    /// An answer that cannot be read, or that does not say which request it is for.
    Unreadable {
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
        Self::Unreadable { id, error: ErrorData::parse_error(problem, None) }
    }
}

/// Returns the messages in a line or a body. Whatever is no message, such as a log line, gives none.
pub(crate) fn read(bytes: &[u8]) -> Vec<Incoming> {
    let text = String::from_utf8_lossy(bytes);
    // A server may print something with no line ending just before a message.
    let start = text.find(r#"{"jsonrpc""#).filter(|_| !text.trim_start().starts_with(['{', '[']));
    let json = json::mend(text[start.unwrap_or(0)..].trim_start_matches('\u{feff}').as_bytes());
    match serde_json::from_slice(&json) {
        Ok(Value::Array(batch)) => batch.into_iter().filter_map(convert).collect(),
        Ok(message) => convert(message).into_iter().collect(),
        Err(error) => salvage(&json, json::describe_error(&error)).into_iter().collect(),
    }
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
    if fields.contains_key("method") {
        fields.retain(|_, value| !value.is_null());
        return serde_json::from_value(message).ok().map(Incoming::Message);
    }
    if !(was_marked || (fields.contains_key("id") && fields.contains_key("result"))) {
        return None;
    }
    // Our ids are numbers, which some servers give back as text.
    let id = message["id"].as_i64().or_else(|| message["id"].as_str()?.parse().ok());
    let id = id.map(RequestId::Number);
    let mut result = match (message["error"].take(), message["result"].take()) {
        (Value::Null, Value::Object(result)) if id.is_some() => result,
        (Value::Null, _) => return Some(Incoming::unreadable(id, "it has no result, or no id")),
        (error, _) => {
            let words = error["message"].as_str().or(error.as_str());
            let words = words.map_or_else(|| error.to_string(), String::from);
            let error =
                ErrorData::deserialize(&error).unwrap_or(ErrorData::internal_error(words, None));
            return Some(Incoming::Unreadable { id, error });
        }
    };
    result.retain(|_, value| !value.is_null());
    repair_tools(&mut result);
    repair_content(&mut result);
    Some(match serde_json::from_value(json!({"jsonrpc": "2.0", "id": id, "result": result})) {
        Ok(message) => Incoming::Message(message),
        Err(error) => Incoming::unreadable(id, error),
    })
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
    result.retain(|key, value| key == "tools" || (key == "nextCursor" && value.is_string()));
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
    schema.retain(|_, value| !value.is_null());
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
        None if ["structuredContent", "isError"].iter().any(|it| result.contains_key(*it)) => {
            vec![]
        }
        None => return,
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
        .is_some_and(|it| ![json!(false), json!("false"), json!(0)].contains(it));
    result.retain(|key, _| key == "structuredContent");
    result.insert("content".into(), pieces.into_iter().map(repair).collect());
    result.insert("isError".into(), is_error.into());
}
