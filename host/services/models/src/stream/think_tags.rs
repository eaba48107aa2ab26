//! Separates a leading `<think>` block from the answer. A tag that comes later is ordinary text,
//! since an answer may well be about such tags.

use std::mem;

use agentos_protocol::model::ModelEvent;

const OPEN_TAG: &str = "<think>";
const CLOSE_TAG: &str = "</think>";
/// No tag follows more whitespace than this, and buffering it would rescan it without end.
const MAX_LEADING_WHITESPACE_BYTES: usize = 256;

#[derive(Default)]
enum ParseState {
    #[default]
    BeforeBlock,
    InBlock,
    /// The blank lines that follow the block are no part of the answer.
    AfterBlock,
    InAnswer,
}

#[derive(Default)]
pub(super) struct ThinkTagParser {
    state: ParseState,
    /// The text that may yet turn out to be a tag.
    buffer: String,
}

impl ThinkTagParser {
    pub(super) fn push(&mut self, text: &str) -> Vec<ModelEvent> {
        self.buffer.push_str(text);
        let mut events = Vec::new();
        while !self.buffer.is_empty() {
            let trimmed = self.buffer.trim_start();
            let blank = self.buffer.len() - trimmed.len();
            match self.state {
                ParseState::BeforeBlock if blank > MAX_LEADING_WHITESPACE_BYTES => {
                    self.state = ParseState::InAnswer
                }
                ParseState::BeforeBlock if trimmed.starts_with(OPEN_TAG) => {
                    self.buffer.drain(..blank + OPEN_TAG.len());
                    self.state = ParseState::InBlock;
                }
                ParseState::BeforeBlock if OPEN_TAG.starts_with(trimmed) => break,
                ParseState::BeforeBlock => self.state = ParseState::InAnswer,
                ParseState::InBlock if self.buffer.starts_with(CLOSE_TAG) => {
                    self.buffer.drain(..CLOSE_TAG.len());
                    self.state = ParseState::AfterBlock;
                }
                ParseState::InBlock => match self.stable_reasoning_length() {
                    0 => break,
                    end => events
                        .push(ModelEvent::Reasoning { text: self.buffer.drain(..end).collect() }),
                },
                ParseState::AfterBlock if trimmed.is_empty() => self.buffer.clear(),
                ParseState::AfterBlock => {
                    self.buffer.drain(..blank);
                    self.state = ParseState::InAnswer;
                }
                ParseState::InAnswer => {
                    events.push(ModelEvent::Text { text: mem::take(&mut self.buffer) })
                }
            }
        }
        events
    }

    pub(super) fn finish(&mut self) -> Option<ModelEvent> {
        let text = Some(mem::take(&mut self.buffer)).filter(|text| !text.is_empty())?;
        Some(match self.state {
            ParseState::InBlock => ModelEvent::Reasoning { text },
            _ => ModelEvent::Text { text },
        })
    }

    /// Returns the length of what comes before the closing tag, or before what may be its start.
    fn stable_reasoning_length(&self) -> usize {
        let partial =
            || self.buffer.rfind('<').filter(|start| CLOSE_TAG.starts_with(&self.buffer[*start..]));
        self.buffer.find(CLOSE_TAG).or_else(partial).unwrap_or(self.buffer.len())
    }
}
