//! Matrix multiplication for a single token, which is nearly all the time that generating one
//! takes.
//!
//! Candle does this on one thread, which cannot use all of the memory bandwidth. Candle also reads
//! `/proc/cpuinfo` each time, and on a machine with many cores that takes longer than the product.

use candle_core::{CpuStorage, Device, Result, Storage, Tensor};
use rayon::prelude::*;

/// The number of separate sums, which the compiler keeps in vector registers.
const LANES: usize = 32;
const HALF_LANES: usize = LANES / 2;
/// Less work than this is not worth handing to another thread.
const MIN_ELEMENTS_PER_THREAD: usize = 1 << 15;
/// A single token has one row, or one for each head that shares keys. Candle is faster with more.
const MAX_ROWS: usize = 8;

/// Multiplies `left` by the transpose of `right`. Both are `(batch, rows, width)`.
pub(crate) fn mul_transposed(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let (_, length, width) = right.dims3()?;
    let product = each_row(left, right, [width, length], |row, matrix, results| {
        let pairs = results.par_iter_mut().zip(matrix.par_chunks_exact(width));
        pairs
            .with_min_len(MIN_ELEMENTS_PER_THREAD.div_ceil(width))
            .for_each(|(sum, other)| *sum = dot(row, other));
    });
    product?.map_or_else(|| left.matmul(&right.t()?), Ok)
}

/// Multiplies `left` by `right`. Both are `(batch, rows, width)`.
pub(crate) fn mul(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let (_, length, width) = right.dims3()?;
    let product = each_row(left, right, [length, width], |row, matrix, results| {
        for (factor, other) in row.iter().zip(matrix.chunks_exact(width)) {
            results.iter_mut().zip(other).for_each(|(sum, number)| *sum += factor * number);
        }
    });
    product?.map_or_else(|| left.matmul(right), Ok)
}

/// Calls `fill` with each row of `left`, its batch of `right`, and zeroed results. Returns `None`
/// to leave the product to Candle, which also reports mismatched shapes.
fn each_row(
    left: &Tensor,
    right: &Tensor,
    [inputs, outputs]: [usize; 2],
    fill: impl Fn(&[f32], &[f32], &mut [f32]) + Sync,
) -> Result<Option<Tensor>> {
    let (batches, rows, found) = left.dims3()?;
    let (others, length, width) = right.dims3()?;
    let (storage, layout) = right.storage_and_layout();
    let (Storage::Cpu(CpuStorage::F32(numbers)), &[stride, row_stride, 1]) =
        (&*storage, layout.stride())
    else {
        return Ok(None);
    };
    if rows > MAX_ROWS
        || (found, others, row_stride) != (inputs, batches, width)
        || length * width == 0
    {
        return Ok(None);
    }
    let left = left.flatten_all()?.to_vec1()?;
    let mut results = vec![0.0; batches * rows * outputs];
    let pairs = left.par_chunks_exact(inputs).zip(results.par_chunks_exact_mut(outputs));
    let pairs = pairs.enumerate().with_min_len(MIN_ELEMENTS_PER_THREAD.div_ceil(length * width));
    pairs.for_each(|(index, (row, results))| {
        let start = layout.start_offset() + index / rows * stride;
        fill(row, &numbers[start..start + length * width], results);
    });
    Tensor::from_vec(results, (batches, rows, outputs), &Device::Cpu).map(Some)
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (left, left_rest) = left.as_chunks::<LANES>();
    let (right, right_rest) = right.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(left, right)| left * right);
    horizontal_sum(sums) + rest.sum::<f32>()
}

/// Sums pairwise, since one long chain of additions would take as long as a whole row's products.
fn horizontal_sum(mut sums: [f32; LANES]) -> f32 {
    for lane in 0..HALF_LANES {
        sums[lane] += sums[lane + HALF_LANES];
    }
    let quarter =
        |start: usize| sums[start] + sums[start + 4] + (sums[start + 8] + sums[start + 12]);
    quarter(0) + quarter(1) + (quarter(2) + quarter(3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_match_candles_on_part_of_a_larger_tensor() {
        let random =
            |shape: (usize, usize, usize)| Tensor::randn(0_f32, 1.0, shape, &Device::Cpu).unwrap();
        let right = random((2, 900, 45)).narrow(1, 0, 801).unwrap();
        let narrow = random((2, 3, 45));
        let wide = random((2, 3, 801));
        for (ours, candles) in [
            (mul_transposed(&narrow, &right), narrow.matmul(&right.t().unwrap())),
            (mul(&wide, &right), wide.matmul(&right)),
        ] {
            let max_error =
                (ours.unwrap() - candles.unwrap()).unwrap().abs().unwrap().max_all().unwrap();
            assert!(max_error.to_scalar::<f32>().unwrap() < 1e-3);
        }
        assert!(mul(&narrow, &right).is_err());
    }
}
