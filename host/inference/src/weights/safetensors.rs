//! The safetensors files in a folder. Each is a length, a JSON index of that length, and the data.

use std::{fs::File, path::Path, sync::Arc};

use agentos_os::files::FileExt;
use agentos_storage::files::{self, PathContext};
use candle_core::quantized::GgmlDType;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{StoredTensor, TensorIndex};
use crate::error::{ModelError, Result, damaged};

/// The safetensors format sets this limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// A model that also sees has its language model under this name, beside these parts.
const LANGUAGE_MODEL_PREFIX: &str = "language_model.";
const VISION_PREFIXES: [&str; 2] = ["vision_tower.", "multi_modal_projector."];

#[derive(Deserialize)]
struct TensorHeader {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

pub(super) fn read_index(folder: &Path) -> Result<TensorIndex> {
    let mut tensors = TensorIndex::new();
    for path in files::entries(folder)? {
        // Mistral's folders have a second copy of the weights, under names of its own.
        if path.extension().is_none_or(|ending| ending != "safetensors")
            || path.ends_with("consolidated.safetensors")
        {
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
        for (name, header) in index {
            if name == "__metadata__" || VISION_PREFIXES.iter().any(|it| name.starts_with(it)) {
                continue;
            }
            let TensorHeader { dtype, shape, data_offsets: (start, end) } =
                serde_json::from_value(header).map_err(damaged)?;
            let kind = match dtype.as_str() {
                "F32" => GgmlDType::F32,
                "F16" => GgmlDType::F16,
                "BF16" => GgmlDType::BF16,
                // BERT stores the numbers of its positions, which nothing reads.
                "I64" => continue,
                other => return Err(ModelError::Unsupported(format!("weights of type {other}"))),
            };
            let offset = start.saturating_add(8 + length);
            let tensor = StoredTensor { file: file.clone(), offset, kind, shape };
            if end.checked_sub(start) != Some(tensor.size()) {
                return Err(damaged(format!("{name} has the wrong size")));
            }
            let name = name.strip_prefix(LANGUAGE_MODEL_PREFIX).unwrap_or(&name);
            tensors.insert(name.to_owned(), tensor.check(size)?);
        }
    }
    if tensors.is_empty() {
        return Err(damaged("the folder has no .safetensors file"));
    }
    Ok(tensors)
}
