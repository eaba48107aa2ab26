//! The models service's requests and notifications.

use std::{ops::AddAssign, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Request,
    message::{Message, Part},
    tool::{ApprovalPolicy, ToolCall, ToolInfo},
};

/// Returns whether a model's name, without its provider, means that it has only the Realtime API.
pub fn is_realtime(name: &str) -> bool {
    name.starts_with("gpt-realtime")
}

/// Resolves the model that will answer. A local one is downloaded and loaded first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResolveModel {
    /// The model as `PROVIDER/NAME`, or `None` for the configured default or else the best one at
    /// hand.
    pub model: Option<String>,
    /// The policy for approving a large download, or a cloud key that was only found.
    pub approvals: ApprovalPolicy,
}

/// A model that is ready to be asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// The model's name, as `PROVIDER/NAME`.
    pub model: String,
    /// The context window: the prompt and the reply together must fit in this many tokens.
    pub context_tokens: u64,
    /// The host that gets the text, unless it stays on this machine.
    pub remote: Option<String>,
    /// The number of weights, if the provider tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parameters: Option<u64>,
    /// Whether the model takes images, if the provider tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sees_images: Option<bool>,
}

impl Request for ResolveModel {
    type Reply = ModelInfo;
    const TOPIC: &'static str = "model.resolve_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Lists the models that there are to choose from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListModels {
    /// A provider to ask for all of its models. With `None`, no cloud provider is asked anything.
    pub provider: Option<String>,
}

/// One model, for a person who is choosing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedModel {
    /// The model's name, as `PROVIDER/NAME`.
    pub model: String,
    /// The host that would get the text, unless it stays on this machine.
    pub remote: Option<String>,
    /// The model needs no download and no key that is missing.
    pub ready: bool,
    /// A note for a person: the model's size, what it is for, or what it lacks.
    pub note: String,
}

impl Request for ListModels {
    type Reply = Vec<ListedModel>;
    const TOPIC: &'static str = "model.list_requested";
}

/// Downloads a local model, or checks the copy that is there and mends it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullModel {
    /// The model, as `local/NAME` or the name alone.
    pub model: String,
}

impl Request for PullModel {
    type Reply = ListedModel;
    const TOPIC: &'static str = "model.pull_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Requests one streamed reply. Its text arrives on the way, as [`ModelEvent`]s.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Complete {
    /// The model, as [`ResolveModel`] gave it.
    pub model: ModelInfo,
    /// The system prompt.
    pub instructions: String,
    /// The end of the system prompt, which differs between runs: the folder and the date. The
    /// embedded engine puts it after all that it saves on disk.
    pub setting: String,
    /// Worked examples, which go before the history.
    pub examples: Vec<Message>,
    /// The history, oldest first. The sender must make it fit the context window.
    pub messages: Vec<Message>,
    /// The tools that the model may call. The sender runs any calls.
    pub tools: Vec<ToolInfo>,
    /// Tools that are not described, and that the history has calls to. The model may copy those.
    pub recalled_tools: Vec<ToolInfo>,
    /// The model is to call none of the tools. They stay in the request, and so in the cache.
    pub answer_only: bool,
    /// The sampling temperature. `None` leaves it to the provider.
    pub temperature: Option<f64>,
}

/// A model's whole reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    /// The reply's parts, in the order that the model wrote them.
    pub parts: Vec<Part>,
    /// The tokens used by this request alone.
    pub usage: Usage,
    /// The model ran into its length limit.
    pub truncated: bool,
}

impl Completion {
    /// Creates a reply that is only text, and so ends the turn.
    pub fn text(text: impl Into<String>) -> Self {
        let parts = vec![Part::Text { text: text.into() }];
        Self { parts, usage: Usage::default(), truncated: false }
    }

    /// Creates a reply that makes these calls.
    pub fn calls(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        let part = |call| Part::Call { call, malformed: None, signature: None };
        let parts = calls.into_iter().map(part).collect();
        Self { parts, usage: Usage::default(), truncated: false }
    }
}

/// Tokens as the provider counted them, or 0 where it reported none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The tokens in the whole prompt, cached or not.
    pub input_tokens: u64,
    /// The part of the prompt that the model did not have to read again.
    pub cached_tokens: u64,
    /// The tokens that the model wrote.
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

/// The models service's notifications and questions while it serves a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum ModelEvent {
    /// More of the reply.
    #[serde(rename = "model.text")]
    Text {
        /// The text that is new since the last such event.
        text: String,
    },
    /// More of what the model thinks on the way.
    #[serde(rename = "model.reasoning")]
    Reasoning {
        /// The reasoning that is new since the last such event.
        text: String,
    },
    /// The text so far is no part of the reply. It was reasoning, or it comes again.
    #[serde(rename = "model.text_withdrawn")]
    TextWithdrawn,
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
        /// The model that replied, as `PROVIDER/NAME`.
        model: String,
        /// The tokens used by this request alone.
        usage: Usage,
    },
    /// How far a download or a long prompt has come. Each replaces the one before.
    #[serde(rename = "model.progress")]
    Progress {
        /// One line, ready to show.
        text: String,
    },
    /// A question that the front end answers with [`Self::Answered`]. It is sent only under
    /// [`ApprovalPolicy::Ask`].
    #[serde(rename = "model.question")]
    Question {
        /// The question, to be answered with yes or no.
        text: String,
    },
    /// A front end's answer to a [`Self::Question`].
    #[serde(rename = "model.answered")]
    Answered {
        /// The answer: `true` if the person agreed, or `None` if they gave none.
        yes: Option<bool>,
    },
}

/// Requests vectors for texts from the configured embedding model.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Embed {
    /// The texts to embed. Too many at once are refused.
    pub texts: Vec<String>,
}

/// Asks the user, once, whether to download the default embedding model, and downloads it. Replies
/// with whether it has just become ready. It is for a front end that
/// [accepts offers](crate::tool::CallOptions::accepts_offers).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OfferEmbeddingModel;

impl Request for OfferEmbeddingModel {
    type Reply = bool;
    const TOPIC: &'static str = "model.embedding_model_offered";
    const DEADLINE: Option<Duration> = None;
}

/// The reply to [`Embed`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Embeddings {
    /// The embedding model, as `PROVIDER/NAME`. Vectors from different models cannot be compared.
    pub model: String,
    /// A vector for each text, in order.
    pub vectors: Vec<Vec<f32>>,
}

impl Request for Embed {
    type Reply = Embeddings;
    const TOPIC: &'static str = "model.embeddings_requested";
    const DEADLINE: Option<Duration> = Some(Duration::from_secs(600));
}
