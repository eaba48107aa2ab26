//! Files of sound: reading them, and finding their words.

use std::path::PathBuf;

use agentos_audio::{HEARING_RATE, Recording, decode, seconds, speech_in};
use agentos_bus::{Context, blocking};
use agentos_protocol::{Failure, voice::Transcribe};

use crate::Voice;

/// What Whisper takes at a time.
pub(crate) const WINDOW_SECONDS: usize = 30;

/// What is left of a damaged file is used, with a notice.
pub(crate) async fn read(path: PathBuf, context: &Context) -> Result<Vec<f32>, Failure> {
    let name = path.display().to_string();
    let Recording { samples, incomplete } = blocking(move || decode(&path, HEARING_RATE)).await?;
    if incomplete {
        let length = seconds(&samples);
        let text = format!("{name} is cut short or damaged, so only {length:.1} s of it were read");
        context.notify(text);
    }
    Ok(samples)
}

/// The speech in a file, in pieces of at most this length.
pub(crate) async fn speech(
    path: PathBuf,
    longest_seconds: usize,
    context: &Context,
) -> Result<Vec<Vec<f32>>, Failure> {
    let samples = read(path, context).await?;
    blocking(move || Ok(speech_in(&samples, longest_seconds))).await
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
        let (pieces, mut text) =
            (speech(path.clone(), WINDOW_SECONDS, context).await?, String::new());
        let mut nothing = no_speech(&path);
        if !pieces.is_empty() {
            nothing = format!("no words could be made out in {}", path.display());
            let model = self.config().transcription_model.clone();
            self.prepare(&model, context).await?;
            text = context.request(Transcribe { model, pieces }).await?;
        }
        if text.is_empty() {
            context.notify(nothing);
        }
        Ok(text)
    }
}
