//! Ollama's stream: a JSON object on each line, in which every call is whole.

use agentos_protocol::model::Usage;
use serde_json::Value;

use super::FORM;
use crate::{
    fault::Fault,
    stream::{Decoder, Draft, MOST_CALLS, RawCall},
};

#[derive(Default)]
pub(crate) struct Stream {
    done: bool,
}

impl Decoder for Stream {
    fn line(&mut self, line: &str, draft: &mut Draft) -> Result<(), Fault> {
        let line = line.trim();
        // A proxy may keep the connection open with the filler of server-sent events.
        if line.is_empty() || line.starts_with(':') || line.starts_with("id:") {
            return Ok(());
        }
        let chunk: Value =
            serde_json::from_str(line).map_err(|_| Fault::Garbled(line.to_owned()))?;
        if !chunk["error"].is_null() {
            return Err(Fault::reported(line));
        }
        let message = &chunk["message"];
        if let Some(text) = message[FORM.reasoning_field].as_str().filter(|text| !text.is_empty()) {
            draft.reasoning(text, Some(FORM.reasoning_field))?;
        }
        draft.text(message["content"].as_str().unwrap_or_default())?;
        for call in message["tool_calls"].as_array().into_iter().flatten().map(RawCall::read) {
            if draft.calls.len() == MOST_CALLS {
                return Err(Fault::TooLarge);
            }
            draft.charge(call.size() + call.id.len())?;
            draft.add_call(call);
        }
        if chunk["done"] == true {
            self.done = true;
            draft.truncated = chunk["done_reason"] == "length";
            draft.usage = Usage {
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

    fn end(self, _: &mut Draft) -> Result<(), Fault> {
        if self.done { Ok(()) } else { Err(Fault::CutShort) }
    }
}
