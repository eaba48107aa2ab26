//! The safetensors files in a folder. Each is a length, a JSON index of that length, and the data.

use std::{collections::HashMap, fs::File, path::Path, sync::Arc};

use agentos_os::files::FileExt;
use agentos_storage::files::{self, PathContext};
use candle_core::{DType, Device, Tensor};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::{ModelError, Result, damaged};

/// The safetensors format sets this limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub(super) struct Safetensors(HashMap<String, TensorLocation>);

struct TensorLocation {
    file: Arc<File>,
    data_start: u64,
    header: TensorHeader,
}

#[derive(Deserialize)]
struct TensorHeader {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

impl TensorHeader {
    fn element_count(&self) -> u64 {
        self.shape.iter().fold(1, |all, side| all.saturating_mul(*side as u64))
    }
}

impl Safetensors {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let mut tensors = HashMap::new();
        for path in files::entries(folder)? {
            if path.extension().is_none_or(|ending| ending != "safetensors") {
                continue;
            }
            let file = Arc::new(File::open(&path).path_context("open", &path)?);
            let mut length = [0; 8];
            let size = file.metadata()?.len();
            file.read_exact_at(&mut length, 0)?;
            let length = u64::from_le_bytes(length);
            if length > MAX_HEADER_BYTES.min(size) {
                return Err(damaged("its weights have no index"));
            }
            let mut index = vec![0; length as usize];
            file.read_exact_at(&mut index, 8)?;
            let index: Map<String, Value> = serde_json::from_slice(&index).map_err(damaged)?;
            for (name, header) in index.into_iter().filter(|(name, _)| name != "__metadata__") {
                let header: TensorHeader = serde_json::from_value(header).map_err(damaged)?;
                let data_start = 8 + length;
                if header.data_offsets.1 > size.saturating_sub(data_start) {
                    return Err(damaged("its weights end early"));
                }
                tensors.insert(name, TensorLocation { file: file.clone(), data_start, header });
            }
        }
        if tensors.is_empty() {
            return Err(damaged("the folder has no .safetensors file"));
        }
        Ok(Self(tensors))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(super) fn is_bf16(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|tensor| tensor.header.dtype == "BF16")
    }

    /// Returns the bytes of all tensors as `f32`, plus the packed copy of each bfloat16 one.
    pub(super) fn loaded_bytes(&self) -> u64 {
        let sizes = self.0.iter().map(|(name, tensor)| {
            tensor.header.element_count().saturating_mul(if self.is_bf16(name) { 6 } else { 4 })
        });
        sizes.fold(0, u64::saturating_add)
    }

    /// Reads a tensor as `f32`, the only type that a CPU multiplies quickly.
    pub(super) fn read(&self, name: &str, device: &Device) -> Result<Tensor> {
        let TensorLocation { file, data_start, header } =
            self.0.get(name).ok_or_else(|| damaged(format!("it has no tensor {name}")))?;
        let kind = match header.dtype.as_str() {
            "F32" => DType::F32,
            "F16" => DType::F16,
            "BF16" => DType::BF16,
            other => return Err(ModelError::Unsupported(format!("weights of type {other}"))),
        };
        let (start, end) = header.data_offsets;
        let size = header.element_count().saturating_mul(kind.size_in_bytes() as u64);
        if end.checked_sub(start) != Some(size) {
            return Err(damaged(format!("{name} has the wrong size")));
        }
        let mut bytes = vec![0; size as usize];
        file.read_exact_at(&mut bytes, data_start + start)?;
        Ok(Tensor::from_raw_buffer(&bytes, kind, &header.shape, device)?.to_dtype(DType::F32)?)
    }
}
