//! Speaks one reply at a time. The next sentence is synthesized while the last one plays.

mod player;
mod sentence_splitter;
mod tts;

use std::{sync::Arc, time::Duration};

use agentos_audio::to_pcm;
use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{Failure, voice::VoiceEvent};
use parking_lot::Mutex;
use player::PlaybackTracker;
pub(crate) use sentence_splitter::SentenceSplitter;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
pub(crate) use tts::synthesize;

pub(crate) enum SpeechChunk {
    Sentence(String),
    /// 16-bit samples at 24 kHz.
    Pcm(Vec<u8>),
}

pub(crate) struct SpeechOutput {
    home: Home,
    tracker: PlaybackTracker,
    /// The token that stops the latest reply.
    latest: Mutex<CancellationToken>,
    /// The lock that is held while a reply is being spoken.
    busy: Arc<tokio::sync::Mutex<()>>,
    /// The duration that was heard of the latest reply, if it was interrupted.
    interrupted_at: Mutex<Option<Duration>>,
}

/// The input of a reply that is being spoken. The reply ends once this is dropped and all of it has
/// been played.
pub(crate) struct SpeechHandle {
    chunks: mpsc::UnboundedSender<SpeechChunk>,
    pub(crate) interrupted: CancellationToken,
}

impl SpeechHandle {
    pub(crate) fn add(&self, chunks: impl IntoIterator<Item = SpeechChunk>) {
        // Once it has stopped or failed, the rest goes unspoken.
        chunks.into_iter().try_for_each(|chunk| self.chunks.send(chunk)).ok();
    }
}

impl SpeechOutput {
    pub(crate) fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            tracker: PlaybackTracker::default(),
            latest: Mutex::default(),
            busy: Arc::default(),
            interrupted_at: Mutex::default(),
        }
    }

    /// Waits for the previous reply to end, and starts another. The returned future does the
    /// speaking.
    pub(crate) async fn begin(
        self: &Arc<Self>,
        context: &Context,
    ) -> (SpeechHandle, impl Future<Output = Result<(), Failure>> + use<>) {
        let busy = self.busy.clone().lock_owned().await;
        let (chunks, waiting) = mpsc::unbounded_channel();
        let interrupted = CancellationToken::new();
        *self.latest.lock() = interrupted.clone();
        *self.interrupted_at.lock() = None;
        let this = self.clone();
        let context = context.clone();
        let stop = interrupted.clone();
        let speaking = async move {
            let outcome = stop.run_until_cancelled(this.speak(waiting)).await;
            let played = this.tracker.take();
            let interrupted = outcome.is_none();
            *this.interrupted_at.lock() = interrupted.then_some(played);
            if !played.is_zero() && !matches!(outcome, Some(Err(_))) {
                context.publish(VoiceEvent::ReplySpoken {
                    seconds: played.as_secs_f64(),
                    interrupted,
                });
            }
            drop(busy);
            outcome.unwrap_or(Ok(()))
        };
        (SpeechHandle { chunks, interrupted }, speaking)
    }

    async fn speak(&self, mut chunks: mpsc::UnboundedReceiver<SpeechChunk>) -> Result<(), Failure> {
        let config = &self.home.config().voice;
        let (sender, sounds) = mpsc::channel(1);
        let synthesizing = async move {
            while let Some(chunk) = chunks.recv().await {
                let sound = match chunk {
                    SpeechChunk::Sentence(text) => to_pcm(&synthesize(&text, config).await?),
                    SpeechChunk::Pcm(pcm) => pcm,
                };
                // The player has failed, and says so itself.
                sender.send(sound).await.ok();
            }
            Ok(())
        };
        tokio::try_join!(synthesizing, player::play(sounds, &self.tracker, config)).map(drop)
    }

    pub(crate) fn is_audible(&self) -> bool {
        self.tracker.is_audible()
    }

    pub(crate) fn interrupt(&self) {
        self.latest.lock().cancel();
    }

    /// Waits for the current reply to end. Cancelling the context stops the reply, so this always
    /// returns soon after.
    pub(crate) async fn finish(&self, context: &Context) {
        if context.cancellation().run_until_cancelled(self.busy.lock()).await.is_none() {
            self.interrupt();
            drop(self.busy.lock().await);
        }
    }

    pub(crate) fn take_interrupted_at(&self) -> Option<Duration> {
        self.interrupted_at.lock().take()
    }
}
