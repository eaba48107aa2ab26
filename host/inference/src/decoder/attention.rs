//! A layer's attention.

use std::ops::Range;

use candle_core::{Result, Tensor};
use candle_nn::ops;

use super::{
    DecoderConfig, config::AttentionKind, kv_cache::CacheTensor, layer_weights::LayerWeights,
    rope::Rotations,
};
use crate::{error, kernels, matmul, weights::Matrix};

/// The tokens that are being read, as all layers share them.
pub(super) struct Positions {
    pub(super) range: Range<usize>,
    pub(super) global: Rotations,
    pub(super) sliding: Option<Rotations>,
}

/// Qwen2 adds a bias. Qwen3 and Gemma 3 normalise each head of the queries and the keys.
struct Projection {
    matrix: Matrix,
    bias: Option<Tensor>,
    norm: Option<Tensor>,
}

pub(super) struct Attention {
    kind: AttentionKind,
    query: Projection,
    key: Projection,
    value: Projection,
    output: Matrix,
}

impl Attention {
    pub(super) fn load(weights: &LayerWeights, config: &DecoderConfig) -> error::Result<Self> {
        let query_rows = config.heads * config.head_dim;
        let key_rows = config.kv_heads * config.head_dim;
        let projection = |letter: char, first: usize, count: usize| -> error::Result<_> {
            let own = [&*format!("attn_{letter}"), &format!("self_attn.{letter}_proj")];
            let norm = [&*format!("attn_{letter}_norm"), &format!("self_attn.{letter}_norm")];
            let matrix = match weights.has(own) {
                true => weights.matrix(own)?,
                // Phi has all three in one matrix.
                false => weights.rows(["attn_qkv", "self_attn.qkv_proj"], first..first + count)?,
            };
            let norm = weights.has(norm).then(|| weights.norm(norm)).transpose()?;
            Ok(Projection { matrix, bias: weights.bias(own)?, norm })
        };
        Ok(Self {
            kind: config.attention_kind(weights.layer),
            query: projection('q', 0, query_rows)?,
            key: projection('k', query_rows, key_rows)?,
            value: projection('v', query_rows + key_rows, key_rows)?,
            output: weights.matrix(["attn_output", "self_attn.o_proj"])?,
        })
    }

    /// Takes and returns `(tokens, hidden_size)`.
    pub(super) fn forward(
        &self,
        input: &Tensor,
        config: &DecoderConfig,
        positions: &Positions,
        [keys, values]: &mut [CacheTensor; 2],
    ) -> Result<Tensor> {
        let (rotations, window) = match self.kind {
            AttentionKind::Global => (Some(&positions.global), None),
            AttentionKind::GlobalWithoutRope => (None, None),
            AttentionKind::Sliding => (positions.sliding.as_ref(), config.sliding_window.as_ref()),
        };
        let rotate = |heads: Tensor| rotations.map_or(Ok(heads.clone()), |it| it.apply(&heads));
        let store = |cache: &mut CacheTensor, new: Tensor| {
            cache.write(positions.range.start, &new.to_dtype(config.cache_type())?)
        };
        let queries = rotate(self.query.heads(input, config.heads, config)?)?;
        let queries = (queries * config.attention_scale)?;
        let keys = store(keys, rotate(self.key.heads(input, config.kv_heads, config)?)?)?;
        let values = store(values, self.value.heads(input, config.kv_heads, config)?)?;

        let window = window.map_or(usize::MAX, |window| window.tokens);
        let ends = positions.range.clone().map(|position| position + 1);
        let visible: Vec<_> = ends.map(|end| end.saturating_sub(window)..end).collect();
        let mixed = match config.kernels {
            Some(kernels) => kernels::attend(kernels, [&queries, &keys, &values], &visible)?,
            None => attend([&queries, &keys, &values], &visible)?,
        };
        self.output.apply(&mixed.transpose(0, 1)?.reshape((visible.len(), ()))?)
    }
}

/// Does what [`kernels::attend`] does, in Candle and over 32-bit floats.
pub(crate) fn attend(
    [queries, keys, values]: [&Tensor; 3],
    visible: &[Range<usize>],
) -> Result<Tensor> {
    let (kv_heads, length, head_dim) = keys.dims3()?;
    // Heads that share keys are stacked into one matrix, so the cache is never copied.
    let mut scores = matmul::mul_transposed(&queries.reshape((kv_heads, (), head_dim))?, keys)?;
    if visible.iter().any(|range| range.len() < length) {
        let mask = visible.iter().flat_map(|range| {
            (0..length).map(|seen| if range.contains(&seen) { 0.0 } else { f32::NEG_INFINITY })
        });
        let mask = Tensor::from_vec(mask.collect(), (visible.len(), length), keys.device())?;
        let by_head = scores.reshape(((), visible.len(), length))?;
        scores = by_head.broadcast_add(&mask)?.reshape(scores.shape())?;
    }
    matmul::mul(&ops::softmax_last_dim(&scores)?, values)?.reshape(queries.shape())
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
