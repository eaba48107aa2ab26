//! Renders a provider's error as a message for the user, with a hint at the fix.

use agentos_protocol::{Code, Failure};
use agentos_text as text;

use super::{EMBEDDING_MODEL_HINT, ErrorKind, ProviderError, error_message};
use crate::{
    provider::{Api, Provider, setting},
    retry::is_retryable_status,
    stream::{MAX_RESPONSE_BYTES, MAX_TOOL_CALLS},
};

/// The limit fits any real message, and little of an error page.
const MAX_QUOTED_CHARS: usize = 400;
const HIDDEN: &str = "[hidden]";
/// The parts of a key that OpenAI repeats.
const KEY_START_BYTES: usize = 8;
const KEY_END_BYTES: usize = 4;

impl ProviderError {
    pub(crate) fn explain(&self, provider: &Provider, model: &str) -> Failure {
        let server = server(provider);
        match self {
            Self::Unreachable(cause) => {
                let start = match provider.api {
                    Api::Ollama => "Start it with `ollama serve`",
                    _ if provider.is_loopback() => "Start the server",
                    _ => "Check the network",
                };
                let problem = format!("cannot reach {server}: {}", quote(cause, provider));
                Failure::new(Code::UNAVAILABLE, problem)
                    .hint(format!("{start}, or set {} to its address.", provider.url_setting))
            }
            Self::Http { status, message, kind, advice, .. } => {
                let failure = explain_http_error(provider, model, *status, *kind, message);
                match advice.delay.filter(|delay| !delay.is_zero()) {
                    Some(delay) => failure.hint(format!("Try again in {} s.", delay.as_secs())),
                    None => failure,
                }
            }
            Self::InStream { message, kind, retryable, .. } => {
                let problem = format!("{server} failed in mid-reply: {}", quote(message, provider));
                match kind {
                    _ if *retryable => Failure::new(Code::UNAVAILABLE, problem),
                    ErrorKind::ContextLengthExceeded => too_long(provider, &problem),
                    _ => Failure::failed(problem),
                }
            }
            Self::ContentFiltered(reason) => {
                Failure::failed(format!("{server} declined to answer: {}", quote(reason, provider)))
                    .hint("Put it another way in a new thread, or use another model.")
            }
            Self::Incomplete => {
                Failure::new(Code::UNAVAILABLE, format!("{server} stopped before its reply ended"))
            }
            Self::IdleTimeout(time) => {
                let problem = format!("{server} sent nothing for {} s", time.as_secs());
                let setting = setting(&provider.name, "idle_seconds");
                Failure::new(Code::TIMEOUT, problem)
                    .hint(format!("If the model is only slow, raise {setting}."))
            }
            Self::Malformed(text) => {
                let text = quote(&error_message(text), provider);
                Failure::failed(format!("{server} sent something that is not a reply: {text}"))
                    .hint(format!("Check {}.", provider.url_setting))
            }
            Self::InvalidEmbeddings(problem) => {
                Failure::failed(format!("{server} sent unusable vectors: {problem}"))
            }
            Self::TooLarge => {
                let size = text::size(MAX_RESPONSE_BYTES as u64);
                let problem =
                    format!("{server} sent a reply of over {size} or {MAX_TOOL_CALLS} calls");
                Failure::new(Code::LIMIT, problem)
            }
        }
    }

    /// Explains the failure of a request for the list of models, which names no model.
    pub(crate) fn explain_listing(&self, provider: &Provider) -> Failure {
        match self {
            Self::Http { status: 300..400 | 404 | 405, .. } => {
                Failure::new(Code::NOT_FOUND, format!("{} has no list of models", server(provider)))
                    .hint(format!("Check {}.", provider.url_setting))
            }
            _ => self.explain(provider, ""),
        }
    }

    /// Explains the failure of an embedding request, where the advice for a conversation would
    /// mislead.
    pub(crate) fn explain_embedding(&self, provider: &Provider, model: &str) -> Failure {
        let name = format!("{}/{model}", provider.name);
        match self {
            Self::Http { kind: ErrorKind::EmbeddingsUnsupported, .. } => {
                Failure::failed(format!("{name} cannot make embeddings")).hint(EMBEDDING_MODEL_HINT)
            }
            Self::Http { status: 400, kind: ErrorKind::ContextLengthExceeded, message, .. } => {
                let problem =
                    format!("a text is too long for {name}: {}", quote(message, provider));
                Failure::new(Code::LIMIT, problem).hint("Split it into shorter ones.")
            }
            _ => self.explain(provider, model),
        }
    }
}

