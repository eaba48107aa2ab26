//! The Responses API's stream. Deltas are only shown, and the reply is made of the finished items.

use agentos_protocol::{message::Part, model::Usage};
use serde_json::{Map, Value};

use crate::{
    error::ProviderError,
    stream::{CompletionBuilder, MAX_TOOL_CALLS, RawToolCall, SseEvent, SseParser, StreamDecoder},
};

#[derive(Default)]
pub(crate) struct Decoder {
    sse: SseParser,
    items: Vec<Value>,
    has_shown_text: bool,
    done: bool,
}

impl StreamDecoder for Decoder {
    fn push_line(
        &mut self,
        line: &str,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        let Some(SseEvent::Chunk(event)) = self.sse.push_line(line)? else { return Ok(()) };
        let delta = event["delta"].as_str().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "response.output_text.delta" | "response.refusal.delta" => {
                self.has_shown_text = true;
                builder.push_text(delta)?;
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                builder.show_reasoning(delta)?;
            }
            "response.reasoning_summary_part.done" => builder.show_reasoning("\n\n")?,
            "response.output_item.done" => self.add(&event["item"], builder)?,
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.finish(&event["response"], builder)?;
            }
            "error" => return Err(ProviderError::from_stream_event(&event.to_string())),
            _ => {}
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn end(mut self, builder: &mut CompletionBuilder) -> Result<(), ProviderError> {
        for response in self.sse.take_plain_reply()? {
            if response["output"].is_array() {
                self.finish(&response, builder)?;
            }
        }
        self.sse.end(self.done)?;
        let messages = self.items.iter().filter(|item| item["type"] == "message");
        if !self.has_shown_text {
            messages
                .clone()
                .try_for_each(|item| builder.push_text(&joined(&item["content"], "")))?;
        }
        let has_message = messages.count() > 0;
        let shown = builder.take_parts();
        // Without its encrypted content reasoning cannot go back, and then the API refuses the ids
        // of the items that followed it.
        let is_replayable = self
            .items
            .iter()
            .all(|item| item["type"] != "reasoning" || item["encrypted_content"].is_string());
        let parts =
            self.items.iter().flat_map(|item| parts(item, is_replayable, builder.truncated));
        // A reply that was cut short may have text and no finished message.
        builder.finished_parts = parts.chain(shown.into_iter().filter(|_| !has_message)).collect();
        Ok(())
    }
}

impl Decoder {
    fn add(&mut self, item: &Value, builder: &mut CompletionBuilder) -> Result<(), ProviderError> {
        let is_known =
            |known: &Value| known == item || item["id"].is_string() && known["id"] == item["id"];
        if self.items.iter().any(is_known) {
            return Ok(());
        }
        if self.items.len() > 2 * MAX_TOOL_CALLS {
            return Err(ProviderError::TooLarge);
        }
        self.items.push(item.clone());
        builder.count_bytes(item.to_string().len())
    }

    fn finish(
        &mut self,
        response: &Value,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        if response["status"] == "failed" || response["error"].is_object() {
            return Err(ProviderError::from_stream_event(&response.to_string()));
        }
        match response["incomplete_details"]["reason"].as_str() {
            Some("content_filter") => {
                return Err(ProviderError::ContentFiltered("its content filter stopped it".into()));
            }
            reason => builder.truncated = reason.is_some(),
        }
        // A gateway may announce only some of the items, or none.
        if response["output"].as_array().is_some_and(|all| all.len() > self.items.len()) {
            for item in response["output"].as_array().into_iter().flatten() {
                self.add(item, builder)?;
            }
        }
        let count =
            |pointer| response["usage"].pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
        builder.usage = Usage {
            input_tokens: count("/input_tokens"),
            cached_tokens: count("/input_tokens_details/cached_tokens"),
            output_tokens: count("/output_tokens"),
        };
        self.done = true;
        Ok(())
    }
}

fn parts(item: &Value, is_replayable: bool, is_truncated: bool) -> Vec<Part> {
    let signature = |fields: &[&str]| {
        let wanted = fields.iter().filter(|field| is_replayable || **field != "id");
        let present = wanted.filter(|field| !item[**field].is_null());
        let fields: Map<_, _> = present.map(|it| ((*it).to_owned(), item[*it].clone())).collect();
        Some(Value::Object(fields))
    };
    match item["type"].as_str().unwrap_or_default() {
        "reasoning" => {
            let text = joined(&item["summary"], "\n\n") + &joined(&item["content"], "\n\n");
            let signature = signature(&["type", "id", "summary", "encrypted_content"]);
            vec![Part::Reasoning { text, signature: signature.filter(|_| is_replayable) }]
        }
        "message" => {
            let signature = signature(&["type", "id", "phase"]);
            let header = Part::Reasoning { text: String::new(), signature };
            vec![header, Part::Text { text: joined(&item["content"], "") }]
        }
        "function_call" => {
            let call = RawToolCall {
                id: String::new(),
                name: item["name"].as_str().unwrap_or_default().to_owned(),
                arguments: RawToolCall::arguments(&item["arguments"]).into(),
                signature: signature(&["type", "id"]),
            };
            vec![call.into_part(is_truncated && item["status"] != "completed")]
        }
        _ => Vec::new(),
    }
}

fn joined(pieces: &Value, separator: &str) -> String {
    let pieces = pieces.as_array().into_iter().flatten();
    let texts = pieces.filter_map(|piece| piece["text"].as_str().or(piece["refusal"].as_str()));
    texts.collect::<Vec<_>>().join(separator)
}
