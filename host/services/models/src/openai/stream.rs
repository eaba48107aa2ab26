//! OpenAI's stream: server-sent events, each with a JSON delta.

use serde_json::Value;

use super::{Flavor, reasoning::StructuredReasoning, tool_calls::ToolCallAccumulator};
use crate::{
    error::ProviderError,
    history::REASONING_DETAILS,
    stream::{CompletionBuilder, SseEvent, SseParser, StreamDecoder, TextPieces, TextUpdate},
};

/// The pointers to the count for OpenAI, DeepSeek and llama-server, in that order.
const CACHED_TOKEN_POINTERS: [&str; 3] = [
    "/usage/prompt_tokens_details/cached_tokens",
    "/usage/prompt_cache_hit_tokens",
    "/timings/cache_n",
];

pub(crate) struct Decoder {
    /// The field whose reasoning this provider wants back.
    replayed_field: &'static str,
    sse: SseParser,
    calls: ToolCallAccumulator,
    structured: StructuredReasoning,
    text: TextPieces,
    /// A delta has given text.
    has_words: bool,
    /// The whole messages, from a server that sends those in place of deltas or beside them.
    messages: Vec<Value>,
    /// True once a finish reason has come. Usage may still follow it.
    finished: bool,
    done: bool,
}

impl StreamDecoder for Decoder {
    fn push_line(
        &mut self,
        line: &str,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        match self.sse.push_line(line)? {
            Some(SseEvent::Chunk(chunk)) => self.chunk(&chunk, builder)?,
            Some(SseEvent::Done) => self.done = true,
            None => {}
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn end(mut self, builder: &mut CompletionBuilder) -> Result<(), ProviderError> {
        for document in self.sse.take_plain_reply()? {
            self.chunk(&document, builder)?;
            self.finished |= document["choices"][0]["message"].is_object();
        }
        self.merge_messages(builder)?;
        // Some servers send no finish reason, and others no `[DONE]`.
        self.sse.end(self.finished || self.done)?;
        let ids = self.calls.finish(builder);
        builder.finished_parts = builder.take_parts();
        self.structured.sign(&mut builder.finished_parts, &ids);
        Ok(())
    }
}

impl Decoder {
    pub(crate) fn new(flavor: Flavor) -> Self {
        Self {
            replayed_field: flavor.reasoning_field(),
            sse: SseParser::default(),
            calls: ToolCallAccumulator::default(),
            structured: StructuredReasoning::default(),
            text: TextPieces::default(),
            has_words: false,
            messages: Vec::new(),
            finished: false,
            done: false,
        }
    }

    fn chunk(
        &mut self,
        chunk: &Value,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        count_tokens(chunk, builder);
        let choice = &chunk["choices"][0];
        self.delta(&choice["delta"], builder)?;
        if choice["message"].is_object() && self.messages.last() != Some(&choice["message"]) {
            builder.count_bytes(choice["message"].to_string().len())?;
            self.messages.push(choice["message"].clone());
        }
        match choice["finish_reason"].as_str().unwrap_or_default() {
            "" => {}
            reason if reason.starts_with("content_filter") => {
                return Err(ProviderError::ContentFiltered(format!(
                    "the finish reason was {reason}"
                )));
            }
            reason @ ("error" | "abort" | "insufficient_system_resource") => {
                let message = format!("the finish reason was {reason}");
                return Err(ProviderError::retryable(message));
            }
            reason => {
                self.finished = true;
                builder.truncated = matches!(reason, "length" | "model_length");
            }
        }
        Ok(())
    }

    /// Takes from whole messages the parts that no delta has given.
    fn merge_messages(&mut self, builder: &mut CompletionBuilder) -> Result<(), ProviderError> {
        let had_words = self.has_words;
        for mut message in std::mem::take(&mut self.messages) {
            let calls = message["tool_calls"].take();
            if !had_words {
                self.delta(&message, builder)?;
            }
            self.calls.merge_whole(calls.as_array().map_or(&[], Vec::as_slice))?;
        }
        Ok(())
    }

    fn delta(
        &mut self,
        delta: &Value,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        // Some servers send the same reasoning in two fields.
        let other = delta["reasoning"].as_str().or(delta["reasoning_content"].as_str());
        match (delta[self.replayed_field].as_str(), other) {
            (None | Some(""), Some(text)) if !text.is_empty() => {
                builder.push_reasoning(text, None)?
            }
            (Some(text), _) => builder.push_reasoning(text, Some(self.replayed_field))?,
            (None, _) => {}
        }
        for detail in delta[REASONING_DETAILS].as_array().into_iter().flatten() {
            self.structured.push_detail(detail, builder)?;
        }
        for piece in delta["content"].as_array().into_iter().flatten() {
            match piece["type"].as_str() {
                Some("text") => builder.push_text(piece["text"].as_str().unwrap_or_default())?,
                Some("thinking") => self.structured.push_chunk(piece, builder)?,
                _ => {}
            }
        }
        for text in [&delta["content"], &delta["refusal"]].into_iter().filter_map(Value::as_str) {
            match self.text.push(text) {
                TextUpdate::Append(text) => builder.push_text(&text)?,
                TextUpdate::Replace(text) => {
                    builder.withdraw_text();
                    builder.push_text(text)?;
                }
            }
        }
        self.has_words |= delta["content"].is_array()
            || delta["content"].as_str().is_some_and(|it| !it.trim().is_empty());
        for fragment in delta["tool_calls"].as_array().into_iter().flatten() {
            self.calls.push(fragment, builder)?;
        }
        Ok(())
    }
}

fn count_tokens(chunk: &Value, builder: &mut CompletionBuilder) {
    let count = |name: &str| chunk["usage"][name].as_u64();
    if let Some(input) = count("prompt_tokens") {
        builder.usage.input_tokens = input;
        // Gemini counts thinking, which is paid for as output, in the total alone.
        let rest = count("total_tokens").unwrap_or(0).saturating_sub(input);
        builder.usage.output_tokens = count("completion_tokens").unwrap_or(0).max(rest);
    }
    if let Some(cached) =
        CACHED_TOKEN_POINTERS.iter().find_map(|pointer| chunk.pointer(pointer)?.as_u64())
    {
        builder.usage.cached_tokens = cached;
    }
}
