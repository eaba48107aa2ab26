//! Turns a provider's error into a typed kind. No other module reads an error's wording.
//!
//! A status or an error code decides where a provider sends one. Most send only a message.

use std::time::Duration;

use serde_json::Value;

/// OpenAI's `code` and llama-server's `type` for a prompt that is too long.
const CONTEXT_LENGTH_CODES: [&str; 2] = ["context_length_exceeded", "exceed_context_size_error"];
/// The words that providers use for a prompt that is too long.
const CONTEXT_LENGTH_PHRASES: [&str; 9] = [
    // The request alone is more than a minute's tokens, so no wait would help.
    "request too large",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "maximum number of tokens allowed",
    "maximum model length",
    ">= n_ctx",
];
/// The words of Ollama and llama-server for a tool call that they cannot parse.
const UNPARSED_CALL_PHRASES: [&str; 4] = [
    "error parsing tool call",
    "failed to parse tool call",
    "xml syntax error",
    "failed to parse xml",
];
/// The Responses API has many codes for errors that the same request would meet again.
const PERMANENT_CODE_WORDS: [&str; 4] = ["invalid_prompt", "image", "policy", "mismatch"];
/// The types of such errors.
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
    ImagesUnsupported,
    EmbeddingsUnsupported,
    ContextLengthExceeded,
    RateLimited,
    /// The account's credit, or its allowance for the day, is used up.
    QuotaExhausted,
    UnparsedCall,
    NeedsHeader,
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
    ReasoningOutput,
    /// Any image, since the model cannot see.
    Images,
    /// One of this request's images.
    SomeImage,
    /// The tool at this index.
    Tool(usize),
}

pub(super) fn response_error(status: u16, error: &Value, message: &str) -> ErrorKind {
    let says = |phrase| message.contains(phrase);
    match status {
        401 => ErrorKind::InvalidApiKey,
        413 => ErrorKind::ContextLengthExceeded,
        400 if says("anthropic-workspace-id") => ErrorKind::NeedsHeader,
        // Gemini answers a wrong key with 400.
        400 if says("API key") => ErrorKind::InvalidApiKey,
        402 => ErrorKind::QuotaExhausted,
        429 if is_out_of_quota(error) || says("-per-day") => ErrorKind::QuotaExhausted,
        429 if mentions_any(message, &["request too large"]) => ErrorKind::ContextLengthExceeded,
        429 => ErrorKind::RateLimited,
        500 if mentions_any(message, &UNPARSED_CALL_PHRASES) => ErrorKind::UnparsedCall,
        500 if refuses_images(message) => ErrorKind::ImagesUnsupported,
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
    if mentions_any(message, &UNPARSED_CALL_PHRASES) {
        ErrorKind::UnparsedCall
    } else if exceeds_context(error, message) {
        ErrorKind::ContextLengthExceeded
    } else if is_out_of_quota(error) {
        ErrorKind::QuotaExhausted
    } else if error["code"] == 429 || is_any(error, &["rate_limit_exceeded", "rate_limit_error"]) {
        ErrorKind::RateLimited
    } else {
        ErrorKind::Other
    }
}

/// Returns the wait that Gemini gives among an error's details, as in `"37s"`.
pub(super) fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = details(error).find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

/// Returns the model's own words where Ollama quotes them, and otherwise the whole message.
pub(super) fn unparsed_text(message: &str) -> &str {
    let quoted = message.split_once("raw='").and_then(|(_, rest)| rest.rsplit_once("', err="));
    quoted.map_or(message, |(raw, _)| raw)
}

pub(super) fn rejected_parameter(
    status: u16,
    error: &Value,
    message: &str,
) -> Option<RejectedParameter> {
    let message = message.to_lowercase();
    let says = |phrase| message.contains(phrase);
    let parameter = error["param"].as_str().unwrap_or_default();
    let tool = tool_index(parameter).or(tool_index(&message));
    if let (400 | 422, Some(index)) = (status, tool) {
        Some(RejectedParameter::Tool(index))
    } else if status == 400 && finds_fault_with_image(error, &message) {
        Some(RejectedParameter::SomeImage)
    } else if matches!(status, 400 | 404 | 422 | 500) && refuses_images(&message) {
        Some(RejectedParameter::Images)
    } else if !matches!(status, 400 | 422) {
        None
    } else if says("signature")
        || says("blocks") && says("modified")
        || error["code"] == "invalid_encrypted_content"
        || says("without its required")
    {
        Some(RejectedParameter::Signature)
    } else if matches!(parameter, "reasoning.summary" | "include") || says("reasoning summaries") {
        Some(RejectedParameter::ReasoningOutput)
    } else if error["param"] == "temperature" || says("temperature") {
        Some(RejectedParameter::Temperature)
    } else if says("set reasoning_effort to 'none'") {
        Some(RejectedParameter::ThinkingWithTools)
    } else {
        mentions_thinking(&message).then_some(RejectedParameter::Thinking)
    }
}

pub(super) fn has_permanent_type(error: &Value) -> bool {
    let code = error["code"].as_str().unwrap_or_default();
    is_any(error, &PERMANENT_TYPES) || mentions_any(code, &PERMANENT_CODE_WORDS)
}

fn is_any(error: &Value, codes: &[&str]) -> bool {
    codes.iter().any(|code| error["code"] == *code || error["type"] == *code)
}

fn details(error: &Value) -> impl Iterator<Item = &Value> {
    error["details"].as_array().into_iter().flatten()
}

fn is_out_of_quota(error: &Value) -> bool {
    let codes = [&error["code"], &error["details"]["error_code"]];
    let mut quotas = details(error).filter_map(|it| it["violations"].as_array()).flatten();
    is_any(error, &["insufficient_quota"])
        || codes.iter().any(|it| it.as_str().is_some_and(|it| it.ends_with("spend_limit_reached")))
        || quotas.any(|it| it["quotaId"].as_str().is_some_and(|it| it.contains("PerDay")))
}

fn exceeds_context(error: &Value, message: &str) -> bool {
    is_any(error, &CONTEXT_LENGTH_CODES) || mentions_any(message, &CONTEXT_LENGTH_PHRASES)
}

fn finds_fault_with_image(error: &Value, message: &str) -> bool {
    let phrases =
        ["unsupported image", "could not process image", "invalid image", "image exceeds"];
    error["code"].as_str().is_some_and(|code| code.contains("image"))
        || mentions_any(message, &phrases)
}

fn refuses_images(message: &str) -> bool {
    mentions_any(message, &["image", "multimodal", " vision"])
        && mentions_any(message, &["support", "unknown variant", "not a multimodal", "not enabled"])
}

/// Finds the place of a tool that is refused, as Gemini, OpenAI and Anthropic name it.
fn tool_index(text: &str) -> Option<usize> {
    ["function_declarations[", "tools[", "tools."].into_iter().find_map(|start| {
        let (_, rest) = text.split_once(start)?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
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
