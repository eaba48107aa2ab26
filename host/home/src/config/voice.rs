//! `voice` in `config.yaml`.

use serde::Deserialize;

/// The models and the programs that hear and speak.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Voice {
    /// The speech-to-text model, as `PROVIDER/NAME`.
    pub transcription_model: String,
    /// A code such as `en`. With none, it is detected in each utterance.
    pub language: Option<String>,
    /// The model that identifies speakers, as `local/NAME`.
    pub speaker_model: String,
    /// The minimum confidence at which a speaker is named.
    pub threshold: f64,
    /// Treats a voice that is not enrolled as anyone else's.
    pub trust_strangers: bool,
    /// The program that records, and its arguments. Like the two below, it replaces the first usual
    /// one that is installed.
    pub record_command: Option<Vec<String>>,
    /// A program that reads a sentence, and writes a WAV file at the path that it gets as one more
    /// argument.
    pub speak_command: Option<Vec<String>>,
    /// A program that plays signed 16-bit samples from its input, one channel at 24 kHz.
    pub play_command: Option<Vec<String>>,
}

impl Voice {
    /// The default, which runs on this machine.
    pub const TRANSCRIPTION_MODEL: &str = "local/whisper-base";
}

impl Default for Voice {
    fn default() -> Self {
        Self {
            transcription_model: Self::TRANSCRIPTION_MODEL.to_owned(),
            language: None,
            speaker_model: "local/campplus".to_owned(),
            // docs/internals/performance.md says how it was set.
            threshold: 0.6,
            trust_strangers: false,
            record_command: None,
            speak_command: None,
            play_command: None,
        }
    }
}