fn server(provider: &Provider) -> String {
    format!("{} at {}", provider.name, provider.address())
}

fn explain_http_error(
    provider: &Provider,
    model: &str,
    status: u16,
    kind: ErrorKind,
    message: &str,
) -> Failure {
    let server = server(provider);
    let answer = format!("{server} answered {status}: {}", quote(message, provider));
    let answer = answer.trim_end_matches([':', ' ']);
    match (status, kind) {
        (_, ErrorKind::InvalidApiKey) => {
            let (code, problem) = match provider.key {
                Some(_) => (Code::KEY_REFUSED, "refused the key"),
                None => (Code::KEY_MISSING, "needs a key"),
            };
            let words = quote(message, provider);
            let problem = format!("{server} {problem}: {words}");
            Failure::new(code, problem.trim_end_matches([':', ' '])).hint(provider.key_hint())
        }
        (_, ErrorKind::NeedsHeader) => Failure::denied(answer)
            .hint(format!("Add the header under {}.", setting(&provider.name, "headers"))),
        (_, ErrorKind::QuotaExhausted) => Failure::new(Code::UNAVAILABLE, answer)
            .hint("Waiting a minute will not help. Check the account's credit and limits."),
        (403, _) => Failure::denied(answer),
        (_, ErrorKind::ModelNotFound) if provider.api == Api::Ollama => {
            Failure::new(Code::NOT_FOUND, format!("{server} has no model named {model}"))
                .hint(format!("To download it: ollama pull {model}"))
        }
        (300..400 | 404 | 405, _) => Failure::new(Code::NOT_FOUND, answer)
            .hint(format!("Check the model's name, and {}.", provider.url_setting)),
        (_, ErrorKind::ToolsUnsupported) => {
            Failure::failed(format!("{}/{model} cannot call tools", provider.name)).hint(
                "Choose a model that can, such as ollama/qwen3, or an agent with `tools: []`.",
            )
        }
        (_, ErrorKind::ContextLengthExceeded) => too_long(provider, answer),
        (_, ErrorKind::NeedsResponsesApi) => Failure::failed(answer)
            .hint(format!("Set {} to responses.", setting(&provider.name, "api"))),
        (_, ErrorKind::ThinkingRejected) if provider.thinking.is_some() => {
            let setting = setting(&provider.name, "thinking");
            Failure::failed(answer).hint(format!("Change or remove {setting}."))
        }
        _ if is_retryable_status(status) => Failure::new(Code::UNAVAILABLE, answer),
        _ => Failure::failed(answer),
    }
}

fn too_long(provider: &Provider, problem: &str) -> Failure {
    let setting = setting(&provider.name, "context_tokens");
    Failure::new(Code::LIMIT, problem).hint(format!("Start a new thread, or adjust {setting}."))
}

/// Reduces a server's text to one short line, with no secret and no terminal escape in it.
fn quote(text: &str, provider: &Provider) -> String {
    let key = provider.key.as_ref().map(|key| key.value.as_str());
    let secrets = [key, provider.url.password(), provider.url.query()];
    let secrets =
        secrets.into_iter().flatten().chain(provider.headers.secrets.iter().map(|it| &**it));
    let secrets = secrets.filter(|secret| !secret.is_empty());
    let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN));
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words = words.filter(|word| !word.is_empty());
    let words =
        words.map(|it| if key.is_some_and(|key| shows_part(it, key)) { HIDDEN } else { it });
    let line = words.collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}

/// Some servers repeat a key's start and end, with the middle masked.
fn shows_part(word: &str, key: &str) -> bool {
    let start = key.get(..KEY_START_BYTES);
    let end = key.get(key.len().saturating_sub(KEY_END_BYTES)..);
    let is_elided = word.contains("...") || word.contains('…');
    word.contains("***")
        || start.is_some_and(|it| word.contains(it))
        || is_elided && end.is_some_and(|it| word.contains(it))
}
