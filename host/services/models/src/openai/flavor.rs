//! The ways in which a provider's requests differ from OpenAI's. Replies need no such table: the
//! decoder takes every provider's form from any of them.

use serde_json::{Value, json};

use super::SIGNATURE_FIELD;
use crate::{history::CONTINUE_PROMPT, thinking::Thinking};

/// Gemini refuses a step whose first call has no signature, and takes this in place of one.
const PLACEHOLDER_SIGNATURE: &str = "skip_thought_signature_validator";
const INTERRUPTED: &str = "(interrupted)";
const BEFORE_IMAGES: &str = "(waiting for the images)";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flavor {
    Plain,
    Gemini,
    OpenRouter,
    Mistral,
    DeepSeek,
    Vllm,
}

impl Flavor {
    /// Returns the field in which plain reasoning goes back.
    pub(super) fn reasoning_field(self) -> &'static str {
        if self == Self::Vllm { "reasoning" } else { "reasoning_content" }
    }

    pub(super) fn adapt(self, mut messages: Vec<Value>) -> Vec<Value> {
        let steps = messages.iter_mut().filter(|message| message["tool_calls"].is_array());
        match self {
            Self::Gemini => {
                for call in steps.filter_map(|step| step["tool_calls"].get_mut(0)) {
                    fill(
                        call,
                        SIGNATURE_FIELD,
                        json!({"google": {"thought_signature": PLACEHOLDER_SIGNATURE}}),
                    );
                }
            }
            // While thinking, it wants reasoning beside every call, even another model's.
            Self::DeepSeek => steps.for_each(|step| {
                fill(step, "content", json!(""));
                fill(step, self.reasoning_field(), json!(""));
            }),
            Self::Mistral => return in_mistral_order(messages),
            Self::Plain | Self::OpenRouter | Self::Vllm => {}
        }
        messages
    }

    pub(super) fn add_options(self, body: &mut Value, model: &str, thinking: Option<Thinking>) {
        // Mistral refuses fields that it does not know, and reports usage unasked.
        if self != Self::Mistral {
            body["stream_options"] = json!({"include_usage": true});
        }
        // Other makers' models cache a prompt unasked.
        if self == Self::OpenRouter && model.trim_start_matches('~').starts_with("anthropic/") {
            body["cache_control"] = json!({"type": "ephemeral"});
        }
        let Some(thinking) = thinking else { return };
        match (self, thinking.effort()) {
            (Self::DeepSeek, None) => body["thinking"] = json!({"type": "disabled"}),
            (Self::DeepSeek, Some(effort)) => {
                body["thinking"] = json!({"type": "enabled"});
                body["reasoning_effort"] = json!(if effort == "low" { "low" } else { "high" });
            }
            // Thinking is up to the model's chat template there.
            (Self::Vllm, None) => body["chat_template_kwargs"] = json!({"enable_thinking": false}),
            _ => thinking
                .openai_effort()
                .into_iter()
                .for_each(|it| body["reasoning_effort"] = it.into()),
        }
    }
}

fn fill(object: &mut Value, field: &str, value: Value) {
    if object[field].is_null() {
        object[field] = value;
    }
}

/// Mistral wants a user or a tool to speak last. Its older validators also refuse a user straight
/// after a result, which is what a cancelled turn leaves.
fn in_mistral_order(messages: Vec<Value>) -> Vec<Value> {
    let ends_with =
        |messages: &[Value], role: &str| messages.last().is_some_and(|it| it["role"] == role);
    let mut ordered = Vec::new();
    for message in messages {
        if message["role"] == "user" && ends_with(&ordered, "tool") {
            let filler = if message["content"].is_array() { BEFORE_IMAGES } else { INTERRUPTED };
            ordered.push(json!({"role": "assistant", "content": filler}));
        }
        ordered.push(message);
    }
    if ends_with(&ordered, "assistant") {
        ordered.push(json!({"role": "user", "content": CONTINUE_PROMPT}));
    }
    ordered
}
