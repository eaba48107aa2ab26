//! Quantises a chat model's safetensors, once, into a file in the cache. The file has the matrices
//! one after another in the order of their names, and so needs no index.

use std::{
    fs::{self, File},
    path::Path,
    sync::Arc,
};

use agentos_os::files::FileExt;
use agentos_protocol::Failure;
use agentos_storage::{
    Lock,
    files::{self, PathContext},
};
use candle_core::{
    Device,
    quantized::{GgmlDType, QTensor},
};
use rayon::prelude::*;

use super::{StoredTensor, TensorIndex, Weights};
use crate::error::Result;

/// A smaller model loses too much at 4 bits, and is small enough at 8.
const MIN_PARAMETERS_FOR_4_BITS: u64 = 1_000_000_000;
const TASK_ROWS: usize = 256;
const FILE_NAME: &str = "weights";

impl Weights {
    /// Returns the tensors with the kinds that [`Self::quantize`] gives them, and their offsets in
    /// its file.
    pub(crate) fn quantized_layout(&self, layers: usize) -> TensorIndex {
        let is_large = self.parameter_count() >= MIN_PARAMETERS_FOR_4_BITS;
        let mut offset = 0;
        let mut layout = self.tensors.clone();
        for (name, tensor) in layout.iter_mut().filter(|_| self.gguf.is_none()) {
            let [_, width] = tensor.shape[..] else { continue };
            tensor.kind = match is_large && width % GgmlDType::Q4K.block_size() == 0 {
                true if needs_more_bits(name, layers) => GgmlDType::Q6K,
                true => GgmlDType::Q4K,
                false if width % GgmlDType::Q8_0.block_size() == 0 => GgmlDType::Q8_0,
                false => continue,
            };
            tensor.offset = offset;
            offset += tensor.size();
        }
        layout
    }

    /// Switches to the quantised copy in `folder`, which it writes if need be. `progress` gets the
    /// percentage that is done.
    pub(crate) fn quantize(
        &mut self,
        layout: TensorIndex,
        folder: &Path,
        progress: &mut dyn FnMut(u64),
    ) -> Result<()> {
        let mut changed = layout;
        changed.retain(|name, tensor| self.tensors[name].kind != tensor.kind);
        if changed.is_empty() {
            return Ok(());
        }
        let total: u64 = changed.values().map(StoredTensor::size).sum();
        let path = folder.join(FILE_NAME);
        let is_written = || fs::metadata(&path).is_ok_and(|file| file.len() == total);
        if !is_written() {
            files::create_folder(folder).map_err(cannot_write)?;
            let _lock = Lock::acquire(&path.with_added_extension("lock"))?;
            // Another process may have done it meanwhile.
            if !is_written() {
                self.write(&changed, &path, &mut |bytes| progress(bytes * 100 / total))?;
            }
        }
        let file = Arc::new(File::open(&path).path_context("open", &path)?);
        changed.values_mut().for_each(|tensor| tensor.file = file.clone());
        self.tensors.extend(changed);
        Ok(())
    }

    fn write(
        &self,
        layout: &TensorIndex,
        path: &Path,
        progress: &mut dyn FnMut(u64),
    ) -> Result<()> {
        let partial = path.with_added_extension("partial");
        let written = |result: std::io::Result<()>| {
            result.path_context("write", &partial).map_err(cannot_write)
        };
        let file = File::create(&partial).path_context("write", &partial).map_err(cannot_write)?;
        for (name, target) in layout {
            progress(target.offset);
            let [count, _] = target.matrix_shape()?;
            (0..count).into_par_iter().step_by(TASK_ROWS).try_for_each(|first| -> Result<()> {
                let rows = first..count.min(first + TASK_ROWS);
                let floats = self.tensors[name].rows(rows.clone())?.read_f32(&Device::Cpu)?;
                let quantized = QTensor::quantize(&floats, target.kind)?;
                Ok(written(file.write_all_at(&quantized.data()?, target.rows(rows)?.offset))?)
            })?;
        }
        Ok(written(file.sync_all().and_then(|()| fs::rename(&partial, path)))?)
    }
}

/// Picks the matrices that the usual Q4_K_M recipe keeps at 6 bits.
fn needs_more_bits(name: &str, layers: usize) -> bool {
    let Some(layer) = name.split('.').find_map(|part| part.parse::<usize>().ok()) else {
        return true;
    };
    let is_outer = layer < layers / 8 || layer >= 7 * layers / 8;
    (name.contains("v_proj") || name.contains("down_proj"))
        && (is_outer || (layer - layers / 8) % 3 == 2)
}

fn cannot_write(failure: Failure) -> Failure {
    failure.hint("The model's quantised copy goes there. Make room, or set AGENTOS_CACHE.")
}
