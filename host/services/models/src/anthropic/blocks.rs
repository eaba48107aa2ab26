//! A reply's content blocks, kept in their order, since thinking must go back just as it came.

use agentos_protocol::message::Part;
use serde_json::{Value, json};

use crate::{
    fault::Fault,
    stream::{Draft, MOST_CALLS, RawCall},
};

/// Room for thinking and text beside every call.
const MOST_BLOCKS: usize = 4 * MOST_CALLS;

enum Kind {
    /// Its text is in the draft, which looks for `<think>` tags.
    Text,
    Thinking {
        text: String,
        signature: String,
    },
    Redacted {
        data: String,
    },
    /// `whole` is the input that the block began with, which holds unless fragments follow.
    Call {
        call: RawCall,
        whole: String,
    },
    Unknown,
}

struct Block {
    index: Option<u64>,
    /// The text that came between the previous block's start and this one's.
    before: Vec<Part>,
    kind: Kind,
}

#[derive(Default)]
pub(super) struct Blocks {
    blocks: Vec<Block>,
    calls: usize,
}

impl Blocks {
    /// A start always opens a block, whatever its index.
    pub(super) fn start(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        let block = &event["content_block"];
        let field = |name: &str| block[name].as_str().unwrap_or_default().to_owned();
        let before = draft.take_parts();
        draft.charge(block.to_string().len())?;
        let kind = match block["type"].as_str() {
            Some("text") => {
                draft.text(&field("text"))?;
                Kind::Text
            }
            Some("thinking") => {
                draft.show_reasoning(&field("thinking"))?;
                Kind::Thinking { text: field("thinking"), signature: field("signature") }
            }
            Some("redacted_thinking") => Kind::Redacted { data: field("data") },
            Some("tool_use") => {
                self.calls += 1;
                let whole = RawCall::arguments(&block["input"]);
                // The API itself always begins with `{}`, which says nothing yet.
                let whole = if whole == "{}" { String::new() } else { whole };
                let call = RawCall { id: field("id"), name: field("name"), ..RawCall::default() };
                Kind::Call { call, whole }
            }
            _ => Kind::Unknown,
        };
        if self.calls > MOST_CALLS || self.blocks.len() == MOST_BLOCKS {
            return Err(Fault::TooLarge);
        }
        self.blocks.push(Block { index: event["index"].as_u64(), before, kind });
        Ok(())
    }

    /// A delta goes to the latest block with its index, or else to the latest of all.
    pub(super) fn delta(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        let (index, delta) = (event["index"].as_u64(), &event["delta"]);
        let field = |name: &str| delta[name].as_str().unwrap_or_default();
        let indexed = self.blocks.iter().rposition(|block| index.is_some() && block.index == index);
        let block = match indexed {
            Some(position) => self.blocks.get_mut(position),
            None => self.blocks.last_mut(),
        };
        match (field("type"), block.map(|block| &mut block.kind)) {
            (_, Some(Kind::Unknown)) => {}
            ("text_delta", _) => draft.text(field("text"))?,
            ("thinking_delta", Some(Kind::Thinking { text, .. })) => {
                draft.show_reasoning(field("thinking"))?;
                text.push_str(field("thinking"));
            }
            ("thinking_delta", _) => draft.reasoning(field("thinking"), None)?,
            ("signature_delta", Some(Kind::Thinking { signature, .. })) => {
                draft.charge(field("signature").len())?;
                field("signature").clone_into(signature);
            }
            ("input_json_delta", Some(Kind::Call { call, .. })) => {
                let fragment = RawCall::arguments(&delta["partial_json"]);
                draft.charge(fragment.len())?;
                call.arguments.push_str(&fragment);
            }
            // Skipping it could run a call without its arguments.
            ("input_json_delta", _) => return Err(Fault::Garbled(event.to_string())),
            _ => {}
        }
        Ok(())
    }

    /// All but the text that is still in the draft.
    pub(super) fn finish(mut self, truncated: bool) -> Vec<Part> {
        let count = self.blocks.len();
        for position in 0..count {
            let (earlier, [block, ..]) = self.blocks.split_at_mut(position) else { break };
            let Kind::Call { call, whole } = &mut block.kind else { continue };
            if call.arguments.is_empty() {
                call.arguments = std::mem::take(whole);
            }
            let is_repeated =
                |it: &Block| matches!(&it.kind, Kind::Call { call: it, .. } if call.repeats(it));
            if earlier.iter().any(is_repeated) {
                block.kind = Kind::Unknown;
            }
        }
        let parts = self.blocks.into_iter().enumerate().flat_map(|(position, block)| {
            let cut_off = truncated && position + 1 == count;
            block.before.into_iter().chain(block.kind.into_part(cut_off))
        });
        parts.collect()
    }
}

impl Kind {
    fn into_part(self, cut_off: bool) -> Option<Part> {
        match self {
            Self::Text | Self::Unknown => None,
            // It was cut off, or the server signs nothing. Either way it cannot go back.
            Self::Thinking { text, signature } if signature.is_empty() => {
                (!text.trim().is_empty()).then_some(Part::Reasoning { text, signature: None })
            }
            Self::Thinking { text, signature } => {
                let signature = Some(json!({"type": "thinking", "signature": signature}));
                Some(Part::Reasoning { text, signature })
            }
            Self::Redacted { data } => {
                let signature = Some(json!({"type": "redacted_thinking", "data": data}));
                Some(Part::Reasoning { text: String::new(), signature })
            }
            Self::Call { call, .. } => Some(call.into_part(cut_off)),
        }
    }
}
