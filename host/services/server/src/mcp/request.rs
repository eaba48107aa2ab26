//! Reads a client's message. A form that has only one meaning is accepted, whatever the schema says.

use agentos_text::json;
use rmcp::{
    ErrorData,
    model::{
        ClientJsonRpcMessage, JsonRpcMessage, ProtocolVersion, RequestId, ServerJsonRpcMessage,
    },
};
use serde::Deserialize;
use serde_json::{Value, json};

/// The answer to a message that cannot be read.
pub(crate) type Rejection = Box<ServerJsonRpcMessage>;

pub(crate) fn read(bytes: &[u8]) -> Result<ClientJsonRpcMessage, Rejection> {
    let reject =
        |error| Box::new(JsonRpcMessage::error(error, json::request_id::<RequestId>(bytes)));
    // Parsing more than this could take gigabytes.
    json::check_values("the message", bytes)
        .map_err(|failure| reject(ErrorData::invalid_request(failure.message, None)))?;
    let without_bom = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut message = json::parse(without_bom).map_err(|error| {
        let problem = format!("the message is not JSON: {}", json::describe_error(&error));
        reject(ErrorData::parse_error(problem, None))
    })?;
    normalize(&mut message);
    ClientJsonRpcMessage::deserialize(message).map_err(|_| {
        reject(ErrorData::invalid_request("the message is not one JSON-RPC request", None))
    })
}

fn normalize(message: &mut Value) {
    let Some(fields) = message.as_object_mut().filter(|it| it.contains_key("method")) else {
        return;
    };
    fields.insert("jsonrpc".into(), "2.0".into());
    fields.retain(|key, value| key == "id" || key == "method" || !is_nothing(value));
    if let Some(id) = fields.get_mut("id")
        && let Some(number) = id.as_f64().filter(|it| id.is_f64() && it.fract() == 0.0)
    {
        *id = (number as i64).into();
    }
    let is_initialize = fields["method"] == "initialize";
    if is_initialize {
        fields.entry("params").or_insert(json!({}));
    }
    let Some(Value::Object(params)) = fields.get_mut("params") else { return };
    params.retain(|_, value| !is_nothing(value));
    if let Some(Value::Object(meta)) = params.get_mut("_meta") {
        meta.retain(|_, value| !value.is_null());
    }
    // Some clients pass on a model's arguments as the text that it wrote.
    if let Some(arguments) = params.get_mut("arguments")
        && let Some(text) = arguments.as_str().map(str::as_bytes)
        && json::check_values("it", text).is_ok()
        && let Ok(object @ Value::Object(_)) = json::parse(text)
    {
        *arguments = object;
    }
    if is_initialize {
        params.entry("protocolVersion").or_insert(json!(ProtocolVersion::LATEST_WITH_INITIALIZE));
        // Only what is used is kept, so that nothing else can be malformed.
        let elicitation = params.get("capabilities").map(|it| it["elicitation"].clone());
        let capabilities = match elicitation.unwrap_or_default() {
            Value::Null | Value::Bool(false) => json!({}),
            modes if modes["form"].is_null() && !modes["url"].is_null() => json!({}),
            _ => json!({"elicitation": {}}),
        };
        params.insert("capabilities".into(), capabilities);
        params.insert("clientInfo".into(), json!({"name": "", "version": ""}));
    }
}

/// PHP and Lua write an empty object as `[]`.
fn is_nothing(value: &Value) -> bool {
    value.is_null() || value == "" || value == "null" || value.as_array().is_some_and(Vec::is_empty)
}
