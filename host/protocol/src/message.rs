//! A conversation's messages. Threads store these, so their JSON form must stay readable.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    AgentName, CallId, Failure, ToolName,
    speaker::Speaker,
    tool::{Content, ToolCall},
};

/// One message, in a form that belongs to no provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "kebab-case")]
pub enum Message {
    /// A message from the person, or from whoever gave the agent its task.
    User {
        /// What was typed, or the words that were heard.
        text: String,
        /// The speaker, if the message was spoken.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        speaker: Option<Speaker>,
        /// The images, and the texts of files, that came with the message.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Content>,
        /// What plugins offered about the message, for each agent that answered it.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        context: Vec<AgentContext>,
    },
    /// One reply of a model.
    Assistant {
        /// The agent on whose behalf the model wrote.
        agent: AgentName,
        /// The model, as `PROVIDER/NAME`. A part's `signature` and reasoning go back only to this
        /// provider.
        model: String,
        /// The reply's parts, in the order that the model wrote them.
        parts: Vec<Part>,
    },
    /// A call's result, which follows the assistant message that made the call. Every call has
    /// exactly one.
    Tool {
        /// The id of the call that this answers.
        id: CallId,
        /// The tool, as the call named it.
        tool: ToolName,
        /// What the tool returned. Empty if the call failed.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        content: Vec<Content>,
        /// The failure, or `None` if the call succeeded.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<Failure>,
    },
}

impl Message {
    /// Creates a user's message that was not spoken.
    pub fn user(text: String) -> Self {
        Self::User { text, speaker: None, attachments: Vec::new(), context: Vec::new() }
    }

    /// Returns a user's attachments, or a tool's result.
    pub fn content(&self) -> &[Content] {
        match self {
            Self::User { attachments: content, .. } | Self::Tool { content, .. } => content,
            Self::Assistant { .. } => &[],
        }
    }

    /// Returns a user's attachments, or a tool's result.
    pub fn content_mut(&mut self) -> &mut [Content] {
        match self {
            Self::User { attachments: content, .. } | Self::Tool { content, .. } => content,
            Self::Assistant { .. } => &mut [],
        }
    }

    /// Adds a warning to a tool's result, where the model reads it just before it replies.
    pub fn add_warning(&mut self, warning: &str) {
        match self {
            Self::Tool { error: Some(failure), .. } => *failure = failure.clone().hint(warning),
            Self::Tool { content, .. } => content.push(Content::Text { text: warning.into() }),
            _ => {}
        }
    }
}

/// For each context tool, the keys of what it gave.
pub type ContextKeys = std::collections::BTreeMap<ToolName, Vec<String>>;

/// What plugins offered about a message, such as notes. It was gathered with one agent's rights, so
/// no other agent is sent it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentContext {
    /// The agent that it was gathered for.
    pub agent: AgentName,
    /// The text that follows the message's own.
    pub text: String,
    /// What the text holds, as each tool named it, so that a thread is given nothing twice.
    #[serde(default, skip_serializing_if = "ContextKeys::is_empty")]
    pub keys: ContextKeys,
}

/// One piece of a model's reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Part {
    /// Words for the reader.
    Text {
        /// The text, which joins the reply's other texts with nothing between.
        text: String,
    },
    /// What the model thought on the way, which is no part of its answer.
    Reasoning {
        /// The part of the reasoning that the provider shows.
        text: String,
        /// Opaque provider data, replayed unchanged.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signature: Option<Value>,
    },
    /// A request to run a tool.
    Call {
        /// The call. Its id is the host's, not the model's.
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

/// Returns what a reply says, without its reasoning and its calls.
pub fn text_in(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text { text } => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

/// Returns each call of a reply, with what the model sent if that was no JSON object.
pub fn calls_in(parts: &[Part]) -> impl Iterator<Item = (&ToolCall, Option<&str>)> {
    parts.iter().filter_map(|part| match part {
        Part::Call { call, malformed, .. } => Some((call, malformed.as_deref())),
        _ => None,
    })
}
