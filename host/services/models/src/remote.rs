//! Models behind a server: one request to a provider, with its retries.

mod facts;
mod listing;
mod transcription;
mod workarounds;

use std::collections::HashMap;

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{
    Failure,
    message::Part,
    model::{Complete, Completion, ModelEvent, ModelInfo, Usage, is_realtime},
};
pub(crate) use facts::ModelFacts;
use serde_json::Value;
use tokio::sync::Mutex;
use workarounds::Workarounds;

use crate::{
    anthropic,
    embeddings::{self, BATCH_SIZE},
    error::{EMBEDDING_MODEL_HINT, ProviderError},
    ollama, openai,
    provider::{Api, Environment, Provider},
    realtime, request, responses,
    retry::with_retries,
    stream::{RawToolCall, StreamDecoder, StreamParser},
    transport::{ResponseBody, Transport},
};

/// The name in the history for a call whose own name the server did not pass on.
const UNPARSED_CALL: &str = "unparsed_call";
/// When more tools than this are refused, the fault is not in their schemas.
const MAX_REFUSED_TOOLS: usize = 8;

pub(crate) struct RemoteModels {
    pub(crate) home: Home,
    environment: Environment,
    pub(crate) transport: Transport,
    /// The workarounds that each model needs, so that it rejects a parameter once and not at every
    /// step.
    workarounds: Mutex<HashMap<String, Workarounds>>,
    facts: Mutex<HashMap<String, ModelFacts>>,
}

/// A cloud provider whose key is available, so that it could serve as the default.
pub(crate) struct CloudCandidate {
    pub(crate) provider: String,
    /// The provider's default model, as `PROVIDER/NAME`.
    pub(crate) model: String,
    pub(crate) variable: String,
    /// The host that would get the text.
    pub(crate) host: String,
    /// True if the key came from `agentos secrets`, rather than from the environment.
    pub(crate) stored: bool,
}

impl RemoteModels {
    pub(crate) fn new(home: &Home, environment: Environment) -> Self {
        Self {
            home: home.clone(),
            environment,
            transport: Transport::default(),
            workarounds: Mutex::default(),
            facts: Mutex::default(),
        }
    }

    fn provider(&self, name: &str) -> Result<Provider, Failure> {
        let provider = Provider::find(name, &self.home, &self.environment)?;
        provider.check_key()?;
        Ok(provider)
    }

    pub(crate) async fn resolve(&self, provider: &str, name: &str) -> Result<ModelInfo, Failure> {
        let provider = self.provider(provider)?;
        if provider.api == Api::Ollama {
            let model = ollama::describe(&self.transport, &provider, name).await;
            return model.map_err(|error| error.explain(&provider, name));
        }
        let facts = match is_realtime(name) {
            true => {
                ModelFacts { context_tokens: Some(realtime::CONTEXT_TOKENS), ..Default::default() }
            }
            false => self.look_up(&provider, name).await,
        };
        let window = provider.context_tokens.or(facts.context_tokens);
        Ok(ModelInfo {
            model: format!("{}/{name}", provider.name),
            context_tokens: window.unwrap_or(provider.default_context_tokens),
            remote: provider.remote(),
            parameters: facts.parameters,
            sees_images: facts.sees_images,
        })
    }

    /// Returns `None` when no Ollama runs, or when it has no model that can call tools.
    pub(crate) async fn default_ollama_model(&self) -> Result<Option<ModelInfo>, Failure> {
        let provider = self.provider(ollama::NAME)?;
        Ok(ollama::choose(&self.transport, &provider).await.ok().flatten())
    }

