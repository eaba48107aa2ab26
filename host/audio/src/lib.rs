//! Sound as numbers. It knows nothing of the bus or of models.
//!
//! Samples are one channel of floats from -1 to 1, at [`HEARING_RATE`] unless a function says so.

mod decode;
#[cfg(feature = "cpal")]
mod microphone;
mod pcm;
mod resample;
#[cfg(test)]
mod tests;
mod utterances;

pub use decode::{Recording, decode};
#[cfg(feature = "cpal")]
pub use microphone::Microphone;
pub use pcm::{from_pcm, to_pcm, to_wav};
pub use resample::resample;
pub use utterances::{Cutter, speech_in};

/// What Whisper, CAM++ and the voice detector all take.
pub const HEARING_RATE: u32 = 16_000;
/// What the Realtime API takes and gives. Every reply is played at it.
pub const SPEAKING_RATE: u32 = 24_000;

/// How long samples last.
pub fn seconds(samples: &[f32]) -> f64 {
    samples.len() as f64 / f64::from(HEARING_RATE)
}
