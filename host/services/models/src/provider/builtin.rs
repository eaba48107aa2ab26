//! The providers that need no config.

use super::Api;
use crate::{ollama, openai::Flavor};

/// The window assumed for a server that could have any model behind it. Nearly every model with
/// tools has this much.
pub(super) const DEFAULT_CONTEXT_TOKENS: u64 = 32_768;
/// Every cloud's chat models have at least this window.
const CLOUD_CONTEXT_TOKENS: u64 = 128_000;

pub(crate) struct BuiltinProvider {
    pub(crate) name: &'static str,
    pub(super) api: Api,
    pub(super) url: &'static str,
    /// The variable with which the maker's own tools change the address.
    pub(super) url_variable: Option<&'static str>,
    pub(super) key_variable: Option<&'static str>,
    pub(super) context_tokens: u64,
    /// Only a cloud has a default model, since a user's own server has whatever they put on it.
    pub(crate) default_model: Option<&'static str>,
}

/// The built-in providers, in the order in which they are offered.
pub(crate) const BUILTIN_PROVIDERS: [BuiltinProvider; 9] = [
    BuiltinProvider {
        name: ollama::NAME,
        api: Api::Ollama,
        url: "",
        url_variable: Some("OLLAMA_HOST"),
        key_variable: None,
        // Room for tools and a few files. Ollama sets memory aside for all of it, so a model's
        // full window would not fit on most machines.
        context_tokens: 16_384,
        default_model: None,
    },
    BuiltinProvider {
        name: "anthropic",
        api: Api::Anthropic,
        url: "https://api.anthropic.com",
        url_variable: Some("ANTHROPIC_BASE_URL"),
        key_variable: Some("ANTHROPIC_API_KEY"),
        context_tokens: 200_000,
        default_model: Some("claude-sonnet-5-6"),
    },
    BuiltinProvider {
        name: "openai",
        api: Api::Responses,
        url: "https://api.openai.com/v1",
        url_variable: Some("OPENAI_BASE_URL"),
        key_variable: Some("OPENAI_API_KEY"),
        context_tokens: CLOUD_CONTEXT_TOKENS,
        default_model: Some("gpt-6.2-sol"),
    },
    BuiltinProvider {
        name: "gemini",
        api: Api::OpenAi(Flavor::Gemini),
        url: "https://generativelanguage.googleapis.com/v1beta/openai",
        url_variable: None,
        key_variable: Some("GEMINI_API_KEY"),
        context_tokens: CLOUD_CONTEXT_TOKENS,
        default_model: Some("gemini-4-hydrogen"),
    },
    BuiltinProvider {
        name: "openrouter",
        api: Api::OpenAi(Flavor::OpenRouter),
        url: "https://openrouter.ai/api/v1",
        url_variable: None,
        key_variable: Some("OPENROUTER_API_KEY"),
        context_tokens: CLOUD_CONTEXT_TOKENS,
        default_model: Some("openrouter/auto"),
    },
    BuiltinProvider {
        name: "mistral",
        api: Api::OpenAi(Flavor::Mistral),
        url: "https://api.mistral.ai/v1",
        url_variable: None,
        key_variable: Some("MISTRAL_API_KEY"),
        context_tokens: CLOUD_CONTEXT_TOKENS,
        default_model: Some("mistral-large-latest"),
    },
    BuiltinProvider {
        name: "deepseek",
        api: Api::OpenAi(Flavor::DeepSeek),
        url: "https://api.deepseek.com",
        url_variable: None,
        key_variable: Some("DEEPSEEK_API_KEY"),
        context_tokens: CLOUD_CONTEXT_TOKENS,
        default_model: Some("deepseek-flash"),
    },
    BuiltinProvider {
        name: "lmstudio",
        api: Api::OpenAi(Flavor::Plain),
        url: "http://localhost:1234/v1",
        url_variable: None,
        key_variable: Some("LM_API_TOKEN"),
        // It loads a model with a small window unless it is told otherwise.
        context_tokens: 8192,
        default_model: None,
    },
    BuiltinProvider {
        name: "vllm",
        api: Api::OpenAi(Flavor::Vllm),
        url: "http://localhost:8000/v1",
        url_variable: None,
        key_variable: Some("VLLM_API_KEY"),
        context_tokens: DEFAULT_CONTEXT_TOKENS,
        default_model: None,
    },
];

pub(crate) fn builtin(name: &str) -> Option<&'static BuiltinProvider> {
    BUILTIN_PROVIDERS.iter().find(|builtin| builtin.name == name)
}

/// Returns the cloud that has this address, under whatever name config gives it.
pub(super) fn cloud_at(url: &url::Url) -> Option<&'static BuiltinProvider> {
    let is_at = |cloud: &BuiltinProvider| {
        url::Url::parse(cloud.url).is_ok_and(|it| it.host() == url.host())
    };
    BUILTIN_PROVIDERS.iter().find(|builtin| builtin.default_model.is_some() && is_at(builtin))
}
