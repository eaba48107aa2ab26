//! Reasoning that comes as structured pieces, and must go back whole: OpenRouter's details and
//! Mistral's thinking chunks.

use agentos_protocol::message::Part;
use serde_json::{Value, json};

use crate::{
    error::ProviderError,
    history::{REASONING_DETAILS, THINKING_CHUNKS},
    stream::CompletionBuilder,
};

#[derive(Default)]
pub(super) struct StructuredReasoning {
    details: Vec<Value>,
    /// Each chunk's text, and its signature once that has come.
    chunks: Vec<(String, Option<String>)>,
}

impl StructuredReasoning {
    /// A signature covers a block's whole text, so the pieces of one block are joined.
    pub(super) fn push_detail(
        &mut self,
        piece: &Value,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        let Some(fields) = piece.as_object() else { return Ok(()) };
        let Some(Value::Object(open)) = self.details.last_mut().filter(|it| continues(it, piece))
        else {
            self.details.push(piece.clone());
            return builder.count_bytes(piece.to_string().len());
        };
        for (name, value) in fields.iter().filter(|(_, value)| !is_blank(value)) {
            match (name.as_str(), open.get_mut(name), value) {
                ("text" | "summary", Some(Value::String(text)), Value::String(more)) => {
                    builder.count_bytes(more.len())?;
                    text.push_str(more);
                }
                (_, Some(old), _) if old == value => {}
                _ => {
                    builder.count_bytes(name.len() + value.to_string().len())?;
                    open.insert(name.clone(), value.clone());
                }
            }
        }
        Ok(())
    }

    pub(super) fn push_chunk(
        &mut self,
        piece: &Value,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        let pieces = piece["thinking"].as_array().into_iter().flatten();
        let more: String = pieces.filter_map(|piece| piece["text"].as_str()).collect();
        let signature = piece["signature"].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        builder.push_reasoning(&more, None)?;
        builder.count_bytes(signature.as_ref().map_or(0, String::len))?;
        match self.chunks.last_mut() {
            _ if more.is_empty() && signature.is_none() => {}
            Some((text, open @ None)) => {
                text.push_str(&more);
                *open = signature;
            }
            _ => self.chunks.push((more, signature)),
        }
        Ok(())
    }

    /// Stores the collected pieces as the signature of the reply's reasoning. `ids` are the
    /// server's for the calls in `parts`.
    pub(super) fn sign(mut self, parts: &mut Vec<Part>, ids: &[Option<String>]) {
        let calls = parts.iter().filter_map(|part| match part {
            Part::Call { call, .. } => Some(&call.id),
            _ => None,
        });
        // A detail may name the call that it belongs to, which now has an id of ours.
        for (ours, theirs) in calls.zip(ids).filter_map(|(ours, id)| Some((ours, id.as_deref()?))) {
            for detail in self.details.iter_mut().filter(|detail| detail["id"] == theirs) {
                detail["id"] = json!(ours);
            }
        }
        let signed = match (self.details.is_empty(), self.chunks.is_empty()) {
            (false, _) => json!({REASONING_DETAILS: self.details}),
            (_, false) => {
                json!({THINKING_CHUNKS: self.chunks.into_iter().map(chunk).collect::<Value>()})
            }
            _ => return,
        };
        match parts.first_mut() {
            Some(Part::Reasoning { signature: signature @ None, .. }) => *signature = Some(signed),
            _ => parts.insert(0, Part::Reasoning { text: String::new(), signature: Some(signed) }),
        }
    }
}

fn continues(open: &Value, piece: &Value) -> bool {
    let is_prose = matches!(piece["type"].as_str(), Some("reasoning.text" | "reasoning.summary"));
    let same_index = piece["index"].is_null() || piece["index"] == open["index"];
    is_prose && piece["type"] == open["type"] && same_index && is_blank(&open["signature"])
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}

fn chunk((text, signature): (String, Option<String>)) -> Value {
    let mut chunk = json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    if let Some(signature) = signature {
        chunk["signature"] = json!(signature);
    }
    chunk
}
