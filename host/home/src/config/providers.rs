//! The `providers` section of `config.yaml`.

use std::{collections::BTreeMap, num::NonZero};

use serde::{Deserialize, Deserializer};

/// A server of models. For a built-in one, what is left out stays as it is built in.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// `None` is the built-in provider's own, or else OpenAI's.
    pub api: Option<ProviderApi>,
    /// The API's address. For some providers, an environment variable overrides it.
    pub base_url: Option<String>,
    /// The environment variable that holds the key, which is never in the file itself.
    pub key_variable: Option<String>,
    /// The room for the prompt and the reply together.
    pub context_tokens: Option<NonZero<u64>>,
    /// How long the server may send nothing.
    pub idle_seconds: Option<NonZero<u32>>,
    /// `None` leaves it to the model.
    pub thinking: Option<Thinking>,
}

/// The protocol that a provider speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderApi {
    /// Chat completions.
    OpenAi,
    /// Messages.
    Anthropic,
}

/// How hard a model thinks before it answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    /// Not at all, where the model allows that.
    Off,
    /// Briefly, for a quick answer.
    Low,
    /// In between. A provider that has no such level takes it as high.
    Medium,
    /// At length, which costs the most time and tokens.
    High,
}

/// The section, and each entry in it, may have all its lines commented out.
pub(super) fn entries<'a, D: Deserializer<'a>>(
    source: D,
) -> Result<BTreeMap<String, Provider>, D::Error> {
    let entries: BTreeMap<String, Option<Provider>> = crate::yaml::or_empty(source)?;
    Ok(entries.into_iter().map(|(name, entry)| (name, entry.unwrap_or_default())).collect())
}
