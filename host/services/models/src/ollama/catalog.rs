//! Lists an Ollama server's models and their capabilities.

use agentos_protocol::model::{ListedModel, ModelInfo};
use serde_json::{Value, json};
use url::Url;

use super::NAME;
use crate::{error::ProviderError, provider::Provider, transport::Transport};

const CLOUD_HOST: &str = "ollama.com";

pub(crate) async fn describe(
    transport: &Transport,
    provider: &Provider,
    name: &str,
) -> Result<ModelInfo, ProviderError> {
    let details = show(transport, provider, name).await?;
    Ok(with_own_window(transport, provider, name, &details).await)
}

/// Ollama picks a window from its settings or the graphics memory, and tells it only for a model
/// that is loaded. A larger one than ours is kept.
async fn with_own_window(
    transport: &Transport,
    provider: &Provider,
    name: &str,
    details: &Value,
) -> ModelInfo {
    let mut model = info(provider, name, details);
    let largest = context_window(details, provider.context_tokens, u64::MAX);
    if largest == model.context_tokens {
        return model;
    }
    let loaded_window = async || {
        let running = transport.fetch_metadata(provider, "api/ps", None).await.ok()?;
        let bare = name.strip_suffix(":latest").unwrap_or(name);
        let (_, entry) = entries(&running).find(|(loaded, _)| loaded.eq_ignore_ascii_case(bare))?;
        entry["context_length"].as_u64()
    };
    let own = if cloud_host(name, details).is_some() {
        Some(largest).filter(|tokens| *tokens < u64::MAX)
    } else if let Some(tokens) = loaded_window().await {
        Some(tokens)
    } else {
        // A request with no prompt only loads the model. If it fails, the chat will say why.
        let load = json!({"model": name, "stream": false});
        transport.send(provider, "api/generate", Some(&load)).await.ok();
        loaded_window().await
    };
    model.context_tokens = model.context_tokens.max(own.unwrap_or(0).min(largest));
    model
}

/// Returns the newest model that can call tools. Ollama lists the newest first.
pub(crate) async fn choose(
    transport: &Transport,
    provider: &Provider,
) -> Result<Option<ModelInfo>, ProviderError> {
    let tags = transport.fetch_metadata(provider, "api/tags", None).await?;
    // A cloud model sends text off the machine, so only the user may choose one.
    for (name, _) in entries(&tags).filter(|(name, entry)| cloud_host(name, entry).is_none()) {
        let details = show_or_null(transport, provider, name).await?;
        if has_capability(&details, "tools") && cloud_host(name, &details).is_none() {
            return Ok(Some(with_own_window(transport, provider, name, &details).await));
        }
    }
    Ok(None)
}

pub(crate) async fn list(
    transport: &Transport,
    provider: &Provider,
) -> Result<Vec<ListedModel>, ProviderError> {
    let tags = transport.fetch_metadata(provider, "api/tags", None).await?;
    let mut models = Vec::new();
    for (name, entry) in entries(&tags) {
        let cloud = cloud_host(name, entry);
        // Ollama may pass a question about a cloud model on to the cloud.
        let details = match cloud {
            Some(_) => entry.clone(),
            None => show_or_null(transport, provider, name).await?,
        };
        let note = match (has_capability(&details, "tools"), has_capability(&details, "embedding"))
        {
            (true, _) => "calls tools",
            (_, true) => "makes embeddings",
            _ if cloud.is_some() => "runs in Ollama's cloud",
            _ if details.is_null() => "Ollama cannot read it",
            _ => "cannot call tools",
        };
        let ModelInfo { model, remote, .. } = info(provider, name, &details);
        models.push(ListedModel { model, remote, ready: !details.is_null(), note: note.into() });
    }
    Ok(models)
}

async fn show(
    transport: &Transport,
    provider: &Provider,
    name: &str,
) -> Result<Value, ProviderError> {
    transport.fetch_metadata(provider, "api/show", Some(&json!({"model": name}))).await
}

/// Returns null for a damaged model, which should not hide the others.
async fn show_or_null(
    transport: &Transport,
    provider: &Provider,
    name: &str,
) -> Result<Value, ProviderError> {
    match show(transport, provider, name).await {
        Err(ProviderError::Http { .. }) => Ok(Value::Null),
        outcome => outcome,
    }
}

fn entries(tags: &Value) -> impl Iterator<Item = (&str, &Value)> {
    tags["models"].as_array().into_iter().flatten().filter_map(|entry| {
        let name = entry["name"].as_str().filter(|name| !name.contains(char::is_control))?;
        Some((name.strip_suffix(":latest").unwrap_or(name), entry))
    })
}

fn info(provider: &Provider, name: &str, details: &Value) -> ModelInfo {
    ModelInfo {
        model: format!("{NAME}/{name}"),
        context_tokens: context_window(
            details,
            provider.context_tokens,
            provider.default_context_tokens,
        ),
        remote: cloud_host(name, details).or_else(|| provider.remote()),
        parameters: details["model_info"]["general.parameter_count"].as_u64().filter(|it| *it > 0),
        sees_images: details["capabilities"].is_array().then(|| has_capability(details, "vision")),
    }
}

/// Returns the host that Ollama forwards the text to. A cloud model that was never pulled has only
/// its tag to say so.
fn cloud_host(name: &str, details: &Value) -> Option<String> {
    let address = details["remote_host"].as_str().unwrap_or_default();
    let tag = name.rsplit_once(':').map_or("", |(_, tag)| tag).to_lowercase();
    let is_cloud = !address.is_empty() || tag == "cloud" || tag.ends_with("-cloud");
    let host = Url::parse(address).ok().and_then(|url| url.host_str().map(str::to_owned));
    is_cloud.then(|| host.unwrap_or_else(|| CLOUD_HOST.to_owned()))
}

fn has_capability(details: &Value, capability: &str) -> bool {
    details["capabilities"].as_array().is_some_and(|all| all.iter().any(|it| it == capability))
}

fn context_window(details: &Value, configured: Option<u64>, assumed: u64) -> u64 {
    let model_info = &details["model_info"];
    let architecture = model_info["general.architecture"].as_str().unwrap_or_default();
    let supported = model_info[format!("{architecture}.context_length")].as_u64();
    let wanted = configured.or(modelfile_context_window(details)).unwrap_or(assumed);
    supported.filter(|tokens| *tokens > 0).map_or(wanted, |tokens| tokens.min(wanted))
}

fn modelfile_context_window(details: &Value) -> Option<u64> {
    let mut lines = details["parameters"].as_str()?.lines();
    let tokens = lines.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    tokens.filter(|tokens| *tokens > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cloud_model_is_known_by_its_host_or_its_tag() {
        let copied = json!({"remote_host": "https://cloud.example:443"});
        assert_eq!(cloud_host("mine", &copied).unwrap(), "cloud.example");
        for name in ["big:cloud", "big:120b-cloud"] {
            assert_eq!(cloud_host(name, &json!({})).unwrap(), CLOUD_HOST);
        }
        assert_eq!(cloud_host("word-cloud", &json!({"remote_host": ""})), None);
    }

    #[test]
    fn modelfile_window_replaces_the_default_but_not_the_config() {
        let details = json!({"parameters": "stop    \"x\"\nnum_ctx    40000"});
        assert_eq!(
            [context_window(&details, None, 9), context_window(&details, Some(5), 9)],
            [40_000, 5]
        );
    }
}
