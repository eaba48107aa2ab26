//! The service on a bus, against a scripted server.

mod anthropic;
mod embeddings;
mod facts;
mod failures;
mod fuzzing;
mod headers;
mod images;
mod keys;
mod listing;
mod permanent_errors;
mod providers;
mod rate_limits;
mod requests;
mod resolving;
mod responses;
mod restating;
mod schemas;
mod streams;
mod thinking;
mod tool_calls;
mod wire;
mod workarounds;

use std::{fs, iter};

use agentos_bus::{Bus, Context, Subscription, Supervisor};
use agentos_home::Home;
use agentos_mock_model::{MockModel, Reply};
use agentos_protocol::{
    Code, Failure, Notification, SystemEvent, ToolName,
    manifest::{Category, Effect},
    message::{Message, Part},
    model::{Complete, Completion, ModelEvent, ModelInfo, ResolveModel},
    tool::{ApprovalPolicy, ToolInfo},
};
use serde_json::{Value, json};
use tempfile::TempDir;
use wire::*;

use crate::Models;

const OLLAMA: &str = "ollama/mock";
const OPENAI: &str = "openai/mock";
const ANTHROPIC: &str = "anthropic/mock";
/// This one needs [`NAMED_PROVIDERS`].
const RESPONSES: &str = "responses/mock";
const ALL_APIS: [&str; 3] = [OLLAMA, OPENAI, ANTHROPIC];

/// A config that points the providers that have no variable for their address at the server.
const NAMED_PROVIDERS: &str = "providers:
  gemini: {base_url: '{url}/v1'}
  openrouter: {base_url: '{url}/v1'}
  mistral: {base_url: '{url}/v1'}
  deepseek: {base_url: '{url}/v1'}
  lmstudio: {base_url: '{url}/v1'}
  vllm: {base_url: '{url}/v1'}
  responses: {base_url: '{url}/v1', api: responses}";

struct Fixture {
    server: MockModel,
    context: Context,
    events: Subscription,
    _supervisor: Supervisor,
    home: Home,
    _folder: TempDir,
}

impl Fixture {
    async fn new(script: impl IntoIterator<Item = Reply>) -> Self {
        Self::configured("", &[], script).await
    }

    /// `{url}` in the config stands for the server. The variables override the server's own.
    async fn configured(
        config: &str,
        variables: &[(&'static str, &str)],
        script: impl IntoIterator<Item = Reply>,
    ) -> Self {
        let server = MockModel::start(script);
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("config.yaml"), config.replace("{url}", &server.url()))
            .unwrap();
        let home = Home::open(folder.path(), &folder.path().join("cache")).unwrap();
        let overrides = variables.iter().map(|(name, value)| (*name, value.to_string()));
        let environment = server.environment().into_iter().chain(overrides);

        let bus = Bus::default();
        let mut supervisor = Supervisor::new(&bus);
        supervisor.start(Models::with_environment(&home, environment)).await.unwrap();
        let context = bus.context();
        Self {
            server,
            events: context.subscribe(),
            context,
            _supervisor: supervisor,
            home,
            _folder: folder,
        }
    }

    async fn resolve(&self, model: Option<&str>) -> Result<ModelInfo, Failure> {
        let model = model.map(str::to_owned);
        self.context.request(ResolveModel { model, approvals: ApprovalPolicy::Refuse }).await
    }

    async fn ask(&self, model: &str) -> Result<Completion, Failure> {
        self.context.request(request(model)).await
    }

    /// Returns the body of the latest chat request.
    fn sent(&self) -> Value {
        self.server.requests().pop().unwrap().body
    }

    /// Sends `author`'s reply on to `model`, by way of the form that a thread stores.
    async fn replay(&self, model: &str, author: &str, parts: &[Part]) -> Value {
        self.server.extend([Reply::text("Done")]);
        let stored = serde_json::from_value(json!(parts)).unwrap();
        self.context.request(follow_up(model, author, stored)).await.unwrap();
        self.sent()["messages"][1].clone()
    }

    fn events(&mut self) -> Vec<ModelEvent> {
        let events = iter::from_fn(|| self.events.try_next());
        let model = events.filter_map(|event| match &event.body {
            Notification::Model(ModelEvent::Completed { .. }) => None,
            Notification::Model(event) => Some(event.clone()),
            _ => None,
        });
        model.collect()
    }

    fn notices(&mut self) -> Vec<String> {
        let events = iter::from_fn(|| self.events.try_next());
        let notices = events.filter_map(|event| match &event.body {
            Notification::System(SystemEvent::Notice { text, .. }) => Some(text.clone()),
            _ => None,
        });
        notices.collect()
    }

    /// Returns the reasoning and the text that were streamed since the last call.
    fn streamed(&mut self) -> [String; 2] {
        let mut reasoning = String::new();
        let mut answer = String::new();
        for event in self.events() {
            match event {
                ModelEvent::Reasoning { text } => reasoning.push_str(&text),
                ModelEvent::Text { text } => answer.push_str(&text),
                other => panic!("{other:?}"),
            }
        }
        [reasoning, answer]
    }

    /// Returns the failure's code and message, with the server's address as `{url}`.
    fn shown(&self, failure: Failure) -> (Code, String) {
        (failure.code, failure.message.replace(&self.server.url(), "{url}"))
    }
}

fn request(model: &str) -> Complete {
    Complete {
        model: ModelInfo { model: model.to_owned(), context_tokens: 4096, ..ModelInfo::default() },
        messages: vec![Message::user("Hi".to_owned())],
        ..Complete::default()
    }
}

/// Returns a response with this status and OpenAI's form of an error.
fn refusal(status: u16, error: Value) -> Reply {
    Reply::status(status, &json!({"error": error}).to_string())
}

fn with_history(model: &str, messages: Value) -> Complete {
    Complete { messages: serde_json::from_value(messages).unwrap(), ..request(model) }
}

/// Builds the request that follows `parts` from the model `author`, with `ok` as each call's
/// result.
fn follow_up(model: &str, author: &str, parts: Vec<Part>) -> Complete {
    let results = parts.clone().into_iter().filter_map(|part| {
        let Part::Call { call, .. } = part else { return None };
        let content = vec![agentos_protocol::tool::Content::Text { text: "ok".to_owned() }];
        Some(Message::Tool { id: call.id, tool: call.tool, content, error: None })
    });
    let mut request = request(model);
    let agent = "assistant".parse().unwrap();
    request.messages.push(Message::Assistant { agent, model: author.to_owned(), parts });
    request.messages.extend(results);
    request
}

fn tool(name: &str, parameters: Value) -> ToolInfo {
    ToolInfo {
        name: ToolName::new(name),
        description: "Does it.".to_owned(),
        parameters,
        output: None,
        effect: Effect::Read,
        category: Category::General,
        confirm: false,
        reaches_out: false,
        annotations: None,
    }
}

fn text(text: &str) -> Part {
    Part::Text { text: text.to_owned() }
}

/// Lists each call as `[tool, arguments]`, and then its malformed text if it has any.
fn calls_in(completion: &Completion) -> Value {
    let calls = completion.parts.iter().filter_map(|part| match part {
        Part::Call { call, malformed: None, .. } => Some(json!([call.tool, call.arguments])),
        Part::Call { call, malformed, .. } => Some(json!([call.tool, call.arguments, malformed])),
        _ => None,
    });
    calls.collect()
}
