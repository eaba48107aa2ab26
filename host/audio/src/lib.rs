//! Audio decoding, resampling and voice activity detection, with no knowledge of the bus or of
//! models.
//!
//! Samples are mono floats from -1 to 1, at [`INPUT_SAMPLE_RATE`] unless a function says otherwise.

mod decode;
#[cfg(feature = "cpal")]
mod microphone;
mod pcm;
mod resample;
#[cfg(test)]
mod tests;
mod vad;

pub use decode::{Recording, decode};
#[cfg(feature = "cpal")]
pub use microphone::Microphone;
pub use pcm::{from_pcm, to_pcm, to_wav};
pub use resample::resample;
pub use vad::{VadSegmenter, speech_segments};

/// The sample rate that Whisper, CAM++ and the voice activity detector all take.
pub const INPUT_SAMPLE_RATE: u32 = 16_000;
/// The sample rate of the Realtime API in both directions, and of all playback.
pub const OUTPUT_SAMPLE_RATE: u32 = 24_000;

/// Returns the duration of samples at [`INPUT_SAMPLE_RATE`].
pub fn seconds(samples: &[f32]) -> f64 {
    samples.len() as f64 / f64::from(INPUT_SAMPLE_RATE)
}
