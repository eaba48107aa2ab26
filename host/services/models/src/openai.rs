//! OpenAI's chat completions, as OpenAI and its many imitators speak them.

mod flavor;
mod reasoning;
mod stream;
mod tool_calls;

use agentos_protocol::{model::Complete, tool::ToolCall};
use serde_json::{Value, json};

pub(crate) use flavor::Flavor;
pub(crate) use stream::Decoder;

use crate::{
    history::{self, MessageFormat},
    thinking::Thinking,
    tools,
};

/// The field in which Gemini puts a call's thought signature.
const SIGNATURE_FIELD: &str = "extra_content";

pub(crate) fn request(
    provider: &str,
    flavor: Flavor,
    model: &str,
    request: &Complete,
    thinking: Option<Thinking>,
) -> Value {
    let form = MessageFormat {
        reasoning_field: flavor.reasoning_field(),
        call,
        tool_field: None,
        image_field: None,
    };
    let mut body = json!({
        "model": model,
        "messages": flavor.adapt(history::messages(request, provider, &form)),
        "stream": true,
    });
    if !request.tools.is_empty() {
        body["tools"] = tools::definitions(&request.tools);
        if request.answer_only {
            body["tool_choice"] = json!("none");
        }
    }
    if let Some(temperature) = request.temperature {
        body["temperature"] = json!(temperature);
    }
    flavor.add_options(&mut body, model, thinking);
    body
}

fn call(call: &ToolCall, signature: Option<&Value>) -> Value {
    let name = tools::wire_name(&call.tool);
    let function = json!({"name": name, "arguments": call.arguments.to_string()});
    let mut call = json!({"id": call.id, "type": "function", "function": function});
    if let Some(signature) = signature {
        call[SIGNATURE_FIELD] = signature.clone();
    }
    call
}
