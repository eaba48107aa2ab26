//! `local/` models, on the embedded engine. Nothing is read until one is asked for.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_bus::{Context, blocking};
use agentos_home::Home;
use agentos_inference::{
    Call, Chat, Download, Embedder, Entry, Library, Progress, Prompt, Transcriber, Voiceprinter,
};
use agentos_protocol::{
    Code, Failure,
    model::{Complete, Completion, ListedModel, ModelEvent, ModelInfo},
    tool::ApprovalPolicy,
    voice::SpeakerEmbedding,
};
use agentos_text::size;
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMappedMutexGuard, OwnedMutexGuard};

use crate::{
    history, ollama, person,
    provider::{Environment, LOCAL},
    stream::{Draft, RawCall},
    tools,
};

/// A larger download waits for a yes.
const LARGEST_UNASKED: u64 = 1 << 30;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Holds one model and its name, since a machine seldom has the memory for two.
type Slot<Model> = Arc<Mutex<Option<(String, Model)>>>;
type Held<Model> = OwnedMappedMutexGuard<Option<(String, Model)>, Model>;

pub(crate) struct Local {
    library: Library,
    context_tokens: Option<usize>,
    chat: Slot<Chat>,
    embedder: Slot<Embedder>,
    transcriber: Slot<Transcriber>,
    language: Option<String>,
    voiceprinter: Slot<Voiceprinter>,
}

impl Local {
    pub(crate) fn new(home: &Home, environment: &Environment) -> Self {
        let window = home.config().providers.get(LOCAL).and_then(|local| local.context_tokens);
        Self {
            library: Library::new(home, environment),
            context_tokens: window.and_then(|tokens| tokens.get().try_into().ok()),
            chat: Slot::default(),
            embedder: Slot::default(),
            transcriber: Slot::default(),
            language: home.config().voice.language.clone(),
            voiceprinter: Slot::default(),
        }
    }

    /// Also true for a configured file that is missing, so that the person hears of that.
    pub(crate) fn is_stored(&self, name: &str) -> bool {
        self.library.is_configured(name) || self.library.entry(name).is_ok_and(|entry| entry.stored)
    }

    pub(crate) fn list(&self) -> Vec<ListedModel> {
        self.library.list().into_iter().map(listed).collect()
    }

    pub(crate) async fn pull(&self, name: &str, context: &Context) -> Result<ListedModel, Failure> {
        fetch(name, self.library.find(name).await?, context).await?;
        self.library.entry(name).map(listed)
    }

