//! Resolves a provider's name to its address, key and limits.

mod builtin;
mod headers;
mod key;

use std::{collections::BTreeMap, time::Duration};

use agentos_home::{
    Home,
    config::{Config, ProviderApi, Thinking},
};
use agentos_protocol::{Code, Failure};
use agentos_text as text;
use url::Url;

use crate::{ollama, openai::Flavor};
use builtin::{DEFAULT_CONTEXT_TOKENS, cloud_at};
use headers::ExtraHeaders;
use key::ApiKey;

pub(crate) use builtin::{BUILTIN_PROVIDERS, builtin};
pub use key::key_variables;

/// A server on a CPU sends nothing while it loads a model and reads a long prompt.
const DEFAULT_IDLE_SECONDS: u32 = 300;

/// The embedded engine, which is named like a provider and has no server.
pub(crate) const LOCAL: &str = "local";

pub(crate) type Environment = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Api {
    Ollama,
    OpenAi(Flavor),
    Responses,
    Anthropic,
}

/// A provider's resolved settings. They include a key, so the type is not `Debug`.
pub(crate) struct Provider {
    pub(crate) name: String,
    pub(crate) api: Api,
    pub(crate) url: Url,
    /// The variable or config key that changes `url`.
    pub(crate) url_setting: String,
    pub(crate) key: Option<ApiKey>,
    key_variable: Option<String>,
    needs_key: bool,
    pub(crate) headers: ExtraHeaders,
    /// True at OpenAI's own address.
    pub(crate) is_openai: bool,
    pub(crate) context_tokens: Option<u64>,
    /// The context window when neither config nor the server gives one.
    pub(crate) default_context_tokens: u64,
    pub(crate) idle_timeout: Duration,
    pub(crate) thinking: Option<Thinking>,
}

/// Splits `PROVIDER/NAME`. The name may have slashes of its own.
pub(crate) fn split_model_name(model: &str) -> Result<(&str, &str), Failure> {
    let parts = model.split_once('/');
    parts.filter(|(provider, name)| !provider.is_empty() && !name.is_empty()).ok_or_else(|| {
        Failure::new(Code::INVALID_ARGUMENTS, format!("{model:?} does not name a model"))
            .hint("Write PROVIDER/NAME, such as ollama/qwen3.")
    })
}

/// Lists the built-in providers, and then the others in config.
pub(crate) fn names(config: &Config) -> Vec<&str> {
    let configured = config.providers.keys().map(String::as_str);
    let added = configured.filter(|name| builtin(name).is_none() && *name != LOCAL);
    BUILTIN_PROVIDERS.iter().map(|builtin| builtin.name).chain(added).collect()
}

