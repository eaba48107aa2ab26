//! The service: it hands each request to the embedded engine or to a provider.

use std::{collections::HashSet, env, mem, sync::Arc};

use agentos_bus::{Context, Service, Tasks, blocking};
use agentos_home::Home;
use agentos_protocol::{
    Code, Failure, ToolName,
    model::{
        Complete, Completion, Embed, Embeddings, ListModels, ListedModel, ModelEvent, ModelInfo,
        OfferEmbeddingModel, PullModel, ResolveModel, is_realtime,
    },
    voice::{EmbedSpeaker, LoadTranscriber, Transcribe, TruncateSpeech},
};
use agentos_traces::ModelSpan;
use tokio::sync::Mutex;

use crate::{
    default_model::DefaultModelSelector,
    embedding_model::EmbeddingModelSelector,
    embeddings::MAX_TEXTS,
    error::EMBEDDING_MODEL_HINT,
    local::LocalModels,
    model::{CustomModel, Model},
    ollama,
    provider::{Environment, LOCAL, split_model_name},
    realtime::{Realtime, RealtimeModel},
    remote::RemoteModels,
    request, tools,
};

/// The service that every request to a model goes through, local or remote.
pub struct Models {
    home: Home,
    pub(crate) local: LocalModels,
    pub(crate) remote: RemoteModels,
    pub(crate) realtime: Realtime,
    /// The embedding program's choice, which comes before the config's.
    given: Option<Model>,
    /// Looks for a model when none is named, unless that is turned off.
    default_model: Option<DefaultModelSelector>,
    embedding_model: EmbeddingModelSelector,
    /// The tools with a schema beyond mending, each of which is reported once.
    left_out: Mutex<HashSet<ToolName>>,
}

impl Models {
    /// Creates the service, with addresses and keys from the process's current environment.
    pub fn new(home: &Home) -> Self {
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::with_environment(home, variables)
    }

    /// Takes addresses and keys from these variables instead of the process's own.
    pub(crate) fn with_environment(
        home: &Home,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let environment: Environment =
            variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self {
            home: home.clone(),
            local: LocalModels::new(home, &environment),
            remote: RemoteModels::new(home, environment),
            realtime: Realtime::default(),
            given: None,
            default_model: Some(DefaultModelSelector::new(home)),
            embedding_model: EmbeddingModelSelector::new(home),
            left_out: Mutex::default(),
        }
    }

    /// Sets the model for requests that name none.
    #[must_use]
    pub fn with_model(self, given: Option<Model>) -> Self {
        Self { given, ..self }
    }

    /// Makes a request fail if no model is named, where it would look for one or download one.
    #[must_use]
    pub fn without_discovery(self) -> Self {
        Self { default_model: None, ..self }
    }

    fn custom(&self, name: &str) -> Option<&CustomModel> {
        self.given.as_ref().filter(|given| given.name == name)?.custom.as_ref()
    }

    async fn resolve(
        &self,
        ResolveModel { model, approvals }: ResolveModel,
        context: &Context,
    ) -> Result<ModelInfo, Failure> {
        let model = model.or_else(|| Some(self.given.as_ref()?.name.clone()));
        let Some(model) = model.or_else(|| self.home.config().model.clone()) else {
            let selector = self.default_model.as_ref().ok_or_else(|| {
                Failure::new(Code::NOT_FOUND, "the runtime has no model")
                    .hint("Give its builder one, as in .model(\"ollama/qwen3\").")
            })?;
            return selector.choose(&self.local, &self.remote, approvals, context).await;
        };
        if let Some(custom) = self.custom(&model) {
            return Ok(custom.info());
        }
        match split_model_name(&model)? {
            (LOCAL, name) => self.local.resolve(name, approvals, context).await,
            (provider, name) => self.remote.resolve(provider, name).await,
        }
    }

