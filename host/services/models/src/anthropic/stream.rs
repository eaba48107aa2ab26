//! Anthropic's stream: server-sent events that open blocks and add to them.

use agentos_protocol::model::Usage;
use serde_json::{Value, json};

use super::blocks::ContentBlocks;
use crate::{
    error::ProviderError,
    stream::{CompletionBuilder, SseEvent, SseParser, StreamDecoder},
};

/// The input tokens are the sum of the first three fields.
const USAGE_FIELDS: [&str; 4] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];

#[derive(Default)]
pub(crate) struct Decoder {
    sse: SseParser,
    blocks: ContentBlocks,
    counts: [u64; USAGE_FIELDS.len()],
    /// True once a stop reason has come.
    finished: bool,
    done: bool,
}

impl StreamDecoder for Decoder {
    fn push_line(
        &mut self,
        line: &str,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        let Some(SseEvent::Chunk(event)) = self.sse.push_line(line)? else { return Ok(()) };
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => self.blocks.start(&event, builder)?,
            "content_block_delta" => self.blocks.delta(&event, builder)?,
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop(&event["delta"], builder)?;
            }
            "message_stop" => self.done = true,
            _ => {}
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn end(mut self, builder: &mut CompletionBuilder) -> Result<(), ProviderError> {
        for message in self.sse.take_plain_reply()? {
            for block in message["content"].as_array().into_iter().flatten() {
                self.blocks.start(&json!({"content_block": block}), builder)?;
                self.done = true;
            }
            self.count(&message["usage"]);
            self.stop(&message, builder)?;
        }
        self.sse.end(self.finished || self.done)?;
        let [fresh, written, cached_tokens, output_tokens] = self.counts;
        let input_tokens = fresh.saturating_add(written).saturating_add(cached_tokens);
        builder.usage = Usage { input_tokens, cached_tokens, output_tokens };
        builder.finished_parts = self.blocks.finish(builder.truncated);
        Ok(())
    }
}

impl Decoder {
    /// Counts are totals so far, and an event may leave out those that have not changed.
    fn count(&mut self, usage: &Value) {
        for (count, name) in self.counts.iter_mut().zip(USAGE_FIELDS) {
            *count = usage[name].as_u64().unwrap_or(*count);
        }
    }

    fn stop(
        &mut self,
        delta: &Value,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        match delta["stop_reason"].as_str().unwrap_or_default() {
            "" => {}
            "refusal" => {
                let details = &delta["stop_details"];
                let reason = details["explanation"].as_str().or(details["category"].as_str());
                return Err(ProviderError::ContentFiltered(
                    reason.unwrap_or("it gave no reason").to_owned(),
                ));
            }
            reason => {
                self.finished = true;
                builder.truncated =
                    matches!(reason, "max_tokens" | "model_context_window_exceeded");
            }
        }
        Ok(())
    }
}