    /// The calls in the reply still have their wire names.
    pub(crate) async fn complete(
        &self,
        provider: &str,
        name: &str,
        request: &Complete,
        context: &Context,
    ) -> Result<Completion, Failure> {
        let provider = self.provider(provider)?;
        let model = format!("{}/{name}", provider.name);
        let explain = |error: &ProviderError| error.explain(&provider, name);
        let mut workarounds =
            self.workarounds.lock().await.get(&model).cloned().unwrap_or_default();
        let facts = self.facts.lock().await.get(&model).copied().unwrap_or_default();
        let mut body = chat_body(&provider, name, request, &facts, &workarounds);
        let mut notices = Vec::new();
        loop {
            let attempt = || self.attempt(&provider, &body, context);
            let error = match with_retries(context, attempt, explain).await {
                Ok(completion) => {
                    if workarounds.no_images && request::has_new_image(&request.messages) {
                        notices.push(request::cannot_see_notice(&model));
                    }
                    notices.into_iter().for_each(|notice| context.notify(notice));
                    self.workarounds.lock().await.insert(model, workarounds);
                    return Ok(completion);
                }
                Err(error) => error,
            };
            if let Some(written) = error.unparsed_call() {
                context.publish(ModelEvent::TextWithdrawn);
                return Ok(unparsed_call(written));
            }
            // Each workaround changes the body only so many times, so this ends.
            let images_before = workarounds.refused_images.len();
            let refused_before = workarounds.refused_tools.len();
            workarounds.learn(&error, request, provider.thinking.is_some());
            let adjusted = chat_body(&provider, name, request, &facts, &workarounds);
            if adjusted == body || workarounds.refused_tools.len() > MAX_REFUSED_TOOLS {
                return Err(explain(&error));
            }
            notices.extend(workarounds.refused_tools.get(refused_before).map(|tool| {
                let problem =
                    format!("the tool {tool} is left out, since {model} refuses its schema");
                Failure::failed(problem).hint(explain(&error)).message
            }));
            if workarounds.refused_images.len() > images_before {
                let problem = format!("an image is left out, since {model} refuses it");
                notices.push(Failure::failed(problem).hint(explain(&error)).message);
            }
            if matches!(error, ProviderError::InStream { .. }) {
                context.publish(ModelEvent::TextWithdrawn);
            }
            body = adjusted;
        }
    }

    pub(crate) async fn embed(
        &self,
        provider: &str,
        name: &str,
        texts: &[String],
        context: &Context,
    ) -> Result<Vec<Vec<f32>>, Failure> {
        let provider = Provider::find(provider, &self.home, &self.environment)?;
        if provider.api == Api::Anthropic {
            let problem =
                format!("{} cannot make embeddings: Anthropic's API has none", provider.name);
            return Err(Failure::failed(problem).hint(EMBEDDING_MODEL_HINT));
        }
        provider.check_key()?;
        let mut vectors = Vec::new();
        for texts in texts.chunks(BATCH_SIZE) {
            let (path, body) = embeddings::request(provider.api, name, texts);
            let dimensions = vectors.first().map(Vec::len);
            let attempt = || async {
                let reply = self.transport.send(&provider, path, Some(&body)).await?.text().await?;
                embeddings::decode(provider.api, &reply, texts.len(), dimensions)
            };
            let explain = |error: &ProviderError| error.explain_embedding(&provider, name);
            vectors
                .extend(with_retries(context, attempt, explain).await.map_err(|it| explain(&it))?);
        }
        Ok(vectors)
    }

    async fn attempt(
        &self,
        provider: &Provider,
        body: &Value,
        context: &Context,
    ) -> Result<Completion, ProviderError> {
        let send = |path| self.transport.send(provider, path, Some(body));
        match provider.api {
            Api::Ollama => {
                read_stream(send("api/chat").await?, ollama::Decoder::default(), context).await
            }
            Api::OpenAi(flavor) => {
                read_stream(send("chat/completions").await?, openai::Decoder::new(flavor), context)
                    .await
            }
            Api::Responses => {
                read_stream(send("responses").await?, responses::Decoder::default(), context).await
            }
            Api::Anthropic => {
                read_stream(send("v1/messages").await?, anthropic::Decoder::default(), context)
                    .await
            }
        }
    }
}

fn chat_body(
    provider: &Provider,
    name: &str,
    request: &Complete,
    facts: &ModelFacts,
    workarounds: &Workarounds,
) -> Value {
    let thinking = workarounds.thinking(provider.thinking, request);
    let request = &workarounds.apply(request);
    match provider.api {
        Api::Ollama => ollama::request(name, request, thinking),
        Api::OpenAi(flavor) => openai::request(&provider.name, flavor, name, request, thinking),
        Api::Responses => responses::request(
            &provider.name,
            name,
            request,
            thinking,
            workarounds.reasoning_output,
        ),
        Api::Anthropic => anthropic::request(&provider.name, name, request, thinking, facts),
    }
}

/// A call that the server cannot parse is the model's mistake, which it is told of as of any other.
fn unparsed_call(written: &str) -> Completion {
    let mut part =
        RawToolCall { name: UNPARSED_CALL.into(), ..RawToolCall::default() }.into_part(false);
    if let Part::Call { malformed, .. } = &mut part {
        *malformed = Some(written.to_owned());
    }
    Completion { parts: vec![part], usage: Usage::default(), truncated: false }
}

async fn read_stream(
    mut body: ResponseBody,
    decoder: impl StreamDecoder,
    context: &Context,
) -> Result<Completion, ProviderError> {
    let mut publish = |event: ModelEvent| context.publish(event);
    let mut parser = StreamParser::new(decoder);
    while !parser.is_done() {
        let Some(chunk) = body.next().await? else { break };
        parser.push(chunk.as_ref(), &mut publish)?;
    }
    parser.finish(&mut publish)
}
