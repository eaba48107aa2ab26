//! OpenAI's stream: server-sent events, each with a JSON delta.

use serde_json::Value;

use super::{Flavor, calls::Calls, reasoning::Structured};
use crate::{
    fault::Fault,
    history::DETAILS,
    stream::{Decoder, Draft, Event, Events},
};

/// OpenAI's place for the count, then DeepSeek's, then llama-server's.
const CACHED_TOKENS: [&str; 3] = [
    "/usage/prompt_tokens_details/cached_tokens",
    "/usage/prompt_cache_hit_tokens",
    "/timings/cache_n",
];

pub(crate) struct Stream {
    /// The field whose reasoning this provider wants back.
    replayed_field: &'static str,
    events: Events,
    calls: Calls,
    structured: Structured,
    /// There was a finish reason. Usage may still follow it.
    finished: bool,
    done: bool,
}

impl Decoder for Stream {
    fn line(&mut self, line: &str, draft: &mut Draft) -> Result<(), Fault> {
        match self.events.line(line)? {
            Some(Event::Chunk(chunk)) => self.chunk(&chunk, draft)?,
            Some(Event::Done) => self.done = true,
            None => {}
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn end(self, draft: &mut Draft) -> Result<(), Fault> {
        // Some servers send no finish reason, and others no `[DONE]`.
        self.events.end(self.finished || self.done)?;
        let ids = self.calls.finish(draft);
        draft.settled = draft.take_parts();
        self.structured.sign(&mut draft.settled, &ids);
        Ok(())
    }
}

impl Stream {
    pub(crate) fn new(flavor: Flavor) -> Self {
        Self {
            replayed_field: flavor.reasoning_field(),
            events: Events::default(),
            calls: Calls::default(),
            structured: Structured::default(),
            finished: false,
            done: false,
        }
    }

    fn chunk(&mut self, chunk: &Value, draft: &mut Draft) -> Result<(), Fault> {
        count_tokens(chunk, draft);
        let choice = &chunk["choices"][0];
        self.delta(&choice["delta"], draft)?;
        match choice["finish_reason"].as_str().unwrap_or_default() {
            "" => {}
            reason if reason.starts_with("content_filter") => {
                return Err(Fault::Declined(format!("the finish reason was {reason}")));
            }
            reason @ ("error" | "abort" | "insufficient_system_resource") => {
                let message = format!("the finish reason was {reason}");
                return Err(Fault::Reported { message, transient: true });
            }
            reason => {
                self.finished = true;
                draft.truncated = matches!(reason, "length" | "model_length");
            }
        }
        Ok(())
    }

    fn delta(&mut self, delta: &Value, draft: &mut Draft) -> Result<(), Fault> {
        // Some servers send the same reasoning in two fields.
        let other = delta["reasoning"].as_str().or(delta["reasoning_content"].as_str());
        match (delta[self.replayed_field].as_str(), other) {
            (None | Some(""), Some(text)) if !text.is_empty() => draft.reasoning(text, None)?,
            (Some(text), _) => draft.reasoning(text, Some(self.replayed_field))?,
            (None, _) => {}
        }
        for detail in delta[DETAILS].as_array().into_iter().flatten() {
            self.structured.push_detail(detail, draft)?;
        }
        for piece in delta["content"].as_array().into_iter().flatten() {
            match piece["type"].as_str() {
                Some("text") => draft.text(piece["text"].as_str().unwrap_or_default())?,
                Some("thinking") => self.structured.push_chunk(piece, draft)?,
                _ => {}
            }
        }
        for text in [&delta["content"], &delta["refusal"]].into_iter().filter_map(Value::as_str) {
            draft.text(text)?;
        }
        for fragment in delta["tool_calls"].as_array().into_iter().flatten() {
            self.calls.push(fragment, draft)?;
        }
        Ok(())
    }
}

fn count_tokens(chunk: &Value, draft: &mut Draft) {
    let count = |name: &str| chunk["usage"][name].as_u64();
    if let Some(input) = count("prompt_tokens") {
        draft.usage.input_tokens = input;
        // Gemini counts thinking, which is paid for as output, in the total alone.
        let rest = count("total_tokens").unwrap_or(0).saturating_sub(input);
        draft.usage.output_tokens = count("completion_tokens").unwrap_or(0).max(rest);
    }
    if let Some(cached) = CACHED_TOKENS.iter().find_map(|place| chunk.pointer(place)?.as_u64()) {
        draft.usage.cached_tokens = cached;
    }
}
