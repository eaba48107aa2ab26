//! The `settings` of the plugin's config.yaml.

use agentos_sdk::{Result, context, data};
use rust_stemmers::Algorithm;

#[data]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) extract: bool,
    context_tokens: Option<usize>,
    pub(crate) language: Language,
    pub(crate) min_similarity: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            extract: true,
            context_tokens: None,
            language: Language::English,
            min_similarity: 0.3,
        }
    }
}

impl Settings {
    /// Half may go to standing entries, which a thread is given only once. The defaults are about
    /// fifty entries, and a tenth of a small model's window.
    pub(crate) fn context_tokens(&self, small_model: bool) -> usize {
        self.context_tokens.unwrap_or(if small_model { 400 } else { 800 })
    }

    pub(crate) fn load() -> Result<Self> {
        context::settings::<Option<Self>>().map(Option::unwrap_or_default)
    }
}

/// The language of words in the Latin script. Any other script tells which stemmer it needs.
#[data]
#[derive(Clone, Copy, Debug)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Language {
    Danish,
    Dutch,
    English,
    Finnish,
    French,
    German,
    Hungarian,
    Italian,
    Norwegian,
    Portuguese,
    Romanian,
    Spanish,
    Swedish,
    Turkish,
}

impl From<Language> for Algorithm {
    fn from(language: Language) -> Self {
        match language {
            Language::Danish => Self::Danish,
            Language::Dutch => Self::Dutch,
            Language::English => Self::English,
            Language::Finnish => Self::Finnish,
            Language::French => Self::French,
            Language::German => Self::German,
            Language::Hungarian => Self::Hungarian,
            Language::Italian => Self::Italian,
            Language::Norwegian => Self::Norwegian,
            Language::Portuguese => Self::Portuguese,
            Language::Romanian => Self::Romanian,
            Language::Spanish => Self::Spanish,
            Language::Swedish => Self::Swedish,
            Language::Turkish => Self::Turkish,
        }
    }
}
