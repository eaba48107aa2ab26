//! The `providers` section of `config.yaml`.

use std::{collections::BTreeMap, num::NonZero};

use serde::{Deserialize, Deserializer};

/// A server of models. For a built-in one, what is left out stays as it is built in.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// The protocol to speak. `None` is the built-in provider's own, or else OpenAI's.
    pub api: Option<ProviderApi>,
    /// The API's address. For some providers, an environment variable overrides it.
    pub base_url: Option<String>,
    /// The environment variable that holds the key, which is never in the file itself.
    pub key_variable: Option<String>,
    /// More headers for each request. A value may use `${VARIABLE}`, and an empty one removes a header.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub headers: BTreeMap<String, String>,
    /// The room for the prompt and the reply together.
    pub context_tokens: Option<NonZero<u64>>,
    /// The timeout for a server that sends nothing.
    pub idle_seconds: Option<NonZero<u32>>,
    /// The reasoning effort. `None` leaves it to the model.
    pub thinking: Option<Thinking>,
}

/// The protocol that a provider speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderApi {
    /// OpenAI's chat completions API.
    OpenAi,
    /// OpenAI's Responses API.
    Responses,
    /// Anthropic's messages API.
    Anthropic,
}

/// The effort that a model spends on reasoning before it answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    /// No reasoning, where the model allows that.
    Off,
    /// Brief reasoning, for a quick answer.
    Low,
    /// Moderate reasoning. A provider that has no such level takes it as high.
    Medium,
    /// Long reasoning, which costs the most time and tokens.
    High,
}

/// The section, and each entry in it, may have all its lines commented out.
pub(super) fn entries<'a, D: Deserializer<'a>>(
    source: D,
) -> Result<BTreeMap<String, Provider>, D::Error> {
    let entries: BTreeMap<String, Option<Provider>> = crate::yaml::or_empty(source)?;
    Ok(entries.into_iter().map(|(name, entry)| (name, entry.unwrap_or_default())).collect())
}
