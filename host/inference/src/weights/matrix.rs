//! A matrix of weights, quantised or not.

use candle_core::{
    Device, Module, Result, Tensor,
    quantized::{GgmlDType, QMatMul},
};

use super::StoredTensor;
use crate::{
    error,
    kernels::{Kernels, TiledMatrix},
    matmul,
};

pub(crate) enum Matrix {
    Tiled(TiledMatrix),
    Candle(QMatMul),
}

impl Matrix {
    /// Loads a matrix, which stays quantised if it is so in the file.
    pub(crate) fn load(stored: &StoredTensor, device: &Device) -> error::Result<Self> {
        Ok(match kernels_for(stored, device) {
            Some(kernels) => Self::Tiled(TiledMatrix::load(kernels, stored)?),
            None if stored.is_float() => Self::Candle(QMatMul::Tensor(stored.read_f32(device)?)),
            None => Self::Candle(QMatMul::from_qtensor(stored.read(device)?)?),
        })
    }

    /// Returns the memory that a tensor takes once it is loaded.
    pub(super) fn loaded_bytes(stored: &StoredTensor, device: &Device) -> u64 {
        match stored.kind {
            _ if stored.is_float() => stored.element_count().saturating_mul(4),
            _ if kernels_for(stored, device).is_some() => stored.size() / 32 * 33,
            // Candle may keep a second and larger copy of these, laid out for its fast path.
            GgmlDType::Q4K | GgmlDType::Q6K | GgmlDType::Q8_0 if device.is_cpu() => {
                stored.size().saturating_mul(5) / 2
            }
            _ => stored.size(),
        }
    }

    pub(crate) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        match self {
            Self::Tiled(tiled) => tiled.apply(input),
            Self::Candle(QMatMul::Tensor(weights)) => {
                matmul::mul_transposed(&input.unsqueeze(0)?, &weights.unsqueeze(0)?)?.squeeze(0)
            }
            Self::Candle(quantized) => quantized.forward(input),
        }
    }
}

fn kernels_for(stored: &StoredTensor, device: &Device) -> Option<Kernels> {
    Kernels::detect(device).filter(|kernels| TiledMatrix::takes(*kernels, stored))
}
