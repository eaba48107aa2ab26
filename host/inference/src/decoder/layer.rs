//! One layer: attention, then a gated feed-forward network.

use candle_core::{Result, Tensor};
use candle_nn::ops;

use super::{
    DecoderConfig,
    attention::{Attention, Positions},
    kv_cache::CacheTensor,
    layer_weights::LayerWeights,
};
use crate::{error, weights::Matrix};

/// The norms around attention, or around the feed-forward network.
struct Norms {
    input: Tensor,
    output: Option<Tensor>,
}

pub(super) struct Layer {
    attention_norms: Norms,
    attention: Attention,
    ffn_norms: Norms,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

impl Layer {
    pub(super) fn load(weights: &LayerWeights) -> error::Result<Self> {
        let config = weights.config;
        let norms = |input, output| -> error::Result<_> {
            let output = config.is_gemma.then(|| weights.norm(output)).transpose()?;
            Ok(Norms { input: weights.norm(input)?, output })
        };
        let before_ffn =
            if config.is_gemma { "pre_feedforward_layernorm" } else { "post_attention_layernorm" };
        let gate = ["ffn_gate", "mlp.gate_proj"];
        let [gate, up] = if weights.has(gate) {
            [weights.matrix(gate)?, weights.matrix(["ffn_up", "mlp.up_proj"])?]
        } else {
            // Phi has both in one matrix.
            let both = ["ffn_up", "mlp.gate_up_proj"];
            let [rows, _] = weights.stored(both)?.matrix_shape()?;
            [weights.rows(both, 0..rows / 2)?, weights.rows(both, rows / 2..rows)?]
        };
        Ok(Self {
            attention_norms: norms(
                ["attn_norm", "input_layernorm"],
                ["post_attention_norm", "post_attention_layernorm"],
            )?,
            attention: Attention::load(weights, config)?,
            ffn_norms: norms(
                ["ffn_norm", before_ffn],
                ["post_ffw_norm", "post_feedforward_layernorm"],
            )?,
            gate,
            up,
            down: weights.matrix(["ffn_down", "mlp.down_proj"])?,
        })
    }

    /// Takes and returns `(tokens, hidden_size)`.
    pub(super) fn forward(
        &self,
        input: &Tensor,
        config: &DecoderConfig,
        positions: &Positions,
        cache: &mut [CacheTensor; 2],
    ) -> Result<Tensor> {
        let attended = self.attention_norms.add_to(input, config, |normed| {
            self.attention.forward(normed, config, positions, cache)
        })?;
        self.ffn_norms.add_to(&attended, config, |normed| {
            let activate = if config.is_gemma { Tensor::gelu } else { Tensor::silu };
            self.down.apply(&(activate(&self.gate.apply(normed)?)? * self.up.apply(normed)?)?)
        })
    }
}

impl Norms {
    /// Adds a block's output to its input.
    fn add_to(
        &self,
        input: &Tensor,
        config: &DecoderConfig,
        block: impl FnOnce(&Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let mut output = block(&ops::rms_norm(input, &self.input, config.epsilon)?)?;
        if let Some(norm) = &self.output {
            output = ops::rms_norm(&output, norm, config.epsilon)?;
        }
        if config.residual_scale != 1.0 {
            output = (output * config.residual_scale)?;
        }
        input + output
    }
}
