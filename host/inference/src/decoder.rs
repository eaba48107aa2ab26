//! The transformer decoder that Llama, Qwen2 and Qwen3 share, over a KV cache that the caller
//! keeps.

mod config;
mod kv_cache;
mod layer;

use candle_core::{Device, Tensor};
use candle_nn::ops;

pub(crate) use config::DecoderConfig;
pub(crate) use kv_cache::KvCache;
use layer::{Layer, PositionInputs};

use crate::{
    error::{Result, damaged},
    weights::{Matrix, Weights},
};

pub(crate) struct Decoder {
    config: DecoderConfig,
    device: Device,
    embeddings: Matrix,
    layers: Vec<Layer>,
    norm: Tensor,
    output: Matrix,
}

impl Decoder {
    pub(crate) fn load(weights: &Weights, config: DecoderConfig) -> Result<Self> {
        let [embeddings, norm, output] = match weights.gguf() {
            Some(_) => ["token_embd.weight", "output_norm.weight", "output.weight"],
            None => ["model.embed_tokens.weight", "model.norm.weight", "lm_head.weight"],
        };
        let embeddings = weights.matrix(embeddings)?;
        let layers = (0..config.layers).map(|index| Layer::load(weights, index));
        Ok(Self {
            config,
            device: weights.device.clone(),
            layers: layers.collect::<Result<_>>()?,
            norm: weights.tensor_f32(norm)?,
            output: if weights.has(output) { weights.matrix(output)? } else { embeddings.clone() },
            embeddings,
        })
    }

    /// Appends the tokens to the cache, and returns the logits for the next token.
    pub(crate) fn next_logits(&self, tokens: &[u32], cache: &mut KvCache) -> Result<Vec<f32>> {
        let logits = self.device.with_context(|| self.forward(tokens, cache))?;
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(damaged("its weights give results that are not numbers"));
        }
        cache.tokens.extend_from_slice(tokens);
        Ok(logits)
    }

    fn forward(&self, tokens: &[u32], cache: &mut KvCache) -> candle_core::Result<Vec<f32>> {
        let positions = self.positions(cache.tokens.len(), tokens.len())?;
        let mut state = self.embeddings.rows(&Tensor::new(tokens, &self.device)?)?;
        cache.layers.resize_with(self.layers.len(), Default::default);
        for (layer, rows) in self.layers.iter().zip(&mut cache.layers) {
            state = layer.forward(&state, &self.config, &positions, rows)?;
        }
        let last = state.narrow(0, tokens.len().saturating_sub(1), 1)?.contiguous()?;
        let normed = ops::rms_norm(&last, &self.norm, self.config.epsilon)?;
        self.output.apply(&normed)?.squeeze(0)?.to_vec1()
    }

    fn positions(&self, first: usize, count: usize) -> candle_core::Result<PositionInputs> {
        let pairs = self.config.head_dim / 2;
        let end = first + count;
        let table = |function: fn(f64) -> f64| {
            let angles = (first..end).flat_map(|position| {
                let base = self.config.rope_theta;
                (0..pairs).map(move |pair| position as f64 / base.powf(pair as f64 / pairs as f64))
            });
            let numbers = angles.map(|angle| function(angle) as f32).collect();
            Tensor::from_vec(numbers, (count, pairs), &self.device)
        };
        let mask = (count > 1).then(|| {
            let rows = (first..end).flat_map(|position| {
                (0..end).map(move |seen| if seen > position { f32::NEG_INFINITY } else { 0.0 })
            });
            Tensor::from_vec(rows.collect(), (count, end), &self.device)
        });
        let cosines = table(f64::cos)?;
        let sines = table(f64::sin)?;
        Ok(PositionInputs { first, cosines, sines, mask: mask.transpose()? })
    }
}
