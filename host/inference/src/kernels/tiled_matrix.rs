//! A quantised matrix in tiles, and its product with a batch of tokens.

use std::arch::x86_64::*;

use agentos_os::memory::{Pages, allocate_pages};
use bytemuck::{Zeroable, cast, cast_slice, cast_slice_mut};
use candle_core::{Device, Result, Tensor, bail, quantized::GgmlDType};
use rayon::prelude::*;

use super::{
    Kernels,
    tiles::{BLOCK_VALUES, InputBlock, Q4Tile, Q6Tile, TILE_ROWS, Tile},
};
use crate::{error, weights::StoredTensor};

/// This many tokens' sums fit the registers.
const GROUP_TOKENS: usize = 4;
/// A thread takes this many rows at a time, which stay in its cache while the tokens pass.
const TASK_ROWS: usize = 8 * TILE_ROWS;

pub(crate) struct TiledMatrix {
    /// The tiles of the first eight rows, then those of the next eight, and so on.
    tiles: Pages,
    kind: GgmlDType,
    rows: usize,
    width: usize,
}

impl TiledMatrix {
    pub(crate) fn takes(_: Kernels, stored: &StoredTensor) -> bool {
        matches!(stored.kind, GgmlDType::Q4K | GgmlDType::Q6K)
            && matches!(stored.shape[..], [rows, width]
                if rows.min(width) > 0 && rows % TILE_ROWS == 0 && width % BLOCK_VALUES == 0)
    }

    /// Loads a matrix that [`Self::takes`].
    pub(crate) fn load(_: Kernels, stored: &StoredTensor) -> error::Result<Self> {
        let [rows, width] = stored.matrix_shape()?;
        let tiles = match stored.kind {
            GgmlDType::Q4K => read_tiles::<Q4Tile>(stored, rows, width / BLOCK_VALUES)?,
            _ => read_tiles::<Q6Tile>(stored, rows, width / BLOCK_VALUES)?,
        };
        Ok(Self { tiles, kind: stored.kind, rows, width })
    }

    /// Multiplies `(tokens, width)` by this matrix's transpose.
    pub(crate) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let (tokens, width) = input.dims2()?;
        if width != self.width {
            bail!("a matrix is {} wide, and its input {width}", self.width);
        }
        let floats: Vec<f32> = input.flatten_all()?.to_vec1()?;
        let results = match tokens {
            1 => self.multiply::<1>(&floats),
            _ => self.multiply::<GROUP_TOKENS>(&floats),
        };
        Tensor::from_vec(results, (tokens, self.rows), &Device::Cpu)
    }

    #[allow(unsafe_code)]
    fn multiply<const TOKENS: usize>(&self, floats: &[f32]) -> Vec<f32> {
        let tokens = floats.len() / self.width;
        let blocks = self.width / BLOCK_VALUES;
        let groups = tokens.div_ceil(TOKENS);
        let mut inputs = vec![[InputBlock::zeroed(); TOKENS]; groups * blocks];
        let by_group = inputs.par_chunks_mut(blocks).zip(floats.par_chunks(TOKENS * self.width));
        by_group.for_each(|(group, floats)| {
            for (index, block) in floats.as_chunks().0.iter().enumerate() {
                // SAFETY: loading this matrix took `Kernels`, so the processor has the features.
                group[index % blocks][index / blocks] = unsafe { InputBlock::quantize(block) };
            }
        });

        let task_bytes = self.tiles.len() / (self.rows / TILE_ROWS) * (TASK_ROWS / TILE_ROWS);
        let mut by_task = vec![[0.0; TASK_ROWS]; self.rows.div_ceil(TASK_ROWS) * groups * TOKENS];
        let tasks = by_task.par_chunks_mut(groups * TOKENS).zip(self.tiles.par_chunks(task_bytes));
        tasks.for_each(|(results, tiles)| {
            for (results, inputs) in results.as_chunks_mut().0.iter_mut().zip(inputs.chunks(blocks))
            {
                // SAFETY: as above.
                unsafe { multiply_rows(self.kind, tiles, inputs, results) };
            }
        });

        let mut results = vec![0.0; tokens * self.rows];
        results.par_chunks_mut(self.rows).enumerate().for_each(|(token, row)| {
            for (task, part) in row.chunks_mut(TASK_ROWS).enumerate() {
                part.copy_from_slice(&by_task[task * groups * TOKENS + token][..part.len()]);
            }
        });
        results
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn multiply_rows<const TOKENS: usize>(
    kind: GgmlDType,
    tiles: &[u8],
    inputs: &[[InputBlock; TOKENS]],
    results: &mut [[f32; TASK_ROWS]; TOKENS],
) {
    let is_q4 = kind == GgmlDType::Q4K;
    let tile_bytes = if is_q4 { size_of::<Q4Tile>() } else { size_of::<Q6Tile>() };
    for (strip, tiles) in tiles.chunks(inputs.len() * tile_bytes).enumerate() {
        let mut sums = [_mm256_setzero_ps(); TOKENS];
        if is_q4 {
            for (tile, inputs) in cast_slice::<_, Q4Tile>(tiles).iter().zip(inputs) {
                tile.add_products(inputs, &mut sums);
            }
        } else {
            for (tile, inputs) in cast_slice::<_, Q6Tile>(tiles).iter().zip(inputs) {
                tile.add_products(inputs, &mut sums);
            }
        }
        for (results, sums) in results.iter_mut().zip(sums) {
            results.as_chunks_mut::<TILE_ROWS>().0[strip] = cast(sums);
        }
    }
}

fn read_tiles<T: Tile>(stored: &StoredTensor, rows: usize, blocks: usize) -> error::Result<Pages> {
    let mut pages = allocate_pages(rows / TILE_ROWS * blocks * size_of::<T>())?;
    let tasks = cast_slice_mut::<_, T>(&mut pages).par_chunks_mut(TASK_ROWS / TILE_ROWS * blocks);
    tasks.enumerate().try_for_each(|(task, tiles)| -> error::Result<()> {
        let first = task * TASK_ROWS;
        let bytes = stored.rows(first..first + tiles.len() / blocks * TILE_ROWS)?.read_bytes()?;
        for (row, bytes) in bytes.chunks(blocks * T::BLOCK_BYTES).enumerate() {
            let strip = &mut tiles[row / TILE_ROWS * blocks..];
            for (tile, block) in strip.iter_mut().zip(bytes.chunks_exact(T::BLOCK_BYTES)) {
                tile.set_row(row % TILE_ROWS, block);
            }
        }
        Ok(())
    })?;
    Ok(pages)
}
