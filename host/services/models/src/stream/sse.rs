//! Server-sent events whose data is JSON, as OpenAI and Anthropic send them.

use std::mem;

use agentos_text::json::{self, SurrogateJoiner};
use serde_json::Value;

use super::MAX_RESPONSE_BYTES;
use crate::error::ProviderError;

/// This much of a body that has no events is enough to say what it is.
const MAX_STRAY_BYTES: usize = 4096;

pub(crate) enum SseEvent {
    Chunk(Value),
    /// OpenAI's `[DONE]`.
    Done,
}

#[derive(Default)]
pub(crate) struct SseParser {
    name: String,
    data: String,
    /// The lines that were no part of an event.
    stray: String,
    started: bool,
    surrogates: SurrogateJoiner,
}

impl SseParser {
    /// Returns the event that this line ends, if any. Fails if the event reports an error.
    pub(crate) fn push_line(&mut self, line: &str) -> Result<Option<SseEvent>, ProviderError> {
        match line.split_once(':').unwrap_or((line, "")) {
            _ if line.is_empty() => return self.dispatch(),
            ("data", data) if self.data.len() + data.len() > MAX_RESPONSE_BYTES => {
                return Err(ProviderError::TooLarge);
            }
            ("data", data) => self.data.extend([data, "\n"]),
            ("event", name) => name.trim().clone_into(&mut self.name),
            // llama.cpp has used a field of its own.
            ("error", error) => return Err(ProviderError::from_stream_event(error)),
            ("" | "id" | "retry", _) => {}
            _ if self.stray.len() + line.len() > MAX_RESPONSE_BYTES => {
                return Err(ProviderError::TooLarge);
            }
            _ if self.stray.len() < MAX_STRAY_BYTES || self.stray.trim_start().starts_with('{') => {
                self.stray.extend([line, "\n"])
            }
            _ => {}
        }
        Ok(None)
    }

    /// Returns the JSON documents that came in place of events, from a server that does not stream.
    pub(crate) fn take_plain_reply(&mut self) -> Result<Vec<Value>, ProviderError> {
        if self.started {
            return Ok(Vec::new());
        }
        let body = json::mend(self.stray.as_bytes());
        let documents = serde_json::Deserializer::from_slice(&body).into_iter::<Value>();
        let documents = documents.collect::<Result<Vec<_>, _>>().unwrap_or_default();
        if let Some(error) = documents.iter().find(|it| is_error(it)) {
            return Err(ProviderError::from_stream_event(&error.to_string()));
        }
        self.started = documents.iter().any(|it| {
            it["choices"][0].is_object() || it["content"].is_array() || it["output"].is_array()
        });
        Ok(documents)
    }

    /// Fails unless there was a reply, and the server said that it was whole.
    pub(crate) fn end(self, is_whole: bool) -> Result<(), ProviderError> {
        match self.started {
            false if !self.stray.is_empty() => Err(ProviderError::Malformed(self.stray)),
            true if is_whole => Ok(()),
            _ => Err(ProviderError::Incomplete),
        }
    }

    fn dispatch(&mut self) -> Result<Option<SseEvent>, ProviderError> {
        let name = mem::take(&mut self.name);
        let data = mem::take(&mut self.data);
        match (name.as_str(), data.trim()) {
            ("error", data) => Err(ProviderError::from_stream_event(data)),
            (_, "") => Ok(None),
            (_, "[DONE]") => Ok(Some(SseEvent::Done)),
            (name, data) => {
                match serde_json::from_slice::<Value>(&self.surrogates.mend(data.as_bytes())) {
                    Ok(chunk) if is_error(&chunk) => Err(ProviderError::from_stream_event(data)),
                    Ok(chunk) => {
                        self.started = true;
                        Ok(Some(SseEvent::Chunk(chunk)))
                    }
                    // Skipping it could silently drop a piece of the answer.
                    Err(_)
                        if name.is_empty()
                            || name.starts_with("message")
                            || name.starts_with("response")
                            || name.starts_with("content") =>
                    {
                        Err(ProviderError::Malformed(data.to_owned()))
                    }
                    Err(_) => Ok(None),
                }
            }
        }
    }
}

fn is_error(document: &Value) -> bool {
    !document["error"].is_null() || document["object"] == "error"
}
