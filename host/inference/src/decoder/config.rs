//! A decoder's shape, and the ways in which its family differs from Llama.

use std::path::Path;

use candle_core::DType;

use super::{hyperparameters::Hyperparameters, rope::Rope};
use crate::{
    error::{ModelError, Result},
    kernels::Kernels,
    weights::Weights,
};

/// Mistral's models have the architecture `llama`, and Phi-4 has `phi3`.
const ARCHITECTURES: [&str; 7] =
    ["llama", "qwen2", "qwen3", "gemma3", "phi3", "granite", "smollm3"];
/// In Gemma 3, one layer in this many sees the whole context.
const GEMMA_GLOBAL_LAYER_PERIOD: usize = 6;
/// Gemma 3's largest model scales attention by the model's width, which its GGUF does not say.
const GEMMA_27B_LAYERS: usize = 62;
/// In SmolLM3, one layer in this many has no positions.
const SMOLLM3_NO_ROPE_PERIOD: usize = 4;
/// The attention kernel works through a head in steps of this many values.
const KERNEL_HEAD_STEP: usize = 32;

pub(crate) struct DecoderConfig {
    pub(crate) layers: usize,
    pub(super) heads: usize,
    pub(super) kv_heads: usize,
    pub(super) head_dim: usize,
    pub(super) epsilon: f32,
    pub(super) rope: Rope,
    pub(super) sliding_window: Option<SlidingWindow>,
    no_rope_period: Option<usize>,
    /// Gemma normalises each block's output too, and gates with GELU.
    pub(super) is_gemma: bool,
    pub(super) embedding_scale: f64,
    pub(super) attention_scale: f64,
    pub(super) residual_scale: f64,
    pub(super) logit_divisor: f64,
    /// The kernels, if attention can use them.
    pub(super) kernels: Option<Kernels>,
    /// The window that was asked for, or the model's own if that is smaller.
    pub(crate) context_tokens: usize,
}

pub(super) struct SlidingWindow {
    pub(super) tokens: usize,
    pub(super) rope: Rope,
    global_period: usize,
}

/// What a layer's attention sees.
#[derive(Clone, Copy)]
pub(super) enum AttentionKind {
    Global,
    GlobalWithoutRope,
    Sliding,
}

impl DecoderConfig {
    pub(crate) fn read(path: &Path, weights: &Weights, wanted_tokens: usize) -> Result<Self> {
        let settings = Hyperparameters::read(path, weights)?;
        let architecture = settings.architecture.as_str();
        if !ARCHITECTURES.contains(&architecture) {
            let known = ARCHITECTURES.join(", ");
            let what = format!("the architecture {architecture:?}, and chat needs one of {known}");
            return Err(ModelError::Unsupported(what));
        }
        if settings.number(["expert_count", "num_local_experts"]).is_some_and(|it| it > 0.0) {
            return Err(ModelError::Unsupported("a mixture of experts".into()));
        }
        let heads = settings.count(["attention.head_count", "num_attention_heads"], None)?;
        let width = settings.count(["embedding_length", "hidden_size"], None)?;
        let layers = settings.count(["block_count", "num_hidden_layers"], None)?;
        let head_dim = settings.count(["attention.key_length", "head_dim"], Some(width / heads))?;
        let supported = settings.count(["context_length", "max_position_embeddings"], None)?;
        let context_tokens = wanted_tokens.min(supported);
        let is_gemma = architecture == "gemma3";
        let query_scalar =
            if is_gemma && layers == GEMMA_27B_LAYERS { width / heads } else { head_dim };
        let query_scalar = settings.count(["", "query_pre_attn_scalar"], Some(query_scalar))?;
        let number = |keys, default| settings.number(keys).unwrap_or(default);
        Ok(Self {
            layers,
            heads,
            kv_heads: settings
                .count(["attention.head_count_kv", "num_key_value_heads"], Some(heads))?,
            head_dim,
            epsilon: number(["attention.layer_norm_rms_epsilon", "rms_norm_eps"], 1e-6) as f32,
            rope: Rope::read(&settings, weights, head_dim, context_tokens)?,
            sliding_window: is_gemma
                .then(|| SlidingWindow::read(&settings, head_dim))
                .transpose()?,
            no_rope_period: (architecture == "smollm3").then_some(SMOLLM3_NO_ROPE_PERIOD),
            is_gemma,
            embedding_scale: number(
                ["embedding_scale", "embedding_multiplier"],
                if is_gemma { (width as f64).sqrt() } else { 1.0 },
            ),
            attention_scale: number(
                ["attention.scale", "attention_multiplier"],
                (query_scalar as f64).sqrt().recip(),
            ),
            residual_scale: number(["residual_scale", "residual_multiplier"], 1.0),
            logit_divisor: number(["logit_scale", "logits_scaling"], 1.0),
            kernels: Kernels::detect(&weights.device).filter(|_| head_dim % KERNEL_HEAD_STEP == 0),
            context_tokens,
        })
    }

    pub(super) fn attention_kind(&self, layer: usize) -> AttentionKind {
        let ends = |period: usize| (layer + 1).is_multiple_of(period);
        match &self.sliding_window {
            Some(window) if !ends(window.global_period) => AttentionKind::Sliding,
            _ if self.no_rope_period.is_some_and(ends) => AttentionKind::GlobalWithoutRope,
            _ => AttentionKind::Global,
        }
    }

    pub(super) fn cache_type(&self) -> DType {
        if self.kernels.is_some() { DType::F16 } else { DType::F32 }
    }

    /// Returns the size of one token's keys and values.
    pub(crate) fn cache_bytes_per_token(&self) -> u64 {
        let numbers =
            [self.layers, self.kv_heads, self.head_dim, self.cache_type().size_in_bytes()];
        numbers.into_iter().fold(2, |all, factor| all.saturating_mul(factor as u64))
    }
}

impl SlidingWindow {
    fn read(settings: &Hyperparameters, head_dim: usize) -> Result<Self> {
        let base = settings.number(["rope.freq_base_swa", "rope_local_base_freq"]);
        let period = ["attention.sliding_window_pattern", "sliding_window_pattern"];
        Ok(Self {
            tokens: settings.count(["attention.sliding_window", "sliding_window"], None)?,
            rope: Rope::unscaled(base.unwrap_or(10_000.0), head_dim, false),
            global_period: settings.count(period, Some(GEMMA_GLOBAL_LAYER_PERIOD))?,
        })
    }
}
