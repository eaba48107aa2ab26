//! Attention over a KV cache of 16-bit floats.

use std::{arch::x86_64::*, array, ops::Range};

use bytemuck::{cast, cast_slice, cast_slice_mut};
use candle_core::{CpuStorage, Device, Result, Storage, Tensor, bail};
use half::f16;
use rayon::prelude::*;

use super::{Kernels, prefetch_ahead};

const LANES: usize = 8;
/// This many queries share each read of a key or a value.
const GROUP_QUERIES: usize = 4;

type Floats = [f32; LANES];
type Halves = [f16; LANES];

/// One head's keys and values, each a row of `width` vectors for each position.
#[derive(Clone, Copy)]
struct Head<'a> {
    keys: &'a [Halves],
    values: &'a [Halves],
    width: usize,
}

/// Takes queries of `(heads, tokens, head_dim)` and the cache's keys and values, and returns the
/// queries' shape. `visible` has the positions that each token attends to. `head_dim` must be a
/// multiple of 32.
#[allow(unsafe_code)]
pub(crate) fn attend(
    _: Kernels,
    [queries, keys, values]: [&Tensor; 3],
    visible: &[Range<usize>],
) -> Result<Tensor> {
    let (kv_heads, _, head_dim) = keys.dims3()?;
    let head_stride = keys.stride()[0];
    let storages = [keys, values].map(|tensor| tensor.storage_and_layout().0);
    let (Storage::Cpu(CpuStorage::F16(keys)), Storage::Cpu(CpuStorage::F16(values))) =
        (&*storages[0], &*storages[1])
    else {
        bail!("the KV cache is not of 16-bit floats");
    };
    let floats: Vec<f32> = queries.reshape((kv_heads, (), head_dim))?.flatten_all()?.to_vec1()?;
    let mut results = vec![0.0_f32; floats.len()];
    let width = head_dim / LANES;
    let per_head = floats.len() / LANES / kv_heads;
    let heads = cast_slice_mut::<_, Floats>(&mut results).par_chunks_mut(per_head);
    heads.zip(cast_slice::<_, Floats>(&floats).par_chunks(per_head)).enumerate().for_each(
        |(index, (results, queries))| {
            let [keys, values] = [keys, values].map(|all| cast_slice(&all[index * head_stride..]));
            let head = Head { keys, values, width };
            let groups = results.par_chunks_mut(GROUP_QUERIES * width);
            groups.zip(queries.par_chunks(GROUP_QUERIES * width)).enumerate().for_each(
                |(group, (results, queries))| {
                    let seen =
                        |row: usize| visible[(group * GROUP_QUERIES + row) % visible.len()].clone();
                    // SAFETY: the caller has `Kernels`, so the processor has the features.
                    unsafe { head.attend_group(queries, seen, results) };
                },
            );
        },
    );
    Tensor::from_vec(results, queries.shape(), &Device::Cpu)
}

