//! From one sample rate to another.

use std::ops::RangeInclusive;

use agentos_protocol::{Code, Failure};
use rubato::{
    Async, FixedAsync, Resampler as _, SincInterpolationParameters, WindowFunction,
    audioadapter_buffers::direct::InterleavedSlice,
};

/// A damaged header can claim any rate, and an extreme one would take all memory.
const RATES: RangeInclusive<u32> = 1_000..=768_000;
const CHUNK: usize = 512;
/// Long enough to keep what is above the new rate's range from folding back into speech.
const FILTER_LENGTH: usize = 256;

/// Works on a stream, a piece at a time.
pub(crate) struct Resampler {
    /// `None` when the rates are the same.
    filter: Option<Async<f32>>,
    ratio: f64,
    waiting: Vec<f32>,
    /// What the filter has yet to give before the first real sample.
    delay: usize,
    /// In the new rate's samples.
    owed: f64,
}

impl Resampler {
    pub(crate) fn new(from: u32, to: u32) -> Result<Self, Failure> {
        if !RATES.contains(&from) {
            let (least, most) = RATES.into_inner();
            let problem = format!("its sample rate is {from} Hz, outside {least} to {most}");
            return Err(Failure::new(Code::LIMIT, problem));
        }
        let ratio = f64::from(to) / f64::from(from);
        let shape = SincInterpolationParameters::new(FILTER_LENGTH, WindowFunction::Blackman2);
        let filter = || Async::new_sinc(ratio, 1.0, &shape, CHUNK, 1, FixedAsync::Input);
        let filter = (from != to).then(filter).transpose().map_err(Failure::failed)?;
        let delay = filter.as_ref().map_or(0, Async::output_delay);
        Ok(Self { filter, ratio, waiting: Vec::new(), delay, owed: 0.0 })
    }

    /// Adds to `output` all that is ready.
    pub(crate) fn push(&mut self, samples: &[f32], output: &mut Vec<f32>) -> Result<(), Failure> {
        let Some(filter) = &mut self.filter else {
            output.extend(samples);
            return Ok(());
        };
        self.waiting.extend(samples);
        self.owed += samples.len() as f64 * self.ratio;
        let room = filter.output_frames_max();
        let mut made = vec![0.0; room];
        for chunk in self.waiting.chunks_exact(CHUNK) {
            let input = InterleavedSlice::new(chunk, 1, CHUNK).map_err(Failure::failed)?;
            let mut into =
                InterleavedSlice::new_mut(&mut made, 1, room).map_err(Failure::failed)?;
            let (_, count) =
                filter.process_into_buffer(&input, &mut into, None).map_err(Failure::failed)?;
            let skipped = self.delay.min(count);
            output.extend(&made[skipped..count]);
            self.delay -= skipped;
            self.owed -= (count - skipped) as f64;
        }
        self.waiting.drain(..self.waiting.len() / CHUNK * CHUNK);
        Ok(())
    }

    /// Adds what the filter still holds.
    pub(crate) fn finish(mut self, output: &mut Vec<f32>) -> Result<(), Failure> {
        let length = output.len() + self.owed.round() as usize;
        while output.len() < length {
            self.push(&[0.0; CHUNK], output)?;
        }
        output.truncate(length);
        Ok(())
    }
}

/// The same sound, as long as before, at another rate.
pub fn resample(samples: &[f32], from: u32, to: u32) -> Result<Vec<f32>, Failure> {
    let (mut resampler, mut output) = (Resampler::new(from, to)?, Vec::new());
    resampler.push(samples, &mut output)?;
    resampler.finish(&mut output).map(|()| output)
}
