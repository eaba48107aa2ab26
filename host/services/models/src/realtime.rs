//! OpenAI's Realtime API, as one more way for a model to take a step.
//!
//! The turn loop stays in charge, so calls are checked, approved and stored like any model's. The
//! thread is the truth: before each response, the session is brought into line with the history.
//! A new connection is therefore only a session that holds nothing yet.

mod items;
mod session;
mod socket;

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use agentos_audio::{HEARING_RATE, SPEAKING_RATE, resample, to_pcm};
use agentos_bus::{Context, blocking};
use agentos_protocol::{
    Failure,
    message::Message,
    model::{Complete, Completion},
};
use session::{Output, Session};
use tokio::sync::Mutex;

use crate::{
    fault::Fault,
    provider::Provider,
    remote::{Remote, with_retries},
};

/// The least that a Realtime model has for its input.
pub(crate) const WINDOW: u64 = 28_000;

/// After that, a new connection is the quicker way to a known state.
const TIME_TO_CANCEL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Realtime {
    /// The one that hears and speaks. Work takes it out, and puts it back only if it is sound.
    spoken: Mutex<Option<Session>>,
    /// The person has chosen to send sound.
    is_on: AtomicBool,
}

/// A Realtime model, and the way to it.
pub(crate) struct Target<'a> {
    remote: &'a Remote,
    provider: Provider,
    name: &'a str,
}

impl<'a> Target<'a> {
    pub(crate) fn new(remote: &'a Remote, provider: &str, name: &'a str) -> Result<Self, Failure> {
        Ok(Self { provider: remote.hearing_provider(provider)?, remote, name })
    }

    async fn open(&self, output: Output) -> Result<Session, Fault> {
        let language = self.remote.home.config().voice.language.as_deref();
        Session::open(&self.remote.transport, &self.provider, self.name, language, output).await
    }

    async fn retry<T, Attempt: Future<Output = Result<T, Fault>>>(
        &self,
        context: &Context,
        attempt: impl Fn() -> Attempt,
    ) -> Result<T, Failure> {
        let explain = |fault: &Fault| fault.explain(&self.provider, self.name);
        with_retries(context, attempt, explain).await.map_err(|fault| explain(&fault))
    }
}

impl Realtime {
    /// So that a wrong key or address is known before anyone speaks.
    pub(crate) async fn connect(&self, to: &Target<'_>, context: &Context) -> Result<(), Failure> {
        let session = to.retry(context, || to.open(Output::Speech)).await?;
        *self.spoken.lock().await = Some(session);
        self.is_on.store(true, Relaxed);
        Ok(())
    }

    /// The session keeps the sound, and the next response is to that and not to its transcript.
    pub(crate) async fn hear(
        &self,
        to: &Target<'_>,
        samples: Vec<f32>,
        context: &Context,
    ) -> Result<String, Failure> {
        let pcm = blocking(move || Ok(to_pcm(&resample(&samples, HEARING_RATE, SPEAKING_RATE)?)));
        let pcm = &pcm.await?;
        to.retry(context, || self.with_session(to, async |session| session.hear(pcm).await)).await
    }

    /// What is typed, and every chore, is answered in writing on a connection of its own.
    pub(crate) async fn complete(
        &self,
        to: &Target<'_>,
        request: &Complete,
        context: &Context,
    ) -> Result<Completion, Failure> {
        let last = request.messages.iter().rfind(|it| matches!(it, Message::User { .. }));
        let is_spoken = matches!(last, Some(Message::User { speaker: Some(_), .. }));
        let attempt = || async {
            if is_spoken && self.is_on.load(Relaxed) {
                self.with_session(to, async |session| session.respond(request, context).await).await
            } else {
                to.open(Output::Text).await?.respond(request, context).await
            }
        };
        let give_up = async {
            context.cancellation().cancelled().await;
            tokio::time::sleep(TIME_TO_CANCEL).await;
        };
        tokio::select! {
            completion = to.retry(context, attempt) => completion?.ok_or_else(Failure::cancelled),
            () = give_up => Err(Failure::cancelled()),
        }
    }

    pub(crate) async fn cut(&self, heard: Duration) {
        let mut slot = self.spoken.lock().await;
        if let Some(mut session) = slot.take() {
            *slot = session.cut(heard).await.ok().map(|()| session);
        }
    }

    async fn with_session<T>(
        &self,
        to: &Target<'_>,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut slot = self.spoken.lock().await;
        let mut session = match slot.take().filter(|session| session.is_open_to(to.name)) {
            Some(session) => session,
            // It was there a moment ago, so it is worth trying again.
            None => to.open(Output::Speech).await.map_err(|fault| match fault {
                Fault::Unreachable(message) => Fault::Reported { message, transient: true },
                fault => fault,
            })?,
        };
        let outcome = work(&mut session).await?;
        *slot = Some(session);
        Ok(outcome)
    }
}
