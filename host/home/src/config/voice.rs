//! `voice` in `config.yaml`.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Voice {
    /// `PROVIDER/NAME`.
    pub transcription_model: String,
    /// A code such as `en`. With none, it is detected in each utterance.
    pub language: Option<String>,
    /// `local/NAME`.
    pub speaker_model: String,
    /// The least confidence at which a speaker is named.
    pub threshold: f64,
    pub trust_strangers: bool,
    /// Each is a program and its arguments, in place of the first usual one that is installed.
    pub record_command: Option<Vec<String>>,
    pub speak_command: Option<Vec<String>>,
    pub play_command: Option<Vec<String>>,
}

impl Voice {
    pub const TRANSCRIPTION_MODEL: &str = "local/whisper-base";
}

impl Default for Voice {
    fn default() -> Self {
        Self {
            transcription_model: Self::TRANSCRIPTION_MODEL.to_owned(),
            language: None,
            speaker_model: "local/campplus".to_owned(),
            // docs/performance.md says how it was set.
            threshold: 0.6,
            trust_strangers: false,
            record_command: None,
            speak_command: None,
            play_command: None,
        }
    }
}
