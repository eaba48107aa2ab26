//! A reply's content blocks, kept in their order, since thinking must go back just as it came.

use agentos_protocol::message::Part;
use serde_json::{Value, json};

use crate::{
    error::ProviderError,
    stream::{CompletionBuilder, MAX_TOOL_CALLS, RawToolCall},
};

/// The limit has room for thinking and text beside every tool call.
const MAX_BLOCKS: usize = 4 * MAX_TOOL_CALLS;

enum BlockKind {
    /// The text itself is in the builder, which looks for `<think>` tags.
    Text,
    Thinking {
        text: String,
        signature: String,
    },
    Redacted {
        data: String,
    },
    /// `initial_input` came with the block's start, and holds unless fragments follow.
    ToolUse {
        call: RawToolCall,
        initial_input: String,
    },
    Unknown,
}

struct ContentBlock {
    index: Option<u64>,
    /// The text that came between the previous block's start and this one's.
    before: Vec<Part>,
    kind: BlockKind,
}

#[derive(Default)]
pub(super) struct ContentBlocks {
    blocks: Vec<ContentBlock>,
    calls: usize,
}

impl ContentBlocks {
    /// A start always opens a block, whatever its index.
    pub(super) fn start(
        &mut self,
        event: &Value,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        let block = &event["content_block"];
        let field = |name: &str| block[name].as_str().unwrap_or_default().to_owned();
        let before = builder.take_parts();
        builder.count_bytes(block.to_string().len())?;
        let kind = match block["type"].as_str() {
            Some("text") => {
                builder.push_text(&field("text"))?;
                BlockKind::Text
            }
            Some("thinking") => {
                builder.show_reasoning(&field("thinking"))?;
                BlockKind::Thinking { text: field("thinking"), signature: field("signature") }
            }
            Some("redacted_thinking") => BlockKind::Redacted { data: field("data") },
            Some("tool_use") => {
                self.calls += 1;
                let initial_input = RawToolCall::arguments(&block["input"]);
                // The API itself always begins with `{}`, which says nothing yet.
                let initial_input =
                    if initial_input == "{}" { String::new() } else { initial_input };
                let call =
                    RawToolCall { id: field("id"), name: field("name"), ..RawToolCall::default() };
                BlockKind::ToolUse { call, initial_input }
            }
            _ => BlockKind::Unknown,
        };
        if self.calls > MAX_TOOL_CALLS || self.blocks.len() == MAX_BLOCKS {
            return Err(ProviderError::TooLarge);
        }
        self.blocks.push(ContentBlock { index: event["index"].as_u64(), before, kind });
        Ok(())
    }

    /// A delta goes to the latest block with its index, or else to the latest of all.
    pub(super) fn delta(
        &mut self,
        event: &Value,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        let index = event["index"].as_u64();
        let delta = &event["delta"];
        let field = |name: &str| delta[name].as_str().unwrap_or_default();
        let indexed = self.blocks.iter().rposition(|block| index.is_some() && block.index == index);
        let block = match indexed {
            Some(position) => self.blocks.get_mut(position),
            None => self.blocks.last_mut(),
        };
        match (field("type"), block.map(|block| &mut block.kind)) {
            (_, Some(BlockKind::Unknown)) => {}
            ("text_delta", _) => builder.push_text(field("text"))?,
            ("thinking_delta", Some(BlockKind::Thinking { text, .. })) => {
                builder.show_reasoning(field("thinking"))?;
                text.push_str(field("thinking"));
            }
            ("thinking_delta", _) => builder.push_reasoning(field("thinking"), None)?,
            ("signature_delta", Some(BlockKind::Thinking { signature, .. })) => {
                builder.count_bytes(field("signature").len())?;
                field("signature").clone_into(signature);
            }
            ("input_json_delta", Some(BlockKind::ToolUse { call, .. })) => {
                let fragment = RawToolCall::arguments(&delta["partial_json"]);
                builder.count_bytes(fragment.len())?;
                call.arguments.push(&fragment);
            }
            // Skipping it could run a call without its arguments.
            ("input_json_delta", _) => return Err(ProviderError::Malformed(event.to_string())),
            _ => {}
        }
        Ok(())
    }

    /// Returns all parts but the text that is still in the builder.
    pub(super) fn finish(mut self, truncated: bool) -> Vec<Part> {
        let count = self.blocks.len();
        for position in 0..count {
            let (earlier, [block, ..]) = self.blocks.split_at_mut(position) else { break };
            let BlockKind::ToolUse { call, initial_input } = &mut block.kind else { continue };
            if call.arguments.text().is_empty() {
                call.arguments.push(initial_input);
            }
            let is_repeated = |it: &ContentBlock| matches!(&it.kind, BlockKind::ToolUse { call: it, .. } if call.repeats(it));
            if earlier.iter().any(is_repeated) {
                block.kind = BlockKind::Unknown;
            }
        }
        let parts = self.blocks.into_iter().enumerate().flat_map(|(position, block)| {
            let cut_off = truncated && position + 1 == count;
            block.before.into_iter().chain(block.kind.into_part(cut_off))
        });
        parts.collect()
    }
}

impl BlockKind {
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
            Self::ToolUse { call, .. } => Some(call.into_part(cut_off)),
        }
    }
}
