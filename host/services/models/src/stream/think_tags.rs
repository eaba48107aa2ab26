//! Separates a leading `<think>` block from the answer. A tag that comes later is ordinary text,
//! since an answer may well be about such tags.
//!
//! Some chat templates put the opening tag in the prompt. What was streamed as text then turns out
//! to have been reasoning when the closing tag comes, and is withdrawn.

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
    /// The text had no opening tag, and a closing one may still come.
    MaybeInBlock,
    /// The blank lines that follow the block are no part of the answer.
    AfterBlock,
    InAnswer,
}

#[derive(Default)]
pub(super) struct ThinkTagParser {
    state: ParseState,
    /// The text that may yet turn out to be a tag.
    buffer: String,
    /// The text that has been streamed while it may be in a block.
    streamed: String,
    has_reasoning: bool,
    /// The server sends its reasoning apart, so none comes in the text unmarked.
    has_reasoning_field: bool,
}

impl ThinkTagParser {
    pub(super) fn has_reasoning(&self) -> bool {
        self.has_reasoning
    }

    pub(super) fn expect_no_reasoning(&mut self) {
        self.has_reasoning_field = true;
    }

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
                    self.has_reasoning = true;
                    self.state = ParseState::InBlock;
                }
                ParseState::BeforeBlock if OPEN_TAG.starts_with(trimmed) => break,
                ParseState::BeforeBlock => self.state = ParseState::MaybeInBlock,
                ParseState::MaybeInBlock if self.buffer.starts_with(CLOSE_TAG) => {
                    events.extend(self.close_unopened());
                }
                ParseState::MaybeInBlock => match self.stable_reasoning_length() {
                    0 => break,
                    end => {
                        self.streamed.push_str(&self.buffer[..end]);
                        events.push(ModelEvent::Text { text: self.buffer.drain(..end).collect() });
                    }
                },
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
        let text = Some(mem::take(&mut self.buffer)).filter(|text| !text.is_empty());
        let event = text.map(|text| match self.state {
            ParseState::InBlock => ModelEvent::Reasoning { text },
            _ => ModelEvent::Text { text },
        });
        // Whatever follows is another part of the reply.
        if let ParseState::MaybeInBlock = self.state {
            self.state = ParseState::InAnswer;
        }
        event
    }

    /// Decides on the closing tag at the buffer's start. One that is in code, or that neither starts
    /// a line nor ends a sentence, is only being talked about.
    fn close_unopened(&mut self) -> Vec<ModelEvent> {
        let before = mem::take(&mut self.streamed);
        let line = before.rsplit('\n').next().unwrap_or_default();
        let ends_thought = line.is_empty()
            || line.ends_with(|it: char| it.is_ascii_alphanumeric())
            || line.trim_end().ends_with(['.', '!', '?', '。', '！', '？']);
        let fences = before.lines().filter(|line| line.trim_start().starts_with("```")).count();
        let is_mentioned = !ends_thought
            || before.contains(OPEN_TAG)
            || line.matches('`').count() % 2 == 1
            || fences % 2 == 1
            || (self.has_reasoning_field && !before.trim().is_empty());
        if is_mentioned {
            self.state = ParseState::InAnswer;
            return Vec::new();
        }
        self.buffer.drain(..CLOSE_TAG.len());
        self.state = ParseState::AfterBlock;
        self.has_reasoning = true;
        match before.is_empty() {
            true => Vec::new(),
            false => vec![ModelEvent::TextWithdrawn, ModelEvent::Reasoning { text: before }],
        }
    }

    /// Returns the length of what comes before the closing tag, or before what may be its start.
    fn stable_reasoning_length(&self) -> usize {
        let partial =
            || self.buffer.rfind('<').filter(|start| CLOSE_TAG.starts_with(&self.buffer[*start..]));
        self.buffer.find(CLOSE_TAG).or_else(partial).unwrap_or(self.buffer.len())
    }
}
