//! Each family's hyperparameters, as llama.cpp's converter and Transformers write them.

use std::f32::consts::TAU;

use candle_core::quantized::gguf_file::Value;
use serde_json::json;

use super::{HEADS, HIDDEN_SIZE, KV_HEADS, TinyModel};

const CONTEXT_TOKENS: usize = 16_384;
const ROPE_THETA: f32 = 50_000.0;
/// These two are short, so that a test's text is past them.
const TRAINED_TOKENS: usize = 64;
const SLIDING_WINDOW: usize = 24;
/// Phi-4 rotates only this much of each head.
const ROTATED_DIMENSIONS: usize = 48;

impl TinyModel {
    /// Enough layers to have one of each kind.
    pub(super) fn layers(&self) -> usize {
        match self.family {
            "gemma3" => 6,
            "smollm3" => 4,
            _ => 2,
        }
    }

    /// Qwen3's and Gemma's heads together are wider than the model.
    pub(super) fn head_dim(&self) -> usize {
        HIDDEN_SIZE / HEADS * if matches!(self.family, "qwen3" | "gemma3") { 2 } else { 1 }
    }

    pub(super) fn gguf_architecture(&self) -> &'static str {
        if matches!(self.family, "llama3" | "mistral") { "llama" } else { self.family }
    }

    pub(super) fn gguf_settings(&self) -> Vec<(String, Value)> {
        let count = |count: usize| Value::U32(count as u32);
        let mut settings = vec![
            ("block_count", count(self.layers())),
            ("context_length", count(CONTEXT_TOKENS)),
            ("embedding_length", count(HIDDEN_SIZE)),
            ("feed_forward_length", count(2 * HIDDEN_SIZE)),
            ("attention.head_count", count(HEADS)),
            ("attention.head_count_kv", count(KV_HEADS)),
            ("attention.key_length", count(self.head_dim())),
            ("attention.value_length", count(self.head_dim())),
            ("attention.layer_norm_rms_epsilon", Value::F32(1e-6)),
            ("rope.freq_base", Value::F32(ROPE_THETA)),
        ];
        let stretch = (CONTEXT_TOKENS / TRAINED_TOKENS) as f32;
        settings.extend(match self.family {
            "gemma3" => vec![
                ("attention.sliding_window", count(SLIDING_WINDOW)),
                ("rope.scaling.type", Value::String("linear".into())),
                ("rope.scaling.factor", Value::F32(8.0)),
            ],
            "phi3" => vec![
                ("rope.dimension_count", count(ROTATED_DIMENSIONS)),
                ("rope.scaling.original_context_length", count(TRAINED_TOKENS)),
                (
                    "rope.scaling.attn_factor",
                    Value::F32((1.0 + stretch.ln() / (TRAINED_TOKENS as f32).ln()).sqrt()),
                ),
            ],
            "granite" => vec![
                ("embedding_scale", Value::F32(2.0)),
                ("attention.scale", Value::F32(0.2)),
                ("residual_scale", Value::F32(0.6)),
                ("logit_scale", Value::F32(1.5)),
            ],
            _ => Vec::new(),
        });
        let architecture = self.gguf_architecture();
        settings.into_iter().map(|(key, it)| (format!("{architecture}.{key}"), it)).collect()
    }

    /// Returns the tensors in which GGUF has what `config.json` says of scaled positions.
    pub(super) fn gguf_rope_factors(&self) -> Vec<(&'static str, Vec<f32>)> {
        let pairs = self.head_dim() / 2;
        let llama3 = (0..pairs).map(|pair| {
            let wavelength = TAU * ROPE_THETA.powf(pair as f32 / pairs as f32);
            match TRAINED_TOKENS as f32 / wavelength {
                4.0.. => 1.0,
                ..1.0 => 32.0,
                turns => 1.0 / ((4.0 - turns) / 3.0 / 32.0 + (turns - 1.0) / 3.0),
            }
        });
        match self.family {
            "llama3" => vec![("rope_freqs.weight", llama3.collect())],
            "phi3" => vec![
                ("rope_factors_long.weight", phi_factors(0.5)),
                ("rope_factors_short.weight", phi_factors(0.0)),
            ],
            _ => Vec::new(),
        }
    }

    pub(super) fn config_json(&self) -> serde_json::Value {
        let mut config = json!({
            "model_type": self.family,
            "num_hidden_layers": self.layers(),
            "max_position_embeddings": CONTEXT_TOKENS,
            "hidden_size": HIDDEN_SIZE,
            "num_attention_heads": HEADS,
            "num_key_value_heads": KV_HEADS,
            "head_dim": self.head_dim(),
            "rope_theta": ROPE_THETA,
        });
        let more = match self.family {
            "llama3" => json!({"model_type": "llama", "rope_scaling": {
                "rope_type": "llama3", "factor": 32, "low_freq_factor": 1, "high_freq_factor": 4,
                "original_max_position_embeddings": TRAINED_TOKENS,
            }}),
            "gemma3" => json!({
                "model_type": "gemma3_text", "sliding_window": SLIDING_WINDOW,
                "query_pre_attn_scalar": self.head_dim(),
                "rope_scaling": {"rope_type": "linear", "factor": 8},
            }),
            "phi3" => json!({
                "partial_rotary_factor": 0.75, "original_max_position_embeddings": TRAINED_TOKENS,
                "rope_scaling": {
                    "type": "longrope",
                    "long_factor": phi_factors(0.5),
                    "short_factor": phi_factors(0.0),
                },
            }),
            "granite" => json!({
                "embedding_multiplier": 2, "attention_multiplier": 0.2,
                "residual_multiplier": 0.6, "logits_scaling": 1.5,
            }),
            _ => json!({}),
        };
        config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        config
    }
}

fn phi_factors(step: f32) -> Vec<f32> {
    (0..ROTATED_DIMENSIONS / 2).map(|pair| 1.0 + step * pair as f32).collect()
}
