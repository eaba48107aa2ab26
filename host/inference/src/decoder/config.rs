//! A decoder's hyperparameters, from a GGUF header or from `config.json`.

use std::path::Path;

use candle_core::quantized::gguf_file::{Content, Value};

use crate::{
    error::{ModelError, Result, damaged},
    weights::{self, Weights},
};

const ARCHITECTURES: [&str; 3] = ["llama", "qwen2", "qwen3"];
/// The limit is far above any real model's, and low enough that products of dimensions cannot
/// overflow.
const MAX_DIMENSION: f64 = 16_777_216.0;

#[derive(Clone, Copy)]
pub(crate) struct DecoderConfig {
    pub(super) layers: usize,
    pub(super) heads: usize,
    pub(super) kv_heads: usize,
    pub(super) head_dim: usize,
    pub(super) epsilon: f32,
    pub(super) rope_theta: f64,
    /// True if RoPE pairs each value with its neighbour, rather than with one in the other half.
    pub(super) interleaved: bool,
    pub(crate) context_tokens: usize,
}

impl DecoderConfig {
    pub(crate) fn read(path: &Path, weights: &Weights) -> Result<Self> {
        match weights.gguf() {
            Some(content) => Self::from_gguf(content),
            None => Self::from_config(&weights::read_json(path, "config.json")?),
        }
    }

    /// Returns the size of one token's keys and values, as `f32`.
    pub(crate) fn cache_bytes_per_token(&self) -> u64 {
        let numbers = [self.layers, self.kv_heads, self.head_dim];
        numbers.into_iter().fold(2 * 4, |all, factor| all.saturating_mul(factor as u64))
    }

    fn from_gguf(content: &Content) -> Result<Self> {
        let text = |key: &str| content.metadata.get(key)?.to_string().ok();
        let architecture = text("general.architecture").map_or("", String::as_str);
        let scaled = content.tensor_infos.contains_key("rope_freqs.weight")
            || text(&format!("{architecture}.rope.scaling.type")).is_some_and(|it| it != "none");
        let mut config = Self::new(architecture, scaled, |[key, _]| {
            match content.metadata.get(&format!("{architecture}.{key}"))? {
                Value::F32(number) => Some((*number).into()),
                other => other.to_u64().ok().map(|number| number as f64),
            }
        })?;
        config.interleaved = architecture == "llama";
        Ok(config)
    }

    fn from_config(config: &serde_json::Value) -> Result<Self> {
        let rope = &config["rope_parameters"];
        let scaled = !config["rope_scaling"].is_null()
            || rope["rope_type"].as_str().is_some_and(|kind| kind != "default");
        let architecture = config["model_type"].as_str().unwrap_or_default();
        Self::new(architecture, scaled, |[_, key]| config[key].as_f64().or(rope[key].as_f64()))
    }

    /// `number` looks up a hyperparameter by its key in GGUF and its key in `config.json`.
    fn new(
        architecture: &str,
        scaled: bool,
        number: impl Fn([&str; 2]) -> Option<f64>,
    ) -> Result<Self> {
        if !ARCHITECTURES.contains(&architecture) {
            let known = ARCHITECTURES.join(", ");
            let what = format!("the architecture {architecture:?}, and chat needs one of {known}");
            return Err(ModelError::Unsupported(what));
        }
        if scaled {
            return Err(ModelError::Unsupported("scaled rotary positions".into()));
        }
        let count = |names: [&str; 2], default: Option<usize>| {
            let found = number(names).or(default.map(|count| count as f64));
            let found = found.filter(|count| (1.0..=MAX_DIMENSION).contains(count));
            found.map(|count| count as usize).ok_or_else(|| damaged(format!("bad {}", names[1])))
        };
        let heads = count(["attention.head_count", "num_attention_heads"], None)?;
        let width = count(["embedding_length", "hidden_size"], None)?;
        Ok(Self {
            layers: count(["block_count", "num_hidden_layers"], None)?,
            heads,
            kv_heads: count(["attention.head_count_kv", "num_key_value_heads"], Some(heads))?,
            head_dim: count(["attention.key_length", "head_dim"], Some(width / heads))?,
            epsilon: number(["attention.layer_norm_rms_epsilon", "rms_norm_eps"]).unwrap_or(1e-6)
                as f32,
            rope_theta: number(["rope.freq_base", "rope_theta"]).unwrap_or(10_000.0),
            interleaved: false,
            context_tokens: count(["context_length", "max_position_embeddings"], None)?,
        })
    }
}
