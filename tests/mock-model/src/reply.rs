//! One step of a script, and its bytes in each dialect.

use std::{sync::Arc, time::Duration};

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use crate::{Dialect, anthropic, responses};

/// One scripted response. A complete streamed reply reports 10 input tokens and 5 output tokens.
#[derive(Clone, Debug)]
pub struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) ending: Ending,
    parts: Vec<ReplyPart>,
    /// Where the reply pauses, after its first chunk.
    pub(crate) gate: Option<Gate>,
}

/// Holds a reply until the test opens it.
#[derive(Clone, Debug, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    /// Lets the reply go on.
    pub fn open(&self) {
        *self.0.0.lock() = true;
        self.0.1.notify_all();
    }

    /// Gives up in the end, so that a test which has failed can stop its server.
    pub(crate) fn wait(&self) {
        let (is_open, changed) = &*self.0;
        changed.wait_while_for(&mut is_open.lock(), |is_open| !*is_open, Duration::from_secs(120));
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    Finished,
    Truncated,
    /// The body ends properly, with nothing added to it.
    Bare,
    Disconnect,
    Hang,
}

#[derive(Clone, Debug)]
pub(crate) enum ReplyPart {
    Text(String),
    ToolCall { tool: String, arguments: String },
    Bytes(Vec<u8>),
}

impl Reply {
    /// Streams a word at a time.
    pub fn text(text: &str) -> Self {
        let words = text.split_inclusive(' ').map(|word| ReplyPart::Text(word.to_owned()));
        let parts = words.collect();
        Self { status: 200, headers: Vec::new(), ending: Ending::Finished, parts, gate: None }
    }

    /// Makes one tool call, with no text.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::text("").and_call(tool, arguments)
    }

    /// Makes a tool call whose arguments are this text, JSON or not.
    pub fn raw_call(tool: &str, arguments: &str) -> Self {
        Self::text("").and_raw_call(tool, arguments)
    }

    /// Sends exactly these bytes, each item as one HTTP chunk.
    pub fn chunks(chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let parts = chunks.into_iter().map(|chunk| ReplyPart::Bytes(chunk.into())).collect();
        Self { parts, ending: Ending::Bare, ..Self::text("") }
    }

    /// Sends this HTTP status with exactly this body, in any dialect.
    pub fn status(status: u16, body: &str) -> Self {
        Self { status, ..Self::chunks([body]) }
    }

    /// Appends a tool call.
    #[must_use]
    pub fn and_call(self, tool: &str, arguments: Value) -> Self {
        self.and_raw_call(tool, &arguments.to_string())
    }

    /// Adds a call whose arguments are this text, JSON or not.
    #[must_use]
    pub fn and_raw_call(mut self, tool: &str, arguments: &str) -> Self {
        self.parts
            .push(ReplyPart::ToolCall { tool: tool.to_owned(), arguments: arguments.to_owned() });
        self
    }

    /// Adds an HTTP header, such as `retry-after`.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Ends at the model's length limit.
    #[must_use]
    pub fn truncated(self) -> Self {
        Self { ending: Ending::Truncated, ..self }
    }

    /// Goes silent instead of finishing, until the client leaves.
    #[must_use]
    pub fn then_hang(self) -> Self {
        Self { ending: Ending::Hang, ..self }
    }

    /// Pauses after its first chunk, until the gate is opened.
    #[must_use]
    pub fn pausing_at(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// Drops the connection instead of finishing.
    #[must_use]
    pub fn then_disconnect(self) -> Self {
        Self { ending: Ending::Disconnect, ..self }
    }

    pub(crate) fn body(&self, dialect: Dialect) -> Vec<Vec<u8>> {
        match dialect {
            Dialect::Anthropic => return anthropic::body(&self.parts, self.ending),
            Dialect::Responses => return responses::body(&self.parts, self.ending),
            Dialect::Ollama | Dialect::OpenAi => {}
        }
        let mut chunks = Vec::new();
        let mut calls = 0;
        for part in &self.parts {
            match part {
                ReplyPart::Bytes(bytes) => chunks.push(bytes.clone()),
                ReplyPart::Text(text) => chunks.push(delta(dialect, json!({"content": text}))),
                ReplyPart::ToolCall { tool, arguments } => {
                    let fragments = fragments(dialect, calls, tool, arguments).into_iter();
                    chunks.extend(fragments.map(|it| delta(dialect, json!({"tool_calls": [it]}))));
                    calls += 1;
                }
            }
        }
        let reason = match self.ending {
            Ending::Finished if calls > 0 && dialect == Dialect::OpenAi => "tool_calls",
            Ending::Finished => "stop",
            Ending::Truncated => "length",
            Ending::Bare | Ending::Disconnect | Ending::Hang => return chunks,
        };
        chunks.extend(finish(dialect, reason));
        chunks
    }
}

/// Every reply uses the same ids, as some real servers do.
fn fragments(dialect: Dialect, index: usize, tool: &str, arguments: &str) -> Vec<Value> {
    if dialect == Dialect::Ollama {
        let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
        return vec![json!({"function": {"index": index, "name": tool, "arguments": arguments}})];
    }
    let [head, tail] = halves(arguments);
    let function = json!({"name": tool, "arguments": head});
    vec![
        json!({"index": index, "id": format!("call_{index}"), "type": "function", "function": function}),
        json!({"index": index, "function": {"arguments": tail}}),
    ]
}

pub(crate) fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn delta(dialect: Dialect, mut delta: Value) -> Vec<u8> {
    delta["role"] = json!("assistant");
    match dialect {
        Dialect::Ollama => line(json!({"message": delta, "done": false})),
        _ => event(json!({"choices": [{"index": 0, "delta": delta}]})),
    }
}

fn finish(dialect: Dialect, reason: &str) -> Vec<Vec<u8>> {
    match dialect {
        Dialect::Ollama => vec![line(json!({
            "message": {"role": "assistant", "content": ""},
            "done": true,
            "done_reason": reason,
            "prompt_eval_count": 10,
            "eval_count": 5,
        }))],
        _ => vec![
            event(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})),
            event(json!({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})),
            b"data: [DONE]\n\n".to_vec(),
        ],
    }
}

fn line(value: Value) -> Vec<u8> {
    format!("{value}\n").into_bytes()
}

fn event(value: Value) -> Vec<u8> {
    format!("data: {value}\n\n").into_bytes()
}
