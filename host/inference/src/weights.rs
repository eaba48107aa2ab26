//! A model's tensors, from one GGUF file or from a folder of safetensors. They are read one at a
//! time rather than mapped, so that a file that changes cannot crash the process.

mod matrix;
mod safetensors;

use std::{
    fs::{self, File},
    io::BufReader,
    path::Path,
};

use agentos_storage::files::PathContext;
use agentos_text as text;
use candle_core::{
    Device, Tensor,
    quantized::{
        GgmlDType, QMatMul,
        gguf_file::{Content, TensorInfo},
    },
};
use serde_json::Value;

use crate::error::{Result, damaged};
use safetensors::Safetensors;

pub(crate) use matrix::Matrix;

pub(crate) struct Weights {
    pub(crate) device: Device,
    source: WeightFiles,
}

enum WeightFiles {
    Gguf(Content, File),
    Folder(Safetensors),
}

impl Weights {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let kind = fs::metadata(path).path_context("open", path)?;
        let source = if kind.is_dir() {
            WeightFiles::Folder(Safetensors::open(path)?)
        } else if kind.is_file() {
            let mut reader = BufReader::new(File::open(path).path_context("open", path)?);
            WeightFiles::Gguf(Content::read(&mut reader)?, reader.into_inner())
        } else {
            return Err(damaged("it is neither a file nor a folder"));
        };
        // Each gives the processor unless its feature is on and its hardware works.
        let accelerators = [Device::cuda_if_available(0), Device::metal_if_available(0)];
        let device = accelerators.into_iter().flatten().find(|device| !device.is_cpu());
        Ok(Self { device: device.unwrap_or(Device::Cpu), source })
    }

    pub(crate) fn gguf(&self) -> Option<&Content> {
        match &self.source {
            WeightFiles::Gguf(content, _) => Some(content),
            WeightFiles::Folder(_) => None,
        }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        match &self.source {
            WeightFiles::Gguf(content, _) => content.tensor_infos.contains_key(name),
            WeightFiles::Folder(folder) => folder.has(name),
        }
    }

    /// Returns the bytes that the weights take once loaded. Fails if a file is too short to hold
    /// them.
    pub(crate) fn loaded_bytes(&self) -> Result<u64> {
        let (content, file) = match &self.source {
            WeightFiles::Gguf(content, file) => (content, file),
            WeightFiles::Folder(folder) => return Ok(folder.loaded_bytes()),
        };
        let data_bytes = file.metadata()?.len().saturating_sub(content.tensor_data_offset);
        content.tensor_infos.values().try_fold(0_u64, |total, tensor| {
            let (stored, loaded) = sizes(tensor);
            if tensor.offset.saturating_add(stored) > data_bytes {
                return Err(damaged("it ends early"));
            }
            Ok(total.saturating_add(loaded))
        })
    }

    pub(crate) fn tensor_f32(&self, name: &str) -> Result<Tensor> {
        match &self.source {
            WeightFiles::Gguf(content, file) => {
                Ok(content.tensor(&mut &*file, name, &self.device)?.dequantize(&self.device)?)
            }
            WeightFiles::Folder(folder) => folder.read(name, &self.device),
        }
    }

    pub(crate) fn optional(&self, name: &str) -> Result<Option<Tensor>> {
        self.has(name).then(|| self.tensor_f32(name)).transpose()
    }

    /// Loads a matrix, which stays quantised if it is so in the file.
    pub(crate) fn matrix(&self, name: &str) -> Result<Matrix> {
        Ok(match &self.source {
            WeightFiles::Gguf(content, file) => {
                let tensor = content.tensor(&mut &*file, name, &self.device)?;
                Matrix::new(QMatMul::from_qtensor(tensor)?)
            }
            WeightFiles::Folder(folder) if folder.is_bf16(name) => {
                Matrix::with_packed_copy(self.tensor_f32(name)?)?
            }
            WeightFiles::Folder(_) => Matrix::new(QMatMul::Tensor(self.tensor_f32(name)?)),
        })
    }
}

/// Returns a tensor's bytes in the file and in memory.
fn sizes(TensorInfo { shape, ggml_dtype: kind, .. }: &TensorInfo) -> (u64, u64) {
    let element_count =
        shape.dims().iter().fold(1_u64, |all, side| all.saturating_mul(*side as u64));
    let stored = (element_count / kind.block_size() as u64).saturating_mul(kind.type_size() as u64);
    let loaded = match kind {
        GgmlDType::F32 | GgmlDType::F16 | GgmlDType::BF16 => element_count.saturating_mul(4),
        // Candle keeps a second and larger copy of these, laid out for its fast path.
        GgmlDType::Q4K | GgmlDType::Q6K | GgmlDType::Q8_0 => stored.saturating_mul(5) / 2,
        _ => stored,
    };
    (stored, loaded)
}

/// Reads one of the JSON files in a model's folder.
pub(crate) fn read_json(folder: &Path, name: &str) -> Result<Value> {
    serde_json::from_str(&text::read(&folder.join(name))?)
        .map_err(|error| damaged(format!("{name}: {error}")))
}
