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
    let history = request.messages.iter().filter_map(|message| match message {
        Message::User { text, .. } => Some(json!({"role": "user", "content": text})),
        Message::Assistant { model, parts, .. } => assistant(parts, is_from(model, provider), form),
        Message::Tool { id, tool, content, error } => {
            let text = result_text(content, error.as_ref());
            let mut result = json!({"role": "tool", "tool_call_id": id, "content": text});
            if let Some(field) = form.tool_field {
                result[field] = json!(wire_name(tool));
            }
            Some(result)
        }
    });
    instructions.into_iter().chain(history).collect()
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
