//! Reads and transcribes audio files.

use std::path::PathBuf;

use agentos_audio::{INPUT_SAMPLE_RATE, Recording, decode, seconds, speech_segments};
use agentos_bus::{Context, blocking};
use agentos_protocol::{Failure, voice::Transcribe};

use crate::Voice;

/// Whisper takes this much audio at a time.
pub(crate) const WINDOW_SECONDS: usize = 30;

/// Decodes a file. The readable part of a damaged one is used, with a notice.
pub(crate) async fn read(path: PathBuf, context: &Context) -> Result<Vec<f32>, Failure> {
    let name = path.display().to_string();
    let Recording { samples, incomplete } =
        blocking(move || decode(&path, INPUT_SAMPLE_RATE)).await?;
    if incomplete {
        let length = seconds(&samples);
        let text = format!("{name} is cut short or damaged, so only {length:.1} s of it were read");
        context.notify(text);
    }
    Ok(samples)
}

/// Returns the speech in a file, in segments of at most `max_seconds`.
pub(crate) async fn speech(
    path: PathBuf,
    max_seconds: usize,
    context: &Context,
) -> Result<Vec<Vec<f32>>, Failure> {
    let samples = read(path, context).await?;
    blocking(move || Ok(speech_segments(&samples, max_seconds))).await
}

pub(crate) fn no_speech(path: &std::path::Path) -> String {
    format!("there is no speech in {}", path.display())
}

impl Voice {
    pub(crate) async fn transcribe(
        &self,
        path: PathBuf,
        context: &Context,
    ) -> Result<String, Failure> {
        let pieces = speech(path.clone(), WINDOW_SECONDS, context).await?;
        let mut text = String::new();
        let mut nothing = no_speech(&path);
        if !pieces.is_empty() {
            nothing = format!("no words could be made out in {}", path.display());
            let model = self.config().transcription_model.clone();
            self.load_transcriber(&model, context).await?;
            text = context.request(Transcribe { model, pieces }).await?;
        }
        if text.is_empty() {
            context.notify(nothing);
        }
        Ok(text)
    }
}
