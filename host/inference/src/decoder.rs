//! The transformer decoder that all the chat models share, over a KV cache that the caller keeps.
//!
//! candle-transformers has most of these families, but each of its models owns a cache that can be
//! neither cut back nor saved.

pub(crate) mod attention;
mod config;
mod hyperparameters;
mod kv_cache;
mod kv_file;
mod layer;
mod layer_weights;
mod rope;

use candle_core::{Device, Tensor};
use candle_nn::ops;

use attention::Positions;
pub(crate) use config::DecoderConfig;
pub(crate) use kv_cache::KvCache;
pub(crate) use kv_file::read_tokens;
use layer::Layer;
use layer_weights::{LayerWeights, load_norm};

use crate::{
    error::{Result, damaged},
    weights::{Matrix, StoredTensor, Weights},
};

pub(crate) struct Decoder {
    config: DecoderConfig,
    device: Device,
    /// The table stays in its file, since a token needs only one row of it.
    embeddings: StoredTensor,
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
        let layers = (0..config.layers)
            .map(|layer| Layer::load(&LayerWeights { weights, config: &config, layer }));
        Ok(Self {
            device: weights.device.clone(),
            embeddings: weights.stored(embeddings)?.clone(),
            layers: layers.collect::<Result<_>>()?,
            norm: load_norm(weights, &config, norm)?,
            output: weights.matrix(if weights.has(output) { output } else { embeddings })?,
            config,
        })
    }

    /// Appends the tokens to the cache, and returns the logits for the next token.
    pub(crate) fn next_logits(&self, tokens: &[u32], cache: &mut KvCache) -> Result<Vec<f32>> {
        let rows = tokens.iter().map(|token| {
            let row = *token as usize;
            self.embeddings.rows(row..row + 1)?.read_f32(&Device::Cpu)
        });
        let embedded = Tensor::cat(&rows.collect::<Result<Vec<_>>>()?, 0)?;
        let logits = self.device.with_context(|| self.forward(&embedded, cache))?;
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(damaged("its weights give results that are not numbers"));
        }
        cache.tokens.extend_from_slice(tokens);
        Ok(logits)
    }

    fn forward(&self, embedded: &Tensor, cache: &mut KvCache) -> candle_core::Result<Vec<f32>> {
        let Self { config, device, .. } = self;
        let count = embedded.dim(0)?;
        let range = cache.tokens.len()..cache.tokens.len() + count;
        let sliding = config.sliding_window.as_ref();
        let positions = Positions {
            global: config.rope.rotations(range.clone(), device)?,
            sliding: sliding.map(|it| it.rope.rotations(range.clone(), device)).transpose()?,
            range,
        };
        let mut state = (embedded.to_device(device)? * config.embedding_scale)?;
        cache.layers.resize_with(self.layers.len(), Default::default);
        for (layer, rows) in self.layers.iter().zip(&mut cache.layers) {
            state = layer.forward(&state, config, &positions, rows)?;
        }
        let last = state.narrow(0, count - 1, 1)?.contiguous()?;
        let normed = ops::rms_norm(&last, &self.norm, config.epsilon)?;
        (self.output.apply(&normed)? / config.logit_divisor)?.squeeze(0)?.to_vec1()
    }
}
