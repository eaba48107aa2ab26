//! The start of a KV cache as bytes: the number of tokens, the tokens, and then each layer's keys
//! and values, each with a checksum.

use std::{
    fs::File,
    io::{self, Write},
};

use agentos_os::files::FileExt;
use bytemuck::{cast_slice, cast_slice_mut};
use candle_core::{DType, Tensor};
use half::f16;
use rayon::prelude::*;

use super::{Decoder, KvCache, kv_cache::CacheTensor};
use crate::error::{Result, damaged};

/// No window is this long, so a larger count means damage.
const MAX_TOKENS: u32 = 1 << 24;
const WORD_BYTES: usize = size_of::<u32>();

/// Reads the tokens that a file is for.
pub(crate) fn read_tokens(file: &File) -> io::Result<Vec<u32>> {
    let mut count = [0; WORD_BYTES];
    file.read_exact_at(&mut count, 0)?;
    let mut tokens = vec![0; u32::from_ne_bytes(count).min(MAX_TOKENS) as usize];
    file.read_exact_at(cast_slice_mut(&mut tokens), WORD_BYTES as u64)?;
    Ok(tokens)
}

impl Decoder {
    /// Writes the cache's first `count` tokens.
    pub(crate) fn write_cache(&self, cache: &KvCache, count: usize, file: &mut File) -> Result<()> {
        file.write_all(cast_slice(&[&[count as u32], &cache.tokens[..count]].concat()))?;
        for rows in cache.layers.iter().flatten().filter_map(CacheTensor::rows) {
            let rows = rows.narrow(1, 0, count)?.flatten_all()?;
            let bytes = match rows.dtype() {
                DType::F16 => cast_slice(&rows.to_vec1::<f16>()?).to_vec(),
                _ => cast_slice(&rows.to_vec1::<f32>()?).to_vec(),
            };
            file.write_all(&crc32fast::hash(&bytes).to_ne_bytes())?;
            file.write_all(&bytes)?;
        }
        Ok(())
    }

    pub(crate) fn read_cache(&self, file: &File) -> Result<KvCache> {
        let tokens = read_tokens(file)?;
        let kind = self.config.cache_type();
        let shape = [self.config.kv_heads, tokens.len(), self.config.head_dim];
        let start = WORD_BYTES * (1 + tokens.len());
        let part_bytes = WORD_BYTES + shape.iter().product::<usize>() * kind.size_in_bytes();
        let mut layers = Vec::new();
        layers.resize_with(self.layers.len(), <[CacheTensor; 2]>::default);
        if file.metadata()?.len() != (start + 2 * layers.len() * part_bytes) as u64 {
            return Err(damaged("a saved prompt has the wrong size"));
        }
        let parts = layers.as_flattened_mut().par_iter_mut().enumerate();
        let buffer = || vec![0; part_bytes];
        parts.try_for_each_init(buffer, |bytes, (index, part)| -> Result<()> {
            file.read_exact_at(bytes, (start + index * part_bytes) as u64)?;
            let (checksum, bytes) = bytes.split_at(WORD_BYTES);
            if checksum != crc32fast::hash(bytes).to_ne_bytes() {
                return Err(damaged("a saved prompt has the wrong checksum"));
            }
            part.write(0, &Tensor::from_raw_buffer(bytes, kind, &shape, &self.device)?)?;
            Ok(())
        })?;
        Ok(KvCache { tokens, layers })
    }
}
