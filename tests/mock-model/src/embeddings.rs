//! Vectors that depend on the text alone.

use serde_json::{Value, json};

use crate::{Dialect, Request, request::items};

const DIMENSIONS: usize = 64;

/// Returns the vector that the server gives a text. The vector counts words, so texts that share
/// some are close.
pub fn embedding(text: &str) -> Vec<f32> {
    let mut counts = [0.0_f32; DIMENSIONS];
    for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()) {
        if !word.is_empty() {
            let hash = word.bytes().fold(0, |hash, byte| (hash * 31 + usize::from(byte)) % 65_521);
            counts[hash % DIMENSIONS] += 1.0;
        }
    }
    let length = counts.iter().map(|count| count * count).sum::<f32>().sqrt().max(1.0);
    counts.map(|count| count / length).into()
}

/// OpenAI's entries go out last first, so that a client has to read `index`.
pub(crate) fn document(dialect: Dialect, request: &Request) -> Value {
    let texts = items(&request.body["input"]).iter();
    let vectors = texts.map(|text| embedding(text.as_str().unwrap_or_default()));
    match dialect {
        Dialect::Ollama => json!({"embeddings": vectors.collect::<Value>()}),
        _ => {
            let entry = |(index, vector)| json!({"index": index, "embedding": vector});
            json!({"data": vectors.enumerate().rev().map(entry).collect::<Value>()})
        }
    }
}