    #[tracing::instrument(
        name = "model_request",
        skip_all,
        fields(model = request.model.model, input_tokens, output_tokens),
        err(Debug, level = "warn")
    )]
    async fn complete(
        &self,
        mut request: Complete,
        context: &Context,
    ) -> Result<Completion, Failure> {
        let known = [request.tools.clone(), mem::take(&mut request.recalled_tools)].concat();
        request.messages.iter_mut().for_each(|message| tools::rename_arguments(message, &known));
        let request = self.prepare(request, context).await?;
        let mut completion = match split_model_name(&request.model.model)? {
            _ if let Some(custom) = self.custom(&request.model.model) => {
                custom.complete(request.clone(), context).await?
            }
            (LOCAL, name) => {
                context.until_cancelled(self.local.complete(name, &request, context)).await??
            }
            // A Realtime session has to tell the server to stop, since its connection stays open.
            (provider, name) if is_realtime(name) => {
                let target = RealtimeModel::new(&self.remote, provider, name)?;
                self.realtime.complete(&target, &request, context).await?
            }
            // Dropping the work closes its connection, which is what stops a server generating.
            (provider, name) => {
                context
                    .until_cancelled(self.remote.complete(provider, name, &request, context))
                    .await??
            }
        };
        tools::restore_names(&mut completion.parts, &known);
        let usage = completion.usage;
        tracing::Span::current()
            .record("input_tokens", usage.input_tokens)
            .record("output_tokens", usage.output_tokens);
        context.publish(ModelEvent::Completed { model: request.model.model, usage });
        Ok(completion)
    }

    async fn prepare(&self, mut request: Complete, context: &Context) -> Result<Complete, Failure> {
        for tool in request::mend_tools(&mut request) {
            if self.left_out.lock().await.insert(tool.clone()) {
                context.notify(format!(
                    "the tool {tool} is left out, since two of its parameters' names differ only \
                     in characters that providers refuse"
                ));
            }
        }
        if split_model_name(&request.model.model)?.0 != LOCAL {
            request::flatten(&mut request);
        }
        if !request::has_media(&request.messages) {
            return Ok(request);
        }
        if request.model.sees_images == Some(false) && request::has_new_image(&request.messages) {
            context.notify(request::cannot_see_notice(&request.model.model));
        }
        blocking(move || {
            request::fit_media(&mut request);
            Ok(request)
        })
        .await
    }

    async fn embed(
        &self,
        Embed { texts }: Embed,
        context: &Context,
    ) -> Result<Embeddings, Failure> {
        let model = self.embedding_model.choose(&self.local)?;
        if texts.len() > MAX_TEXTS {
            let problem = format!("cannot embed {} texts at once", texts.len());
            let fix = format!("Send at most {MAX_TEXTS} in each request.");
            return Err(Failure::new(Code::LIMIT, problem).hint(fix));
        }
        let vectors = match split_model_name(&model).map_err(|it| it.hint(EMBEDDING_MODEL_HINT))? {
            (LOCAL, name) => self.local.embed(name, texts, context).await?,
            (provider, name) => self.remote.embed(provider, name, &texts, context).await?,
        };
        Ok(Embeddings { model, vectors })
    }

    async fn list(&self, ListModels { provider }: ListModels) -> Result<Vec<ListedModel>, Failure> {
        match provider.as_deref() {
            Some(LOCAL) => Ok(self.local.list()),
            Some(provider) => self.remote.list(Some(provider)).await,
            None => Ok([self.local.list(), self.remote.list(None).await?].concat()),
        }
    }

    async fn pull(&self, model: &str, context: &Context) -> Result<ListedModel, Failure> {
        let refused = |problem| Err(Failure::new(Code::INVALID_ARGUMENTS, problem));
        match model.split_once('/') {
            Some((LOCAL, name)) => self.local.pull(name, context).await,
            None => self.local.pull(model, context).await,
            Some((ollama::NAME, name)) => {
                refused(format!("Ollama downloads its own models\n  Run: ollama pull {name}"))
            }
            Some(_) => refused(format!(
                "{model} is not a local model\n  For one from Hugging Face, write {LOCAL}/OWNER/REPOSITORY."
            )),
        }
    }
}

#[async_trait::async_trait]
impl Service for Models {
    fn name(&self) -> &'static str {
        "models"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        tasks.serve(&self, |models, request: ResolveModel, context| async move {
            context.until_cancelled(models.resolve(request, &context)).await?
        });
        tasks.serve(&self, |models, request: Complete, context| async move {
            let span = ModelSpan::start(&request);
            let outcome = models.complete(request, &context).await;
            span.end(&outcome);
            outcome
        });
        tasks.serve(&self, |models, request: Embed, context| async move {
            context.until_cancelled(models.embed(request, &context)).await?
        });
        tasks.serve(&self, |models, OfferEmbeddingModel, context| async move {
            let offer = models.embedding_model.offer(&models.local, &context);
            context.until_cancelled(offer).await?
        });
        tasks.serve(&self, |models, request: ListModels, context| async move {
            context.until_cancelled(models.list(request)).await?
        });
        tasks.serve(&self, |models, PullModel { model }, context| async move {
            context.until_cancelled(models.pull(&model, &context)).await?
        });
        tasks.serve(&self, |models, request: LoadTranscriber, context| async move {
            context.until_cancelled(models.load_transcriber(request, &context)).await?
        });
        tasks.serve(&self, |models, request: Transcribe, context| async move {
            context.until_cancelled(models.transcribe(request, &context)).await?
        });
        tasks.serve(&self, |models, request: EmbedSpeaker, context| async move {
            context.until_cancelled(models.embed_speaker(request, &context)).await?
        });
        tasks.serve(&self, |models, TruncateSpeech(heard), _| async move {
            models.realtime.truncate(heard).await;
            Ok(())
        });
        Ok(())
    }
}