    pub(crate) async fn resolve(
        &self,
        name: &str,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<ModelInfo, Failure> {
        let context_tokens = self.chat(name, approvals, context).await?.context_tokens() as u64;
        Ok(ModelInfo { model: format!("{LOCAL}/{name}"), context_tokens, remote: None })
    }

    pub(crate) async fn complete(
        &self,
        name: &str,
        request: &Complete,
        context: &Context,
    ) -> Result<Completion, Failure> {
        let messages = history::messages(request, LOCAL, &ollama::FORM);
        let Value::Array(tools) = tools::definitions(&request.tools) else {
            return Err(Failure::failed("the tools are not a list"));
        };
        let prompt = Prompt { messages, tools, temperature: request.temperature };
        let mut chat = self.chat(name, ApprovalPolicy::Refuse, context).await?;
        let context = context.clone();
        blocking(move || write(&mut chat, &prompt, &context)).await
    }

    pub(crate) async fn embed(
        &self,
        name: &str,
        texts: Vec<String>,
        context: &Context,
    ) -> Result<Vec<Vec<f32>>, Failure> {
        let embedder =
            self.hold(&self.embedder, name, ApprovalPolicy::Refuse, context, Embedder::load);
        let (embedder, context) = (embedder.await?, context.clone());
        blocking(move || {
            let embed = |text: &String| match context.cancellation().is_cancelled() {
                true => Err(Failure::cancelled()),
                false => embedder.embed(text),
            };
            texts.iter().map(embed).collect()
        })
        .await
    }

    /// With no samples, it only loads the model.
    pub(crate) async fn transcribe(
        &self,
        name: &str,
        samples: Vec<f32>,
        context: &Context,
    ) -> Result<String, Failure> {
        let model =
            self.hold(&self.transcriber, name, ApprovalPolicy::Refuse, context, Transcriber::load);
        let (model, language, context) = (model.await?, self.language.clone(), context.clone());
        let is_cancelled = move || context.cancellation().is_cancelled();
        blocking(move || model.transcribe(&samples, language.as_deref(), &is_cancelled)).await
    }

    pub(crate) async fn voiceprint(
        &self,
        name: &str,
        pieces: Vec<Vec<f32>>,
        context: &Context,
    ) -> Result<SpeakerEmbedding, Failure> {
        let model = self.hold(
            &self.voiceprinter,
            name,
            ApprovalPolicy::Refuse,
            context,
            Voiceprinter::load,
        );
        let model = model.await.map_err(|failure| match self.is_stored(name) {
            true => failure,
            false => failure.hint(format!(
                "Or get a CAM++ checkpoint yourself, and name it `{name}` under `local_models` in config.yaml."
            )),
        })?;
        blocking(move || {
            let vectors = pieces.iter().map(|piece| model.voiceprint(piece));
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
    ) -> Result<Held<Chat>, Failure> {
        let window = self.context_tokens;
        self.hold(&self.chat, name, approvals, context, move |path| Chat::load(path, window)).await
    }

    /// Waits for whoever is using the slot, then downloads and loads the model if need be.
    async fn hold<Model: Send + 'static>(
        &self,
        slot: &Slot<Model>,
        name: &str,
        approvals: ApprovalPolicy,
        context: &Context,
        load: impl FnOnce(&Path) -> Result<Model, Failure> + Send + 'static,
    ) -> Result<Held<Model>, Failure> {
        let mut slot = slot.clone().lock_owned().await;
        if slot.as_ref().is_none_or(|(loaded, _)| loaded != name) {
            // A hub that is down is no outage of the model, and no reason to send text elsewhere.
            let final_failure = |failure: Failure| match failure.code == Code::UNAVAILABLE {
                true => Failure::failed(failure),
                false => failure,
            };
            let path = self.obtain(name, approvals, context).await.map_err(final_failure)?;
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

    async fn obtain(
        &self,
        name: &str,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<PathBuf, Failure> {
        if let Some(path) = self.library.open(name).await? {
            return Ok(path);
        }
        let download = self.library.find(name).await?;
        if download.size() > LARGEST_UNASKED {
            download.check_memory(&format!("{LOCAL}/{name}"))?;
            let (size, host) = (size(download.size()), download.host());
            let question = format!("Download {LOCAL}/{name} from {host}? It is {size}.");
            if person::ask(question, approvals, context).await? != Some(true) {
                return Err(Failure::denied(format!("{LOCAL}/{name} is not downloaded"))
                    .hint(format!("To get its {size}: agentos models pull {LOCAL}/{name}")));
            }
        }
        fetch(name, download, context).await
    }
}

async fn fetch(name: &str, download: Download, context: &Context) -> Result<PathBuf, Failure> {
    let (total, host) = (download.size(), download.host().to_owned());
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

fn write(chat: &mut Chat, prompt: &Prompt, context: &Context) -> Result<Completion, Failure> {
    let (mut draft, mut publish) = (Draft::default(), |event| context.publish(event));
    let reply = chat.reply(prompt, |progress| {
        if context.cancellation().is_cancelled() {
            return false;
        }
        match progress {
            Progress::Read { done, total } => {
                publish(ModelEvent::Progress {
                    text: format!("reading: {done} of {total} tokens"),
                });
            }
            Progress::Wrote("") => publish(ModelEvent::Progress { text: "writing".to_owned() }),
            Progress::Wrote(text) if draft.text(text).is_err() => return false,
            Progress::Wrote(_) => draft.publish(&mut publish),
        }
        true
    })?;
    let raw = |Call { name, arguments }| RawCall { name, arguments, ..RawCall::default() };
    draft.calls.extend(reply.calls.into_iter().map(raw));
    (draft.usage, draft.truncated) = (reply.usage, reply.truncated);
    Ok(draft.finish(&mut publish))
}

fn listed(Entry { name, stored, note }: Entry) -> ListedModel {
    ListedModel { model: format!("{LOCAL}/{name}"), remote: None, ready: stored, note }
}
