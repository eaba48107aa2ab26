//! Models behind a server: one request to a provider, with its retries.

mod concessions;
mod listing;
mod transcription;

use std::collections::HashMap;

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{
    Failure,
    model::{Complete, Completion, ModelEvent, ModelInfo, is_realtime},
};
use concessions::Concessions;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{
    anthropic,
    embeddings::{self, BATCH},
    fault::{CHOOSE_EMBEDDER, Fault},
    ollama, openai,
    provider::{Api, Environment, Provider},
    realtime,
    stream::{Assembler, Decoder},
    transport::{Body, Transport},
};

pub(crate) struct Remote {
    pub(crate) home: Home,
    environment: Environment,
    pub(crate) transport: Transport,
    /// What has worked for each model, so that it refuses a thing once and not at every step.
    conceded: Mutex<HashMap<String, Concessions>>,
}

/// A cloud provider whose key is at hand.
pub(crate) struct Keyed {
    pub(crate) provider: String,
    /// `PROVIDER/NAME`, to use when the person has named none.
    pub(crate) model: String,
    pub(crate) variable: String,
    /// Who would get the text.
    pub(crate) host: String,
    /// It was given to `agentos secrets`, rather than found in the environment.
    pub(crate) stored: bool,
}

impl Remote {
    pub(crate) fn new(home: &Home, environment: Environment) -> Self {
        let (transport, conceded) = Default::default();
        Self { home: home.clone(), environment, transport, conceded }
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
            return model.map_err(|fault| fault.explain(&provider, name));
        }
        let assumed = if is_realtime(name) { realtime::WINDOW } else { provider.assumed_tokens };
        Ok(ModelInfo {
            model: format!("{}/{name}", provider.name),
            context_tokens: provider.context_tokens.unwrap_or(assumed),
            remote: provider.remote(),
        })
    }

    /// `None` when no Ollama runs, or when it has no model that can call tools.
    pub(crate) async fn best_of_ollama(&self) -> Result<Option<ModelInfo>, Failure> {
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
        let explain = |fault: &Fault| fault.explain(&provider, name);
        let mut concessions = self.conceded.lock().await.get(&model).cloned().unwrap_or_default();
        let mut body = chat_body(&provider, name, request, &concessions);
        loop {
            let attempt = || self.attempt(&provider, &body, context);
            let fault = match with_retries(context, attempt, explain).await {
                Ok(completion) => {
                    self.conceded.lock().await.insert(model, concessions);
                    return Ok(completion);
                }
                Err(fault) => fault,
            };
            // Each concession changes the body once, so this ends.
            concessions.learn(&fault, request);
            let mended = chat_body(&provider, name, request, &concessions);
            if mended == body {
                return Err(explain(&fault));
            }
            body = mended;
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
            return Err(Failure::failed(problem).hint(CHOOSE_EMBEDDER));
        }
        provider.check_key()?;
        let mut vectors = Vec::new();
        for texts in texts.chunks(BATCH) {
            let (path, body) = embeddings::request(provider.api, name, texts);
            let dimensions = vectors.first().map(Vec::len);
            let attempt = || async {
                let reply = self.transport.send(&provider, path, Some(&body)).await?.text().await?;
                embeddings::decode(provider.api, &reply, texts.len(), dimensions)
            };
            let explain = |fault: &Fault| fault.explain_embedding(&provider, name);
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
    ) -> Result<Completion, Fault> {
        let send = |path| self.transport.send(provider, path, Some(body));
        match provider.api {
            Api::Ollama => relay(send("api/chat").await?, ollama::Stream::default(), context).await,
            Api::OpenAi(flavor) => {
                relay(send("chat/completions").await?, openai::Stream::new(flavor), context).await
            }
            Api::Anthropic => {
                relay(send("v1/messages").await?, anthropic::Stream::default(), context).await
            }
        }
    }
}

fn chat_body(provider: &Provider, name: &str, request: &Complete, conceded: &Concessions) -> Value {
    let thinking = conceded.thinking(provider.thinking, request);
    let request = &conceded.apply(request);
    match provider.api {
        Api::Ollama => ollama::request(name, request, thinking),
        Api::OpenAi(flavor) => openai::request(&provider.name, flavor, name, request, thinking),
        Api::Anthropic => anthropic::request(&provider.name, name, request, thinking),
    }
}

pub(crate) async fn with_retries<T, Attempt: Future<Output = Result<T, Fault>>>(
    context: &Context,
    attempt: impl Fn() -> Attempt,
    explain: impl Fn(&Fault) -> Failure,
) -> Result<T, Fault> {
    let mut retries = 0;
    loop {
        let fault = match attempt().await {
            Ok(reply) => return Ok(reply),
            Err(fault) => fault,
        };
        let Some(delay) = fault.retry_delay(retries) else { return Err(fault) };
        let reason = explain(&fault).message.lines().next().unwrap_or_default().to_owned();
        context.publish(ModelEvent::Retrying { reason, delay_millis: delay.as_millis() as u64 });
        tokio::time::sleep(delay).await;
        retries += 1;
    }
}

async fn relay(
    mut body: Body,
    decoder: impl Decoder,
    context: &Context,
) -> Result<Completion, Fault> {
    let mut publish = |event: ModelEvent| context.publish(event);
    let mut assembler = Assembler::new(decoder);
    while !assembler.is_done() {
        let Some(chunk) = body.next().await? else { break };
        assembler.push(chunk.as_ref(), &mut publish)?;
    }
    assembler.finish(&mut publish)
}
