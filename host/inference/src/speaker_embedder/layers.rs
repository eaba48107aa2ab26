//! The parts of CAM++. In every tensor here, time comes first and channels last.

use std::path::Path;

use candle_core::{DType, Result, Tensor, pickle::PthTensors};
use candle_nn::ops::sigmoid;

use crate::{
    convolution::{Conv1d, unfold},
    error::{self, damaged},
};

/// The number of time steps that share a mask.
const SEGMENT_FRAMES: usize = 100;

pub(super) struct Checkpoint(PthTensors);

impl Checkpoint {
    pub(super) fn open(path: &Path) -> error::Result<Self> {
        Ok(Self(PthTensors::new(path, None)?))
    }

    fn optional(&self, name: &str, part: &str) -> Result<Option<Tensor>> {
        self.0.get(&format!("{name}.{part}"))?.map(|it| it.to_dtype(DType::F32)).transpose()
    }

    fn tensor(&self, name: &str, part: &str) -> error::Result<Tensor> {
        self.optional(name, part)?.ok_or_else(|| damaged(format!("it has no tensor {name}.{part}")))
    }

    pub(super) fn convolution(
        &self,
        name: &str,
        stride: usize,
        dilation: usize,
    ) -> error::Result<Conv1d> {
        Ok(Conv1d::new(&self.tensor(name, "weight")?, stride, dilation)?)
    }

    pub(super) fn norm(&self, name: &str) -> error::Result<BatchNorm> {
        let mut scale = (self.tensor(name, "running_var")? + 1e-5)?.sqrt()?.recip()?;
        if let Some(weight) = self.optional(name, "weight")? {
            scale = (scale * weight)?;
        }
        let mut shift = (self.tensor(name, "running_mean")? * &scale)?.neg()?;
        if let Some(bias) = self.optional(name, "bias")? {
            shift = (shift + bias)?;
        }
        Ok(BatchNorm { scale, shift })
    }
}

/// Batch normalisation, with its statistics folded in.
pub(super) struct BatchNorm {
    scale: Tensor,
    shift: Tensor,
}

impl BatchNorm {
    pub(super) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        input.broadcast_mul(&self.scale)?.broadcast_add(&self.shift)
    }
}

/// A 2-D convolution over time and frequency, with batch normalisation. The stride applies to
/// frequency alone.
pub(super) struct Conv2dBn {
    /// The shape is `(out_channels, time kernel * frequency kernel * in_channels)`.
    weights: Tensor,
    kernel_size: usize,
    stride: usize,
    norm: BatchNorm,
}

impl Conv2dBn {
    pub(super) fn read(
        file: &Checkpoint,
        name: &str,
        norm: &str,
        stride: usize,
    ) -> error::Result<Self> {
        let weights = file.tensor(name, "weight")?;
        let (.., kernel_size) = weights.dims4()?;
        let weights = weights.permute((0, 3, 2, 1))?.contiguous()?.flatten_from(1)?;
        Ok(Self { weights, kernel_size, stride, norm: file.norm(norm)? })
    }

    pub(super) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let across = unfold(input, 1, self.kernel_size, self.stride, 1)?.flatten_from(2)?;
        let (frames, bands, width) = across.dims3()?;
        let padded = across.pad_with_zeros(0, self.kernel_size / 2, self.kernel_size / 2)?;
        let mut sum = None;
        for tap in 0..self.kernel_size {
            let weights = self.weights.narrow(1, tap * width, width)?.contiguous()?;
            let part = padded.narrow(0, tap, frames)?.flatten_to(1)?.matmul(&weights.t()?)?;
            sum = Some(sum.map_or(Ok(part.clone()), |sum: Tensor| sum + &part)?);
        }
        let sum = sum.ok_or_else(|| candle_core::Error::msg("a convolution has no taps"))?;
        self.norm.apply(&sum)?.reshape((frames, bands, ()))
    }
}

pub(super) struct ResidualBlock {
    first: Conv2dBn,
    second: Conv2dBn,
    shortcut: Option<Conv2dBn>,
}

impl ResidualBlock {
    pub(super) fn read(file: &Checkpoint, name: &str, halves_bands: bool) -> error::Result<Self> {
        let conv = |weights, norm, stride| {
            Conv2dBn::read(file, &format!("{name}.{weights}"), &format!("{name}.{norm}"), stride)
        };
        Ok(Self {
            first: conv("conv1", "bn1", if halves_bands { 2 } else { 1 })?,
            second: conv("conv2", "bn2", 1)?,
            shortcut: halves_bands.then(|| conv("shortcut.0", "shortcut.1", 2)).transpose()?,
        })
    }

    pub(super) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let passed = self.shortcut.as_ref().map_or(Ok(input.clone()), |it| it.apply(input))?;
        (self.second.apply(&self.first.apply(input)?.relu()?)? + passed)?.relu()
    }
}

/// A dense TDNN layer: it makes new channels from all earlier ones, with context-aware masking.
pub(super) struct DenseTdnnLayer {
    input_norm: BatchNorm,
    bottleneck: Conv1d,
    bottleneck_norm: BatchNorm,
    local: Conv1d,
    mask: [(Conv1d, Tensor); 2],
}

impl DenseTdnnLayer {
    pub(super) fn read(file: &Checkpoint, name: &str, dilation: usize) -> error::Result<Self> {
        let mask = |number| -> error::Result<_> {
            let name = format!("{name}.cam_layer.linear{number}");
            Ok((file.convolution(&name, 1, 1)?, file.tensor(&name, "bias")?))
        };
        Ok(Self {
            input_norm: file.norm(&format!("{name}.nonlinear1.batchnorm"))?,
            bottleneck: file.convolution(&format!("{name}.linear1"), 1, 1)?,
            bottleneck_norm: file.norm(&format!("{name}.nonlinear2.batchnorm"))?,
            local: file.convolution(&format!("{name}.cam_layer.linear_local"), 1, dilation)?,
            mask: [mask(1)?, mask(2)?],
        })
    }

    pub(super) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let bottleneck = self.bottleneck.apply(&self.input_norm.apply(input)?.relu()?)?;
        let state = self.bottleneck_norm.apply(&bottleneck)?.relu()?;
        let length = input.dim(0)?;
        let mean = |start| state.narrow(0, start, SEGMENT_FRAMES.min(length - start))?.mean(0);
        let means: Vec<_> = (0..length).step_by(SEGMENT_FRAMES).map(mean).collect::<Result<_>>()?;
        let context = Tensor::stack(&means, 0)?.broadcast_add(&state.mean(0)?)?;

        let [first, second] = &self.mask;
        let step =
            |(weights, bias): &(Conv1d, _), input| weights.apply(&input)?.broadcast_add(bias);
        let masks = sigmoid(&step(second, step(first, context)?.relu()?)?)?;
        let segments =
            Tensor::from_iter((0..length).map(|it| (it / SEGMENT_FRAMES) as u32), input.device())?;
        self.local.apply(&state)? * masks.index_select(&segments, 0)?
    }
}
