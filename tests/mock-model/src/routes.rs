//! The server's state, and its answer at each path.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    net::TcpStream,
};

use serde_json::{Value, json};

use crate::{Dialect, Installed, Reply, Request, embeddings, pairing, rules};

/// The start of the requests that the bundled plugins make in the background after a turn.
const EXTRACTION_PREFIX: &str = "You extract ";
/// The start of the host's own requests for a summary or a reflection, each with its default reply.
const BACKGROUND_PROMPTS: [(&str, &str); 2] =
    [("You summarise ", "A summary."), ("You reflect ", "A lesson.")];

type Responder = dyn FnMut(&Request) -> Reply + Send;

#[derive(Default)]
pub(crate) struct State {
    pub(crate) script: VecDeque<Reply>,
    /// Answers once the script has ended.
    pub(crate) responder: Option<Box<Responder>>,
    /// The extra scripts, each with the text that selects it.
    pub(crate) side_scripts: Vec<(String, VecDeque<Reply>)>,
    pub(crate) background_requests: Vec<Request>,
    pub(crate) installed: Vec<Installed>,
    /// The entries of the models that Ollama has in memory.
    loaded: Vec<Value>,
    pub(crate) requests: Vec<Request>,
    pub(crate) embedding_overrides: VecDeque<Reply>,
    pub(crate) embedding_requests: Vec<Request>,
    /// The queued lists of items, for each subject.
    pub(crate) extracted: BTreeMap<String, VecDeque<Value>>,
    pub(crate) extractions: Vec<Request>,
    /// The JSON that a test has put at each path.
    pub(crate) documents: HashMap<String, Value>,
    pub(crate) document_requests: Vec<Request>,
    pub(crate) paths: Vec<String>,
    pub(crate) violations: Vec<String>,
    pub(crate) connections: HashMap<usize, TcpStream>,
    pub(crate) stopping: bool,
}

impl State {
    pub(crate) fn answer(&mut self, request: Request) -> (Dialect, Reply) {
        self.paths.push(request.path.clone());
        if let Some(body) = self.documents.get(&request.path) {
            let reply = document(200, body.clone());
            self.document_requests.push(request);
            return (Dialect::OpenAi, reply);
        }
        let is_at = |end| request.path.split('?').next().is_some_and(|path| path.ends_with(end));
        if is_at("/chat/completions") {
            return (Dialect::OpenAi, self.chat(Dialect::OpenAi, request));
        }
        if is_at("/responses") {
            return (Dialect::Responses, self.chat(Dialect::Responses, request));
        }
        if is_at("/v1/messages") {
            return (Dialect::Anthropic, self.chat(Dialect::Anthropic, request));
        }
        if is_at("/embeddings") {
            return (Dialect::OpenAi, self.embed(Dialect::OpenAi, request));
        }
        if is_at("/v1/models") {
            let is_anthropic = request.headers.contains_key("anthropic-version");
            let entry = |model: &Installed| match is_anthropic {
                true => json!({"id": model.name, "max_input_tokens": model.context_tokens}),
                false => json!({"id": model.name}),
            };
            let entries: Value = self.installed.iter().map(entry).collect();
            return (Dialect::OpenAi, document(200, json!({"data": entries})));
        }
        let name = request.body["model"].as_str().unwrap_or_default();
        let model = self.installed.iter().find(|model| tagged(model.name) == tagged(name));
        let reply = match (request.path.as_str(), model) {
            ("/api/tags", _) => {
                let names = self.installed.iter().map(
                    |model| json!({"name": tagged(model.name), "remote_host": remote_host(model)}),
                );
                document(200, json!({"models": names.collect::<Value>()}))
            }
            ("/api/show", Some(model)) => {
                let facts = json!({
                    "general.architecture": "llama",
                    "general.parameter_count": model.parameters,
                    "llama.context_length": model.context_tokens,
                });
                let details = json!({
                    "capabilities": model.capabilities,
                    "model_info": facts,
                    "remote_host": remote_host(model),
                });
                document(200, details)
            }
            ("/api/chat", Some(model))
                if !request.tools().is_empty() && !model.capabilities.contains(&"tools") =>
            {
                document(400, json!({"error": format!("{name} does not support tools")}))
            }
            ("/api/chat", Some(model))
                if !request.images().is_empty() && !model.capabilities.contains(&"vision") =>
            {
                self.violations.push(format!("{name} cannot see"));
                document(400, json!({"error": "this model does not support images"}))
            }
            ("/api/generate", Some(model)) => {
                let entry = json!({"name": tagged(model.name), "context_length": model.own_window});
                self.loaded = vec![entry];
                document(200, json!({"done": true, "done_reason": "load"}))
            }
            ("/api/ps", _) => document(200, json!({"models": self.loaded})),
            ("/api/chat", Some(_)) => self.chat(Dialect::Ollama, request),
            ("/api/embed", Some(_)) => self.embed(Dialect::Ollama, request),
            ("/api/show" | "/api/chat" | "/api/embed", None) => {
                document(404, json!({"error": format!("model '{name}' not found")}))
            }
            _ => Reply::status(404, "404 page not found"),
        };
        (Dialect::Ollama, reply)
    }

    fn embed(&mut self, dialect: Dialect, request: Request) -> Reply {
        let vectors = document(200, embeddings::document(dialect, &request));
        self.embedding_requests.push(request);
        self.embedding_overrides.pop_front().unwrap_or(vectors)
    }

    fn chat(&mut self, dialect: Dialect, request: Request) -> Reply {
        let instructions = request.texts("system").concat();
        if instructions.starts_with(EXTRACTION_PREFIX) {
            self.extractions.push(request);
            let lists = self.extracted.values_mut().filter_map(VecDeque::pop_front);
            let items: Value =
                lists.flat_map(|list| crate::request::items(&list).to_vec()).collect();
            return Reply::text(&items.to_string());
        }
        let opening = request.texts("user").first().copied().unwrap_or_default();
        let selects = |start: &str| instructions.starts_with(start) || opening.starts_with(start);
        let side =
            self.side_scripts.iter_mut().find(|(start, _)| selects(start)).map(|it| &mut it.1);
        if let Some((_, default)) =
            BACKGROUND_PROMPTS.iter().find(|(start, _)| instructions.starts_with(start))
        {
            let reply = side.and_then(VecDeque::pop_front).unwrap_or(Reply::text(default));
            self.background_requests.push(request);
            return reply;
        }
        let script = side.unwrap_or(&mut self.script);
        let reply = rules::check(dialect, &request)
            .and_then(|()| pairing::check(dialect, &request))
            .and_then(|()| {
                let computed = || self.responder.as_mut().map(|respond| respond(&request));
                script.pop_front().or_else(computed).ok_or("the script has ended".to_owned())
            });
        self.requests.push(request);
        reply.unwrap_or_else(|violation| {
            self.violations.push(format!("request {}: {violation}", self.requests.len()));
            document(400, json!({"error": violation}))
        })
    }
}

fn document(status: u16, body: Value) -> Reply {
    Reply::status(status, &body.to_string())
}

fn remote_host(model: &Installed) -> Option<&'static str> {
    model.name.starts_with("cloud").then_some("https://cloud.example:443")
}

fn tagged(name: &str) -> String {
    if name.contains(':') { name.to_owned() } else { format!("{name}:latest") }
}
