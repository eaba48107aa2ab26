//! The ways in which one request to a provider can fail.

mod classify;
mod user_message;

use std::time::Duration;

use serde_json::Value;

pub(crate) use classify::{ErrorKind, RejectedParameter};

use crate::retry::{RetryAdvice, is_retryable_status};

pub(crate) const EMBEDDING_MODEL_HINT: &str =
    "Set `embedding_model` in config.yaml to an embedding model, such as local/all-minilm.";

/// A failed request. The texts come from the server, so only [`Self::explain`] may show them.
#[derive(Debug, PartialEq)]
pub(crate) enum ProviderError {
    Unreachable(String),
    /// A response with an error status.
    Http {
        status: u16,
        message: String,
        kind: ErrorKind,
        rejected: Option<RejectedParameter>,
        advice: RetryAdvice,
    },
    /// An error inside a stream that began with status 200.
    InStream {
        message: String,
        kind: ErrorKind,
        rejected: Option<RejectedParameter>,
        retryable: bool,
    },
    /// The provider's safety checks stopped the reply.
    ContentFiltered(String),
    /// The connection or the stream ended before the reply did.
    Incomplete,
    IdleTimeout(Duration),
    Malformed(String),
    InvalidEmbeddings(String),
    TooLarge,
}

impl ProviderError {
    pub(crate) fn from_response(status: u16, body: &str, advice: RetryAdvice) -> Self {
        let error = error_object(body);
        let message = error_message(body);
        Self::Http {
            status,
            kind: classify::response_error(status, &error, &message),
            rejected: classify::rejected_parameter(status, &error, &message),
            message,
            advice: RetryAdvice { delay: advice.delay.or(classify::retry_delay(&error)), ..advice },
        }
    }

    pub(crate) fn from_stream_event(body: &str) -> Self {
        let error = error_object(body);
        let message = error_message(body);
        let kind = classify::stream_error(&error, &message);
        let retryable = match error["code"].as_u64().and_then(|code| code.try_into().ok()) {
            _ if kind != ErrorKind::Other => kind == ErrorKind::RateLimited,
            Some(status) => is_retryable_status(status),
            None => !classify::has_permanent_type(&error),
        };
        let rejected = classify::rejected_parameter(400, &error, &message).filter(|_| !retryable);
        Self::InStream { message, kind, rejected, retryable }
    }

    /// Returns what the model wrote, if the server failed only because it could not parse that.
    pub(crate) fn unparsed_call(&self) -> Option<&str> {
        match self {
            Self::Http { kind: ErrorKind::UnparsedCall, message, .. }
            | Self::InStream { kind: ErrorKind::UnparsedCall, message, .. } => {
                Some(classify::unparsed_text(message))
            }
            _ => None,
        }
    }

    pub(crate) fn retryable(message: String) -> Self {
        Self::InStream { message, kind: ErrorKind::Other, rejected: None, retryable: true }
    }
}

fn error_object(body: &str) -> Value {
    let document = agentos_text::json::parse(body).unwrap_or_default();
    // Gemini's compatible address wraps it in a list.
    document.get("error").or(document.pointer("/0/error")).unwrap_or(&document).clone()
}

/// Returns the message in an error document of any usual shape, or else the text itself.
fn error_message(body: &str) -> String {
    let document = agentos_text::json::parse(body).unwrap_or_default();
    let message = ["/error/message", "/error", "/0/error/message", "/message", "/detail"]
        .into_iter()
        .find_map(|pointer| document.pointer(pointer)?.as_str());
    let message = message.unwrap_or(body);
    // OpenRouter says only that the model's host failed, and attaches that host's own words.
    match document["error"]["metadata"]["raw"].as_str() {
        Some(cause) => format!("{message}: {cause}"),
        None => message.to_owned(),
    }
}
