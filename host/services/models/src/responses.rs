//! OpenAI's Responses API. Nothing is stored at the provider, so each request has the whole
//! history, with the model's reasoning in encrypted form.
//!
//! A reply goes back as the items that it came in. A reasoning item is the signature of its part,
//! and a call's signature has its item's id. Text has no signature, so a message's id and phase are
//! the signature of an empty reasoning part before it.

mod stream;

use agentos_protocol::{
    message::{Message, Part},
    model::Complete,
    tool::{Content, ToolInfo},
};
use serde_json::{Value, json};

pub(crate) use stream::Decoder;

use crate::{
    history::{self, data_urls, is_from},
    thinking::Thinking,
    tools::wire_name,
};

/// How much of its reasoning a model is asked for. One that does not reason refuses both.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum ReasoningOutput {
    #[default]
    Summarized,
    /// OpenAI gives summaries only to verified organisations.
    Encrypted,
    None,
}

pub(crate) fn request(
    provider: &str,
    model: &str,
    request: &Complete,
    thinking: Option<Thinking>,
    output: ReasoningOutput,
) -> Value {
    let input: Value = request.messages.iter().flat_map(|it| items(it, provider)).collect();
    let mut body = json!({"model": model, "input": input, "store": false, "stream": true});
    if !request.instructions.is_empty() {
        body["instructions"] = json!(request.instructions);
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(definition).collect();
        if request.answer_only {
            body["tool_choice"] = json!("none");
        }
    }
    if let Some(temperature) = request.temperature {
        body["temperature"] = json!(temperature);
    }
    if let Some(effort) = thinking.and_then(Thinking::openai_effort) {
        body["reasoning"]["effort"] = json!(effort);
    }
    if output == ReasoningOutput::Summarized {
        body["reasoning"]["summary"] = json!("auto");
    }
    if output != ReasoningOutput::None {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    body
}

/// The API's default is strict mode, which would make every optional parameter required.
fn definition(tool: &ToolInfo) -> Value {
    json!({
        "type": "function",
        "name": wire_name(&tool.name),
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": false,
    })
}

fn items(message: &Message, provider: &str) -> Vec<Value> {
    match message {
        Message::User { text, attachments, .. } => {
            let content = with_images(history::user_text(text, attachments), attachments);
            vec![json!({"role": "user", "content": content})]
        }
        Message::Assistant { model, parts, .. } => reply_items(parts, is_from(model, provider)),
        Message::Tool { id, content, error, .. } => {
            let output = with_images(history::result_text(content, error.as_ref()), content);
            vec![json!({"type": "function_call_output", "call_id": id, "output": output})]
        }
    }
}

fn with_images(text: String, pieces: &[Content]) -> Value {
    let images = data_urls(pieces)
        .map(|url| json!({"type": "input_image", "image_url": url, "detail": "auto"}));
    match pieces.iter().any(Content::is_image) {
        true => [json!({"type": "input_text", "text": text})].into_iter().chain(images).collect(),
        false => text.into(),
    }
}

fn reply_items(parts: &[Part], is_own: bool) -> Vec<Value> {
    let mut items = Vec::new();
    let mut header = None;
    for part in parts {
        match part {
            Part::Reasoning { signature: Some(item), .. } if is_own => {
                match item["type"].as_str() {
                    Some("reasoning") => items.push(item.clone()),
                    Some("message") => header = Some(item.clone()),
                    _ => {}
                }
            }
            Part::Reasoning { .. } => {}
            Part::Text { text } => {
                let mut item = header.take().unwrap_or(json!({"type": "message"}));
                item["role"] = json!("assistant");
                if item["id"].is_string() {
                    item["status"] = json!("completed");
                    item["content"] =
                        json!([{"type": "output_text", "text": text, "annotations": []}]);
                } else {
                    item["content"] = json!(text);
                }
                items.push(item);
            }
            Part::Call { call, signature, .. } => {
                let own = signature.clone().filter(|it| is_own && it["type"] == "function_call");
                let mut item = own.unwrap_or(json!({"type": "function_call"}));
                item["call_id"] = json!(call.id);
                item["name"] = json!(wire_name(&call.tool));
                item["arguments"] = json!(call.arguments.to_string());
                items.push(item);
            }
        }
    }
    // The API refuses reasoning that leads to nothing.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    items
}
