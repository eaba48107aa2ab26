//! A conversation's messages. Threads store these, so their JSON form must stay readable.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    AgentName, CallId, Failure, ToolName,
    tool::{Content, ToolCall},
    voice::Speaker,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "kebab-case")]
pub enum Message {
    User {
        text: String,
        /// Only if it was spoken.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        speaker: Option<Speaker>,
    },
    Assistant {
        agent: AgentName,
        /// `PROVIDER/NAME`. A part's `signature` and reasoning go back only to this provider.
        model: String,
        parts: Vec<Part>,
    },
    /// Follows the assistant message that made the call. Every call has exactly one.
    Tool {
        id: CallId,
        tool: ToolName,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        content: Vec<Content>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<Failure>,
    },
}

impl Message {
    /// One that nobody spoke.
    pub fn user(text: String) -> Self {
        Self::User { text, speaker: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Part {
    Text {
        text: String,
    },
    Reasoning {
        text: String,
        /// Opaque provider data, replayed unchanged.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signature: Option<Value>,
    },
    Call {
        #[serde(flatten)]
        call: ToolCall,
        /// What the model sent in place of a JSON object. Such a call is never run, and its
        /// `arguments` are `{}` so that the history stays valid.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        malformed: Option<String>,
        /// Opaque provider data, replayed unchanged.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signature: Option<Value>,
    },
}

pub fn text_in(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text { text } => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

/// Each call, with what the model sent if that was no JSON object.
pub fn calls_in(parts: &[Part]) -> impl Iterator<Item = (&ToolCall, Option<&str>)> {
    parts.iter().filter_map(|part| match part {
        Part::Call { call, malformed, .. } => Some((call, malformed.as_deref())),
        _ => None,
    })
}
