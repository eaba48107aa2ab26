//! Turns a provider's error into a typed kind. No other module reads an error's wording.
//!
//! A status or an error code decides where a provider sends one. Most send only a message.

use serde_json::Value;

/// OpenAI's `code` and llama-server's `type` for a prompt that is too long.
const CONTEXT_LENGTH_CODES: [&str; 2] = ["context_length_exceeded", "exceed_context_size_error"];
/// The words that providers use for a prompt that is too long.
const CONTEXT_LENGTH_PHRASES: [&str; 8] = [
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "maximum number of tokens allowed",
    "maximum model length",
    ">= n_ctx",
];
/// The types of error that the same request would meet again.
const PERMANENT_TYPES: [&str; 6] = [
    "invalid_request_error",
    "authentication_error",
    "billing_error",
    "permission_error",
    "not_found_error",
    "request_too_large",
];

/// The cause of an error, which decides the advice that the user gets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ErrorKind {
    InvalidApiKey,
    ModelNotFound,
    ToolsUnsupported,
    EmbeddingsUnsupported,
    ContextLengthExceeded,
    NeedsResponsesApi,
    ThinkingRejected,
    Other,
}

/// A part of a request that a provider rejected, and that the request can be sent without.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RejectedParameter {
    Signature,
    Temperature,
    ThinkingWithTools,
    Thinking,
}

pub(super) fn response_error(status: u16, error: &Value, message: &str) -> ErrorKind {
    let says = |phrase| message.contains(phrase);
    match status {
        401 => ErrorKind::InvalidApiKey,
        413 => ErrorKind::ContextLengthExceeded,
        // Gemini answers a wrong key with 400.
        400 if says("API key") => ErrorKind::InvalidApiKey,
        404 if says("model") => ErrorKind::ModelNotFound,
        400 if says("does not support tools") => ErrorKind::ToolsUnsupported,
        400 | 501 if says("does not support embeddings") => ErrorKind::EmbeddingsUnsupported,
        400 | 422 if exceeds_context(error, message) => ErrorKind::ContextLengthExceeded,
        400 if says("/v1/responses") || says("Responses API") => ErrorKind::NeedsResponsesApi,
        400 | 422 if mentions_thinking(message) => ErrorKind::ThinkingRejected,
        _ => ErrorKind::Other,
    }
}

pub(super) fn stream_error(error: &Value, message: &str) -> ErrorKind {
    if exceeds_context(error, message) {
        ErrorKind::ContextLengthExceeded
    } else {
        ErrorKind::Other
    }
}

pub(super) fn rejected_parameter(
    status: u16,
    error: &Value,
    message: &str,
) -> Option<RejectedParameter> {
    let message = message.to_lowercase();
    let says = |phrase| message.contains(phrase);
    if !matches!(status, 400 | 422) {
        None
    } else if says("signature") || says("blocks") && says("modified") {
        Some(RejectedParameter::Signature)
    } else if error["param"] == "temperature" || says("temperature") {
        Some(RejectedParameter::Temperature)
    } else if says("set reasoning_effort to 'none'") {
        Some(RejectedParameter::ThinkingWithTools)
    } else {
        mentions_thinking(&message).then_some(RejectedParameter::Thinking)
    }
}

pub(super) fn has_permanent_type(error: &Value) -> bool {
    PERMANENT_TYPES.iter().any(|kind| error["type"] == *kind)
}

fn exceeds_context(error: &Value, message: &str) -> bool {
    CONTEXT_LENGTH_CODES.iter().any(|code| error["code"] == *code || error["type"] == *code)
        || mentions_any(message, &CONTEXT_LENGTH_PHRASES)
}

fn mentions_thinking(message: &str) -> bool {
    mentions_any(message, &["think", "reasoning", "effort"])
}

fn mentions_any(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn error_code_decides_without_any_known_words() {
        for error in [
            json!({"code": "context_length_exceeded"}),
            json!({"code": 400, "type": "exceed_context_size_error"}),
        ] {
            let kinds = [response_error(400, &error, "No."), stream_error(&error, "No.")];
            assert_eq!(kinds, [ErrorKind::ContextLengthExceeded; 2], "{error}");
        }
        let rejected = rejected_parameter(400, &json!({"param": "temperature"}), "No.");
        assert_eq!(rejected, Some(RejectedParameter::Temperature));
    }
}
