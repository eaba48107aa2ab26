//! An enrolled speaker's voiceprint, and its similarity to another.

use agentos_protocol::{Code, Failure, voice::EnrolledSpeaker};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

const MAX_NAME_CHARS: usize = 60;

/// One file of `speakers/`. Every release must go on reading every one ever written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpeakerProfile {
    #[serde(flatten)]
    pub(crate) speaker: EnrolledSpeaker,
    /// The fingerprint of the model's file.
    pub(crate) fingerprint: String,
    /// The mean of the samples' voiceprints.
    pub(crate) voiceprint: Vec<f32>,
}

impl SpeakerProfile {
    pub(crate) fn add_sample(&mut self, voiceprint: &[f32]) {
        self.speaker.samples = self.speaker.samples.saturating_add(1);
        self.voiceprint.resize(voiceprint.len(), 0.0);
        for (mean, new) in self.voiceprint.iter_mut().zip(voiceprint) {
            *mean += (new - *mean) / self.speaker.samples as f32;
        }
    }
}

/// Returns the cosine similarity, to two decimal places and never below 0.
pub(crate) fn similarity(one: &[f32], other: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let cosine = dot(one, other) / (dot(one, one) * dot(other, other)).sqrt();
    if cosine > 0.0 { (cosine.min(1.0) * 100.0).round() / 100.0 } else { 0.0 }
}

pub(crate) fn closest<'a>(
    profiles: &'a [SpeakerProfile],
    voiceprint: &[f32],
) -> Option<(&'a str, f64)> {
    let scored = profiles
        .iter()
        .map(|it| (it.speaker.name.as_str(), similarity(&it.voiceprint, voiceprint)));
    scored.max_by(|a, b| a.1.total_cmp(&b.1))
}

/// Averages the voiceprints of a recording's segments, weighted by their lengths.
pub(crate) fn weighted_mean(vectors: &[Vec<f32>], lengths: &[usize]) -> Vec<f32> {
    let total = lengths.iter().sum::<usize>() as f32;
    let mut mean = Vec::new();
    for (vector, length) in vectors.iter().zip(lengths) {
        mean.resize(vector.len(), 0.0);
        mean.iter_mut().zip(vector).for_each(|(sum, it)| *sum += it * *length as f32 / total);
    }
    mean
}

/// A name goes into a file's name and into prompts, so it is held to what names are made of.
pub(crate) fn checked_name(name: &str) -> Result<String, Failure> {
    let name: String = name.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect();
    let is_allowed = |c: char| {
        c.is_alphanumeric()
            || unicode_normalization::char::is_combining_mark(c)
            || " -_.'’".contains(c)
    };
    if name.starts_with(char::is_alphanumeric)
        && name.chars().all(is_allowed)
        && name.chars().count() <= MAX_NAME_CHARS
    {
        return Ok(name);
    }
    Err(Failure::new(Code::INVALID_ARGUMENTS, format!("{name:?} cannot be a speaker's name")).hint(
        format!(
            "Use up to {MAX_NAME_CHARS} letters, digits, spaces, hyphens, dots and apostrophes."
        ),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A profile as the first release with voices wrote it. Never change it.
    const ANN: &str = r#"{"name":"Ann","samples":1,"model":"local/campplus","fingerprint":"0a1b","voiceprint":[1.0,0.0]}"#;

    #[test]
    fn format_is_written_as_it_is_read() {
        let profile: SpeakerProfile = serde_json::from_str(ANN).unwrap();
        assert_eq!(serde_json::to_string(&profile).unwrap(), ANN);
    }

    #[test]
    fn more_samples_move_a_profile_towards_them() {
        let mut ann: SpeakerProfile = serde_json::from_str(ANN).unwrap();
        assert_eq!(similarity(&ann.voiceprint, &[0.0, 1.0]), 0.0);
        ann.add_sample(&[0.0, 1.0]);
        assert_eq!((ann.speaker.samples, similarity(&ann.voiceprint, &[0.0, 1.0])), (2, 0.71));
    }

    #[test]
    fn opposite_or_empty_voiceprint_is_no_match() {
        let ann: SpeakerProfile = serde_json::from_str(ANN).unwrap();
        assert_eq!(
            [&[-1.0, 0.0][..], &[0.0, 0.0], &[]].map(|it| similarity(&ann.voiceprint, it)),
            [0.0; 3]
        );
    }

    #[test]
    fn longer_piece_counts_for_more() {
        assert_eq!(weighted_mean(&[vec![1.0, 0.0], vec![0.0, 1.0]], &[3, 1]), [0.75, 0.25]);
    }

    #[test]
    fn name_is_a_persons_and_never_a_path_or_a_prompt() {
        assert_eq!(checked_name(" Jose\u{301}  O'Neil ").unwrap(), "José O'Neil");
        for name in ["", "../ann", ".ann", "Ann] [Bob", "a\u{1b}[2J", &"a".repeat(61)] {
            assert!(checked_name(name).is_err(), "{name}");
        }
    }
}
