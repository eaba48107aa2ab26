//! What to tell the person about a fault.

use agentos_protocol::{Code, Failure};
use agentos_text as text;

use super::{CHOOSE_EMBEDDER, Fault, is_about_thinking, is_too_long, is_transient, message_in};
use crate::{
    provider::{Api, Provider, setting},
    stream::{LARGEST_REPLY, MOST_CALLS},
};

/// Enough for any real message, and little enough of an error page.
const QUOTED_CHARACTERS: usize = 400;

impl Fault {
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
            Self::Refused { status, message, retry_after } => {
                let failure = explain_refusal(provider, model, *status, message);
                match retry_after.filter(|delay| !delay.is_zero()) {
                    Some(delay) => failure.hint(format!("Try again in {} s.", delay.as_secs())),
                    None => failure,
                }
            }
            Self::Reported { message, transient } => {
                let problem = format!("{server} failed in mid-reply: {}", quote(message, provider));
                match transient {
                    true => Failure::new(Code::UNAVAILABLE, problem),
                    false if is_too_long(message) => too_long(provider, &problem),
                    false => Failure::failed(problem),
                }
            }
            Self::Declined(reason) => {
                Failure::failed(format!("{server} declined to answer: {}", quote(reason, provider)))
                    .hint("Put it another way in a new thread, or use another model.")
            }
            Self::CutShort => {
                Failure::new(Code::UNAVAILABLE, format!("{server} stopped before its reply ended"))
            }
            Self::Silent(time) => {
                let problem = format!("{server} sent nothing for {} s", time.as_secs());
                let setting = setting(&provider.name, "idle_seconds");
                Failure::new(Code::TIMEOUT, problem)
                    .hint(format!("If the model is only slow, raise {setting}."))
            }
            Self::Garbled(text) => {
                let text = quote(&message_in(text), provider);
                Failure::failed(format!("{server} sent something that is not a reply: {text}"))
                    .hint(format!("Check {}.", provider.url_setting))
            }
            Self::BadVectors(problem) => {
                Failure::failed(format!("{server} sent unusable vectors: {problem}"))
            }
            Self::TooLarge => {
                let size = text::size(LARGEST_REPLY as u64);
                let problem = format!("{server} sent a reply of over {size} or {MOST_CALLS} calls");
                Failure::new(Code::LIMIT, problem)
            }
        }
    }

    /// Like [`Self::explain`], for a request that names no model.
    pub(crate) fn explain_listing(&self, provider: &Provider) -> Failure {
        match self {
            Self::Refused { status: 300..400 | 404 | 405, .. } => {
                Failure::new(Code::NOT_FOUND, format!("{} has no list of models", server(provider)))
                    .hint(format!("Check {}.", provider.url_setting))
            }
            _ => self.explain(provider, ""),
        }
    }

    /// Like [`Self::explain`], where the advice for a conversation would mislead.
    pub(crate) fn explain_embedding(&self, provider: &Provider, model: &str) -> Failure {
        let name = format!("{}/{model}", provider.name);
        match self {
            Self::Refused { status: 400 | 501, message, .. }
                if message.contains("does not support embeddings") =>
            {
                Failure::failed(format!("{name} cannot make embeddings")).hint(CHOOSE_EMBEDDER)
            }
            Self::Refused { status: 400, message, .. } if is_too_long(message) => {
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

fn explain_refusal(provider: &Provider, model: &str, status: u16, message: &str) -> Failure {
    let server = server(provider);
    let answer = format!("{server} answered {status}: {}", quote(message, provider));
    let answer = answer.trim_end_matches([':', ' ']);
    let says = |phrase| message.contains(phrase);
    match status {
        // The server's words are left out, since some repeat a part of the key.
        // Gemini answers a wrong key with 400.
        400 | 401 if status == 401 || says("API key") => {
            let problem = if provider.key.is_some() { "refused the key" } else { "needs a key" };
            Failure::denied(format!("{server} {problem}")).hint(provider.key_fix())
        }
        403 => Failure::denied(answer),
        404 if provider.api == Api::Ollama && says("model") => {
            Failure::new(Code::NOT_FOUND, format!("{server} has no model named {model}"))
                .hint(format!("To download it: ollama pull {model}"))
        }
        300..400 | 404 | 405 => Failure::new(Code::NOT_FOUND, answer)
            .hint(format!("Check the model's name, and {}.", provider.url_setting)),
        400 if says("does not support tools") => {
            Failure::failed(format!("{}/{model} cannot call tools", provider.name)).hint(
                "Choose a model that can, such as ollama/qwen3, or an agent with `tools: []`.",
            )
        }
        400 | 413 | 422 if status == 413 || is_too_long(message) => too_long(provider, answer),
        400 if says("/v1/responses") || says("Responses API") => {
            Failure::failed(answer).hint(format!(
                "AgentOS uses chat completions. Choose another model, or set {} to off.",
                setting(&provider.name, "thinking")
            ))
        }
        400 | 422 if provider.thinking.is_some() && is_about_thinking(message) => {
            let setting = setting(&provider.name, "thinking");
            Failure::failed(answer).hint(format!("Change or remove {setting}."))
        }
        _ if is_transient(status) => Failure::new(Code::UNAVAILABLE, answer),
        _ => Failure::failed(answer),
    }
}

fn too_long(provider: &Provider, problem: &str) -> Failure {
    let setting = setting(&provider.name, "context_tokens");
    Failure::new(Code::LIMIT, problem).hint(format!("Start a new thread, or adjust {setting}."))
}

/// One short line, with no secret and no terminal escape in it.
fn quote(text: &str, provider: &Provider) -> String {
    let key = provider.key.as_ref().map(|key| key.value.as_str());
    let secrets = [key, provider.url.password(), provider.url.query()];
    let secrets = secrets.into_iter().flatten().filter(|secret| !secret.is_empty());
    let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"));
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}
