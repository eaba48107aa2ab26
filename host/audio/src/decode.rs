//! Decodes an audio file. The format is detected from the contents, not the name.

use std::{fs::File, io::ErrorKind, path::Path};

use agentos_protocol::{Code, Failure};
use ruopus::OpusDecoder;
use symphonia::{
    core::{
        codecs::audio::{AudioCodecParameters, AudioDecoder, well_known::CODEC_ID_OPUS},
        errors::Error,
        formats::{FormatReader, TrackType, probe::Hint},
        io::MediaSourceStream,
        packet::Packet,
    },
    default::{get_codecs, get_probe},
};

use crate::resample::Resampler;

/// A recording is held whole, and this much takes 460 MB.
const MAX_DURATION_HOURS: usize = 2;
/// Encoders pad and trim by less than this, so only more counts as missing.
const PADDING_TOLERANCE_SECONDS: f64 = 0.1;
const OPUS_RATE: u32 = 48_000;

/// The decoded audio of a file, as far as it could be read.
pub struct Recording {
    /// The file's channels, mixed down to mono.
    pub samples: Vec<f32>,
    /// True if the file ends early or a part of it is damaged.
    pub incomplete: bool,
}

/// Decodes WAV, FLAC, MP3, Ogg Vorbis or Ogg Opus, and resamples it to `rate`.
pub fn decode(path: &Path, rate: u32) -> Result<Recording, Failure> {
    read(path, rate).map_err(|Failure { code, message, .. }| {
        Failure::new(code, format!("cannot read {}: {message}", path.display()))
    })
}

fn too_long() -> Failure {
    let problem = format!("it is longer than the limit of {MAX_DURATION_HOURS} hours");
    Failure::new(Code::LIMIT, problem).hint("Split it into shorter files.")
}

fn read(path: &Path, rate: u32) -> Result<Recording, Failure> {
    let mut format = open(path)?;
    let track = format.default_track(TrackType::Audio).ok_or_else(unknown_format)?.clone();
    let parameters =
        track.codec_params.as_ref().and_then(|it| it.audio()).ok_or_else(unknown_format)?;
    let source_rate = parameters.sample_rate.ok_or_else(unknown_format)?;
    let mut codec = Codec::new(parameters)?;
    let mut resampler = Resampler::new(source_rate, rate)?;
    let kind = format.format_info().short_name;

    // A piped WAV file claims any length, and so does one that is cut short. Neither has the bytes.
    let bytes = path.metadata().map_or(0, |file| file.len());
    let frame_bytes = parameters.bits_per_sample.unwrap_or(64) / 8
        * parameters.channels.as_ref().map_or(1, |it| it.count() as u32);
    let frames_in_file =
        if kind == "wave" { bytes / u64::from(frame_bytes.max(1)) } else { u64::MAX };
    if track.num_frames.is_some_and(|claimed| {
        claimed.min(frames_in_file) / u64::from(source_rate) > MAX_DURATION_HOURS as u64 * 3600
    }) {
        return Err(too_long());
    }

    // An Ogg reader passes over a damaged page in silence, and then may not find the file's length.
    let mut incomplete = kind == "ogg" && track.num_frames.is_none() && path.is_file();
    let mut samples = Vec::new();
    let mut frames = 0;
    loop {
        let packet = match format.next_packet() {
            Ok(Some(packet)) if packet.track_id == track.id => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            // A WAV file that was written to a pipe claims no length, and ends in this way.
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                incomplete |= kind != "wave";
                break;
            }
            Err(_) => {
                incomplete = true;
                break;
            }
        };
        let Some(mixed) = codec.decode(&packet) else {
            incomplete = true;
            continue;
        };
        frames += mixed.len();
        resampler.push(&mixed, &mut samples)?;
        if samples.len() > MAX_DURATION_HOURS * 3600 * rate as usize {
            return Err(too_long());
        }
    }
    if frames == 0 {
        return Err(invalid("it ends before its first sound").hint("Record or copy it again."));
    }
    resampler.finish(&mut samples)?;
    let missing = track.num_frames.map_or(0.0, |all| all as f64 - frames as f64);
    // What a piped WAV file has for its length stands for many hours.
    let plausible = PADDING_TOLERANCE_SECONDS..(MAX_DURATION_HOURS * 3600) as f64;
    incomplete |= plausible.contains(&(missing / f64::from(source_rate)));
    Ok(Recording { samples, incomplete })
}

fn open(path: &Path) -> Result<Box<dyn FormatReader>, Failure> {
    let unreadable = |error: std::io::Error| match error.kind() {
        ErrorKind::NotFound => Failure::new(Code::NOT_FOUND, "there is no such file"),
        _ => Failure::failed(error),
    };
    let file = File::open(path).map_err(unreadable)?;
    match file.metadata().map_err(unreadable)? {
        kind if kind.is_dir() => return Err(invalid("it is a folder")),
        kind if kind.is_file() && kind.len() == 0 => return Err(invalid("the file is empty")),
        _ => {}
    }
    let stream = MediaSourceStream::new(Box::new(file), Default::default());
    let probed = get_probe().probe(&Hint::new(), stream, Default::default(), Default::default());
    probed.map_err(|_| unknown_format())
}

fn invalid(problem: &str) -> Failure {
    Failure::new(Code::INVALID_ARGUMENTS, problem)
}

fn unknown_format() -> Failure {
    invalid("it is not a recording of a known kind, or it is damaged or cut short")
        .hint("Convert it to WAV, FLAC, MP3 or Ogg (Vorbis or Opus).")
}

enum Codec {
    /// Symphonia reads the container, but has no Opus decoder.
    Opus(Box<OpusDecoder>),
    Other(Box<dyn AudioDecoder>),
}

impl Codec {
    fn new(parameters: &AudioCodecParameters) -> Result<Self, Failure> {
        if parameters.codec != CODEC_ID_OPUS {
            let decoder = get_codecs().make_audio_decoder(parameters, &Default::default());
            return decoder.map(Self::Other).map_err(|_| unknown_format());
        }
        let channels = parameters.channels.as_ref().map(|channels| channels.count());
        if !matches!((channels, parameters.sample_rate), (Some(1 | 2), Some(OPUS_RATE))) {
            return Err(
                invalid("it is Opus with more than two channels").hint("Convert it to FLAC.")
            );
        }
        Ok(Self::Opus(OpusDecoder::new(1).into()))
    }

    /// Decodes a packet to mono. Returns `None` if the packet is damaged.
    fn decode(&mut self, packet: &Packet) -> Option<Vec<f32>> {
        let (samples, channels) = match self {
            Self::Opus(decoder) => (decoder.decode_packet(&packet.data).ok()?, 1),
            Self::Other(decoder) => {
                let decoded = decoder.decode(packet).ok()?;
                let mut samples = Vec::new();
                decoded.copy_to_vec_interleaved(&mut samples);
                (samples, decoded.spec().channels().count())
            }
        };
        Some(downmix(&samples, channels))
    }
}

/// Mixes channels to mono. A float file can hold any value, so samples are clamped, and NaN, which
/// would spread through every sum, becomes silence.
pub(crate) fn downmix(interleaved: &[f32], channels: usize) -> Vec<f32> {
    let mean = |frame: &[f32]| frame.iter().sum::<f32>() / frame.len() as f32;
    let sanitize = |sample: f32| if sample.is_nan() { 0.0 } else { sample.clamp(-1.0, 1.0) };
    interleaved.chunks(channels.max(1)).map(mean).map(sanitize).collect()
}
