//! What is known of one voice, and how like it another is.

use agentos_protocol::{Code, Failure, voice::EnrolledSpeaker};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

const LONGEST_NAME: usize = 60;

/// One file of `speakers/`. Every release must go on reading every one ever written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Profile {
    #[serde(flatten)]
    pub(crate) about: EnrolledSpeaker,
    /// Of the model's file.
    pub(crate) fingerprint: String,
    /// The mean of the samples' voiceprints.
    pub(crate) voiceprint: Vec<f32>,
}

impl Profile {
    pub(crate) fn refine(&mut self, voiceprint: &[f32]) {
        self.about.samples = self.about.samples.saturating_add(1);
        self.voiceprint.resize(voiceprint.len(), 0.0);
        for (mean, new) in self.voiceprint.iter_mut().zip(voiceprint) {
            *mean += (new - *mean) / self.about.samples as f32;
        }
    }
}

/// The cosine, to two places and never below 0.
pub(crate) fn likeness(one: &[f32], other: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let cosine = dot(one, other) / (dot(one, one) * dot(other, other)).sqrt();
    if cosine > 0.0 { (cosine.min(1.0) * 100.0).round() / 100.0 } else { 0.0 }
}

pub(crate) fn closest<'a>(profiles: &'a [Profile], voiceprint: &[f32]) -> Option<(&'a str, f64)> {
    let scored =
        profiles.iter().map(|it| (it.about.name.as_str(), likeness(&it.voiceprint, voiceprint)));
    scored.max_by(|a, b| a.1.total_cmp(&b.1))
}

/// The mean of the voiceprints of a recording's pieces, in which a longer piece counts for more.
pub(crate) fn blend(vectors: &[Vec<f32>], lengths: &[usize]) -> Vec<f32> {
    let (total, mut mean) = (lengths.iter().sum::<usize>() as f32, Vec::new());
    for (vector, length) in vectors.iter().zip(lengths) {
        mean.resize(vector.len(), 0.0);
        mean.iter_mut().zip(vector).for_each(|(sum, it)| *sum += it * *length as f32 / total);
    }
    mean
}

/// A name goes into a file's name and into prompts, so it is held to what names are made of.
pub(crate) fn checked_name(name: &str) -> Result<String, Failure> {
    let name: String = name.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect();
    let is_fit = |c: char| {
        c.is_alphanumeric()
            || unicode_normalization::char::is_combining_mark(c)
            || " -_.'’".contains(c)
    };
    if name.starts_with(char::is_alphanumeric)
        && name.chars().all(is_fit)
        && name.chars().count() <= LONGEST_NAME
    {
        return Ok(name);
    }
    Err(Failure::new(Code::INVALID_ARGUMENTS, format!("{name:?} cannot be a speaker's name")).hint(
        format!("Use up to {LONGEST_NAME} letters, digits, spaces, hyphens, dots and apostrophes."),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the first release with voices wrote it. Never change it.
    const ANN: &str = r#"{"name":"Ann","samples":1,"model":"local/campplus","fingerprint":"0a1b","voiceprint":[1.0,0.0]}"#;

    #[test]
    fn format_is_written_as_it_is_read() {
        let profile: Profile = serde_json::from_str(ANN).unwrap();
        assert_eq!(serde_json::to_string(&profile).unwrap(), ANN);
    }

    #[test]
    fn more_samples_move_a_profile_towards_them() {
        let mut ann: Profile = serde_json::from_str(ANN).unwrap();
        assert_eq!(likeness(&ann.voiceprint, &[0.0, 1.0]), 0.0);
        ann.refine(&[0.0, 1.0]);
        assert_eq!((ann.about.samples, likeness(&ann.voiceprint, &[0.0, 1.0])), (2, 0.71));
    }

    #[test]
    fn opposite_or_empty_voiceprint_is_no_match() {
        let ann: Profile = serde_json::from_str(ANN).unwrap();
        assert_eq!(
            [&[-1.0, 0.0][..], &[0.0, 0.0], &[]].map(|it| likeness(&ann.voiceprint, it)),
            [0.0; 3]
        );
    }

    #[test]
    fn longer_piece_counts_for_more() {
        assert_eq!(blend(&[vec![1.0, 0.0], vec![0.0, 1.0]], &[3, 1]), [0.75, 0.25]);
    }

    #[test]
    fn name_is_a_persons_and_never_a_path_or_a_prompt() {
        assert_eq!(checked_name(" Jose\u{301}  O'Neil ").unwrap(), "José O'Neil");
        for name in ["", "../ann", ".ann", "Ann] [Bob", "a\u{1b}[2J", &"a".repeat(61)] {
            assert!(checked_name(name).is_err(), "{name}");
        }
    }
}
