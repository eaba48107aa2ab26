//! Turns an utterance into a transcript: checks the wake phrase, transcribes, and identifies the
//! speaker.

use std::sync::Arc;

use agentos_audio::{seconds, speech_segments};
use agentos_bus::Context;
use agentos_home::config;
use agentos_protocol::{
    Code, Failure,
    voice::{
        AudioSource, Listen, LoadTranscriber, Transcribe, Transcript, TruncateSpeech, VoiceEvent,
    },
};

use crate::{
    Voice,
    audio_files::WINDOW_SECONDS,
    listener::{AudioStream, Listener, Utterance},
    wake_phrase::{self, WakeMatch},
};

/// The time that a message may take to begin after a bare wake phrase.
const AWAKE_SECONDS: f64 = 8.0;

impl Voice {
    pub(crate) async fn listen(&self, listen: Listen, context: &Context) -> Result<(), Failure> {
        if listen
            .wake_phrase
            .as_deref()
            .is_some_and(|phrase| wake_phrase::normalize(phrase).is_empty())
        {
            return Err(Failure::new(Code::INVALID_ARGUMENTS, "the wake phrase has no words")
                .hint("Give two or three, such as: --wake \"hey computer\""));
        }
        let open = || AudioStream::open(listen.source.clone(), self.config(), context);
        // A bad source is reported before any download. A microphone is then closed and opened
        // again afterwards, so that nothing is heard before the user is told.
        let kept = Some(open().await?).filter(|_| listen.source != AudioSource::Microphone);
        if listen.wake_phrase.is_some() {
            context.request(LoadTranscriber(self.local_transcriber())).await?;
        }
        self.load_transcriber(&self.transcriber(&listen), context).await?;
        self.load_speaker_model(context).await?;

        let stream = match kept {
            Some(stream) => stream,
            None => open().await?,
        };
        let listener = Arc::new(Listener::new(listen.clone()));
        let running = listener.clone().run(stream, self.speech_output.clone());
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(running));
        *self.listener.lock() = Some(listener);
        Ok(())
    }

    /// Loads a transcription model, and tells the user if audio will leave the machine.
    pub(crate) async fn load_transcriber(
        &self,
        model: &str,
        context: &Context,
    ) -> Result<(), Failure> {
        if let Some(host) = context.request(LoadTranscriber(model.to_owned())).await? {
            context.notify(format!("speech goes to {host}, for {model}"));
        }
        Ok(())
    }

    pub(crate) async fn take_transcript(
        &self,
        context: &Context,
    ) -> Result<Option<Transcript>, Failure> {
        let listener = self.listener()?;
        let Some(utterance) = listener.take() else { return Ok(None) };
        let pieces = speech_segments(&utterance.samples, WINDOW_SECONDS);
        let Some(first) = pieces.first() else {
            if listener.settings.push_to_talk {
                context.notify("no speech was heard");
            }
            return Ok(None);
        };
        let model = self.transcriber(&listener.settings);
        let mut text = None;

        if let Some(phrase) = listener.settings.wake_phrase.as_deref() {
            let start = Transcribe { model: self.local_transcriber(), pieces: vec![first.clone()] };
            let is_whole = start.model == model && pieces.len() == 1;
            let start = context.request(start).await?;
            if !self.is_addressed(&start, phrase, &utterance) {
                return Ok(None);
            }
            text = is_whole.then_some(start);
        }
        if let (Some(heard), Some(_)) =
            (self.speech_output.take_interrupted_at(), &listener.settings.realtime)
        {
            context.request(TruncateSpeech(heard)).await?;
        }
        let text = match text {
            Some(text) => text,
            None => context.request(Transcribe { model, pieces }).await?,
        };
        if text.is_empty() {
            return Ok(None);
        }
        context.publish(VoiceEvent::AudioReceived { seconds: seconds(&utterance.samples) });
        let speaker = self.identify(&utterance.samples, context).await?;
        context.publish(VoiceEvent::SpeakerIdentified(speaker.clone()));
        Ok(Some(Transcript { text, speaker }))
    }

    fn is_addressed(&self, transcript: &str, phrase: &str, utterance: &Utterance) -> bool {
        let mut awake_until = self.awake_until.lock();
        let is_awake =
            awake_until.is_some_and(|it| utterance.end - seconds(&utterance.samples) < it);
        let (is_addressed, until) = match wake_phrase::detect(transcript, phrase) {
            WakeMatch::PhraseOnly => (false, Some(utterance.end + AWAKE_SECONDS)),
            // A cough does not use up the time.
            _ if transcript.is_empty() => (false, *awake_until),
            found => (is_awake || found == WakeMatch::WithMessage, None),
        };
        *awake_until = until;
        is_addressed
    }

    fn transcriber(&self, listen: &Listen) -> String {
        listen.realtime.as_ref().unwrap_or(&self.config().transcription_model).clone()
    }

    /// Returns the local model that checks for the wake phrase, whichever model transcribes the
    /// rest.
    fn local_transcriber(&self) -> String {
        let configured = Some(&*self.config().transcription_model);
        let local = configured.filter(|model| model.starts_with("local/"));
        local.unwrap_or(config::Voice::TRANSCRIPTION_MODEL).to_owned()
    }
}
