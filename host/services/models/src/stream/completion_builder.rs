//! Accumulates a streamed reply into a completion, whichever API it comes from.

use std::mem;

use agentos_protocol::{
    CallId, ToolName,
    message::Part,
    model::{Completion, ModelEvent, Usage},
    tool::ToolCall,
};
use serde_json::{Value, json};

use super::{ArgumentPieces, MAX_RESPONSE_BYTES, think_tags::ThinkTagParser};
use crate::{error::ProviderError, history::replay_marker};

/// A tool call as the model wrote it, before its arguments are parsed.
#[derive(Default)]
pub(crate) struct RawToolCall {
    /// The server's id, which may be empty.
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: ArgumentPieces,
    pub(crate) signature: Option<Value>,
}

impl RawToolCall {
    /// Reads a whole call or a fragment.
    pub(crate) fn read(call: &Value) -> Self {
        let name = call["function"]["name"].as_str().unwrap_or_default().to_owned();
        let id = call["id"].as_str().unwrap_or_default().to_owned();
        let arguments = Self::arguments(&call["function"]["arguments"]).into();
        Self { id, name, arguments, signature: None }
    }

    /// Returns whether this is `earlier` sent again. Without an id, two alike may be meant as two.
    pub(crate) fn repeats(&self, earlier: &Self) -> bool {
        !self.id.is_empty() && self.id == earlier.id && self.is_like(earlier)
    }

    /// Returns whether the two calls have the same tool and the same arguments.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let parsed = |call: &Self| match call.arguments.text().trim() {
            "" | "null" => Some(json!({})),
            _ => call.arguments.value(),
        };
        self.name == other.name && parsed(self).is_some_and(|it| Some(it) == parsed(other))
    }

    /// Servers send arguments as text or as a value.
    pub(crate) fn arguments(sent: &Value) -> String {
        match sent {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            value => value.to_string(),
        }
    }

    pub(crate) fn size(&self) -> usize {
        let signature = self.signature.as_ref().map_or(0, |value| value.to_string().len());
        self.name.len() + self.arguments.text().len() + signature
    }

    /// `cut_off` tells arguments that never began from a call that has none.
    pub(crate) fn into_part(self, cut_off: bool) -> Part {
        let value = self.arguments.value().filter(|_| !cut_off || self.arguments.is_complete());
        let (arguments, malformed) = match value {
            Some(object @ Value::Object(_)) => (object, None),
            Some(Value::Null) => (json!({}), None),
            _ if self.arguments.text().trim().is_empty() && !cut_off => (json!({}), None),
            _ => (json!({}), Some(self.arguments.text().into())),
        };
        let call = ToolCall { id: CallId::random(), tool: ToolName::new(self.name), arguments };
        Part::Call { call, malformed, signature: self.signature }
    }
}

#[derive(Default)]
pub(crate) struct CompletionBuilder {
    /// The reply's first parts, from a decoder that has put them together itself.
    pub(crate) finished_parts: Vec<Part>,
    pub(crate) calls: Vec<RawToolCall>,
    pub(crate) usage: Usage,
    pub(crate) truncated: bool,
    text: String,
    /// Reasoning that goes back to the provider, and the field that it goes back in.
    replayed: Option<(&'static str, String)>,
    reasoning: String,
    tags: ThinkTagParser,
    unpublished: Vec<ModelEvent>,
    size: usize,
}

impl CompletionBuilder {
    /// Counts bytes against the limit on a reply.
    pub(crate) fn count_bytes(&mut self, bytes: usize) -> Result<(), ProviderError> {
        self.size += bytes;
        if self.size > MAX_RESPONSE_BYTES { Err(ProviderError::TooLarge) } else { Ok(()) }
    }

    /// Returns whether it was added. A call that is sent again is one call.
    pub(crate) fn add_call(&mut self, call: RawToolCall) -> bool {
        match self.calls.iter_mut().find(|earlier| call.repeats(earlier)) {
            Some(earlier) => {
                earlier.signature = earlier.signature.take().or(call.signature);
                false
            }
            None => {
                self.calls.push(call);
                true
            }
        }
    }

    pub(crate) fn push_text(&mut self, text: &str) -> Result<(), ProviderError> {
        self.count_bytes(text.len())?;
        self.tags.push(text).into_iter().for_each(|event| self.record(event));
        Ok(())
    }

    /// Takes back the text so far, and the reasoning that was in its tags.
    pub(crate) fn withdraw_text(&mut self) {
        if self.tags.has_reasoning() {
            self.reasoning.clear();
        }
        self.tags = ThinkTagParser::default();
        self.record(ModelEvent::TextWithdrawn);
    }

    pub(crate) fn push_reasoning(
        &mut self,
        text: &str,
        replay_in: Option<&'static str>,
    ) -> Result<(), ProviderError> {
        self.show_reasoning(text)?;
        match replay_in {
            Some(field) => self.replayed.get_or_insert((field, String::new())).1.push_str(text),
            None => self.reasoning.push_str(text),
        }
        Ok(())
    }

    /// Streams reasoning that the decoder keeps for itself.
    pub(crate) fn show_reasoning(&mut self, text: &str) -> Result<(), ProviderError> {
        self.count_bytes(text.len())?;
        if !text.is_empty() {
            self.tags.expect_no_reasoning();
            self.unpublished.push(ModelEvent::Reasoning { text: text.to_owned() });
        }
        Ok(())
    }

    pub(crate) fn publish(&mut self, publish: &mut impl FnMut(ModelEvent)) {
        self.unpublished.drain(..).for_each(publish);
    }

    pub(crate) fn finish(mut self, publish: &mut impl FnMut(ModelEvent)) -> Completion {
        let rest = self.take_parts();
        self.publish(publish);
        self.finished_parts.extend(rest);
        Completion { parts: self.finished_parts, usage: self.usage, truncated: self.truncated }
    }

    /// Takes the reasoning, the text and the calls that have come since the last time.
    pub(crate) fn take_parts(&mut self) -> Vec<Part> {
        if let Some(event) = self.tags.finish() {
            self.record(event);
        }
        let mut parts = Vec::new();
        // DeepSeek wants the field back beside its calls even when it was empty.
        if let Some((field, text)) = self.replayed.take()
            && !(text.is_empty() && self.calls.is_empty())
        {
            parts.push(Part::Reasoning { text, signature: Some(replay_marker(field)) });
        }
        let reasoning = mem::take(&mut self.reasoning);
        let text = mem::take(&mut self.text);
        if !reasoning.trim().is_empty() {
            parts.push(Part::Reasoning { text: reasoning, signature: None });
        }
        if !text.is_empty() {
            parts.push(Part::Text { text });
        }
        parts.extend(self.calls.drain(..).map(|call| call.into_part(self.truncated)));
        parts
    }

    fn record(&mut self, event: ModelEvent) {
        match &event {
            ModelEvent::Text { text } => self.text.push_str(text),
            ModelEvent::Reasoning { text } => self.reasoning.push_str(text),
            ModelEvent::TextWithdrawn => self.text.clear(),
            _ => {}
        }
        self.unpublished.push(event);
    }
}
