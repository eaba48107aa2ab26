//! From an utterance to a message: whether it is meant for an agent, its words, and its speaker.

use std::sync::Arc;

use agentos_audio::{seconds, speech_in};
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
    ears::{Ears, Stream, Utterance},
    recordings::WINDOW_SECONDS,
    wake::{self, Woken},
};

/// How long a message may take to begin, after the wake phrase alone.
const AWAKE_SECONDS: f64 = 8.0;

impl Voice {
    pub(crate) async fn listen(&self, listen: Listen, context: &Context) -> Result<(), Failure> {
        if listen.wake_phrase.as_deref().is_some_and(|phrase| wake::letters(phrase).is_empty()) {
            return Err(Failure::new(Code::INVALID_ARGUMENTS, "the wake phrase has no words")
                .hint("Give two or three, such as: --wake \"hey computer\""));
        }
        let open = || Stream::open(listen.source.clone(), self.config(), context);
        // A bad source is reported before any download. A microphone is then closed and opened
        // again afterwards, so that nothing is heard before the person is told.
        let kept = Some(open().await?).filter(|_| listen.source != AudioSource::Microphone);
        if listen.wake_phrase.is_some() {
            context.request(LoadTranscriber(self.local_transcriber())).await?;
        }
        self.prepare(&self.transcriber(&listen), context).await?;
        self.prepare_speakers(context).await?;

        let stream = match kept {
            Some(stream) => stream,
            None => open().await?,
        };
        let ears = Arc::new(Ears::new(listen.clone()));
        let running = ears.clone().run(stream, self.mouth.clone());
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(running));
        *self.ears.lock() = Some(ears);
        Ok(())
    }

    /// Says so if sound will leave the machine.
    pub(crate) async fn prepare(&self, model: &str, context: &Context) -> Result<(), Failure> {
        if let Some(host) = context.request(LoadTranscriber(model.to_owned())).await? {
            context.notify(format!("speech goes to {host}, for {model}"));
        }
        Ok(())
    }

    pub(crate) async fn understand(
        &self,
        context: &Context,
    ) -> Result<Option<Transcript>, Failure> {
        let ears = self.ears()?;
        let Some(utterance) = ears.take() else { return Ok(None) };
        let pieces = speech_in(&utterance.samples, WINDOW_SECONDS);
        let Some(first) = pieces.first() else {
            if ears.settings.push_to_talk {
                context.notify("no speech was heard");
            }
            return Ok(None);
        };
        let (model, mut text) = (self.transcriber(&ears.settings), None);

        if let Some(phrase) = ears.settings.wake_phrase.as_deref() {
            let start = Transcribe { model: self.local_transcriber(), pieces: vec![first.clone()] };
            let is_whole = start.model == model && pieces.len() == 1;
            let start = context.request(start).await?;
            if !self.is_addressed(&start, phrase, &utterance) {
                return Ok(None);
            }
            text = is_whole.then_some(start);
        }
        if let (Some(heard), Some(_)) = (self.mouth.take_cut(), &ears.settings.realtime) {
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
        let (is_addressed, until) = match wake::by(transcript, phrase) {
            Woken::Waiting => (false, Some(utterance.end + AWAKE_SECONDS)),
            // A cough does not use up the time.
            _ if transcript.is_empty() => (false, *awake_until),
            woken => (is_awake || woken == Woken::WithMessage, None),
        };
        *awake_until = until;
        is_addressed
    }

    fn transcriber(&self, listen: &Listen) -> String {
        listen.realtime.as_ref().unwrap_or(&self.config().transcription_model).clone()
    }

    /// Whoever else transcribes, this one decides what is addressed to the assistant.
    fn local_transcriber(&self) -> String {
        let configured = Some(&*self.config().transcription_model);
        let local = configured.filter(|model| model.starts_with("local/"));
        local.unwrap_or(config::Voice::TRANSCRIPTION_MODEL).to_owned()
    }
}
