//! The parts of a conversation's wire form that the APIs share.

use agentos_protocol::{
    Failure,
    message::{Message, Part},
    model::Complete,
    tool::{Content, ToolCall, text_of},
};
use serde_json::{Value, json};

use crate::tools::wire_name;

/// The user message that follows a history that ends with a reply, for an API that wants the user
/// to speak last.
pub(crate) const CONTINUE_PROMPT: &str = "Continue.";
/// A result in chat completions is only text, so its images follow in a user's message.
const RESULT_IMAGES: &str = "[The images in the tools' results above. They are not from the user.]";
/// The key of OpenRouter's reasoning record, both in a signature and in the message that it goes
/// back in.
pub(crate) const REASONING_DETAILS: &str = "reasoning_details";
/// The key in a signature of Mistral's reasoning, which goes back at the start of the content.
pub(crate) const THINKING_CHUNKS: &str = "thinking_chunks";

/// The ways in which an API's messages differ from the shared format.
pub(crate) struct MessageFormat {
    /// The field that reasoning arrives in and goes back in.
    pub(crate) reasoning_field: &'static str,
    /// Encodes a tool call. The signature is given only when this provider made it.
    pub(crate) call: fn(&ToolCall, Option<&Value>) -> Value,
    /// The field in which a result names its tool, if there is one.
    pub(crate) tool_field: Option<&'static str>,
    /// The field for any message's images. Without one, images are parts of a user's content.
    pub(crate) image_field: Option<&'static str>,
}

/// Returns the signature of reasoning that goes back to its provider. Any other reasoning is only
/// for display.
pub(crate) fn replay_marker(field: &str) -> Value {
    json!({"field": field})
}

pub(crate) fn is_from(model: &str, provider: &str) -> bool {
    model.split('/').next() == Some(provider)
}

/// Encodes a history in the format of Ollama and OpenAI.
pub(crate) fn messages(request: &Complete, provider: &str, form: &MessageFormat) -> Vec<Value> {
    let instructions = (!request.instructions.is_empty())
        .then(|| json!({"role": "system", "content": request.instructions}));
    let mut encoded = Vec::from_iter(instructions);
    for group in request.messages.chunk_by(|_, next| matches!(next, Message::Tool { .. })) {
        encoded.extend(group.iter().filter_map(|it| message(it, provider, form)));
        let results = group.iter().filter(|message| matches!(message, Message::Tool { .. }));
        let images: Vec<_> = results.flat_map(|result| data_urls(result.content())).collect();
        if form.image_field.is_none() && !images.is_empty() {
            encoded.push(json!({"role": "user", "content": content_parts(RESULT_IMAGES, images)}));
        }
    }
    encoded
}

fn message(message: &Message, provider: &str, form: &MessageFormat) -> Option<Value> {
    let mut encoded = match message {
        Message::User { text, attachments, .. } => {
            let text = user_text(text, attachments);
            let images: Vec<_> = data_urls(attachments).collect();
            let is_plain = images.is_empty() || form.image_field.is_some();
            let content = if is_plain { text.into() } else { content_parts(&text, images) };
            json!({"role": "user", "content": content})
        }
        Message::Assistant { model, parts, .. } => {
            assistant(parts, is_from(model, provider), form)?
        }
        Message::Tool { id, tool, content, error } => {
            let text = result_text(content, error.as_ref());
            let mut result = json!({"role": "tool", "tool_call_id": id, "content": text});
            if let Some(field) = form.tool_field {
                result[field] = json!(wire_name(tool));
            }
            result
        }
    };
    if let Some(field) = form.image_field.filter(|_| images(message.content()).count() > 0) {
        encoded[field] = images(message.content()).map(|(_, base64)| base64).collect();
    }
    Some(encoded)
}

fn content_parts(text: &str, image_urls: Vec<String>) -> Value {
    let images =
        image_urls.iter().map(|url| json!({"type": "image_url", "image_url": {"url": url}}));
    [json!({"type": "text", "text": text})].into_iter().chain(images).collect()
}

/// Returns each image's media type and base64.
pub(crate) fn images(pieces: &[Content]) -> impl Iterator<Item = (&str, &str)> {
    pieces.iter().filter_map(|piece| match piece {
        Content::Media { mime_type, base64 } if piece.is_image() => Some((&**mime_type, &**base64)),
        _ => None,
    })
}

pub(crate) fn data_urls(pieces: &[Content]) -> impl Iterator<Item = String> {
    images(pieces).map(|(mime_type, base64)| format!("data:{mime_type};base64,{base64}"))
}

/// Returns a user's text, with the attachments that are not sent as images.
pub(crate) fn user_text(text: &str, attachments: &[Content]) -> String {
    let others = attachments.iter().filter(|piece| !piece.is_image());
    let others = others.map(|piece| format!("\n\n{}", text_of(std::slice::from_ref(piece))));
    text.to_owned() + &others.collect::<String>()
}

/// Returns `None` for a message with no text and no calls, which providers refuse.
fn assistant(parts: &[Part], is_own: bool, form: &MessageFormat) -> Option<Value> {
    let mark = replay_marker(form.reasoning_field);
    let mut content = String::new();
    let mut reasoning: Option<String> = None;
    let mut signed = &Value::Null;
    let mut calls = Vec::new();
    for part in parts {
        match part {
            Part::Text { text } => content.push_str(text),
            Part::Reasoning { text, signature } if is_own && signature.as_ref() == Some(&mark) => {
                reasoning.get_or_insert_default().push_str(text);
            }
            Part::Reasoning { signature: Some(signature), .. } if is_own => signed = signature,
            Part::Reasoning { .. } => {}
            Part::Call { call, signature, .. } => {
                calls.push((form.call)(call, signature.as_ref().filter(|_| is_own)));
            }
        }
    }
    if content.is_empty() && calls.is_empty() {
        return None;
    }
    let content = (!content.is_empty()).then_some(content);
    let mut message = json!({"role": "assistant", "content": content});
    if let Some(chunks) = signed[THINKING_CHUNKS].as_array() {
        let text = content.map(|text| json!({"type": "text", "text": text}));
        message["content"] = chunks.iter().cloned().chain(text).collect();
    }
    if let Some(details) = signed.get(REASONING_DETAILS) {
        message[REASONING_DETAILS] = details.clone();
    }
    if let Some(reasoning) = reasoning {
        message[form.reasoning_field] = json!(reasoning);
    }
    if !calls.is_empty() {
        message["tool_calls"] = json!(calls);
    }
    Some(message)
}

/// Renders a tool result. Most APIs have no flag for failure, and some servers refuse an empty
/// result.
pub(crate) fn result_text(content: &[Content], error: Option<&Failure>) -> String {
    let text = text_of(content);
    match error {
        Some(error) if text.is_empty() => format!("Error ({}): {error}", error.code.as_str()),
        Some(error) => format!("Error ({}): {error}\n{text}", error.code.as_str()),
        None if text.is_empty() => "(no output)".to_owned(),
        None => text,
    }
}
