//! A history as Anthropic wants it: user and assistant by turns, starting and ending with the user.

use agentos_protocol::{
    message::{Message, Part},
    tool::Content,
};
use serde_json::{Value, json};

use crate::{
    history::{CONTINUE_PROMPT, images, is_from, result_text, user_text},
    tools::wire_name,
};

/// Stands in for a user's text that is blank or missing, which the API refuses.
const EMPTY_TEXT_PLACEHOLDER: &str = "(no text)";

pub(super) fn build(history: &[Message], provider: &str) -> Vec<Value> {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in history {
        let (role, blocks) = match message {
            Message::User { text, attachments, .. } => {
                let text = user_text(text, attachments);
                let text = if text.trim().is_empty() { EMPTY_TEXT_PLACEHOLDER } else { &text };
                ("user", image_blocks(attachments).chain([text_block(text)]).collect())
            }
            Message::Assistant { model, parts, .. } => {
                let is_own = is_from(model, provider);
                ("assistant", parts.iter().filter_map(|part| block(part, is_own)).collect())
            }
            Message::Tool { id, content, error, .. } => {
                let text = result_text(content, error.as_ref());
                let mut result = json!({"type": "tool_result", "tool_use_id": id, "content": text});
                if content.iter().any(Content::is_image) {
                    result["content"] = image_blocks(content).chain([text_block(&text)]).collect();
                }
                if error.is_some() {
                    result["is_error"] = json!(true);
                }
                ("user", vec![result])
            }
        };
        match turns.last_mut() {
            // A reply that says nothing is refused.
            _ if blocks.iter().all(is_thinking) => {}
            Some((last, open)) if *last == role => open.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    if turns.first().is_none_or(|(role, _)| *role != "user") {
        turns.insert(0, ("user", vec![text_block(EMPTY_TEXT_PLACEHOLDER)]));
    }
    if turns.last().is_some_and(|(role, _)| *role != "user") {
        turns.push(("user", vec![text_block(CONTINUE_PROMPT)]));
    }
    turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect()
}

/// Returns whether the messages end in the middle of a turn that began with no thinking, such as
/// one that another model began.
pub(super) fn resumes_turn_without_thinking(messages: &[Value]) -> bool {
    let steps = messages.rchunks_exact(2);
    let first = steps.take_while(|step| step[1]["content"][0]["type"] == "tool_result").last();
    first.is_some_and(|step| !is_thinking(&step[0]["content"][0]))
}

fn block(part: &Part, is_own: bool) -> Option<Value> {
    match part {
        Part::Text { text } => (!text.trim().is_empty()).then(|| text_block(text)),
        // The signature is the block, less its text.
        Part::Reasoning { text, signature } => {
            let mut block = signature.clone().filter(|block| is_own && is_thinking(block))?;
            if block["type"] == "thinking" {
                block["thinking"] = json!(text);
            }
            Some(block)
        }
        Part::Call { call, .. } => {
            let name = wire_name(&call.tool);
            Some(json!({"type": "tool_use", "id": call.id, "name": name, "input": call.arguments}))
        }
    }
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn image_blocks(pieces: &[Content]) -> impl Iterator<Item = Value> {
    images(pieces).map(|(media_type, data)| {
        json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}})
    })
}

fn is_thinking(block: &Value) -> bool {
    matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking"))
}
