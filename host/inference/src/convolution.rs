//! Convolution over time as one product, which Candle does on every core.

use candle_core::{Result, Tensor};

/// Takes and gives a row for each moment.
pub(crate) struct Convolution {
    /// Outputs by taps and inputs.
    weights: Tensor,
    taps: usize,
    stride: usize,
    dilation: usize,
}

impl Convolution {
    /// `weights` are outputs by inputs by taps, as PyTorch keeps them.
    pub(crate) fn new(weights: &Tensor, stride: usize, dilation: usize) -> Result<Self> {
        let (_, _, taps) = weights.dims3()?;
        let weights = weights.transpose(1, 2)?.contiguous()?.flatten_from(1)?;
        Ok(Self { weights, taps, stride, dilation })
    }

    /// Each end is padded with zeros, so that only the stride changes the number of rows.
    pub(crate) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let gathered = neighbours(input, 0, self.taps, self.stride, self.dilation)?;
        gathered.flatten_from(1)?.matmul(&self.weights.t()?)
    }
}

/// Replaces each `stride`th place along an axis by the `taps` around it, as a new axis after it.
pub(crate) fn neighbours(
    input: &Tensor,
    axis: usize,
    taps: usize,
    stride: usize,
    dilation: usize,
) -> Result<Tensor> {
    if (taps, stride) == (1, 1) {
        return input.unsqueeze(axis + 1);
    }
    let (length, reach) = (input.dim(axis)?, taps / 2 * dilation);
    let around = |place| (0..taps).map(move |tap| (place + tap * dilation) as u32);
    let places = Tensor::from_iter((0..length).step_by(stride).flat_map(around), input.device())?;
    let mut shape = input.dims().to_vec();
    shape.splice(axis..=axis, [length.div_ceil(stride), taps]);
    input
        .pad_with_zeros(axis, reach, reach)?
        .contiguous()?
        .index_select(&places, axis)?
        .reshape(shape)
}

#[cfg(test)]
mod tests {
    use candle_core::Device::Cpu;

    use super::*;

    #[test]
    fn result_is_that_of_candles_own_convolution() {
        let input = Tensor::randn(0_f32, 1.0, (11, 4), &Cpu).unwrap();
        for (taps, stride, dilation) in [(1, 1, 1), (3, 1, 2), (5, 2, 1), (1, 2, 1)] {
            let weights = Tensor::randn(0_f32, 1.0, (3, 4, taps), &Cpu).unwrap();
            let ours = Convolution::new(&weights, stride, dilation).unwrap().apply(&input).unwrap();
            let batch = input.t().unwrap().contiguous().unwrap().unsqueeze(0).unwrap();
            let theirs = batch.conv1d(&weights, taps / 2 * dilation, stride, dilation, 1).unwrap();
            let error = (ours - theirs.squeeze(0).unwrap().t().unwrap()).unwrap().abs().unwrap();
            assert!(error.max_all().unwrap().to_scalar::<f32>().unwrap() < 1e-4, "{taps} taps");
        }
    }
}
