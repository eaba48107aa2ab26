//! Log-mel spectrograms of 16 kHz samples, in the form that each model was trained on.

use std::f32::consts::TAU;

use realfft::RealFftPlanner;

use crate::error::{Result, damaged};

pub(crate) const SAMPLE_RATE: usize = 16_000;
/// A frame is 25 ms.
pub(crate) const FRAME_SAMPLES: usize = 400;
/// A hop is 10 ms.
pub(crate) const HOP_SAMPLES: usize = 160;
const NYQUIST_HZ: f32 = SAMPLE_RATE as f32 / 2.0;

/// Returns a row of `bands` for each hop, with Whisper's Hann window, Slaney mel scale and range.
pub(crate) fn whisper_log_mel(samples: &[f32], hops: usize, bands: usize) -> Result<Vec<f32>> {
    let at =
        |index: usize| samples.get(index.abs_diff(FRAME_SAMPLES / 2)).copied().unwrap_or_default();
    let window: Vec<_> = (0..FRAME_SAMPLES).map(|index| hann(index, FRAME_SAMPLES)).collect();
    let frames = (0..hops).map(|hop| {
        window.iter().zip(hop * HOP_SAMPLES..).map(|(weight, index)| weight * at(index)).collect()
    });
    let step = slaney_mel(NYQUIST_HZ) / (bands + 1) as f32;
    let weight = |band: usize, hertz| {
        let corners = [0, 1, 2].map(|corner| slaney_hertz((band + corner) as f32 * step));
        triangle(corners, hertz) * 2.0 / (corners[2] - corners[0])
    };
    let energies = energies(frames, FRAME_SAMPLES, bands, weight)?;
    let levels: Vec<_> = energies.iter().map(|energy| energy.max(1e-10).log10()).collect();
    let floor = levels.iter().copied().fold(f32::MIN, f32::max) - 8.0;
    Ok(levels.iter().map(|level| (level.max(floor) + 4.0) / 4.0).collect())
}

/// Returns a row of `bands` for each whole frame: Kaldi's filter banks, with no dither.
pub(crate) fn kaldi_fbank(samples: &[f32], bands: usize) -> Result<Vec<f32>> {
    const PRE_EMPHASIS: f32 = 0.97;
    let povey: Vec<_> =
        (0..FRAME_SAMPLES).map(|index| hann(index, FRAME_SAMPLES - 1).powf(0.85)).collect();
    let frames = samples.windows(FRAME_SAMPLES).step_by(HOP_SAMPLES).map(|frame| {
        let mean = frame.iter().sum::<f32>() / FRAME_SAMPLES as f32;
        let emphasized = |index: usize| {
            (frame[index] - mean) - PRE_EMPHASIS * (frame[index.saturating_sub(1)] - mean)
        };
        povey.iter().enumerate().map(|(index, weight)| weight * emphasized(index)).collect()
    });
    let mel = |hertz: f32| 1127.0 * (hertz / 700.0).ln_1p();
    let lowest = mel(20.0);
    let step = (mel(NYQUIST_HZ) - mel(20.0)) / (bands + 1) as f32;
    let weight = |band: usize, hertz| {
        triangle([0, 1, 2].map(|corner| lowest + (band + corner) as f32 * step), mel(hertz))
    };
    let energies = energies(frames, FRAME_SAMPLES.next_power_of_two(), bands, weight)?;
    Ok(energies.iter().map(|energy| energy.max(f32::EPSILON).ln()).collect())
}

/// Frames are padded to `size`. `weight` says how much of a frequency counts towards a band.
fn energies(
    frames: impl Iterator<Item = Vec<f32>>,
    size: usize,
    bands: usize,
    weight: impl Fn(usize, f32) -> f32,
) -> Result<Vec<f32>> {
    let transform = RealFftPlanner::<f32>::new().plan_fft_forward(size);
    let mut spectrum = transform.make_output_vec();
    let filter = |band| {
        let weights =
            (0..=size / 2).map(|bin| (bin, weight(band, (bin * SAMPLE_RATE) as f32 / size as f32)));
        weights.filter(|(_, weight)| *weight > 0.0).collect()
    };
    let filters: Vec<Vec<_>> = (0..bands).map(filter).collect();
    let mut rows = Vec::new();
    for mut frame in frames {
        frame.resize(size, 0.0);
        transform.process(&mut frame, &mut spectrum).map_err(damaged)?;
        rows.extend(filters.iter().map(|filter| {
            filter.iter().map(|(bin, weight)| weight * spectrum[*bin].norm_sqr()).sum::<f32>()
        }));
    }
    Ok(rows)
}

fn hann(index: usize, period: usize) -> f32 {
    0.5 - 0.5 * (TAU * index as f32 / period as f32).cos()
}

fn triangle([left, peak, right]: [f32; 3], at: f32) -> f32 {
    ((at - left) / (peak - left)).min((right - at) / (right - peak)).max(0.0)
}

/// Slaney's scale is linear up to 15 at 1 kHz, and then adds 27 for each factor of 6.4.
fn slaney_mel(hertz: f32) -> f32 {
    if hertz < 1000.0 { hertz * 0.015 } else { 15.0 + 27.0 * (hertz / 1000.0).log(6.4) }
}

fn slaney_hertz(mel: f32) -> f32 {
    if mel < 15.0 { mel / 0.015 } else { 1000.0 * 6.4_f32.powf((mel - 15.0) / 27.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tone_is_loudest_in_the_band_of_its_frequency() {
        let tone: Vec<_> =
            (0..SAMPLE_RATE).map(|at| (TAU * at as f32 / 16.0).sin() / 2.0).collect();
        let loudest = |rows: Vec<f32>| {
            let bands = rows[80 * 50..][..80].iter().enumerate();
            bands.max_by(|a, b| a.1.total_cmp(b.1)).unwrap().0
        };
        // 1 kHz is 15 of Slaney's 45.2 mels, and 968 of the 2,808 that Kaldi's bands cover.
        assert_eq!(loudest(whisper_log_mel(&tone, 100, 80).unwrap()), 26);
        assert_eq!(loudest(kaldi_fbank(&tone, 80).unwrap()), 27);
    }
}
