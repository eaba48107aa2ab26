//! Requests for vectors in either API, and the checks on what comes back.

use serde_json::{Value, json};

use crate::{error::ProviderError, provider::Api};

/// A batch is small enough that the widest vectors in use, written out as JSON, fit well within one
/// response.
pub(crate) const BATCH_SIZE: usize = 16;
/// This is OpenAI's own limit, and bounds the memory that one caller can make the host hold.
pub(crate) const MAX_TEXTS: usize = 2048;

/// Returns the path and the body. Anthropic's API has no embeddings, so it is never asked.
pub(crate) fn request(api: Api, model: &str, texts: &[String]) -> (&'static str, Value) {
    match api {
        // Otherwise a text that is too long silently gets the vector of its start.
        Api::Ollama => ("api/embed", json!({"model": model, "input": texts, "truncate": false})),
        _ => ("embeddings", json!({"model": model, "input": texts})),
    }
}

/// Returns exactly `count` vectors of one length, which is `dimensions` if an earlier batch has set
/// that.
pub(crate) fn decode(
    api: Api,
    body: &str,
    count: usize,
    dimensions: Option<usize>,
) -> Result<Vec<Vec<f32>>, ProviderError> {
    let document: Value = serde_json::from_str(body).unwrap_or_default();
    if !document["error"].is_null() {
        return Err(ProviderError::from_stream_event(body));
    }
    let malformed = || ProviderError::Malformed(body.to_owned());
    let lists = match api {
        Api::Ollama => document["embeddings"].as_array().ok_or_else(malformed)?.iter().collect(),
        _ => in_order(document["data"].as_array().ok_or_else(malformed)?)?,
    };
    if lists.len() != count {
        return Err(ProviderError::InvalidEmbeddings(format!(
            "expected {count}, got {}",
            lists.len()
        )));
    }
    let vectors: Vec<_> = lists.into_iter().map(vector).collect::<Result<_, _>>()?;
    let mut lengths = dimensions.into_iter().chain(vectors.iter().map(Vec::len));
    if let Some(first) = lengths.next()
        && let Some(other) = lengths.find(|length| *length != first)
    {
        return Err(ProviderError::InvalidEmbeddings(format!(
            "one has {first} dimensions and another {other}"
        )));
    }
    Ok(vectors)
}

/// Entries may come in any order. Some servers leave out an `index` of 0, or all of them.
fn in_order(entries: &[Value]) -> Result<Vec<&Value>, ProviderError> {
    let mut lists = vec![None; entries.len()];
    let indexed = entries.iter().any(|entry| !entry["index"].is_null());
    for (position, entry) in entries.iter().enumerate() {
        let index = match &entry["index"] {
            Value::Null => Some(if indexed { 0 } else { position }),
            index => index.as_u64().and_then(|index| index.try_into().ok()),
        };
        if let Some(slot) = index.and_then(|index| lists.get_mut(index)) {
            *slot = Some(&entry["embedding"]);
        }
    }
    let lists: Option<_> = lists.into_iter().collect();
    lists.ok_or_else(|| {
        ProviderError::InvalidEmbeddings("an index is repeated or out of range".to_owned())
    })
}

fn vector(list: &Value) -> Result<Vec<f32>, ProviderError> {
    let number = |item: &Value| Some(item.as_f64()? as f32).filter(|number| number.is_finite());
    let items = list.as_array().filter(|items| !items.is_empty());
    let vector = items.and_then(|items| items.iter().map(number).collect());
    vector
        .ok_or_else(|| ProviderError::InvalidEmbeddings("one is not a list of numbers".to_owned()))
}
