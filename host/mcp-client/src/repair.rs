//! Brings a server's results into the forms that the library can parse, keeping only what is used.

use agentos_protocol::mcp::ToolAnnotations;
use agentos_text as text;
use rmcp::model::ContentBlock;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// The key in a listing's `_meta` for the tools that were left out of it.
pub(crate) const SKIPPED_TOOLS: &str = "agentos/skipped";
const MAX_TOOL_NAME_BYTES: usize = 128;
/// About a thousand tokens, which every thread with this server pays for.
const MAX_INSTRUCTIONS_BYTES: usize = 4 << 10;

/// Repairs an answer to `initialize` or `server/discover`.
pub(crate) fn greeting(result: &mut Map<String, Value>) {
    let given = result.remove("capabilities").unwrap_or_default();
    let mut capabilities = Map::new();
    for name in ["tools", "prompts", "resources"].into_iter().filter(|it| given.get(it).is_some()) {
        capabilities
            .insert(name.into(), json!({"listChanged": given[name]["listChanged"] == true}));
    }
    // A server that names no capability at all is there for its tools.
    if given.as_object().is_none_or(Map::is_empty) {
        capabilities.insert("tools".into(), json!({}));
    }
    let instructions = result.remove("instructions");
    result.retain(|key, _| key == "protocolVersion" || key == "supportedVersions");
    if let Some(Value::String(mut instructions)) = instructions {
        text::shorten(&mut instructions, MAX_INSTRUCTIONS_BYTES);
        result.insert("instructions".into(), instructions.into());
    }
    result.insert("capabilities".into(), capabilities.into());
    if result.contains_key("protocolVersion") {
        result.insert("serverInfo".into(), json!({"name": "", "version": ""}));
    } else {
        result.insert("resultType".into(), "complete".into());
        result.insert("ttlMs".into(), 0.into());
        result.insert("cacheScope".into(), "private".into());
    }
}

/// Keeps of each tool what is used and well formed, and names the tools that cannot be used.
pub(crate) fn tools(result: &mut Map<String, Value>) {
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
        "annotations": ToolAnnotations::deserialize(&tool["annotations"]).ok(),
    }))
}

/// Repairs a call's result.
pub(crate) fn content(result: &mut Map<String, Value>) {
    let blocks = content_blocks(result.remove("content"));
    let is_error = result
        .get("isError")
        .or(result.get("is_error"))
        .is_some_and(|it| ![json!(false), json!("false"), json!(0)].contains(it));
    result.retain(|key, _| key == "structuredContent");
    result.insert("content".into(), json!(blocks));
    result.insert("isError".into(), is_error.into());
}

/// Reads one piece or several. Each that is of no known form becomes text.
pub(crate) fn content_blocks(content: Option<Value>) -> Vec<ContentBlock> {
    let pieces = match content {
        Some(Value::Array(pieces)) => pieces,
        piece => Vec::from_iter(piece),
    };
    let repair = |mut piece: Value| {
        if let Some(fields) = piece.as_object_mut() {
            fields.retain(|key, _| key != "annotations" && key != "_meta");
        }
        match piece {
            Value::String(text) => ContentBlock::text(text),
            piece => ContentBlock::deserialize(&piece)
                .unwrap_or_else(|_| ContentBlock::text(piece.to_string())),
        }
    };
    pieces.into_iter().map(repair).collect()
}
