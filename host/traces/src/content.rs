//! Messages in the JSON form that the conventions give them, masked and bounded.

use agentos_protocol::{
    message::{Message, Part},
    model::Complete,
    secret::Mask,
    tool::{Content, text_of},
};
use opentelemetry::KeyValue;
use serde_json::{Value, json};

const MAX_TEXT_BYTES: usize = 16 << 10;
/// Each request repeats its whole thread, and collectors refuse a batch of over 4 MiB.
const MAX_MESSAGES_BYTES: usize = 128 << 10;

/// Masks first, since a cut could leave half of a secret.
pub(crate) fn text(text: &str, mask: &Mask) -> String {
    let mut text = text.to_owned();
    mask.text(&mut text);
    agentos_text::shorten(&mut text, MAX_TEXT_BYTES);
    text
}

/// Arguments that are too long become the start of their text.
pub(crate) fn arguments(arguments: &Value, mask: &Mask) -> Value {
    let mut arguments = arguments.clone();
    mask.json(&mut arguments);
    match arguments.to_string() {
        json if json.len() > MAX_TEXT_BYTES => text(&json, mask).into(),
        _ => arguments,
    }
}

pub(crate) fn user_text(message: &str, mask: &Mask) -> KeyValue {
    let messages = json!([{"role": "user", "parts": [text_part(message, mask)]}]);
    KeyValue::new("gen_ai.input.messages", messages.to_string())
}

pub(crate) fn answer(answer: &str, mask: &Mask) -> KeyValue {
    reply(&[Part::Text { text: answer.to_owned() }], "stop", mask)
}

pub(crate) fn reply(parts: &[Part], reason: &str, mask: &Mask) -> KeyValue {
    let parts = within_limit(parts.iter().map(|it| reply_part(it, mask)));
    let messages = json!([{"role": "assistant", "parts": parts, "finish_reason": reason}]);
    KeyValue::new("gen_ai.output.messages", messages.to_string())
}

/// Returns the system prompt, and the newest messages that fit.
pub(crate) fn request(request: &Complete, mask: &Mask) -> [KeyValue; 2] {
    let instructions = [&request.instructions, &request.setting].into_iter();
    let instructions: Value =
        instructions.filter(|it| !it.is_empty()).map(|it| text_part(it, mask)).collect();
    let mut messages = within_limit(request.messages.iter().rev().map(|it| message(it, mask)));
    messages.reverse();
    [
        KeyValue::new("gen_ai.system_instructions", instructions.to_string()),
        KeyValue::new("gen_ai.input.messages", Value::from(messages).to_string()),
    ]
}

fn within_limit(values: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut bytes = 0;
    let has_room = |value: &Value| {
        let has_room = bytes < MAX_MESSAGES_BYTES;
        bytes += value.to_string().len();
        has_room
    };
    values.take_while(has_room).collect()
}

fn message(message: &Message, mask: &Mask) -> Value {
    match message {
        Message::User { text, attachments, .. } => {
            // An image is given by its type alone.
            let attached = |piece: &Content| text_part(&text_of(std::slice::from_ref(piece)), mask);
            let parts = [text_part(text, mask)].into_iter().chain(attachments.iter().map(attached));
            json!({"role": "user", "parts": within_limit(parts)})
        }
        Message::Assistant { parts, .. } => {
            let parts = within_limit(parts.iter().map(|it| reply_part(it, mask)));
            json!({"role": "assistant", "parts": parts})
        }
        Message::Tool { id, content, error, .. } => {
            let result = error.as_ref().map_or_else(|| text_of(content), ToString::to_string);
            let part =
                json!({"type": "tool_call_response", "id": id, "response": text(&result, mask)});
            json!({"role": "tool", "parts": [part]})
        }
    }
}

fn reply_part(part: &Part, mask: &Mask) -> Value {
    match part {
        Part::Text { text } => text_part(text, mask),
        Part::Reasoning { text: thought, .. } => {
            json!({"type": "reasoning", "content": text(thought, mask)})
        }
        Part::Call { call, .. } => json!({
            "type": "tool_call",
            "id": call.id,
            "name": text(call.tool.as_str(), mask),
            "arguments": arguments(&call.arguments, mask),
        }),
    }
}

fn text_part(content: &str, mask: &Mask) -> Value {
    json!({"type": "text", "content": text(content, mask)})
}
