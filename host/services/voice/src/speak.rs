//! Speaks a turn's replies as they stream, or a text that is given.

use std::pin::pin;

use agentos_audio::{OUTPUT_SAMPLE_RATE, to_wav};
use agentos_bus::{Context, blocking};
use agentos_protocol::{
    Code, Failure, Notification,
    agent::AgentEvent,
    model::ModelEvent,
    voice::{Speak, VoiceEvent},
    workspace::{SendMessage, TurnResult},
};
use agentos_storage::files::PathContext;

use crate::{
    Voice,
    speech_output::{SentenceSplitter, SpeechChunk, SpeechHandle, synthesize},
};

impl Voice {
    pub(crate) async fn answer_aloud(
        &self,
        message: SendMessage,
        context: &Context,
    ) -> Result<TurnResult, Failure> {
        let is_realtime = self.listener()?.settings.realtime.is_some();
        self.speech_output.finish(context).await;
        let mut speech = self.begin_reply(context).await;
        let mut events = context.subscribe();
        // A Realtime model's text is held until its step ends, and spoken here only if it had no
        // audio.
        let mut sentences = SentenceSplitter::default();
        let mut held = Vec::new();
        let mut has_sound = false;
        let mut turn = pin!(context.request(message));
        loop {
            let event = tokio::select! {
                biased;
                () = speech.interrupted.cancelled() => break,
                () = context.cancellation().cancelled() => break,
                event = events.next() => event,
                outcome = &mut turn => return outcome,
            };
            match &event.body {
                Notification::Voice(VoiceEvent::Sound { pcm }) => {
                    has_sound = true;
                    speech.add([SpeechChunk::Pcm(pcm.clone())]);
                }
                Notification::Model(ModelEvent::Text { text }) => {
                    held.extend(sentences.push(text));
                    speech.add(held.extract_if(.., |_| !is_realtime).map(SpeechChunk::Sentence));
                }
                Notification::Model(ModelEvent::Completed { .. }) => {
                    let rest = held.drain(..).chain(sentences.finish());
                    speech.add(rest.filter(|_| !has_sound).map(SpeechChunk::Sentence));
                    has_sound = false;
                }
                // What was said so far is void.
                Notification::Model(ModelEvent::Retrying { .. } | ModelEvent::TextWithdrawn)
                | Notification::Agent(AgentEvent::ModelChanged { .. }) => {
                    speech.interrupted.cancel();
                    speech = self.begin_reply(context).await;
                    sentences = SentenceSplitter::default();
                    held.clear();
                    has_sound = false;
                }
                _ => {}
            }
        }
        // Whichever of the two was stopped, the other stops with it.
        speech.interrupted.cancel();
        context.cancel();
        turn.await
    }

    /// Starts speaking a reply. One that cannot be spoken is still on the screen, so a failure is
    /// only a notice, given once.
    async fn begin_reply(&self, context: &Context) -> SpeechHandle {
        let (speech, speaking) = self.speech_output.begin(context).await;
        let context = context.clone();
        let stopping = self.stopping.clone();
        let reported = self.speech_failure.clone();
        tokio::spawn(async move {
            if let Some(Err(failure)) = stopping.run_until_cancelled(speaking).await
                && reported.lock().replace(failure.clone()).as_ref() != Some(&failure)
            {
                let text = format!("replies are not spoken: {failure}");
                context.notify(text);
            }
        });
        speech
    }

    pub(crate) async fn say(
        &self,
        Speak { text, output }: Speak,
        context: &Context,
    ) -> Result<(), Failure> {
        let mut splitter = SentenceSplitter::default();
        let sentences = [splitter.push(&text), splitter.finish()].concat();
        if sentences.is_empty() {
            return Err(Failure::new(Code::INVALID_ARGUMENTS, "the text has no words to say"));
        }
        let Some(path) = output else {
            let (speech, speaking) = self.speech_output.begin(context).await;
            speech.add(sentences.into_iter().map(SpeechChunk::Sentence));
            drop(speech);
            return speaking.await;
        };
        let mut samples = Vec::new();
        for sentence in sentences {
            samples.extend(synthesize(&sentence, self.config()).await?);
        }
        blocking(move || {
            std::fs::write(&path, to_wav(&samples, OUTPUT_SAMPLE_RATE)).path_context("write", &path)
        })
        .await
    }
}
