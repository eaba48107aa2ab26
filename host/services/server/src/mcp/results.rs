//! A call's outcome in MCP's terms.

use agentos_protocol::{
    Failure,
    tool::{Content, ToolOutput},
};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ResourceContents};
use serde_json::{Value, json};

/// Most clients take nothing but an object as structured content, so other data goes under this
/// key.
const WRAPPER_KEY: &str = "result";

/// Returns the `outputSchema` that the results of [`succeeded`] match. There is none for data that
/// is an object only at times, since it is wrapped at the others.
pub(super) fn output_schema(mut schema: Value) -> Option<JsonObject> {
    let is_never_object = match &schema["type"] {
        Value::String(kind) => kind != "object",
        Value::Array(kinds) if !kinds.contains(&"object".into()) => true,
        _ => return None,
    };
    if is_never_object {
        rebase_references(&mut schema);
        schema = json!({"type": "object", "properties": {WRAPPER_KEY: schema}, "required": [WRAPPER_KEY]});
    }
    serde_json::from_value(schema).ok()
}

/// A local `$ref` starts from the root, which wrapping moves.
fn rebase_references(schema: &mut Value) {
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && (reference == "#" || reference.starts_with("#/"))
    {
        reference.insert_str(1, &format!("/properties/{WRAPPER_KEY}"));
    }
    match schema {
        Value::Object(fields) => fields.values_mut().for_each(rebase_references),
        Value::Array(items) => items.iter_mut().for_each(rebase_references),
        _ => {}
    }
}

/// Converts a tool's output. Data that is all the tool has comes as text too, for clients that show
/// a model nothing else.
pub(super) fn succeeded(output: ToolOutput) -> CallToolResult {
    let mut data_pieces = Vec::new();
    let blocks = output.content.into_iter().enumerate().map(|(index, piece)| {
        if let Content::Data { data } = &piece {
            data_pieces.push(data.clone());
        }
        block(index, piece)
    });
    let mut result = CallToolResult::success(blocks.collect());
    let data = output.data.or((!data_pieces.is_empty()).then(|| data_pieces.into()));
    result.structured_content = data.map(|data| match data.is_object() {
        true => data,
        false => json!({WRAPPER_KEY: data}),
    });
    result
}

pub(super) fn block(index: usize, piece: Content) -> ContentBlock {
    match piece {
        Content::Text { text } => ContentBlock::text(text),
        Content::Data { data } => ContentBlock::text(data.to_string()),
        Content::Media { mime_type, base64 } => match mime_type.split('/').next() {
            Some("image") => ContentBlock::image(base64, mime_type),
            Some("audio") => ContentBlock::audio(base64, mime_type),
            _ => {
                let blob = ResourceContents::blob(base64, format!("agentos:result/{index}"));
                ContentBlock::resource(blob.with_mime_type(mime_type))
            }
        },
    }
}

/// Converts a failure to a result and not a protocol error, so that the model reads it and can do
/// better.
pub(super) fn failed(failure: &Failure) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(&failure.message)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schema_of_a_list_is_wrapped_as_its_data_is_and_keeps_its_references() {
        let nested = |root: &str| json!({"type": "array", "items": {"$ref": root}});
        let properties = json!({"result": nested("#/properties/result")});
        let wrapped = json!({"type": "object", "properties": properties, "required": ["result"]});
        assert_eq!(json!(output_schema(nested("#"))), wrapped);
        assert_eq!(json!(output_schema(wrapped.clone())), wrapped);
        assert_eq!(output_schema(json!({"type": ["object", "null"]})), None);
    }

    #[test]
    fn data_is_structured_and_media_keeps_its_kind() {
        let media = |kind: &str| Content::Media { mime_type: kind.into(), base64: "AA==".into() };
        let content = [Content::Data { data: json!([1]) }, media("image/png"), media("text/csv")];
        let result = json!(succeeded(ToolOutput::from_content(content.into())));
        assert_eq!(result["structuredContent"], json!({"result": [1]}));
        let file = json!({"uri": "agentos:result/2", "mimeType": "text/csv", "blob": "AA=="});
        let expected = json!([
            {"type": "text", "text": "[1]"},
            {"type": "image", "data": "AA==", "mimeType": "image/png"},
            {"type": "resource", "resource": file},
        ]);
        assert_eq!(result["content"], expected);
    }
}
