//! Ollama's stream: a JSON object on each line, in which every call is whole.

use agentos_protocol::model::Usage;
use agentos_text::json::SurrogateJoiner;
use serde_json::Value;

use super::MESSAGE_FORMAT;
use crate::{
    error::ProviderError,
    stream::{CompletionBuilder, MAX_TOOL_CALLS, RawToolCall, StreamDecoder},
};

#[derive(Default)]
pub(crate) struct Decoder {
    surrogates: SurrogateJoiner,
    done: bool,
}

impl StreamDecoder for Decoder {
    fn push_line(
        &mut self,
        line: &str,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        let line = line.trim();
        // A proxy may keep the connection open with the filler of server-sent events.
        if line.is_empty() || line.starts_with(':') || line.starts_with("id:") {
            return Ok(());
        }
        let chunk: Value = serde_json::from_slice(&self.surrogates.mend(line.as_bytes()))
            .map_err(|_| ProviderError::Malformed(line.to_owned()))?;
        if !chunk["error"].is_null() {
            return Err(ProviderError::from_stream_event(line));
        }
        let message = &chunk["message"];
        if let Some(text) =
            message[MESSAGE_FORMAT.reasoning_field].as_str().filter(|text| !text.is_empty())
        {
            builder.push_reasoning(text, Some(MESSAGE_FORMAT.reasoning_field))?;
        }
        builder.push_text(message["content"].as_str().unwrap_or_default())?;
        for call in message["tool_calls"].as_array().into_iter().flatten().map(RawToolCall::read) {
            if builder.calls.len() == MAX_TOOL_CALLS {
                return Err(ProviderError::TooLarge);
            }
            builder.count_bytes(call.size() + call.id.len())?;
            builder.add_call(call);
        }
        if chunk["done"] == true {
            self.done = true;
            builder.truncated = chunk["done_reason"] == "length";
            builder.usage = Usage {
                input_tokens: chunk["prompt_eval_count"].as_u64().unwrap_or(0),
                cached_tokens: chunk["prompt_eval_cached_count"].as_u64().unwrap_or(0),
                output_tokens: chunk["eval_count"].as_u64().unwrap_or(0),
            };
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn end(self, _: &mut CompletionBuilder) -> Result<(), ProviderError> {
        if self.done { Ok(()) } else { Err(ProviderError::Incomplete) }
    }
}
