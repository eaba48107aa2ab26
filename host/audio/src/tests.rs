use std::{f32::consts::TAU, fs, path::PathBuf};

use crate::*;

const SECOND: usize = INPUT_SAMPLE_RATE as usize;

fn sound(ending: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/sounds/question.{ending}"))
}

fn question() -> Vec<f32> {
    decode(&sound("flac"), INPUT_SAMPLE_RATE).unwrap().samples
}

fn decode_bytes(bytes: &[u8]) -> Result<Recording, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    decode(file.path(), INPUT_SAMPLE_RATE).map_err(|failure| failure.message)
}

fn tone(hertz: f32, rate: u32, length: usize) -> Vec<f32> {
    (0..length).map(|at| (TAU * (hertz * at as f32 / rate as f32).fract()).sin() / 2.0).collect()
}

fn noise(loudness: f32, length: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..length).map(|_| (random.f32() * 2.0 - 1.0) * loudness).collect()
}

fn energy(samples: &[f32]) -> f32 {
    samples.iter().map(|sample| sample * sample).sum()
}

#[test]
fn every_format_rate_and_channel_count_gives_the_same_sound() {
    let expected = question();
    for ending in ["flac", "mp3", "ogg", "opus"] {
        let Recording { samples, incomplete } = decode(&sound(ending), INPUT_SAMPLE_RATE).unwrap();
        assert!(!incomplete && (seconds(&samples) - 2.455).abs() < 0.1, "{ending}");
        // Each encoder starts with a delay of its own.
        let correlation = |delay: usize| {
            let product: f32 = samples[delay..].iter().zip(&expected).map(|(a, b)| a * b).sum();
            product / (energy(&samples) * energy(&expected)).sqrt()
        };
        assert!((0..1200).any(|delay| correlation(delay) > 0.9), "{ending}");
    }
}

#[test]
fn wav_is_read_as_it_was_written_even_with_no_length() {
    let samples = from_pcm(&to_pcm(&question()));
    let mut wav = to_wav(&samples, INPUT_SAMPLE_RATE);
    for _ in 0..2 {
        let read = decode_bytes(&wav).unwrap();
        assert!(read.samples == samples && !read.incomplete);
        [4, 40].into_iter().for_each(|place| wav[place..place + 4].fill(0xff));
    }
}

#[test]
fn truncated_file_gives_what_it_has_and_says_so() {
    // An MP3 file need not say how long it is, and then what is left of it is a whole one.
    let files = ["flac", "ogg", "opus"].map(|ending| fs::read(sound(ending)).unwrap());
    for (index, bytes) in files.iter().chain([&to_wav(&question(), INPUT_SAMPLE_RATE)]).enumerate()
    {
        let read = decode_bytes(&bytes[..bytes.len() * 3 / 4]).unwrap();
        assert!(read.incomplete && (0.5..2.3).contains(&seconds(&read.samples)), "file {index}");
    }
}

#[test]
fn damage_is_noticed_wherever_the_format_has_checksums() {
    for ending in ["flac", "ogg", "opus"] {
        let whole = fs::read(sound(ending)).unwrap();
        for tenth in 2..10 {
            let mut bytes = whole.clone();
            bytes[whole.len() * tenth / 10] ^= 4;
            assert!(decode_bytes(&bytes).map_or(true, |read| read.incomplete), "{ending} {tenth}");
        }
    }
}