impl Provider {
    /// Resolves a provider by name. The result may still lack its key: see [`Self::check_key`].
    pub(crate) fn find(
        name: &str,
        home: &Home,
        environment: &Environment,
    ) -> Result<Self, Failure> {
        let config = home.config();
        let known = builtin(name);
        let settings = match config.providers.get(name) {
            None if known.is_none() => return Err(unknown(name, config)),
            settings => settings.cloned().unwrap_or_default(),
        };

        let url_variable = known.and_then(|known| known.url_variable);
        let from_environment = url_variable.and_then(|variable| read(environment, variable));
        let url_setting = match url_variable {
            Some(variable) if from_environment.is_some() || settings.base_url.is_none() => {
                variable.to_owned()
            }
            _ => setting(name, "base_url"),
        };
        let address = from_environment.or(settings.base_url.as_deref()).or(known.map(|it| it.url));
        let url = address.and_then(|address| match name {
            ollama::NAME => ollama::host_url(address),
            _ => Url::parse(address).ok(),
        });
        // The value is not repeated, since it may hold a password.
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            Failure::failed(format!("{url_setting} must be an HTTP or HTTPS address"))
        })?;

        let cloud = cloud_at(&url).filter(|_| name != ollama::NAME);
        let api = match (settings.api, cloud.or(known).map(|it| it.api)) {
            (Some(_), Some(Api::Ollama)) => {
                return Err(Failure::failed(format!("{} cannot be set", setting(name, "api")))
                    .hint("To reach Ollama over another API, add a provider of another name."));
            }
            (Some(ProviderApi::Anthropic), _) => Api::Anthropic,
            (Some(ProviderApi::Responses), _) => Api::Responses,
            // What else OPENAI_BASE_URL names is sure to speak only chat completions.
            (None, Some(Api::Responses)) if cloud.is_none() => Api::OpenAi(Flavor::Plain),
            (None, Some(api)) | (Some(ProviderApi::OpenAi), Some(api @ Api::OpenAi(_))) => api,
            _ => Api::OpenAi(Flavor::Plain),
        };
        // OPENAI_BASE_URL and ANTHROPIC_BASE_URL often name a local server with a small model.
        let sized_like = cloud.or(known.filter(|_| url_variable.is_none() || api == Api::Ollama));
        let key_variable = key::variable(name, config);
        let key = key_variable.as_ref().map(|variable| key::find(variable, home, environment));
        Ok(Self {
            name: name.to_owned(),
            api,
            url,
            url_setting,
            key: key.transpose()?.flatten(),
            key_variable,
            needs_key: settings.key_variable.is_some() || cloud.is_some(),
            headers: ExtraHeaders::resolve(name, &settings.headers, home, environment)?,
            is_openai: cloud.is_some_and(|cloud| cloud.api == Api::Responses),
            context_tokens: settings.context_tokens.map(u64::from),
            default_context_tokens: sized_like
                .map_or(DEFAULT_CONTEXT_TOKENS, |it| it.context_tokens),
            idle_timeout: Duration::from_secs(
                settings.idle_seconds.map_or(DEFAULT_IDLE_SECONDS, u32::from).into(),
            ),
            thinking: settings.thinking,
        })
    }

    /// Returns the URL for `path`, whose query, if any, adds to the base URL's.
    pub(crate) fn endpoint(&self, path: &str) -> Url {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let mut base = self.url.path().trim_end_matches('/');
        // Anthropic's addresses leave the version out, but people are used to writing it.
        if self.api == Api::Anthropic {
            base = base.strip_suffix("/v1").unwrap_or(base);
        }
        let mut url = self.url.clone();
        url.set_path(&format!("{base}/{path}"));
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            url.query_pairs_mut().append_pair(&name, &value);
        }
        url
    }

    pub(crate) fn host(&self) -> String {
        self.url.host_str().unwrap_or_default().to_owned()
    }

    /// Returns the host that gets the text, unless it is this machine.
    pub(crate) fn remote(&self) -> Option<String> {
        (!self.is_loopback()).then(|| self.host())
    }

    /// Returns the address without a password or a query, either of which may be secret.
    pub(crate) fn address(&self) -> String {
        let origin = self.url.origin().ascii_serialization();
        format!("{origin}{}", self.url.path().trim_end_matches('/'))
    }

    pub(crate) fn is_loopback(&self) -> bool {
        agentos_network::is_loopback(&self.url)
    }
}

/// Names one of a provider's config keys for a message.
pub(crate) fn setting(provider: &str, key: &str) -> String {
    format!("providers.{provider}.{key} in config.yaml")
}

fn read<'a>(environment: &'a Environment, variable: &str) -> Option<&'a str> {
    environment.get(variable).map(|value| value.trim()).filter(|value| !value.is_empty())
}

fn unknown(name: &str, config: &Config) -> Failure {
    let known = [vec![LOCAL], names(config)].concat();
    let hint = match text::closest(name, known.iter().copied()) {
        Some(likely) => format!("Did you mean `{likely}`?"),
        None => format!("The providers are: {}", known.join(", ")),
    };
    Failure::new(Code::NOT_FOUND, format!("there is no model provider named `{name}`"))
        .hint(hint)
        .hint(format!("To add one, set {}.", setting(name, "base_url")))
}
