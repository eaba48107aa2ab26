//! A tensor's place in a file, of any format.

use std::{fs::File, ops::Range, sync::Arc};

use agentos_os::files::FileExt;
use candle_core::{
    Device, Tensor,
    quantized::{GgmlDType, QTensor, ggml_file::qtensor_from_ggml},
};

use crate::error::{Result, damaged};

#[derive(Clone)]
pub(crate) struct StoredTensor {
    pub(super) file: Arc<File>,
    pub(super) offset: u64,
    pub(crate) kind: GgmlDType,
    pub(crate) shape: Vec<usize>,
}

impl StoredTensor {
    pub(super) fn element_count(&self) -> u64 {
        self.shape.iter().fold(1, |all, side| all.saturating_mul(*side as u64))
    }

    pub(super) fn size(&self) -> u64 {
        let blocks = self.element_count() / self.kind.block_size() as u64;
        blocks.saturating_mul(self.kind.type_size() as u64)
    }

    pub(super) fn is_float(&self) -> bool {
        self.kind.block_size() == 1
    }

    /// Fails unless the file holds the whole tensor.
    pub(super) fn check(self, file_bytes: u64) -> Result<Self> {
        if self.shape.last().is_some_and(|width| width % self.kind.block_size() != 0) {
            return Err(damaged("a tensor's rows are not whole blocks"));
        }
        match self.offset.saturating_add(self.size()) <= file_bytes {
            true => Ok(self),
            false => Err(damaged("it ends early")),
        }
    }

    pub(crate) fn matrix_shape(&self) -> Result<[usize; 2]> {
        self.shape[..].try_into().map_err(|_| damaged("a matrix has the wrong shape"))
    }

    /// Returns these rows of a matrix.
    pub(crate) fn rows(&self, rows: Range<usize>) -> Result<Self> {
        let [count, width] = self.matrix_shape()?;
        if rows.start > rows.end || rows.end > count {
            return Err(damaged(format!("a matrix has {count} rows, and needs {}", rows.end)));
        }
        let before = Self { shape: vec![rows.start, width], ..self.clone() };
        Ok(Self { offset: self.offset + before.size(), shape: vec![rows.len(), width], ..before })
    }

    pub(crate) fn read_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.size() as usize];
        self.file.read_exact_at(&mut bytes, self.offset)?;
        Ok(bytes)
    }

    pub(super) fn read(&self, device: &Device) -> Result<QTensor> {
        if self.element_count() == 0 {
            return Err(damaged("a tensor is empty"));
        }
        Ok(qtensor_from_ggml(self.kind, &self.read_bytes()?, self.shape.clone(), device)?)
    }

    pub(crate) fn read_f32(&self, device: &Device) -> Result<Tensor> {
        Ok(self.read(&Device::Cpu)?.dequantize(device)?)
    }
}
