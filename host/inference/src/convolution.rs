//! Convolution over time as one matrix multiplication, which Candle runs on every core.

use candle_core::{Result, Tensor};

/// A 1-D convolution whose input and output have a row for each time step.
pub(crate) struct Conv1d {
    /// The shape is `(out_channels, kernel_size * in_channels)`.
    weights: Tensor,
    kernel_size: usize,
    stride: usize,
    dilation: usize,
}

impl Conv1d {
    /// Takes `weights` in PyTorch's shape, `(out_channels, in_channels, kernel_size)`.
    pub(crate) fn new(weights: &Tensor, stride: usize, dilation: usize) -> Result<Self> {
        let (_, _, kernel_size) = weights.dims3()?;
        let weights = weights.transpose(1, 2)?.contiguous()?.flatten_from(1)?;
        Ok(Self { weights, kernel_size, stride, dilation })
    }

    /// Each end is padded with zeros, so that only the stride changes the number of rows.
    pub(crate) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let gathered = unfold(input, 0, self.kernel_size, self.stride, self.dilation)?;
        gathered.flatten_from(1)?.matmul(&self.weights.t()?)
    }
}

/// Replaces every `stride`th position along an axis with the `kernel_size` positions around it, as
/// a new axis after it.
pub(crate) fn unfold(
    input: &Tensor,
    axis: usize,
    kernel_size: usize,
    stride: usize,
    dilation: usize,
) -> Result<Tensor> {
    if (kernel_size, stride) == (1, 1) {
        return input.unsqueeze(axis + 1);
    }
    let length = input.dim(axis)?;
    let padding = kernel_size / 2 * dilation;
    let around = |position| (0..kernel_size).map(move |tap| (position + tap * dilation) as u32);
    let positions =
        Tensor::from_iter((0..length).step_by(stride).flat_map(around), input.device())?;
    let mut shape = input.dims().to_vec();
    shape.splice(axis..=axis, [length.div_ceil(stride), kernel_size]);
    input
        .pad_with_zeros(axis, padding, padding)?
        .contiguous()?
        .index_select(&positions, axis)?
        .reshape(shape)
}

#[cfg(test)]
mod tests {
    use candle_core::Device::Cpu;

    use super::*;

    #[test]
    fn result_is_that_of_candles_own_convolution() {
        let input = Tensor::randn(0_f32, 1.0, (11, 4), &Cpu).unwrap();
        for (kernel_size, stride, dilation) in [(1, 1, 1), (3, 1, 2), (5, 2, 1), (1, 2, 1)] {
            let weights = Tensor::randn(0_f32, 1.0, (3, 4, kernel_size), &Cpu).unwrap();
            let ours = Conv1d::new(&weights, stride, dilation).unwrap().apply(&input).unwrap();
            let batch = input.t().unwrap().contiguous().unwrap().unsqueeze(0).unwrap();
            let theirs =
                batch.conv1d(&weights, kernel_size / 2 * dilation, stride, dilation, 1).unwrap();
            let error = (ours - theirs.squeeze(0).unwrap().t().unwrap()).unwrap().abs().unwrap();
            assert!(
                error.max_all().unwrap().to_scalar::<f32>().unwrap() < 1e-4,
                "{kernel_size} taps"
            );
        }
    }
}
