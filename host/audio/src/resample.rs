//! Sample rate conversion.

use std::ops::RangeInclusive;

use agentos_protocol::{Code, Failure};
use rubato::{
    Async, FixedAsync, Resampler as _, SincInterpolationParameters, WindowFunction,
    audioadapter_buffers::direct::InterleavedSlice,
};

/// A damaged header can claim any rate, and an extreme one would take all memory.
const SUPPORTED_RATES: RangeInclusive<u32> = 1_000..=768_000;
const CHUNK_SAMPLES: usize = 512;
/// The filter is long enough to keep frequencies above the new rate's range from aliasing into
/// speech.
const FILTER_LENGTH: usize = 256;

/// A streaming resampler.
pub(crate) struct Resampler {
    /// The sinc filter, or `None` when the rates are the same.
    filter: Option<Async<f32>>,
    ratio: f64,
    pending_input: Vec<f32>,
    /// The output samples that the filter has yet to produce before the first real one.
    delay: usize,
    /// The samples still to be output, at the new rate.
    pending_output: f64,
}

impl Resampler {
    pub(crate) fn new(from: u32, to: u32) -> Result<Self, Failure> {
        if !SUPPORTED_RATES.contains(&from) {
            let (min, max) = SUPPORTED_RATES.into_inner();
            let problem = format!("its sample rate is {from} Hz, outside {min} to {max}");
            return Err(Failure::new(Code::LIMIT, problem));
        }
        let ratio = f64::from(to) / f64::from(from);
        let parameters = SincInterpolationParameters::new(FILTER_LENGTH, WindowFunction::Blackman2);
        let filter =
            || Async::new_sinc(ratio, 1.0, &parameters, CHUNK_SAMPLES, 1, FixedAsync::Input);
        let filter = (from != to).then(filter).transpose().map_err(Failure::failed)?;
        let delay = filter.as_ref().map_or(0, Async::output_delay);
        Ok(Self { filter, ratio, pending_input: Vec::new(), delay, pending_output: 0.0 })
    }

    /// Resamples `samples`, and appends all that is ready to `output`.
    pub(crate) fn push(&mut self, samples: &[f32], output: &mut Vec<f32>) -> Result<(), Failure> {
        let Some(filter) = &mut self.filter else {
            output.extend(samples);
            return Ok(());
        };
        self.pending_input.extend(samples);
        self.pending_output += samples.len() as f64 * self.ratio;
        let capacity = filter.output_frames_max();
        let mut resampled = vec![0.0; capacity];
        for chunk in self.pending_input.chunks_exact(CHUNK_SAMPLES) {
            let input = InterleavedSlice::new(chunk, 1, CHUNK_SAMPLES).map_err(Failure::failed)?;
            let mut into =
                InterleavedSlice::new_mut(&mut resampled, 1, capacity).map_err(Failure::failed)?;
            let (_, count) =
                filter.process_into_buffer(&input, &mut into, None).map_err(Failure::failed)?;
            let skipped = self.delay.min(count);
            output.extend(&resampled[skipped..count]);
            self.delay -= skipped;
            self.pending_output -= (count - skipped) as f64;
        }
        self.pending_input.drain(..self.pending_input.len() / CHUNK_SAMPLES * CHUNK_SAMPLES);
        Ok(())
    }

    /// Flushes the filter into `output`.
    pub(crate) fn finish(mut self, output: &mut Vec<f32>) -> Result<(), Failure> {
        let length = output.len() + self.pending_output.round() as usize;
        while output.len() < length {
            self.push(&[0.0; CHUNK_SAMPLES], output)?;
        }
        output.truncate(length);
        Ok(())
    }
}

/// Converts samples to another rate, keeping their duration.
pub fn resample(samples: &[f32], from: u32, to: u32) -> Result<Vec<f32>, Failure> {
    let mut resampler = Resampler::new(from, to)?;
    let mut output = Vec::new();
    resampler.push(samples, &mut output)?;
    resampler.finish(&mut output).map(|()| output)
}
