//! The models service's requests and notifications.

use std::{ops::AddAssign, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Request,
    message::{Message, Part},
    tool::{ApprovalPolicy, ToolInfo},
};

/// Whether a name, without its provider, is that of a model which has only the Realtime API.
pub fn is_realtime(name: &str) -> bool {
    name.starts_with("gpt-realtime")
}

/// Settles which model will answer. A local one is downloaded and loaded first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResolveModel {
    /// `PROVIDER/NAME`, or `None` for the configured default or else the best one at hand.
    pub model: Option<String>,
    /// For a large download, and for a cloud key that was only found.
    pub approvals: ApprovalPolicy,
}

/// A model that is ready to be asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// `PROVIDER/NAME`.
    pub model: String,
    /// The prompt and the reply together must fit in this many tokens.
    pub context_tokens: u64,
    /// The host that gets the text, unless it stays on this machine.
    pub remote: Option<String>,
}

impl Request for ResolveModel {
    type Reply = ModelInfo;
    const TOPIC: &'static str = "model.resolve_requested";
    const DEADLINE: Option<Duration> = None;
}

/// The models that there are to choose from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListModels {
    /// Asks this provider for all that it has. With `None`, no cloud provider is asked anything.
    pub provider: Option<String>,
}

/// One model, for a person who is choosing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedModel {
    /// `PROVIDER/NAME`.
    pub model: String,
    /// As in [`ModelInfo::remote`].
    pub remote: Option<String>,
    /// It needs no download and no key that is missing.
    pub ready: bool,
    /// For a person: its size, what it is for, or what it lacks.
    pub note: String,
}

impl Request for ListModels {
    type Reply = Vec<ListedModel>;
    const TOPIC: &'static str = "model.list_requested";
}

/// Downloads a local model, or checks the copy that is there and mends it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullModel {
    /// `local/NAME`, or the name alone.
    pub model: String,
}

impl Request for PullModel {
    type Reply = ListedModel;
    const TOPIC: &'static str = "model.pull_requested";
    const DEADLINE: Option<Duration> = None;
}

/// One streamed reply. Its text arrives on the way, as [`ModelEvent`]s.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Complete {
    /// As [`ResolveModel`] gave it.
    pub model: ModelInfo,
    /// The system prompt.
    pub instructions: String,
    /// Oldest first. The sender sees to it that they fit the window.
    pub messages: Vec<Message>,
    /// Those that the model may call. The sender runs any calls.
    pub tools: Vec<ToolInfo>,
    /// `None` leaves it to the provider.
    pub temperature: Option<f64>,
}

/// A model's whole reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    /// In the order that the model wrote them.
    pub parts: Vec<Part>,
    /// Of this request alone.
    pub usage: Usage,
    /// The model ran into its length limit.
    pub truncated: bool,
}

/// Tokens as the provider counted them, or 0 where it reported none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole prompt, cached or not.
    pub input_tokens: u64,
    /// The part of the prompt that the model did not have to read again.
    pub cached_tokens: u64,
    /// What the model wrote.
    pub output_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}

impl Request for Complete {
    type Reply = Completion;
    const TOPIC: &'static str = "model.completion_requested";
    // A silent stream fails much sooner. This bounds one that never ends.
    const DEADLINE: Option<Duration> = Some(Duration::from_secs(3600));
}

/// What the models service tells, and asks, while it serves a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum ModelEvent {
    /// More of the reply.
    #[serde(rename = "model.text")]
    Text {
        /// Only what is new since the last one.
        text: String,
    },
    /// More of what the model thinks on the way.
    #[serde(rename = "model.reasoning")]
    Reasoning {
        /// Only what is new since the last one.
        text: String,
    },
    /// The attempt failed, so any text that it streamed is void.
    #[serde(rename = "model.retrying")]
    Retrying {
        /// What went wrong, for a person to read.
        reason: String,
        /// The wait before the next attempt.
        delay_millis: u64,
    },
    /// A reply has come to its end.
    #[serde(rename = "model.completed")]
    Completed {
        /// `PROVIDER/NAME`.
        model: String,
        /// Of this request alone.
        usage: Usage,
    },
    /// How far a download or a long prompt has come. Each replaces the one before.
    #[serde(rename = "model.progress")]
    Progress {
        /// One line, ready to show.
        text: String,
    },
    /// The front end replies with [`Self::Answered`]. It is sent only under [`ApprovalPolicy::Ask`].
    #[serde(rename = "model.question")]
    Question {
        /// To be answered with yes or no.
        text: String,
    },
    /// `None` when the person gave no answer.
    #[serde(rename = "model.answered")]
    Answered {
        /// Whether the person agreed.
        yes: Option<bool>,
    },
}

/// Vectors for texts, from the configured embedding model.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Embed {
    /// Too many at once are refused.
    pub texts: Vec<String>,
}

/// The reply to [`Embed`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Embeddings {
    /// `PROVIDER/NAME`. Vectors from different models cannot be compared.
    pub model: String,
    /// One for each text, in order.
    pub vectors: Vec<Vec<f32>>,
}

impl Request for Embed {
    type Reply = Embeddings;
    const TOPIC: &'static str = "model.embeddings_requested";
    const DEADLINE: Option<Duration> = Some(Duration::from_secs(600));
}
