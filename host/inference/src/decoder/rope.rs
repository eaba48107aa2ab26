//! Rotary positions (RoPE), with the scaling of Llama 3, Gemma 3 and Phi.

use std::{f64::consts::TAU, ops::Range};

use candle_core::{D, Device, Tensor};
use candle_nn::rotary_emb;

use super::hyperparameters::Hyperparameters;
use crate::{
    error::{ModelError, Result, damaged},
    weights::Weights,
};

/// GGUF files of these architectures have their queries and keys reordered, so that each value
/// pairs with its neighbour rather than with one in the other half.
const INTERLEAVED_IN_GGUF: [&str; 3] = ["llama", "granite", "smollm3"];

pub(super) struct Rope {
    /// The angle by which each pair of values turns for each position.
    frequencies: Vec<f64>,
    magnitude: f64,
    interleaved: bool,
}

/// The rotations for a run of positions.
pub(super) struct Rotations {
    cosines: Tensor,
    sines: Tensor,
    interleaved: bool,
}

impl Rope {
    pub(super) fn unscaled(base: f64, dimensions: usize, interleaved: bool) -> Self {
        let pairs = dimensions / 2;
        let frequencies = (0..pairs).map(|pair| base.powf(-(pair as f64) / pairs as f64));
        Self { frequencies: frequencies.collect(), magnitude: 1.0, interleaved }
    }

    /// Reads a model's RoPE. Phi scales positions in another way for a longer `window`.
    pub(super) fn read(
        settings: &Hyperparameters,
        weights: &Weights,
        head_dim: usize,
        window: usize,
    ) -> Result<Self> {
        let share = settings.number(["", "partial_rotary_factor"]).unwrap_or(1.0);
        let dimensions = Some((head_dim as f64 * share) as usize);
        let dimensions =
            settings.count(["rope.dimension_count", "head_dim_rotated"], dimensions)?;
        let base = settings.number(["rope.freq_base", "rope_theta"]).unwrap_or(10_000.0);
        let interleaved =
            settings.is_gguf() && INTERLEAVED_IN_GGUF.contains(&settings.architecture.as_str());
        let mut rope = Self::unscaled(base, dimensions.min(head_dim), interleaved);

        let number = |keys: [&'static str; 2]| {
            settings.number(keys).ok_or_else(|| damaged(format!("it has no {}", keys[1])))
        };
        let factor = || number(["rope.scaling.factor", "factor"]);
        let trained =
            || number(["rope.scaling.original_context_length", "original_max_position_embeddings"]);
        let tensor = |name| -> Result<Vec<f64>> {
            let floats: Vec<f32> = weights.tensor_f32(name)?.to_vec1()?;
            Ok(floats.into_iter().map(f64::from).collect())
        };
        let is_long = trained().is_ok_and(|trained| window as f64 > trained);
        let kind =
            settings.text(["rope.scaling.type", "rope_type"]).or(settings.text(["", "type"]));
        let divisors = match kind {
            _ if weights.has("rope_freqs.weight") => tensor("rope_freqs.weight")?,
            _ if weights.has("rope_factors_long.weight") => {
                rope.magnitude = settings.number(["rope.scaling.attn_factor", ""]).unwrap_or(1.0);
                tensor(if is_long {
                    "rope_factors_long.weight"
                } else {
                    "rope_factors_short.weight"
                })?
            }
            None | Some("none" | "default") => return Ok(rope),
            Some("linear") => vec![factor()?; rope.frequencies.len()],
            Some("llama3") => {
                let low = number(["", "low_freq_factor"])?;
                let high = number(["", "high_freq_factor"])?;
                let factor = factor()?;
                let trained = trained()?;
                // Pairs that turn often within the trained window keep their speed.
                let divisor = |frequency: &f64| {
                    let kept = ((trained * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
                    1.0 / ((1.0 - kept) / factor + kept)
                };
                rope.frequencies.iter().map(divisor).collect()
            }
            Some("longrope") => {
                let stretch = number(["", "max_position_embeddings"])? / trained()?;
                rope.magnitude = (1.0 + stretch.max(1.0).ln() / trained()?.ln()).sqrt();
                let key = if is_long { "long_factor" } else { "short_factor" };
                serde_json::from_value(settings.json[key].clone()).map_err(damaged)?
            }
            Some(other) => {
                return Err(ModelError::Unsupported(format!(
                    "rotary positions scaled by {other:?}"
                )));
            }
        };
        if divisors.len() != rope.frequencies.len() {
            return Err(damaged("its rotary positions have the wrong number of factors"));
        }
        rope.frequencies.iter_mut().zip(divisors).for_each(|(it, divisor)| *it /= divisor);
        Ok(rope)
    }

    pub(super) fn rotations(
        &self,
        positions: Range<usize>,
        device: &Device,
    ) -> candle_core::Result<Rotations> {
        let table = |function: fn(f64) -> f64| {
            let angles = positions
                .clone()
                .flat_map(|position| self.frequencies.iter().map(move |it| position as f64 * it));
            let numbers = angles.map(|angle| (function(angle) * self.magnitude) as f32).collect();
            Tensor::from_vec(numbers, (positions.len(), self.frequencies.len()), device)
        };
        let interleaved = self.interleaved;
        Ok(Rotations { cosines: table(f64::cos)?, sines: table(f64::sin)?, interleaved })
    }
}

impl Rotations {
    /// Rotates `(heads, tokens, head_dim)`, or only the start of each head if the tables are
    /// narrower.
    pub(super) fn apply(&self, heads: &Tensor) -> candle_core::Result<Tensor> {
        let rope = if self.interleaved { rotary_emb::rope_i } else { rotary_emb::rope };
        let rotated = 2 * self.cosines.dim(1)?;
        let start = heads.narrow(D::Minus1, 0, rotated)?.contiguous()?.unsqueeze(0)?;
        let start = rope(&start, &self.cosines, &self.sines)?.squeeze(0)?;
        match heads.dim(D::Minus1)? - rotated {
            0 => Ok(start),
            rest => Tensor::cat(&[start, heads.narrow(D::Minus1, rotated, rest)?], D::Minus1)?
                .contiguous(),
        }
    }
}
