//! What a provider says of one of its models.

use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use super::RemoteModels;
use crate::{
    anthropic::ThinkingTypes,
    openai::Flavor,
    provider::{Api, Provider},
};

/// The facts only refine what is assumed, so a slow answer is not waited for.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);
/// The window for Anthropic, OpenRouter, Mistral, vLLM, Groq, Gemini and llama-server, in that order.
const WINDOW_POINTERS: [&str; 7] = [
    "/max_input_tokens",
    "/context_length",
    "/max_context_length",
    "/max_model_len",
    "/context_window",
    "/inputTokenLimit",
    "/meta/n_ctx",
];

/// Each fact is `None` where the provider does not tell it.
#[derive(Clone, Copy, Default)]
pub(crate) struct ModelFacts {
    pub(crate) context_tokens: Option<u64>,
    /// The limit on a reply, which only Anthropic's API needs to be sent.
    pub(crate) output_tokens: Option<u64>,
    pub(crate) parameters: Option<u64>,
    pub(crate) sees_images: Option<bool>,
    pub(crate) thinking: Option<ThinkingTypes>,
}

impl ModelFacts {
    /// Reads a model's entry in any provider's list.
    pub(super) fn read(entry: &Value) -> Self {
        let count = |pointer: &str| entry.pointer(pointer)?.as_u64().filter(|count| *count > 0);
        let capabilities = &entry["capabilities"];
        let inputs = entry["architecture"]["input_modalities"].as_array();
        Self {
            context_tokens: WINDOW_POINTERS.into_iter().find_map(count),
            output_tokens: count("/max_tokens"),
            parameters: count("/meta/n_params"),
            sees_images: capabilities["image_input"]["supported"]
                .as_bool()
                .or(capabilities["vision"].as_bool())
                .or(inputs.map(|kinds| kinds.iter().any(|kind| kind == "image"))),
            thinking: ThinkingTypes::read(&capabilities["thinking"]["types"]),
        }
    }
}

impl RemoteModels {
    /// Asks the provider about a model, once in each process that gets an answer.
    pub(super) async fn look_up(&self, provider: &Provider, name: &str) -> ModelFacts {
        let model = format!("{}/{name}", provider.name);
        if let Some(facts) = self.facts.lock().await.get(&model) {
            return *facts;
        }
        let Ok(Some(entry)) = timeout(LOOKUP_TIMEOUT, self.entry(provider, name)).await else {
            return ModelFacts::default();
        };
        *self.facts.lock().await.entry(model).or_insert(ModelFacts::read(&entry))
    }

    async fn entry(&self, provider: &Provider, name: &str) -> Option<Value> {
        let fetch =
            async |path: &str| self.transport.fetch_metadata(provider, path, None).await.ok();
        let segment: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        match provider.api {
            Api::Anthropic => fetch(&format!("v1/models/{segment}")).await,
            // OpenAI's own list has nothing but names.
            _ if provider.context_tokens.is_some() || provider.is_openai => None,
            // Only Gemini's own API, one level above the compatible one, has the limits.
            Api::OpenAi(Flavor::Gemini) => fetch(&format!("../models/{segment}")).await,
            _ => {
                let list = fetch("models").await?;
                let entries = list["data"].as_array()?;
                let is_named = |entry: &&Value| {
                    let aliases = entry["aliases"].as_array().into_iter().flatten();
                    aliases.chain([&entry["id"]]).any(|it| it == name)
                };
                // llama-server answers to any name with its one model.
                let only =
                    entries.first().filter(|it| entries.len() == 1 && it["meta"].is_object());
                Some(entries.iter().find(is_named).or(only).cloned().unwrap_or_default())
            }
        }
    }
}
