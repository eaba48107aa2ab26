//! How many bytes a group of messages takes, and making it take fewer.

use agentos_protocol::{
    message::{Message, Part},
    tool::{Content, ToolInfo},
};
use serde_json::Value;

/// The role, ids and punctuation that a provider puts around a message, a call or a tool.
const FRAMING_BYTES: usize = 48;
/// Providers charge 1,000 to 3,000 tokens for an image, whatever its size in bytes.
const MEDIA_BYTES: usize = 4500;
/// Space for the note that stands for the middle of a shortened text.
const NOTE_BYTES: usize = 128;

pub(super) fn tool(tool: &ToolInfo) -> usize {
    FRAMING_BYTES
        + tool.name.as_str().len()
        + tool.description.len()
        + tool.parameters.to_string().len()
}

pub(super) struct MeasuredGroup {
    pub(super) messages: Vec<Message>,
    fixed: usize,
    /// The lengths of the texts that may be shortened.
    lengths: Vec<usize>,
}

impl MeasuredGroup {
    pub(super) fn new(group: &[Message]) -> Self {
        let mut messages = group.to_vec();
        let mut lengths = Vec::new();
        let mut record = |text: &mut String| lengths.push(text.len());
        let fixed = messages.iter_mut().map(|message| visit(message, &mut record)).sum();
        Self { messages, fixed, lengths }
    }

    /// Returns the group's size if no text were longer than `limit`.
    pub(super) fn size(&self, limit: usize) -> usize {
        self.fixed + self.lengths.iter().map(|length| limit.min(*length)).sum::<usize>()
    }

    pub(super) fn shorten(&mut self, limit: usize) {
        for message in &mut self.messages {
            visit(message, &mut |text| truncate_middle(text, limit));
        }
    }
}

/// Visits the texts that may be shortened, and returns the size of all the rest.
fn visit(message: &mut Message, text_of: &mut impl FnMut(&mut String)) -> usize {
    let mut fixed = FRAMING_BYTES;
    match message {
        Message::User { text, attachments, context, .. } => {
            text_of(text);
            context.iter_mut().for_each(|it| text_of(&mut it.text));
            for piece in attachments {
                match piece {
                    Content::Text { text } => text_of(text),
                    _ => fixed += MEDIA_BYTES,
                }
            }
        }
        Message::Assistant { parts, .. } => {
            for part in parts {
                match part {
                    Part::Text { text } | Part::Reasoning { text, signature: None } => {
                        text_of(text);
                    }
                    // A provider refuses signed reasoning that has been changed.
                    Part::Reasoning { text, .. } => fixed += text.len(),
                    Part::Call { call, .. } => {
                        fixed += FRAMING_BYTES + visit_value(&mut call.arguments, text_of);
                    }
                }
            }
        }
        Message::Tool { content, error, .. } => {
            error.iter_mut().for_each(|error| text_of(&mut error.message));
            for piece in content {
                // Models get data as its JSON text, and only text can be cut at any length.
                if let Content::Data { data } = piece {
                    *piece = Content::Text { text: data.to_string() };
                }
                match piece {
                    Content::Text { text } => text_of(text),
                    _ => fixed += MEDIA_BYTES,
                }
            }
        }
    }
    fixed
}

fn visit_value(value: &mut Value, text_of: &mut impl FnMut(&mut String)) -> usize {
    const PUNCTUATION_BYTES: usize = 4;
    PUNCTUATION_BYTES
        + match value {
            Value::String(text) => {
                text_of(text);
                0
            }
            Value::Array(items) => items.iter_mut().map(|item| visit_value(item, text_of)).sum(),
            Value::Object(fields) => {
                fields.iter_mut().map(|(key, item)| key.len() + visit_value(item, text_of)).sum()
            }
            scalar => scalar.to_string().len(),
        }
}

/// Cuts out the middle of a long text. Both ends stay, since errors, totals and a tool's own paging
/// advice come last.
pub(crate) fn truncate_middle(text: &mut String, limit: usize) {
    if text.len() <= limit {
        return;
    }
    let kept = limit.saturating_sub(NOTE_BYTES);
    let start = text.floor_char_boundary(kept - kept / 4);
    let end = text.ceil_char_boundary(text.len() - kept / 4);
    let note = format!(
        "\n[{} bytes are left out here, to fit the context window. Ask for a smaller part to see \
         them.]\n",
        end - start
    );
    text.replace_range(start..end, &note);
}