impl Head<'_> {
    #[target_feature(enable = "avx2,fma,f16c")]
    fn attend_group(
        self,
        queries: &[Floats],
        visible: impl Fn(usize) -> Range<usize>,
        results: &mut [Floats],
    ) {
        if queries.len() == GROUP_QUERIES * self.width {
            return self.attend::<GROUP_QUERIES, 2>(queries, array::from_fn(visible), results);
        }
        let rows = queries.chunks(self.width).zip(results.chunks_mut(self.width));
        for (row, (query, result)) in rows.enumerate() {
            self.attend::<1, 4>(query, [visible(row)], result);
        }
    }

    /// Values are mixed `SPAN` vectors at a time, so that `ROWS * SPAN` sums are in registers.
    #[target_feature(enable = "avx2,fma,f16c")]
    fn attend<const ROWS: usize, const SPAN: usize>(
        self,
        queries: &[Floats],
        visible: [Range<usize>; ROWS],
        results: &mut [Floats],
    ) {
        let width = self.width;
        let start = visible.iter().map(|range| range.start).min().unwrap_or(0);
        let end = visible.iter().map(|range| range.end).max().unwrap_or(0);
        let mut weights = self.scores::<ROWS>(queries, start..end);
        for (weights, range) in weights.iter_mut().zip(visible) {
            weights[..range.start - start].fill(f32::NEG_INFINITY);
            weights[range.end - start..].fill(f32::NEG_INFINITY);
            softmax(cast_slice_mut(weights));
        }
        let weights: [&[f32]; ROWS] = array::from_fn(|row| &weights[row][..end - start]);
        for span in 0..width / SPAN {
            let mut sums = [[_mm256_setzero_ps(); SPAN]; ROWS];
            let positions = self.values[start * width..end * width].chunks_exact(width);
            for (position, value) in positions.enumerate() {
                if ROWS == 1 && span == 0 {
                    value.iter().step_by(4).for_each(|it| prefetch_ahead(it));
                }
                let value = &value.as_chunks::<SPAN>().0[span];
                for part in 0..SPAN {
                    let value = _mm256_cvtph_ps(cast(value[part]));
                    for row in 0..ROWS {
                        let weight = _mm256_set1_ps(weights[row][position]);
                        sums[row][part] = _mm256_fmadd_ps(weight, value, sums[row][part]);
                    }
                }
            }
            for (result, sums) in results.chunks_mut(width).zip(sums) {
                result.as_chunks_mut::<SPAN>().0[span] = sums.map(cast);
            }
        }
    }

    /// Returns each query's products with the keys, padded to whole vectors.
    #[inline]
    #[target_feature(enable = "avx2,fma,f16c")]
    fn scores<const ROWS: usize>(
        self,
        queries: &[Floats],
        positions: Range<usize>,
    ) -> [Vec<f32>; ROWS] {
        let width = self.width;
        let keys_at_once = LANES / ROWS;
        let queries: [&[Floats]; ROWS] = array::from_fn(|row| &queries[row * width..][..width]);
        let mut scores = array::from_fn(|_| vec![0.0; positions.len().next_multiple_of(LANES)]);
        for first in positions.clone().step_by(keys_at_once) {
            let mut keys = [&self.keys[..width]; LANES];
            for (offset, key) in keys.iter_mut().enumerate().take(keys_at_once) {
                *key = &self.keys[(first + offset).min(positions.end - 1) * width..][..width];
                if ROWS == 1 {
                    key.iter().step_by(4).for_each(|it| prefetch_ahead(it));
                }
            }
            let mut sums = [_mm256_setzero_ps(); LANES];
            for part in 0..width {
                for offset in 0..keys_at_once {
                    let key = _mm256_cvtph_ps(cast(keys[offset][part]));
                    for row in 0..ROWS {
                        let sum = &mut sums[row * keys_at_once + offset];
                        *sum = _mm256_fmadd_ps(cast(queries[row][part]), key, *sum);
                    }
                }
            }
            for (scores, totals) in scores.iter_mut().zip(totals(sums).chunks(keys_at_once)) {
                scores[first - positions.start..][..keys_at_once].copy_from_slice(totals);
            }
        }
        scores
    }
}

/// Returns the sum of each vector's lanes.
#[inline]
#[target_feature(enable = "avx2")]
fn totals(sums: [__m256; LANES]) -> Floats {
    let low = _mm256_hadd_ps(_mm256_hadd_ps(sums[0], sums[1]), _mm256_hadd_ps(sums[2], sums[3]));
    let high = _mm256_hadd_ps(_mm256_hadd_ps(sums[4], sums[5]), _mm256_hadd_ps(sums[6], sums[7]));
    cast(_mm256_add_ps(
        _mm256_permute2f128_ps::<0x20>(low, high),
        _mm256_permute2f128_ps::<0x31>(low, high),
    ))
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn softmax(scores: &mut [Floats]) {
    let mut highest = _mm256_set1_ps(f32::NEG_INFINITY);
    for score in scores.iter() {
        highest = _mm256_max_ps(highest, cast(*score));
    }
    let highest = cast::<_, Floats>(highest).into_iter().fold(f32::NEG_INFINITY, f32::max);
    let mut total = _mm256_setzero_ps();
    for score in scores.iter_mut() {
        let weight = exp(_mm256_sub_ps(cast(*score), _mm256_set1_ps(highest)));
        total = _mm256_add_ps(total, weight);
        *score = cast(weight);
    }
    let factor = _mm256_set1_ps(1.0 / cast::<_, Floats>(total).iter().sum::<f32>());
    for weight in scores {
        *weight = cast(_mm256_mul_ps(cast(*weight), factor));
    }
}

/// Returns e to a power of at most 0, to six digits. Under e^-60 it gives 0, since subnormal
/// numbers are slow.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn exp(power: __m256) -> __m256 {
    let twos = _mm256_mul_ps(power, _mm256_set1_ps(std::f32::consts::LOG2_E));
    let twos = _mm256_round_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(twos);
    let rest = _mm256_fnmadd_ps(twos, _mm256_set1_ps(std::f32::consts::LN_2), power);
    let mut series = _mm256_set1_ps(1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = _mm256_fmadd_ps(series, rest, _mm256_set1_ps(coefficient));
    }
    let exponent = _mm256_add_epi32(_mm256_cvtps_epi32(twos), _mm256_set1_epi32(127));
    let result = _mm256_mul_ps(series, _mm256_castsi256_ps(_mm256_slli_epi32::<23>(exponent)));
    _mm256_andnot_ps(_mm256_cmp_ps::<_CMP_LT_OQ>(power, _mm256_set1_ps(-60.0)), result)
}
