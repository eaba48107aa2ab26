//! Lists the available providers and models.

use agentos_home::secrets;
use agentos_protocol::{Failure, model::ListedModel};
use serde_json::Value;

use super::{CloudCandidate, ModelFacts, RemoteModels};
use crate::{
    error::ProviderError,
    ollama,
    openai::Flavor,
    provider::{self, Api, BUILTIN_PROVIDERS, Provider, builtin},
};

impl RemoteModels {
    /// Lists the clouds that have a key, in the order to offer them, without sending a request.
    pub(crate) fn cloud_candidates(&self) -> Result<Vec<CloudCandidate>, Failure> {
        // Otherwise a damaged file would pass for one that has no keys.
        secrets::read(&self.home)?;
        let candidates = BUILTIN_PROVIDERS.iter().filter_map(|cloud| {
            let model = format!("{}/{}", cloud.name, cloud.default_model?);
            // A broken setting may be another program's, so it stops nothing. `list` shows it.
            let provider = self.provider(cloud.name).ok()?;
            provider.key.as_ref()?;
            Some(CloudCandidate {
                model,
                variable: provider.shown_key_variable()?.to_owned(),
                host: provider.host(),
                stored: secrets::provider_key(&self.home, provider.shown_key_variable()?)
                    .ok()?
                    .is_some(),
                provider: provider.name,
            })
        });
        Ok(candidates.collect())
    }

    /// Lists a provider's models. With no provider named, only Ollama is asked, and each other
    /// provider is one row.
    pub(crate) async fn list(&self, provider: Option<&str>) -> Result<Vec<ListedModel>, Failure> {
        if let Some(name) = provider {
            return self.models_of(&self.provider(name)?).await;
        }
        let mut rows = Vec::new();
        for name in provider::names(self.home.config()) {
            match Provider::find(name, &self.home, &self.environment) {
                // Many people have no Ollama, so that is no failure.
                Ok(ollama) if ollama.api == Api::Ollama && ollama.check_key().is_ok() => {
                    rows.extend(self.models_of(&ollama).await.unwrap_or_default());
                }
                found => rows.push(summary(name, found)),
            }
        }
        Ok(rows)
    }

    async fn models_of(&self, provider: &Provider) -> Result<Vec<ListedModel>, Failure> {
        let explain = |error: ProviderError| error.explain_listing(provider);
        let path = match provider.api {
            Api::Ollama => return ollama::list(&self.transport, provider).await.map_err(explain),
            Api::OpenAi(_) | Api::Responses => "models",
            // The most that one page may hold, which is far more than there are.
            Api::Anthropic => "v1/models?limit=1000",
        };
        let list = self.transport.fetch_metadata(provider, path, None).await.map_err(explain)?;
        let entries = list["data"].as_array();
        let entries = entries.ok_or_else(|| explain(ProviderError::Malformed(list.to_string())))?;
        Ok(entries.iter().filter_map(|entry| listed(provider, entry)).collect())
    }
}

fn summary(name: &str, found: Result<Provider, Failure>) -> ListedModel {
    let first_line = |failure: Failure| failure.message.lines().next().unwrap_or_default().into();
    let (remote, status) = match found {
        Ok(provider) => {
            let status = match (provider.check_key(), provider.shown_key_variable()) {
                (Ok(()), _) => Ok(format!("at {}", provider.address())),
                (Err(_), Some(name)) if provider.key.is_none() => Err(format!("needs {name}")),
                (Err(failure), _) => Err(first_line(failure)),
            };
            (provider.remote(), status)
        }
        // `None` would promise that text stays on this machine.
        Err(failure) => (Some("unknown".to_owned()), Err(first_line(failure))),
    };
    let model = builtin(name).and_then(|builtin| builtin.default_model).unwrap_or("NAME");
    let ready = status.is_ok();
    let (Ok(note) | Err(note)) = status;
    ListedModel { model: format!("{name}/{model}"), remote, ready, note }
}

fn listed(provider: &Provider, entry: &Value) -> Option<ListedModel> {
    let mut name = entry["id"].as_str().filter(|name| !name.contains(char::is_control))?;
    if provider.api == Api::OpenAi(Flavor::Gemini) {
        name = name.strip_prefix("models/").unwrap_or(name);
    }
    let window = ModelFacts::read(entry).context_tokens;
    Some(ListedModel {
        model: format!("{}/{name}", provider.name),
        remote: provider.remote(),
        ready: true,
        note: window.map(|tokens| format!("takes {tokens} tokens")).unwrap_or_default(),
    })
}
