//! Q4_K and Q6_K blocks of eight rows, interleaved so that each vector has four bytes of each row.
//! One multiplication then serves all eight, and no sum has to cross a vector's lanes.

use std::{arch::x86_64::*, array};

use bytemuck::{Pod, Zeroable, cast, pod_read_unaligned};
use half::f16;

use super::prefetch_ahead;

pub(super) const TILE_ROWS: usize = 8;
pub(super) const BLOCK_VALUES: usize = 256;

/// Four bytes of each row.
type Lanes = [u32; TILE_ROWS];
/// Two neighbouring sub-blocks' factors for each row.
type FactorPairs = [[i8; 2]; TILE_ROWS];

/// A block of one token's activations, in 8 bits.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct InputBlock {
    scale: f32,
    /// Each word holds four values.
    values: [i32; BLOCK_VALUES / 4],
    /// Each word holds the sums of two runs of 16 values.
    sums_of_16: [i32; 8],
    /// Each word holds the sums of two runs of 32 values.
    sums_of_32: [i32; 4],
}

impl InputBlock {
    #[target_feature(enable = "avx2,fma,f16c")]
    pub(super) fn quantize(floats: &[f32; BLOCK_VALUES]) -> Self {
        // As integers, the magnitudes order as they do as floats, with "not a number" on top.
        let largest = floats.iter().fold(0, |largest, it| it.abs().to_bits().max(largest));
        let scale = f32::from_bits(largest) / 127.0;
        let inverse = if scale > f32::MIN_POSITIVE { 1.0 / scale } else { 0.0 };
        // Adding 1.5 * 2^23 leaves the nearest integer in a float's low bits.
        let values: [i8; BLOCK_VALUES] =
            array::from_fn(|at| floats[at].mul_add(inverse, 12_582_912.0).to_bits() as i8);
        let runs: [[i8; 16]; 16] = cast(values);
        let sums = runs.map(|run| run.iter().map(|value| i16::from(*value)).sum::<i16>());
        let pairs: [i16; 8] = array::from_fn(|at| sums[2 * at] + sums[2 * at + 1]);
        Self { scale, values: cast(values), sums_of_16: cast(sums), sums_of_32: cast(pairs) }
    }
}

/// The same block of eight rows.
pub(super) trait Tile: Pod + Sync + Send {
    /// The size of one row's block in a GGUF file.
    const BLOCK_BYTES: usize;

    fn set_row(&mut self, row: usize, block: &[u8]);
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Q4Tile {
    scale: [f16; TILE_ROWS],
    min_scale: [f16; TILE_ROWS],
    scales: [FactorPairs; 4],
    mins: [FactorPairs; 4],
    /// For each pair of sub-blocks, the first in the low halves of bytes and the second in the high.
    quants: [[Lanes; 8]; 4],
}

impl Tile for Q4Tile {
    const BLOCK_BYTES: usize = 144;

