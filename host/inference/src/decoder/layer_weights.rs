//! One layer's tensors, under the names of either format.

use std::ops::Range;

use candle_core::Tensor;

use super::DecoderConfig;
use crate::{
    error::Result,
    weights::{Matrix, StoredTensor, Weights},
};

/// A part's name in GGUF, and its name in safetensors.
type Names<'a> = [&'a str; 2];

pub(super) struct LayerWeights<'a> {
    pub(super) weights: &'a Weights,
    pub(super) config: &'a DecoderConfig,
    pub(super) layer: usize,
}

impl LayerWeights<'_> {
    pub(super) fn has(&self, names: Names) -> bool {
        self.weights.has(&self.name(names, "weight"))
    }

    pub(super) fn stored(&self, names: Names) -> Result<&StoredTensor> {
        self.weights.stored(&self.name(names, "weight"))
    }

    pub(super) fn matrix(&self, names: Names) -> Result<Matrix> {
        Matrix::load(self.stored(names)?, &self.weights.device)
    }

    pub(super) fn rows(&self, names: Names, rows: Range<usize>) -> Result<Matrix> {
        Matrix::load(&self.stored(names)?.rows(rows)?, &self.weights.device)
    }

    pub(super) fn bias(&self, names: Names) -> Result<Option<Tensor>> {
        self.weights.optional(&self.name(names, "bias"))
    }

    pub(super) fn norm(&self, names: Names) -> Result<Tensor> {
        load_norm(self.weights, self.config, &self.name(names, "weight"))
    }

    fn name(&self, [in_gguf, in_folder]: Names, part: &str) -> String {
        match self.weights.gguf() {
            Some(_) => format!("blk.{}.{in_gguf}.{part}", self.layer),
            None => format!("model.layers.{}.{in_folder}.{part}", self.layer),
        }
    }
}

/// Gemma's safetensors hold each factor of a norm less one.
pub(super) fn load_norm(weights: &Weights, config: &DecoderConfig, name: &str) -> Result<Tensor> {
    let factors = weights.tensor_f32(name)?;
    Ok(if config.is_gemma && weights.gguf().is_none() { (factors + 1.0)? } else { factors })
}
