//! A model's tensors, from one GGUF file or from a folder of safetensors. They are read one at a
//! time rather than mapped, so that a file that changes cannot crash the process.

mod matrix;
mod quantize;
mod safetensors;
mod stored_tensor;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::BufReader,
    path::Path,
    sync::Arc,
};

use agentos_storage::files::PathContext;
use agentos_text as text;
use candle_core::{Device, Tensor, quantized::gguf_file::Content};
use serde_json::Value;

use crate::error::{ModelError, Result, damaged};

pub(crate) use matrix::Matrix;
pub(crate) use stored_tensor::StoredTensor;

pub(crate) type TensorIndex = BTreeMap<String, StoredTensor>;

pub(crate) struct Weights {
    pub(crate) device: Device,
    pub(crate) tensors: TensorIndex,
    gguf: Option<Content>,
}

impl Weights {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let kind = fs::metadata(path).path_context("open", path)?;
        let (tensors, gguf) = if kind.is_dir() {
            (safetensors::read_index(path)?, None)
        } else if kind.is_file() {
            let mut reader = BufReader::new(File::open(path).path_context("open", path)?);
            let content = Content::read(&mut reader)?;
            let parts = content.metadata.get("split.count").and_then(|it| it.to_u64().ok());
            if parts.is_some_and(|parts| parts > 1) {
                let what = "its weights in several files, which `llama-gguf-split --merge` joins";
                return Err(ModelError::Unsupported(what.into()));
            }
            (gguf_index(&content, reader.into_inner(), kind.len())?, Some(content))
        } else {
            return Err(damaged("it is neither a file nor a folder"));
        };
        // Each gives the processor unless its feature is on and its hardware works.
        let accelerators = [Device::cuda_if_available(0), Device::metal_if_available(0)];
        let device = accelerators.into_iter().flatten().find(|device| !device.is_cpu());
        Ok(Self { device: device.unwrap_or(Device::Cpu), tensors, gguf })
    }

    pub(crate) fn gguf(&self) -> Option<&Content> {
        self.gguf.as_ref()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    pub(crate) fn parameter_count(&self) -> u64 {
        self.tensors.values().map(StoredTensor::element_count).fold(0, u64::saturating_add)
    }

    /// Returns the bytes that these tensors take once loaded.
    pub(crate) fn loaded_bytes(&self, tensors: &TensorIndex) -> u64 {
        let sizes = tensors.values().map(|tensor| Matrix::loaded_bytes(tensor, &self.device));
        sizes.fold(0, u64::saturating_add)
    }

    pub(crate) fn stored(&self, name: &str) -> Result<&StoredTensor> {
        self.tensors.get(name).ok_or_else(|| damaged(format!("it has no tensor {name}")))
    }

    pub(crate) fn tensor_f32(&self, name: &str) -> Result<Tensor> {
        self.stored(name)?.read_f32(&self.device)
    }

    pub(crate) fn optional(&self, name: &str) -> Result<Option<Tensor>> {
        self.has(name).then(|| self.tensor_f32(name)).transpose()
    }

    pub(crate) fn matrix(&self, name: &str) -> Result<Matrix> {
        Matrix::load(self.stored(name)?, &self.device)
    }
}

fn gguf_index(content: &Content, file: File, file_bytes: u64) -> Result<TensorIndex> {
    let file = Arc::new(file);
    let tensors = content.tensor_infos.iter().map(|(name, info)| {
        let tensor = StoredTensor {
            file: file.clone(),
            offset: content.tensor_data_offset.saturating_add(info.offset),
            kind: info.ggml_dtype,
            shape: info.shape.dims().to_vec(),
        };
        Ok((name.clone(), tensor.check(file_bytes)?))
    });
    tensors.collect()
}

/// Reads one of the JSON files in a model's folder.
pub(crate) fn read_json(folder: &Path, name: &str) -> Result<Value> {
    serde_json::from_str(&text::read(&folder.join(name))?)
        .map_err(|error| damaged(format!("{name}: {error}")))
}
