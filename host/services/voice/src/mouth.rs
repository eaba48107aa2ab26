//! Speaks one reply at a time. The next sentence is made while the last one plays.

mod player;
mod sentences;
mod synthesis;

use std::{sync::Arc, time::Duration};

use agentos_audio::to_pcm;
use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{Failure, voice::VoiceEvent};
use parking_lot::Mutex;
use player::Meter;
pub(crate) use sentences::Sentences;
pub(crate) use synthesis::synthesize;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub(crate) enum Piece {
    Sentence(String),
    /// 16-bit samples at 24 kHz.
    Sound(Vec<u8>),
}

pub(crate) struct Mouth {
    home: Home,
    meter: Meter,
    /// Cancelled to stop the latest reply.
    latest: Mutex<CancellationToken>,
    /// Held while a reply is being spoken.
    busy: Arc<tokio::sync::Mutex<()>>,
    /// How much was heard of the latest reply, if it was stopped.
    cut: Mutex<Option<Duration>>,
}

/// A reply that is being spoken. It ends once this is dropped and all of it has been played.
pub(crate) struct Speech {
    pieces: mpsc::UnboundedSender<Piece>,
    pub(crate) interrupted: CancellationToken,
}

impl Speech {
    pub(crate) fn add(&self, pieces: impl IntoIterator<Item = Piece>) {
        // Once it has stopped or failed, the rest goes unspoken.
        pieces.into_iter().try_for_each(|piece| self.pieces.send(piece)).ok();
    }
}

impl Mouth {
    pub(crate) fn new(home: &Home) -> Self {
        let (meter, latest, busy, cut) = Default::default();
        Self { home: home.clone(), meter, latest, busy, cut }
    }

    /// Waits for the last reply to end. The future that it gives does the speaking.
    pub(crate) async fn begin(
        self: &Arc<Self>,
        context: &Context,
    ) -> (Speech, impl Future<Output = Result<(), Failure>> + use<>) {
        let busy = self.busy.clone().lock_owned().await;
        let ((pieces, waiting), interrupted) =
            (mpsc::unbounded_channel(), CancellationToken::new());
        (*self.latest.lock(), *self.cut.lock()) = (interrupted.clone(), None);
        let (this, context, stop) = (self.clone(), context.clone(), interrupted.clone());
        let speaking = async move {
            let outcome = stop.run_until_cancelled(this.speak(waiting)).await;
            let (played, interrupted) = (this.meter.take(), outcome.is_none());
            *this.cut.lock() = interrupted.then_some(played);
            if !played.is_zero() && !matches!(outcome, Some(Err(_))) {
                context.publish(VoiceEvent::ReplySpoken {
                    seconds: played.as_secs_f64(),
                    interrupted,
                });
            }
            drop(busy);
            outcome.unwrap_or(Ok(()))
        };
        (Speech { pieces, interrupted }, speaking)
    }

    async fn speak(&self, mut pieces: mpsc::UnboundedReceiver<Piece>) -> Result<(), Failure> {
        let (config, (sender, sounds)) = (&self.home.config().voice, mpsc::channel(1));
        let making = async move {
            while let Some(piece) = pieces.recv().await {
                let sound = match piece {
                    Piece::Sentence(text) => to_pcm(&synthesize(&text, config).await?),
                    Piece::Sound(pcm) => pcm,
                };
                // The player has failed, and says so itself.
                sender.send(sound).await.ok();
            }
            Ok(())
        };
        tokio::try_join!(making, player::play(sounds, &self.meter, config)).map(drop)
    }

    pub(crate) fn is_audible(&self) -> bool {
        self.meter.is_audible()
    }

    pub(crate) fn interrupt(&self) {
        self.latest.lock().cancel();
    }

    /// Cancelling the context stops the reply, so this always ends soon after.
    pub(crate) async fn finish(&self, context: &Context) {
        if context.cancellation().run_until_cancelled(self.busy.lock()).await.is_none() {
            self.interrupt();
            drop(self.busy.lock().await);
        }
    }

    pub(crate) fn take_cut(&self) -> Option<Duration> {
        self.cut.lock().take()
    }
}
