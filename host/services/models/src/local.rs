//! `local/` models, on the embedded engine. Nothing is read until one is asked for.

mod generation;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_bus::{Context, blocking};
use agentos_home::Home;
use agentos_inference::{
    ChatModel, Download, Embedder, LoadOptions, LocalModelEntry, ModelStore, SpeakerEmbedder,
    Transcriber,
};
use agentos_protocol::{
    Code, Failure,
    model::{Complete, Completion, ListedModel, ModelEvent, ModelInfo},
    tool::ApprovalPolicy,
    voice::SpeakerEmbedding,
};
use agentos_text::size;
use tokio::sync::{Mutex, OwnedMappedMutexGuard, OwnedMutexGuard};

use crate::{
    confirm,
    provider::{Environment, LOCAL},
};

/// A larger download needs the user's confirmation.
const MAX_UNCONFIRMED_DOWNLOAD_BYTES: u64 = 1 << 30;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Holds one model and its name, since a machine seldom has the memory for two.
type ModelSlot<Model> = Arc<Mutex<Option<(String, Model)>>>;
type ModelGuard<Model> = OwnedMappedMutexGuard<Option<(String, Model)>, Model>;

pub(crate) struct LocalModels {
    store: ModelStore,
    options: LoadOptions,
    chat: ModelSlot<ChatModel>,
    embedder: ModelSlot<Embedder>,
    transcriber: ModelSlot<Transcriber>,
    language: Option<String>,
    speaker_embedder: ModelSlot<SpeakerEmbedder>,
}

impl LocalModels {
    pub(crate) fn new(home: &Home, environment: &Environment) -> Self {
        let window = home.config().providers.get(LOCAL).and_then(|local| local.context_tokens);
        Self {
            store: ModelStore::new(
                &home.cache().join("models"),
                home.root(),
                &home.config().local_models,
                environment,
            ),
            options: LoadOptions {
                context_tokens: window.and_then(|tokens| tokens.get().try_into().ok()),
                cache: Some(home.cache().join("engine")),
            },
            chat: ModelSlot::default(),
            embedder: ModelSlot::default(),
            transcriber: ModelSlot::default(),
            language: home.config().voice.language.clone(),
            speaker_embedder: ModelSlot::default(),
        }
    }

    /// Returns whether the model needs no download. A configured file counts even if it is missing,
    /// so that the user hears of that.
    pub(crate) fn is_stored(&self, name: &str) -> bool {
        self.store.is_configured(name) || self.store.entry(name).is_ok_and(|entry| entry.stored)
    }

    pub(crate) fn list(&self) -> Vec<ListedModel> {
        self.store.list().into_iter().map(listed).collect()
    }

    pub(crate) async fn pull(&self, name: &str, context: &Context) -> Result<ListedModel, Failure> {
        fetch(name, self.store.find(name).await?, context).await?;
        self.store.entry(name).map(listed)
    }

