//! The KV cache. Unlike Candle's own, it can be truncated to any length, so a prompt that differs
//! near its end costs only that end.

use candle_core::{Result, Tensor};

/// The cache grows by this many tokens at a time, so a short chat never pays for a long window.
const GROWTH_TOKENS: usize = 512;

#[derive(Default)]
pub(crate) struct KvCache {
    pub(super) tokens: Vec<u32>,
    /// The keys and the values of each layer.
    pub(super) layers: Vec<[CacheTensor; 2]>,
}

impl KvCache {
    pub(crate) fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        self.tokens.truncate(length);
    }
}

/// A tensor of `(heads, tokens, head_dim)`, with spare capacity for more tokens.
#[derive(Default)]
pub(super) struct CacheTensor(Option<Tensor>);

impl CacheTensor {
    pub(super) fn rows(&self) -> Option<&Tensor> {
        self.0.as_ref()
    }

    /// Writes `new` at `position`, and returns all the rows up to its end.
    pub(super) fn write(&mut self, position: usize, new: &Tensor) -> Result<Tensor> {
        let (heads, count, width) = new.dims3()?;
        let end = position + count;
        let rows = match &self.0 {
            Some(rows) if rows.dim(1)? >= end => rows,
            old => {
                let shape = (heads, end.next_multiple_of(GROWTH_TOKENS), width);
                let larger = Tensor::zeros(shape, new.dtype(), new.device())?;
                if let Some(old) = old {
                    larger.slice_set(old, 1, 0)?;
                }
                self.0.insert(larger)
            }
        };
        rows.slice_set(new, 1, position)?;
        rows.narrow(1, 0, end)
    }
}
