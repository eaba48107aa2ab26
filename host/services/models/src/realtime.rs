//! OpenAI's Realtime API, as one more way for a model to take a step.
//!
//! The turn loop stays in charge, so calls are checked, approved and stored like any model's. The
//! thread is the truth: before each response, the session is brought into line with the history.
//! A new connection is therefore only a session that holds nothing yet.

mod conversation;
mod session;
mod websocket;

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use agentos_audio::{INPUT_SAMPLE_RATE, OUTPUT_SAMPLE_RATE, resample, to_pcm};
use agentos_bus::{Context, blocking};
use agentos_protocol::{
    Failure,
    message::Message,
    model::{Complete, Completion},
};
use session::{Modality, Session};
use tokio::sync::Mutex;

use crate::{error::ProviderError, provider::Provider, remote::RemoteModels, retry::with_retries};

/// Every Realtime model takes at least this much input.
pub(crate) const CONTEXT_TOKENS: u64 = 28_000;

/// After this long, a new connection is the quicker way to a known state.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Realtime {
    /// The session with audio input and output. A request takes it out, and puts it back only on
    /// success.
    audio_session: Mutex<Option<Session>>,
    /// True once the user has chosen to send audio.
    audio_enabled: AtomicBool,
}

/// A Realtime model, with the provider and the client that reach it.
pub(crate) struct RealtimeModel<'a> {
    remote: &'a RemoteModels,
    provider: Provider,
    name: &'a str,
}

impl<'a> RealtimeModel<'a> {
    pub(crate) fn new(
        remote: &'a RemoteModels,
        provider: &str,
        name: &'a str,
    ) -> Result<Self, Failure> {
        Ok(Self { provider: remote.audio_provider(provider)?, remote, name })
    }

    async fn open(&self, modality: Modality) -> Result<Session, ProviderError> {
        let language = self.remote.home.config().voice.language.as_deref();
        Session::open(&self.remote.transport, &self.provider, self.name, language, modality).await
    }

    async fn retry<T, Attempt: Future<Output = Result<T, ProviderError>>>(
        &self,
        context: &Context,
        attempt: impl Fn() -> Attempt,
    ) -> Result<T, Failure> {
        let explain = |error: &ProviderError| error.explain(&self.provider, self.name);
        with_retries(context, attempt, explain).await.map_err(|error| explain(&error))
    }
}

impl Realtime {
    /// Opens the audio session early, so that a wrong key or address is reported before anyone
    /// speaks.
    pub(crate) async fn connect(
        &self,
        model: &RealtimeModel<'_>,
        context: &Context,
    ) -> Result<(), Failure> {
        let session = model.retry(context, || model.open(Modality::Audio)).await?;
        *self.audio_session.lock().await = Some(session);
        self.audio_enabled.store(true, Relaxed);
        Ok(())
    }

    /// Sends audio, and returns its transcript. The session keeps the audio, and the next response
    /// is to that and not to the transcript.
    pub(crate) async fn transcribe(
        &self,
        model: &RealtimeModel<'_>,
        samples: Vec<f32>,
        context: &Context,
    ) -> Result<String, Failure> {
        let pcm = blocking(move || {
            Ok(to_pcm(&resample(&samples, INPUT_SAMPLE_RATE, OUTPUT_SAMPLE_RATE)?))
        });
        let pcm = &pcm.await?;
        let attempt = || self.with_session(model, async |session| session.transcribe(pcm).await);
        model.retry(context, attempt).await
    }

    /// Requests a response. Typed messages and background requests are answered in text, on a
    /// connection of their own.
    pub(crate) async fn complete(
        &self,
        model: &RealtimeModel<'_>,
        request: &Complete,
        context: &Context,
    ) -> Result<Completion, Failure> {
        let last = request.messages.iter().rfind(|it| matches!(it, Message::User { .. }));
        let is_spoken = matches!(last, Some(Message::User { speaker: Some(_), .. }));
        let attempt = || async {
            if is_spoken && self.audio_enabled.load(Relaxed) {
                self.with_session(model, async |session| session.respond(request, context).await)
                    .await
            } else {
                model.open(Modality::Text).await?.respond(request, context).await
            }
        };
        let give_up = async {
            context.cancellation().cancelled().await;
            tokio::time::sleep(CANCEL_TIMEOUT).await;
        };
        tokio::select! {
            completion = model.retry(context, attempt) => completion?.ok_or_else(Failure::cancelled),
            () = give_up => Err(Failure::cancelled()),
        }
    }

    pub(crate) async fn truncate(&self, heard: Duration) {
        let mut slot = self.audio_session.lock().await;
        if let Some(mut session) = slot.take() {
            *slot = session.truncate(heard).await.ok().map(|()| session);
        }
    }

    async fn with_session<T>(
        &self,
        model: &RealtimeModel<'_>,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, ProviderError>,
    ) -> Result<T, ProviderError> {
        let mut slot = self.audio_session.lock().await;
        let mut session = match slot.take().filter(|session| session.is_open_to(model.name)) {
            Some(session) => session,
            // The server was there a moment ago, so it is worth trying again.
            None => model.open(Modality::Audio).await.map_err(|error| match error {
                ProviderError::Unreachable(message) => ProviderError::retryable(message),
                error => error,
            })?,
        };
        let outcome = work(&mut session).await?;
        *slot = Some(session);
        Ok(outcome)
    }
}
