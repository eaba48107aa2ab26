//! Ollama's own API. Its OpenAI-compatible one cannot set the size of the context.

mod catalog;
mod host;
mod stream;

use agentos_protocol::{model::Complete, tool::ToolCall};
use serde_json::{Value, json};

pub(crate) use catalog::{choose, describe, list};
pub(crate) use host::host_url;
pub(crate) use stream::Decoder;

use crate::{
    history::{self, MessageFormat},
    thinking::Thinking,
    tools,
};

pub(crate) const NAME: &str = "ollama";

pub(crate) const MESSAGE_FORMAT: MessageFormat = MessageFormat {
    reasoning_field: "thinking",
    call,
    tool_field: Some("tool_name"),
    image_field: Some("images"),
};

pub(crate) fn request(model: &str, request: &Complete, thinking: Option<Thinking>) -> Value {
    let mut body = json!({
        "model": model,
        "messages": history::messages(request, NAME, &MESSAGE_FORMAT),
        "stream": true,
        "options": {"num_ctx": request.model.context_tokens},
        // Otherwise a prompt that is too long silently loses its start, and with it the goal.
        "truncate": false,
    });
    // The API has no way to offer tools and forbid their use.
    if !request.tools.is_empty() && !request.answer_only {
        body["tools"] = tools::definitions(&request.tools);
    }
    if let Some(temperature) = request.temperature {
        body["options"]["temperature"] = json!(temperature);
    }
    if let Some(thinking) = thinking {
        body["think"] = match thinking.effort() {
            Some(effort) if thinking.refusals == 0 => json!(effort),
            None if thinking.refusals > 0 => json!("low"),
            effort => json!(effort.is_some()),
        };
    }
    body
}

fn call(call: &ToolCall, _signature: Option<&Value>) -> Value {
    let function = json!({"name": tools::wire_name(&call.tool), "arguments": call.arguments});
    json!({"id": call.id, "function": function})
}
