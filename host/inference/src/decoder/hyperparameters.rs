//! Looks up a model's hyperparameters, in a GGUF header or in `config.json`.

use std::path::Path;

use candle_core::quantized::gguf_file::{Content, Value as GgufValue};
use serde_json::{Value, json};

use crate::{
    error::{Result, damaged},
    weights::{self, Weights},
};

/// The limit is far above any real model's, and low enough that products of dimensions cannot
/// overflow.
const MAX_DIMENSION: f64 = 16_777_216.0;

/// A hyperparameter's key in GGUF, and its key in `config.json`. One that a format lacks is empty.
pub(super) type Keys = [&'static str; 2];

pub(super) struct Hyperparameters<'a> {
    pub(super) architecture: String,
    gguf: Option<&'a Content>,
    /// `config.json`, with the settings of the language model and its RoPE at the top.
    pub(super) json: Value,
}

impl<'a> Hyperparameters<'a> {
    pub(super) fn read(path: &Path, weights: &'a Weights) -> Result<Self> {
        if let Some(content) = weights.gguf() {
            let name = content.metadata.get("general.architecture");
            let architecture = name.and_then(|it| it.to_string().ok()).cloned().unwrap_or_default();
            return Ok(Self { architecture, gguf: Some(content), json: Value::Null });
        }
        let config = weights::read_json(path, "config.json")?;
        let architecture = match config["model_type"].as_str().unwrap_or_default() {
            "mistral" => "llama",
            "gemma3_text" => "gemma3",
            other => other,
        };
        // Gemma's files leave out what equals the defaults of Transformers.
        let defaults = (architecture == "gemma3").then(|| {
            json!({
                "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
                "query_pre_attn_scalar": 256, "max_position_embeddings": 131_072,
                "rope_theta": 1e6, "sliding_window": 4096,
            })
        });
        let text = config.get("text_config").unwrap_or(&config);
        let rope = &text["rope_parameters"];
        let parts = [text, &text["rope_scaling"], rope, &rope["full_attention"]];
        let fields = defaults.iter().chain(parts).filter_map(Value::as_object).flatten();
        let json = fields.filter(|(_, it)| !it.is_null()).map(|(key, it)| (key, it.clone()));
        Ok(Self { architecture: architecture.to_owned(), gguf: None, json: json.collect() })
    }

    pub(super) fn is_gguf(&self) -> bool {
        self.gguf.is_some()
    }

    pub(super) fn text(&self, [in_gguf, in_json]: Keys) -> Option<&str> {
        match self.gguf {
            Some(_) => self.gguf_value(in_gguf)?.to_string().ok().map(String::as_str),
            None => self.json[in_json].as_str(),
        }
    }

    pub(super) fn number(&self, [in_gguf, in_json]: Keys) -> Option<f64> {
        match self.gguf_value(in_gguf) {
            Some(GgufValue::F32(number)) => Some((*number).into()),
            Some(other) => other.to_u64().ok().map(|number| number as f64),
            None => self.json[in_json].as_f64(),
        }
    }

    pub(super) fn count(&self, keys: Keys, default: Option<usize>) -> Result<usize> {
        let found = self.number(keys).or(default.map(|count| count as f64));
        let found = found.filter(|count| (1.0..=MAX_DIMENSION).contains(count));
        found.map(|count| count as usize).ok_or_else(|| damaged(format!("bad {}", keys[1])))
    }

    fn gguf_value(&self, key: &str) -> Option<&GgufValue> {
        self.gguf?.metadata.get(&format!("{}.{key}", self.architecture))
    }
}
