//! One layer: attention, then a gated feed-forward network.

use candle_core::{Result, Tensor};
use candle_nn::{ops, rotary_emb};

use super::{DecoderConfig, kv_cache::CacheTensor};
use crate::{
    error, matmul,
    weights::{Matrix, Weights},
};

/// The RoPE tables and the mask for the current tokens, which all layers share.
pub(super) struct PositionInputs {
    pub(super) first: usize,
    pub(super) cosines: Tensor,
    pub(super) sines: Tensor,
    /// The causal mask. A single token needs none.
    pub(super) mask: Option<Tensor>,
}

/// Qwen2 adds a bias, and Qwen3 normalises each head of the queries and the keys.
struct Projection {
    matrix: Matrix,
    bias: Option<Tensor>,
    norm: Option<Tensor>,
}

pub(super) struct Layer {
    attention_norm: Tensor,
    query: Projection,
    key: Projection,
    value: Projection,
    output: Matrix,
    ffn_norm: Tensor,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

impl Layer {
    pub(super) fn load(weights: &Weights, index: usize) -> error::Result<Self> {
        let stem = |in_gguf: &str, in_folder: &str| match weights.gguf() {
            Some(_) => format!("blk.{index}.{in_gguf}"),
            None => format!("model.layers.{index}.{in_folder}"),
        };
        let weight = |in_gguf, in_folder| stem(in_gguf, in_folder) + ".weight";
        let projection = |letter: char| -> error::Result<_> {
            let name = stem(&format!("attn_{letter}"), &format!("self_attn.{letter}_proj"));
            let norm = stem(&format!("attn_{letter}_norm"), &format!("self_attn.{letter}_norm"));
            Ok(Projection {
                matrix: weights.matrix(&format!("{name}.weight"))?,
                bias: weights.optional(&format!("{name}.bias"))?,
                norm: weights.optional(&format!("{norm}.weight"))?,
            })
        };
        Ok(Self {
            attention_norm: weights.tensor_f32(&weight("attn_norm", "input_layernorm"))?,
            query: projection('q')?,
            key: projection('k')?,
            value: projection('v')?,
            output: weights.matrix(&weight("attn_output", "self_attn.o_proj"))?,
            ffn_norm: weights.tensor_f32(&weight("ffn_norm", "post_attention_layernorm"))?,
            gate: weights.matrix(&weight("ffn_gate", "mlp.gate_proj"))?,
            up: weights.matrix(&weight("ffn_up", "mlp.up_proj"))?,
            down: weights.matrix(&weight("ffn_down", "mlp.down_proj"))?,
        })
    }

    /// Takes and returns `(tokens, hidden_size)`.
    pub(super) fn forward(
        &self,
        input: &Tensor,
        config: &DecoderConfig,
        positions: &PositionInputs,
        cache: &mut [CacheTensor; 2],
    ) -> Result<Tensor> {
        let normed = ops::rms_norm(input, &self.attention_norm, config.epsilon)?;
        let attended = (input + self.attend(&normed, config, positions, cache)?)?;
        let normed = ops::rms_norm(&attended, &self.ffn_norm, config.epsilon)?;
        let gated = (self.gate.apply(&normed)?.silu()? * self.up.apply(&normed)?)?;
        attended + self.down.apply(&gated)?
    }

    fn attend(
        &self,
        input: &Tensor,
        config: &DecoderConfig,
        PositionInputs { first, cosines, sines, mask }: &PositionInputs,
        [keys, values]: &mut [CacheTensor; 2],
    ) -> Result<Tensor> {
        let &DecoderConfig { heads, kv_heads, head_dim, .. } = config;
        let count = input.dim(0)?;
        let rope = if config.interleaved { rotary_emb::rope_i } else { rotary_emb::rope };
        let rotate = |heads: Tensor| rope(&heads.unsqueeze(0)?, cosines, sines)?.squeeze(0);
        let queries = rotate(self.query.heads(input, heads, config)?)?;
        let keys = keys.write(*first, &rotate(self.key.heads(input, kv_heads, config)?)?)?;
        let values = values.write(*first, &self.value.heads(input, kv_heads, config)?)?;

        // Heads that share keys are stacked into one matrix, so the cache is never copied.
        let queries = (queries / (head_dim as f64).sqrt())?;
        let mut scores =
            matmul::mul_transposed(&queries.reshape((kv_heads, (), head_dim))?, &keys)?;
        if let Some(mask) = mask {
            let by_head = scores.reshape((heads, count, ()))?;
            scores = by_head.broadcast_add(mask)?.reshape(scores.shape())?;
        }
        let mixed = matmul::mul(&ops::softmax_last_dim(&scores)?, &values)?;
        let by_token = mixed.reshape((heads, count, head_dim))?.transpose(0, 1)?;
        self.output.apply(&by_token.reshape((count, ()))?)
    }
}

impl Projection {
    /// Projects the input to `(heads, tokens, head_dim)`.
    fn heads(&self, input: &Tensor, heads: usize, config: &DecoderConfig) -> Result<Tensor> {
        let mut output = self.matrix.apply(input)?;
        if let Some(bias) = &self.bias {
            output = output.broadcast_add(bias)?;
        }
        output = output.reshape((input.dim(0)?, heads, config.head_dim))?;
        if let Some(norm) = &self.norm {
            output = ops::rms_norm(&output, norm, config.epsilon)?;
        }
        output.transpose(0, 1)?.contiguous()
    }
}
