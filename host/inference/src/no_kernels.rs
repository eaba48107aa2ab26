//! The stub for `kernels` on other processors than x86, where Candle does all the arithmetic.

use std::ops::Range;

use candle_core::{Device, Result, Tensor};

use crate::{error, weights::StoredTensor};

#[derive(Clone, Copy)]
pub(crate) enum Kernels {}

impl Kernels {
    pub(crate) fn detect(_: &Device) -> Option<Self> {
        None
    }
}

pub(crate) struct TiledMatrix(Kernels);

impl TiledMatrix {
    pub(crate) fn takes(kernels: Kernels, _: &StoredTensor) -> bool {
        match kernels {}
    }

    pub(crate) fn load(kernels: Kernels, _: &StoredTensor) -> error::Result<Self> {
        match kernels {}
    }

    pub(crate) fn apply(&self, _: &Tensor) -> Result<Tensor> {
        match self.0 {}
    }
}

pub(crate) fn attend(kernels: Kernels, _: [&Tensor; 3], _: &[Range<usize>]) -> Result<Tensor> {
    match kernels {}
}
