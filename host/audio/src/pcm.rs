//! Signed 16-bit little-endian samples, bare or in a WAV file.

/// Converts 16-bit PCM to samples, ignoring an odd last byte.
pub fn from_pcm(bytes: &[u8]) -> Vec<f32> {
    let pairs = bytes.as_chunks().0.iter();
    pairs.map(|pair| f32::from(i16::from_le_bytes(*pair)) / 32_768.0).collect()
}

/// Converts samples to 16-bit PCM, clipping any that are out of range.
pub fn to_pcm(samples: &[f32]) -> Vec<u8> {
    samples.iter().flat_map(|sample| ((sample * 32_768.0).round() as i16).to_le_bytes()).collect()
}

/// Encodes samples as a mono WAV file.
pub fn to_wav(samples: &[f32], rate: u32) -> Vec<u8> {
    const UNCOMPRESSED: u16 = 1;
    let data = to_pcm(samples);
    let channels = 1_u16;
    let bytes_per_sample = 2_u16;
    let size = u32::try_from(data.len()).unwrap_or(u32::MAX);
    let pieces: [&[u8]; 13] = [
        b"RIFF",
        &size.saturating_add(36).to_le_bytes(),
        b"WAVEfmt ",
        &16_u32.to_le_bytes(),
        &UNCOMPRESSED.to_le_bytes(),
        &channels.to_le_bytes(),
        &rate.to_le_bytes(),
        &(rate * u32::from(bytes_per_sample)).to_le_bytes(),
        &bytes_per_sample.to_le_bytes(),
        &(8 * bytes_per_sample).to_le_bytes(),
        b"data",
        &size.to_le_bytes(),
        &data,
    ];
    pieces.concat()
}
