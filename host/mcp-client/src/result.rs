//! A server's result in AgentOS's terms.

use agentos_protocol::{
    Failure,
    tool::{Content, MAX_IMAGE_BYTES, ToolOutput, text_of},
};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

pub(crate) const BINARY: &str = "application/octet-stream";

pub(crate) fn convert(result: CallToolResult) -> Result<ToolOutput, Failure> {
    let mut content: Vec<_> = result.content.into_iter().map(piece).collect();
    if let Some(data) = &result.structured_content {
        // Servers say it again as text, for clients that are older than structured results.
        let is_repeated = |piece: &Content| matches!(piece, Content::Text { text } if parse(text).as_ref() == Some(data));
        content.retain(|piece| !is_repeated(piece));
        if !content.iter().any(|piece| is_wrapped_in(piece, data)) {
            let mut data = data.clone();
            remove_media(&mut data, &content);
            content.push(Content::Data { data });
        }
    }
    match result.is_error {
        Some(true) if content.is_empty() => Err(Failure::failed("it failed, and did not say why")),
        Some(true) => Err(Failure::failed(text_of(&content))),
        _ => Ok(ToolOutput { content, data: result.structured_content, skipped: false }),
    }
}

/// Returns the result's size as JSON, less its images, which have an allowance of their own.
pub(crate) fn size_without_images(result: &CallToolResult) -> usize {
    let media = result.content.iter().filter(|block| !matches!(block, ContentBlock::Text(_)));
    let images: Vec<_> = media.cloned().map(piece).filter(Content::is_image).collect();
    if images.is_empty() {
        return serde_json::to_vec(result).map_or(0, |json| json.len());
    }
    let mut json = serde_json::to_value(result).unwrap_or_default();
    let letters = remove_media(&mut json["content"], &images);
    remove_media(&mut json, &images);
    // Base64 has four letters for three bytes.
    json.to_string().len() + (letters / 4 * 3).saturating_sub(MAX_IMAGE_BYTES)
}

/// Returns the same for pieces that are in no result.
pub(crate) fn size_of_pieces<'a>(pieces: impl IntoIterator<Item = &'a Content>) -> usize {
    let mut images = 0;
    let mut rest = 0;
    for piece in pieces {
        match piece {
            Content::Media { base64, .. } if piece.is_image() => images += base64.len() / 4 * 3,
            piece => rest += serde_json::to_vec(piece).map_or(0, |json| json.len()),
        }
    }
    rest + images.saturating_sub(MAX_IMAGE_BYTES)
}

/// Empties each text that is the base64 of one of the pieces, and returns how long those were.
/// Servers repeat their images in the structured result, where a model could only read letters.
fn remove_media(value: &mut Value, pieces: &[Content]) -> usize {
    let is_media = |text: &str| {
        pieces.iter().any(|it| matches!(it, Content::Media { base64, .. } if base64 == text))
    };
    match value {
        Value::String(text) if is_media(text) => std::mem::take(text).len(),
        Value::Array(items) => items.iter_mut().map(|it| remove_media(it, pieces)).sum(),
        Value::Object(fields) => fields.values_mut().map(|it| remove_media(it, pieces)).sum(),
        _ => 0,
    }
}

fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok()
}

/// Returns whether the data is only this piece's text under one key, since data must be an object.
fn is_wrapped_in(piece: &Content, data: &Value) -> bool {
    let (Content::Text { text }, Some(fields)) = (piece, data.as_object()) else { return false };
    fields.len() == 1 && fields.values().all(|it| it == text || parse(text).as_ref() == Some(it))
}

pub(crate) fn piece(block: ContentBlock) -> Content {
    let other = |block| Content::Data { data: serde_json::to_value(block).unwrap_or_default() };
    match block {
        ContentBlock::Text(it) => Content::Text { text: it.text },
        ContentBlock::Image(it) => Content::Media { mime_type: it.mime_type, base64: it.data },
        ContentBlock::Audio(it) => Content::Media { mime_type: it.mime_type, base64: it.data },
        ContentBlock::Resource(it) => match it.resource {
            ResourceContents::TextResourceContents { text, .. } => Content::Text { text },
            ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
                let mime_type = mime_type.unwrap_or_else(|| BINARY.into());
                Content::Media { mime_type, base64: blob }
            }
            resource => other(ContentBlock::resource(resource)),
        },
        block => other(block),
    }
}
