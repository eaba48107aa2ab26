//! Turns a reply's bytes into events and a completion. It does no I/O, and the result is the
//! same wherever the bytes were split.

mod completion_builder;
mod line_splitter;
mod restatement;
mod sse;
mod think_tags;

use agentos_protocol::model::{Completion, ModelEvent};

pub(crate) use completion_builder::{CompletionBuilder, RawToolCall};
use line_splitter::LineSplitter;
pub(crate) use restatement::{ArgumentPieces, TextPieces, TextUpdate};
pub(crate) use sse::{SseEvent, SseParser};

use crate::error::ProviderError;

/// The limit is about a million tokens, so that only a runaway server reaches it.
pub(crate) const MAX_RESPONSE_BYTES: usize = 4 << 20;
pub(crate) const MAX_TOOL_CALLS: usize = 512;

/// A decoder for one API's stream format.
pub(crate) trait StreamDecoder {
    fn push_line(
        &mut self,
        line: &str,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError>;

    /// Returns whether the server has said that nothing more will come.
    fn is_done(&self) -> bool;

    /// Fails unless the server said that the reply was whole.
    fn end(self, builder: &mut CompletionBuilder) -> Result<(), ProviderError>;
}

pub(crate) struct StreamParser<D> {
    lines: LineSplitter,
    decoder: D,
    builder: CompletionBuilder,
}

impl<D: StreamDecoder> StreamParser<D> {
    pub(crate) fn new(decoder: D) -> Self {
        Self { lines: LineSplitter::default(), decoder, builder: CompletionBuilder::default() }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.decoder.is_done()
    }

    pub(crate) fn push(
        &mut self,
        bytes: &[u8],
        publish: &mut impl FnMut(ModelEvent),
    ) -> Result<(), ProviderError> {
        for line in self.lines.push(bytes)? {
            if self.is_done() {
                break;
            }
            self.decoder.push_line(&line, &mut self.builder)?;
            self.builder.publish(publish);
        }
        Ok(())
    }

    pub(crate) fn finish(
        mut self,
        publish: &mut impl FnMut(ModelEvent),
    ) -> Result<Completion, ProviderError> {
        // The last line and the last event may lack their endings, or the rest of themselves.
        self.push(b"\n\n\n", publish).map_err(|error| match error {
            ProviderError::Malformed(text) if text.starts_with('{') => ProviderError::Incomplete,
            error => error,
        })?;
        self.decoder.end(&mut self.builder)?;
        Ok(self.builder.finish(publish))
    }
}
