//! `voice` in `config.yaml`.

use serde::Deserialize;

/// The models and the programs that hear and speak.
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
    /// Treat a voice that is not enrolled as anyone else's.
    pub trust_strangers: bool,
    /// Each is a program and its arguments, in place of the first usual one that is installed.
    pub record_command: Option<Vec<String>>,
    /// It reads a sentence, and writes a WAV file at the path that it gets as one more argument.
    pub speak_command: Option<Vec<String>>,
    /// It reads signed 16-bit samples, one channel at 24 kHz.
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
            // docs/performance.md says how it was set.
            threshold: 0.6,
            trust_strangers: false,
            record_command: None,
            speak_command: None,
            play_command: None,
        }
    }
}
