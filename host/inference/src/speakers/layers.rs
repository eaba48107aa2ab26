//! The parts of CAM++. In every tensor here, time comes first and channels last.

use std::path::Path;

use candle_core::{DType, Result, Tensor, pickle::PthTensors};
use candle_nn::ops::sigmoid;

use crate::{
    convolution::{Convolution, neighbours},
    unusable::{self, damaged},
};

/// How many moments share a mask.
const SEGMENT: usize = 100;

pub(super) struct Checkpoint(PthTensors);

impl Checkpoint {
    pub(super) fn open(path: &Path) -> unusable::Result<Self> {
        Ok(Self(PthTensors::new(path, None)?))
    }

    fn optional(&self, name: &str, part: &str) -> Result<Option<Tensor>> {
        self.0.get(&format!("{name}.{part}"))?.map(|it| it.to_dtype(DType::F32)).transpose()
    }

    fn tensor(&self, name: &str, part: &str) -> unusable::Result<Tensor> {
        self.optional(name, part)?.ok_or_else(|| damaged(format!("it has no tensor {name}.{part}")))
    }

    pub(super) fn convolution(
        &self,
        name: &str,
        stride: usize,
        dilation: usize,
    ) -> unusable::Result<Convolution> {
        Ok(Convolution::new(&self.tensor(name, "weight")?, stride, dilation)?)
    }

    pub(super) fn norm(&self, name: &str) -> unusable::Result<Norm> {
        let mut scale = (self.tensor(name, "running_var")? + 1e-5)?.sqrt()?.recip()?;
        if let Some(weight) = self.optional(name, "weight")? {
            scale = (scale * weight)?;
        }
        let mut shift = (self.tensor(name, "running_mean")? * &scale)?.neg()?;
        if let Some(bias) = self.optional(name, "bias")? {
            shift = (shift + bias)?;
        }
        Ok(Norm { scale, shift })
    }
}

/// Batch normalisation, with its statistics folded in.
pub(super) struct Norm {
    scale: Tensor,
    shift: Tensor,
}

impl Norm {
    pub(super) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        input.broadcast_mul(&self.scale)?.broadcast_add(&self.shift)
    }
}

/// A normalised convolution over time and bands. Its stride is over bands alone.
pub(super) struct Plane {
    /// Outputs by taps in time, taps in bands and inputs.
    weights: Tensor,
    taps: usize,
    stride: usize,
    norm: Norm,
}

impl Plane {
    pub(super) fn read(
        file: &Checkpoint,
        name: &str,
        norm: &str,
        stride: usize,
    ) -> unusable::Result<Self> {
        let weights = file.tensor(name, "weight")?;
        let (.., taps) = weights.dims4()?;
        let weights = weights.permute((0, 3, 2, 1))?.contiguous()?.flatten_from(1)?;
        Ok(Self { weights, taps, stride, norm: file.norm(norm)? })
    }

    pub(super) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let across = neighbours(input, 1, self.taps, self.stride, 1)?.flatten_from(2)?;
        let (moments, bands, width) = across.dims3()?;
        let padded = across.pad_with_zeros(0, self.taps / 2, self.taps / 2)?;
        let mut sum = None;
        for tap in 0..self.taps {
            let weights = self.weights.narrow(1, tap * width, width)?.contiguous()?;
            let part = padded.narrow(0, tap, moments)?.flatten_to(1)?.matmul(&weights.t()?)?;
            sum = Some(sum.map_or(Ok(part.clone()), |sum: Tensor| sum + &part)?);
        }
        let sum = sum.ok_or_else(|| candle_core::Error::msg("a convolution has no taps"))?;
        self.norm.apply(&sum)?.reshape((moments, bands, ()))
    }
}

pub(super) struct Residual {
    first: Plane,
    second: Plane,
    shortcut: Option<Plane>,
}

impl Residual {
    pub(super) fn read(
        file: &Checkpoint,
        name: &str,
        halves_bands: bool,
    ) -> unusable::Result<Self> {
        let plane = |weights, norm, stride| {
            Plane::read(file, &format!("{name}.{weights}"), &format!("{name}.{norm}"), stride)
        };
        Ok(Self {
            first: plane("conv1", "bn1", if halves_bands { 2 } else { 1 })?,
            second: plane("conv2", "bn2", 1)?,
            shortcut: halves_bands.then(|| plane("shortcut.0", "shortcut.1", 2)).transpose()?,
        })
    }

    pub(super) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let passed = self.shortcut.as_ref().map_or(Ok(input.clone()), |it| it.apply(input))?;
        (self.second.apply(&self.first.apply(input)?.relu()?)? + passed)?.relu()
    }
}

/// Makes new channels from all earlier ones, and masks them by what the sound around is like.
pub(super) struct Dense {
    before: Norm,
    narrowed: Convolution,
    after: Norm,
    local: Convolution,
    mask: [(Convolution, Tensor); 2],
}

impl Dense {
    pub(super) fn read(file: &Checkpoint, name: &str, dilation: usize) -> unusable::Result<Self> {
        let mask = |number| -> unusable::Result<_> {
            let name = format!("{name}.cam_layer.linear{number}");
            Ok((file.convolution(&name, 1, 1)?, file.tensor(&name, "bias")?))
        };
        Ok(Self {
            before: file.norm(&format!("{name}.nonlinear1.batchnorm"))?,
            narrowed: file.convolution(&format!("{name}.linear1"), 1, 1)?,
            after: file.norm(&format!("{name}.nonlinear2.batchnorm"))?,
            local: file.convolution(&format!("{name}.cam_layer.linear_local"), 1, dilation)?,
            mask: [mask(1)?, mask(2)?],
        })
    }

    pub(super) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let narrowed = self.narrowed.apply(&self.before.apply(input)?.relu()?)?;
        let (state, length) = (self.after.apply(&narrowed)?.relu()?, input.dim(0)?);
        let mean = |start| state.narrow(0, start, SEGMENT.min(length - start))?.mean(0);
        let means: Vec<_> = (0..length).step_by(SEGMENT).map(mean).collect::<Result<_>>()?;
        let context = Tensor::stack(&means, 0)?.broadcast_add(&state.mean(0)?)?;

        let [first, second] = &self.mask;
        let step =
            |(weights, bias): &(Convolution, _), input| weights.apply(&input)?.broadcast_add(bias);
        let masks = sigmoid(&step(second, step(first, context)?.relu()?)?)?;
        let segments =
            Tensor::from_iter((0..length).map(|it| (it / SEGMENT) as u32), input.device())?;
        self.local.apply(&state)? * masks.index_select(&segments, 0)?
    }
}
