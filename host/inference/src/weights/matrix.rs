//! A matrix of weights, quantised or not.

use std::sync::Arc;

use candle_core::{Module, Result, Tensor, quantized::QMatMul};

use crate::matmul::{self, PackedBf16};

#[derive(Clone)]
pub(crate) struct Matrix {
    full: QMatMul,
    /// A half-size copy. Generating a token reads every weight once, so memory bandwidth bounds its
    /// speed.
    packed: Option<Arc<PackedBf16>>,
}

impl Matrix {
    pub(super) fn new(full: QMatMul) -> Self {
        Self { full, packed: None }
    }

    /// Also keeps a packed copy of floats that were stored as bfloat16.
    pub(super) fn with_packed_copy(floats: Tensor) -> Result<Self> {
        Ok(Self { packed: PackedBf16::pack(&floats)?.map(Arc::new), full: QMatMul::Tensor(floats) })
    }

    pub(crate) fn rows(&self, indexes: &Tensor) -> Result<Tensor> {
        self.full.embedding(indexes)
    }

    pub(crate) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        match (&self.full, &self.packed) {
            (_, Some(packed)) if input.dims() == [1, packed.width] => packed.apply(input),
            (QMatMul::Tensor(weights), _) => {
                matmul::mul_transposed(&input.unsqueeze(0)?, &weights.unsqueeze(0)?)?.squeeze(0)
            }
            (full, _) => full.forward(input),
        }
    }
}