#[test]
fn file_with_no_sound_names_the_cause() {
    let wav = to_wav(&question(), INPUT_SAMPLE_RATE);
    for (bytes, cause) in [
        (&[][..], "the file is empty"),
        (b"not a sound", "Convert it to WAV"),
        (&wav[..20], "damaged or cut short"),
        (&wav[..44], "ends before its first sound"),
        (&to_wav(&question(), 1), "sample rate is 1 Hz"),
    ] {
        let message = decode_bytes(bytes).err().unwrap();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn resampling_keeps_length_and_pitch_and_drops_what_does_not_fit() {
    for rate in [8_000, 44_100, 96_000] {
        let length = rate as usize / 2;
        let kept = resample(&tone(100.0, rate, length), rate, INPUT_SAMPLE_RATE).unwrap();
        let expected = tone(100.0, INPUT_SAMPLE_RATE, SECOND / 2);
        let errors: Vec<_> = kept.iter().zip(&expected).map(|(a, b)| a - b).collect();
        assert!(
            kept.len() == expected.len() && energy(&errors) < energy(&expected) / 100.0,
            "{rate}"
        );
    }
    let folded = resample(&tone(12_000.0, 48_000, 48_000), 48_000, INPUT_SAMPLE_RATE).unwrap();
    assert!(energy(&folded) < 1.0);
}

#[test]
fn stream_is_cut_at_pauses_however_it_is_divided() {
    let stream = [question(), vec![0.0; 2 * SECOND]].concat().repeat(2);
    let cuts = |size| {
        let mut segmenter = VadSegmenter::new(30);
        stream.chunks(size).flat_map(|piece| segmenter.push(piece)).collect::<Vec<_>>()
    };
    let [first, second] = &cuts(77)[..] else {
        panic!("not two utterances");
    };
    assert!([first, second].iter().all(|said| energy(said) > energy(&question()) * 0.99));
    assert!(cuts(77) == cuts(stream.len()));
}

#[test]
fn speech_with_no_pause_is_kept_whole_in_pieces_that_fit() {
    let speech = question().repeat(9);
    let pieces = speech_segments(&speech, 5);
    assert!(pieces.iter().all(|piece| seconds(piece) <= 5.0));
    assert!(energy(&pieces.concat()) > energy(&speech) * 0.99);
}

#[test]
fn silence_noise_and_hum_are_no_speech_but_a_voice_above_them_is() {
    let quiet = vec![0.0; SECOND];
    let length = 3 * SECOND;
    for steady in [
        noise(0.0, length),
        noise(0.05, length),
        noise(0.9, length),
        tone(150.0, INPUT_SAMPLE_RATE, length),
    ] {
        assert_eq!(speech_segments(&[&quiet[..], &steady, &quiet].concat(), 30).len(), 0);
    }
    let mixed: Vec<_> = question().iter().zip(noise(0.05, length)).map(|(a, b)| a + b).collect();
    assert!(seconds(&speech_segments(&mixed, 30).concat()) > 2.0);
}

/// ALSA's `file` plugin stands in for the hardware, and cpal and ALSA are the real ones.
#[cfg(all(feature = "cpal", target_os = "linux"))]
#[test]
fn microphone_delivers_what_the_device_records() {
    if std::env::var_os("ALSA_CONFIG_PATH").is_some() {
        let mut microphone = Microphone::open().unwrap();
        let mut samples = Vec::new();
        while samples.len() < 3 * SECOND {
            samples.extend(microphone.read().unwrap());
        }
        let share = energy(&samples[..3 * SECOND]) / energy(&question());
        return assert!((0.9..1.1).contains(&share), "{share}");
    }
    let folder = tempfile::tempdir().unwrap();
    let sound = folder.path().join("sound");
    let settings = folder.path().join("alsa.conf");
    let mono = resample(&question(), INPUT_SAMPLE_RATE, 48_000).unwrap();
    let stereo = mono.iter().flat_map(|sample| [*sample; 2]).chain(vec![0.0; 60 * SECOND]);
    // The device takes any format, and then cpal asks for this one.
    fs::write(&sound, stereo.flat_map(f32::to_ne_bytes).collect::<Vec<_>>()).unwrap();
    let device = format!("type file slave.pcm {{ type null }} file \"/dev/null\" infile {sound:?}");
    fs::write(&settings, format!("pcm.default {{ {device} }}")).unwrap();
    // The setting is read from the environment, which a test must not change for the others.
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let output =
        again.arg("microphone_delivers").env("ALSA_CONFIG_PATH", settings).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