    fn set_row(&mut self, row: usize, block: &[u8]) {
        self.scale[row] = pod_read_unaligned(&block[..2]);
        self.min_scale[row] = pod_read_unaligned(&block[2..4]);
        // Twelve bytes hold eight scales and eight minimums, of six bits each.
        let [scales, mins, rest]: [u32; 3] = pod_read_unaligned(&block[4..16]);
        for (factors, packed, low_bits) in
            [(&mut self.scales, scales, rest), (&mut self.mins, mins, rest >> 4)]
        {
            let later = low_bits & 0x0f0f_0f0f | packed >> 2 & 0x3030_3030;
            let pairs: [[i8; 2]; 4] = cast([packed & 0x3f3f_3f3f, later]);
            factors.iter_mut().zip(pairs).for_each(|(rows, pair)| rows[row] = pair);
        }
        interleave(self.quants.as_flattened_mut(), row, &block[16..]);
    }
}

impl Q4Tile {
    /// Adds each token's products with the eight rows to its sums.
    #[inline]
    #[target_feature(enable = "avx2,fma,f16c")]
    pub(super) fn add_products<const TOKENS: usize>(
        &self,
        inputs: &[InputBlock; TOKENS],
        sums: &mut [__m256; TOKENS],
    ) {
        let nibble = _mm256_set1_epi8(0x0f);
        let mut totals = [_mm256_setzero_si256(); TOKENS];
        for pair in 0..4 {
            // Sixteen products of 4 bits by 8 bits still fit 16 bits.
            let mut partial = [[_mm256_setzero_si256(); 2]; TOKENS];
            for word in 0..8 {
                if TOKENS == 1 && word % 2 == 0 {
                    prefetch_ahead(&self.quants[pair][word]);
                }
                let packed: __m256i = cast(self.quants[pair][word]);
                let halves = [packed, _mm256_srli_epi16::<4>(packed)];
                for half in 0..2 {
                    let weights = _mm256_and_si256(halves[half], nibble);
                    for token in 0..TOKENS {
                        let values = inputs[token].values[16 * pair + 8 * half + word];
                        partial[token][half] =
                            _mm256_add_epi16(partial[token][half], products(weights, values));
                    }
                }
            }
            let scales = each_of_pair(widen(self.scales[pair]));
            for token in 0..TOKENS {
                for half in 0..2 {
                    totals[token] = add_scaled(totals[token], partial[token][half], scales[half]);
                }
            }
        }
        let scale = _mm256_cvtph_ps(cast(self.scale));
        let min_scale = _mm256_cvtph_ps(cast(self.min_scale));
        for token in 0..TOKENS {
            let input = &inputs[token];
            let mins = _mm256_cvtepi32_ps(weigh_sums(&self.mins, &input.sums_of_32));
            let total = _mm256_mul_ps(_mm256_cvtepi32_ps(totals[token]), scale);
            let total = _mm256_fnmadd_ps(mins, min_scale, total);
            sums[token] = _mm256_fmadd_ps(total, _mm256_set1_ps(input.scale), sums[token]);
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Q6Tile {
    scale: [f16; TILE_ROWS],
    /// Keeps the vectors of every tile aligned.
    padding: [u8; 16],
    scales: [FactorPairs; 8],
    low_bits: [[Lanes; 16]; 2],
    high_bits: [[Lanes; 8]; 2],
}

impl Tile for Q6Tile {
    const BLOCK_BYTES: usize = 210;

    fn set_row(&mut self, row: usize, block: &[u8]) {
        interleave(self.low_bits.as_flattened_mut(), row, &block[..128]);
        interleave(self.high_bits.as_flattened_mut(), row, &block[128..192]);
        let pairs: [[i8; 2]; 8] = pod_read_unaligned(&block[192..208]);
        self.scales.iter_mut().zip(pairs).for_each(|(rows, pair)| rows[row] = pair);
        self.scale[row] = pod_read_unaligned(&block[208..]);
    }
}

impl Q6Tile {
    /// Adds each token's products with the eight rows to its sums.
    #[inline]
    #[target_feature(enable = "avx2,fma,f16c")]
    pub(super) fn add_products<const TOKENS: usize>(
        &self,
        inputs: &[InputBlock; TOKENS],
        sums: &mut [__m256; TOKENS],
    ) {
        let mut totals = [_mm256_setzero_si256(); TOKENS];
        for pair in 0..8 {
            if TOKENS == 1 {
                bytemuck::bytes_of(self)[pair * 192..]
                    .iter()
                    .step_by(64)
                    .take(4)
                    .for_each(|it| prefetch_ahead(it));
            }
            let half = pair / 4;
            let quarter = pair % 4;
            let low_shift = _mm256_set1_epi32(4 * (quarter / 2) as i32);
            let high_shift = _mm256_set1_epi32(2 * quarter as i32);
            let weights = |word: usize| {
                let low = cast(self.low_bits[half][8 * (quarter % 2) + word]);
                let low = _mm256_srlv_epi32(low, low_shift);
                let high = _mm256_srlv_epi32(cast(self.high_bits[half][word]), high_shift);
                let high = _mm256_slli_epi32::<4>(_mm256_and_si256(high, _mm256_set1_epi8(3)));
                _mm256_or_si256(_mm256_and_si256(low, _mm256_set1_epi8(0x0f)), high)
            };
            let scales = each_of_pair(widen(self.scales[pair]));
            // Only four products of 6 bits by 8 bits fit 16 bits.
            for step in 0..4 {
                let first = weights(2 * step);
                let second = weights(2 * step + 1);
                for token in 0..TOKENS {
                    let values = &inputs[token].values;
                    let partial = _mm256_add_epi16(
                        products(first, values[8 * pair + 2 * step]),
                        products(second, values[8 * pair + 2 * step + 1]),
                    );
                    totals[token] = add_scaled(totals[token], partial, scales[step / 2]);
                }
            }
        }
        let scale = _mm256_cvtph_ps(cast(self.scale));
        for token in 0..TOKENS {
            // Each weight is stored with 32 added.
            let excess = weigh_sums(&self.scales, &inputs[token].sums_of_16);
            let total = _mm256_sub_epi32(totals[token], _mm256_slli_epi32::<5>(excess));
            let scale = _mm256_mul_ps(scale, _mm256_set1_ps(inputs[token].scale));
            sums[token] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(total), scale, sums[token]);
        }
    }
}

fn interleave(vectors: &mut [Lanes], row: usize, bytes: &[u8]) {
    for (lanes, word) in vectors.iter_mut().zip(bytes.as_chunks().0) {
        lanes[row] = u32::from_le_bytes(*word);
    }
}

/// Multiplies four weights of each row by the same four values, and adds neighbouring products.
#[inline]
#[target_feature(enable = "avx2")]
fn products(weights: __m256i, values: i32) -> __m256i {
    _mm256_maddubs_epi16(weights, _mm256_set1_epi32(values))
}

#[inline]
#[target_feature(enable = "avx2")]
fn add_scaled(total: __m256i, pairs: __m256i, factors: __m256i) -> __m256i {
    _mm256_add_epi32(total, _mm256_madd_epi16(pairs, factors))
}

#[inline]
#[target_feature(enable = "avx2")]
fn widen(pairs: FactorPairs) -> __m256i {
    _mm256_cvtepi8_epi16(cast(pairs))
}

/// Returns each row's first factor twice over, and then its second.
#[inline]
#[target_feature(enable = "avx2")]
fn each_of_pair(pairs: __m256i) -> [__m256i; 2] {
    let first = _mm256_shufflehi_epi16::<0xa0>(_mm256_shufflelo_epi16::<0xa0>(pairs));
    let second = _mm256_shufflehi_epi16::<0xf5>(_mm256_shufflelo_epi16::<0xf5>(pairs));
    [first, second]
}

/// Returns, for each row, the sum of each sub-block's factor times the sum of its inputs.
#[inline]
#[target_feature(enable = "avx2")]
fn weigh_sums<const PAIRS: usize>(factors: &[FactorPairs; PAIRS], sums: &[i32; PAIRS]) -> __m256i {
    let mut total = _mm256_setzero_si256();
    for pair in 0..PAIRS {
        total = add_scaled(total, _mm256_set1_epi32(sums[pair]), widen(factors[pair]));
    }
    total
}