    pub(crate) async fn resolve(
        &self,
        name: &str,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<ModelInfo, Failure> {
        let chat = self.chat(name, approvals, context).await?;
        Ok(ModelInfo {
            model: format!("{LOCAL}/{name}"),
            context_tokens: chat.context_tokens() as u64,
            remote: None,
            parameters: Some(chat.parameters()),
            sees_images: Some(false),
        })
    }

    pub(crate) async fn complete(
        &self,
        name: &str,
        request: &Complete,
        context: &Context,
    ) -> Result<Completion, Failure> {
        let prompt = generation::prompt(request);
        let mut chat = self.chat(name, ApprovalPolicy::Refuse, context).await?;
        let context = context.clone();
        blocking(move || generation::generate(&mut chat, &prompt, &context)).await
    }

    pub(crate) async fn embed(
        &self,
        name: &str,
        texts: Vec<String>,
        context: &Context,
    ) -> Result<Vec<Vec<f32>>, Failure> {
        let embedder =
            self.acquire(&self.embedder, name, ApprovalPolicy::Refuse, context, Embedder::load);
        let embedder = embedder.await?;
        let context = context.clone();
        blocking(move || {
            let embed = |text: &String| match context.cancellation().is_cancelled() {
                true => Err(Failure::cancelled()),
                false => embedder.embed(text),
            };
            texts.iter().map(embed).collect()
        })
        .await
    }

    /// Transcribes the samples. With none, it only loads the model.
    pub(crate) async fn transcribe(
        &self,
        name: &str,
        samples: Vec<f32>,
        context: &Context,
    ) -> Result<String, Failure> {
        let model = self.acquire(
            &self.transcriber,
            name,
            ApprovalPolicy::Refuse,
            context,
            Transcriber::load,
        );
        let model = model.await?;
        let language = self.language.clone();
        let context = context.clone();
        let is_cancelled = move || context.cancellation().is_cancelled();
        blocking(move || model.transcribe(&samples, language.as_deref(), &is_cancelled)).await
    }

    pub(crate) async fn embed_speaker(
        &self,
        name: &str,
        pieces: Vec<Vec<f32>>,
        context: &Context,
    ) -> Result<SpeakerEmbedding, Failure> {
        let model = self.acquire(
            &self.speaker_embedder,
            name,
            ApprovalPolicy::Refuse,
            context,
            SpeakerEmbedder::load,
        );
        let model = model.await.map_err(|failure| match self.is_stored(name) {
            true => failure,
            false => failure.hint(format!(
                "Or get a CAM++ checkpoint yourself, and name it `{name}` under `local_models` in config.yaml."
            )),
        })?;
        blocking(move || {
            let vectors = pieces.iter().map(|piece| model.embed(piece));
            let vectors = vectors.collect::<Result<_, _>>()?;
            Ok(SpeakerEmbedding { fingerprint: model.fingerprint().to_owned(), vectors })
        })
        .await
    }

    async fn chat(
        &self,
        name: &str,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<ModelGuard<ChatModel>, Failure> {
        let options = self.options.clone();
        let watcher = context.clone();
        let on_quantizing = move |percent| {
            watcher.publish(ModelEvent::Progress { text: format!("quantising, once: {percent}%") })
        };
        self.acquire(&self.chat, name, approvals, context, move |path| {
            ChatModel::load(path, &options, on_quantizing)
        })
        .await
    }

    /// Waits for whoever is using the slot, then downloads and loads the model if need be.
    async fn acquire<Model: Send + 'static>(
        &self,
        slot: &ModelSlot<Model>,
        name: &str,
        approvals: ApprovalPolicy,
        context: &Context,
        load: impl FnOnce(&Path) -> Result<Model, Failure> + Send + 'static,
    ) -> Result<ModelGuard<Model>, Failure> {
        let mut slot = slot.clone().lock_owned().await;
        if slot.as_ref().is_none_or(|(loaded, _)| loaded != name) {
            // A hub that is down is no outage of the model, and no reason to send text elsewhere.
            let without_fallback = |failure: Failure| match failure.code == Code::UNAVAILABLE {
                true => Failure::failed(failure),
                false => failure,
            };
            let path =
                self.ensure_downloaded(name, approvals, context).await.map_err(without_fallback)?;
            let name = name.to_owned();
            context.publish(ModelEvent::Progress { text: format!("loading {LOCAL}/{name}") });
            // The thread holds the slot, so a load that is abandoned is not wasted or doubled.
            slot = blocking(move || {
                *slot = None;
                *slot = Some((name, load(&path)?));
                Ok(slot)
            })
            .await?;
        }
        OwnedMutexGuard::try_map(slot, |slot| slot.as_mut().map(|(_, model)| model))
            .map_err(|_| Failure::failed(format!("{LOCAL}/{name} is not loaded")))
    }

    async fn ensure_downloaded(
        &self,
        name: &str,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<PathBuf, Failure> {
        if let Some(path) = self.store.open(name).await? {
            return Ok(path);
        }
        let download = self.store.find(name).await?;
        if download.size() > MAX_UNCONFIRMED_DOWNLOAD_BYTES {
            download.check_memory(&format!("{LOCAL}/{name}"))?;
            let size = size(download.size());
            let host = download.host();
            let question = format!("Download {LOCAL}/{name} from {host}? It is {size}.");
            if confirm::ask(question, approvals, context).await? != Some(true) {
                return Err(Failure::denied(format!("{LOCAL}/{name} is not downloaded"))
                    .hint(format!("To get its {size}: agentos models pull {LOCAL}/{name}")));
            }
        }
        fetch(name, download, context).await
    }
}

async fn fetch(name: &str, download: Download, context: &Context) -> Result<PathBuf, Failure> {
    let total = download.size();
    let host = download.host().to_owned();
    let mut shown: Option<Instant> = None;
    let progress = |done: u64| {
        if shown.is_none() {
            context.notify(format!("downloading {LOCAL}/{name} ({}) from {host}", size(total)));
        }
        if shown.is_none_or(|time| time.elapsed() >= PROGRESS_INTERVAL) {
            let percent = done.saturating_mul(100) / total.max(1);
            let text = format!("{percent}%: {} of {}", size(done), size(total));
            context.publish(ModelEvent::Progress { text });
            shown = Some(Instant::now());
        }
    };
    download.run(progress).await
}

fn listed(LocalModelEntry { name, stored, note }: LocalModelEntry) -> ListedModel {
    ListedModel { model: format!("{LOCAL}/{name}"), remote: None, ready: stored, note }
}
