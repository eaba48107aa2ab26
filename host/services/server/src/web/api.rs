//! The JSON API.

use std::{collections::HashMap, sync::Arc};

use agentos_bus::blocking;
use agentos_home::inbox;
use agentos_protocol::{
    CallId, Failure, Id, Request, ThreadId, ToolName,
    agent_files::ListAgents,
    goal::ListGoals,
    history::{EndDryRun, ListHistory, Undo},
    memory::QueryMemory,
    plugin::ListPlugins,
    thread::ThreadLine,
    tool::{CallOptions, Caller, ListTools, QueueCall, ToolCall},
    workspace::{AddNote, CreateThread, ListThreads, ReadThread},
};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, Query, State},
    http::{Method, StatusCode, Uri},
    routing::{MethodRouter, get, post},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Shared, guard::Refusal, timings};
use crate::{ServerContext, wire};

const RUNS: usize = 50;

type Server = State<Arc<Shared>>;
type Reply = Result<Json<Value>, Refusal>;

pub(super) fn routes() -> Router<Arc<Shared>> {
    let workspace = |site: &ServerContext| site.place.workspace.clone();
    let threads = listing(move |site| ListThreads { workspace: workspace(site) });
    Router::new()
        .route("/api/status", get(status))
        .route("/api/tools", listing(|_| ListTools::default()))
        .route("/api/calls", post(call))
        .route("/api/threads", threads.post(create_thread))
        .route("/api/threads/{id}", get(thread))
        .route("/api/threads/{id}/messages", post(send))
        .route("/api/threads/{id}/calls", get(calls))
        .route("/api/history", listing(|site| ListHistory { folder: site.place.folder.clone() }))
        .route("/api/undo", post(undo))
        .route("/api/plugins", listing(|_| ListPlugins))
        .route("/api/agents", listing(|_| ListAgents(None)))
        .route("/api/goals", listing(move |site| ListGoals { workspace: workspace(site) }))
        .route("/api/memory", get(memory))
        .route("/api/inbox", get(inbox))
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            let problem = wire::invalid(format!("{} does not take {method}", uri.path()));
            Refusal(StatusCode::METHOD_NOT_ALLOWED, problem)
        })
}

fn reply(value: impl serde::Serialize) -> Reply {
    Ok(Json(serde_json::to_value(value).map_err(Failure::failed)?))
}

/// A route that only passes on the reply to a request.
fn listing<R: Request>(
    request: impl Fn(&ServerContext) -> R + Clone + Send + Sync + 'static,
) -> MethodRouter<Arc<Shared>> {
    get(move |State(shared): Server| async move {
        reply(shared.site.request(request(&shared.site)).await?)
    })
}

/// Whatever its content type, so that `curl -d` works. No page can send a token unasked.
fn parse<T: DeserializeOwned>(body: &Bytes) -> Result<T, Failure> {
    let json = if body.is_empty() { Ok(Value::Null) } else { serde_json::from_slice(body) };
    wire::parse(json.map_err(|error| wire::not_json(&error))?)
}

impl Shared {
    pub(super) async fn create_thread(&self, request: Value) -> Result<Value, Failure> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Fields {
            title: Option<String>,
        }

        let (Fields { title }, place) = (wire::parse(request)?, self.site.place.clone());
        Ok(json!(self.site.request(CreateThread { place, title }).await?))
    }

    pub(super) async fn lines(&self, thread: ThreadId) -> Result<Vec<ThreadLine>, Failure> {
        self.site.request(ReadThread { workspace: self.site.place.workspace.clone(), thread }).await
    }
}

fn thread_in(Path(id): Path<String>) -> Result<ThreadId, Failure> {
    Ok(id.parse()?)
}

async fn status(State(shared): Server) -> Reply {
    let (version, place) = (env!("CARGO_PKG_VERSION"), &shared.site.place);
    let folder = place.folder.to_string_lossy();
    reply(json!({"version": version, "workspace": place.workspace, "folder": folder}))
}

async fn call(State(shared): Server, body: Bytes) -> Reply {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Fields {
        tool: ToolName,
        #[serde(default)]
        arguments: Value,
        #[serde(default)]
        dry_run: bool,
        #[serde(default)]
        yes: bool,
    }

    let Fields { tool, arguments, dry_run, yes } = parse(&body)?;
    let (site, dry_run) = (shared.site.clone(), dry_run.then(Id::random));
    let call = ToolCall { id: CallId::random(), tool, arguments };
    let options = CallOptions { dry_run, ..site.options(yes, false) };
    // A task of its own, so that a dry run is freed even if the client leaves.
    let running = tokio::spawn(async move {
        let result = site.request(QueueCall { call, caller: Caller::default(), options }).await;
        if let Some(id) = dry_run {
            site.request(EndDryRun(id)).await?;
        }
        result
    });
    reply(running.await.map_err(Failure::failed)??)
}

async fn create_thread(State(shared): Server, body: Bytes) -> Reply {
    reply(shared.create_thread(parse(&body)?).await?)
}

async fn thread(State(shared): Server, id: Path<String>) -> Reply {
    reply(shared.lines(thread_in(id)?).await?)
}

async fn send(State(shared): Server, id: Path<String>, body: Bytes) -> Reply {
    let receipt = shared.rooms.get(&thread_in(id)?).send(parse(&body)?, false)?;
    reply(receipt.ended().await?)
}

async fn calls(State(shared): Server, id: Path<String>) -> Reply {
    let lines = shared.lines(thread_in(id)?).await?;
    reply(blocking(move || timings::read(&shared.site.home, &lines)).await?)
}

async fn undo(State(shared): Server, body: Bytes) -> Reply {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Fields {
        id: Option<u64>,
        force: bool,
        shown: Option<String>,
        dry_run: bool,
        yes: bool,
        thread: Option<ThreadId>,
    }

    let Fields { id, force, shown, dry_run, yes, thread } = parse(&body)?;
    let (site, place) = (shared.site.clone(), &shared.site.place);
    if let Some(thread) = &thread {
        shared.lines(thread.clone()).await?;
    }
    let CallOptions { folder, approvals, .. } = site.options(yes, false);
    let undone = site.request(Undo { folder, id, force, shown, dry_run, approvals }).await?;
    if let Some(thread) = thread.filter(|_| !dry_run) {
        let note = AddNote { workspace: place.workspace.clone(), thread, text: undone.note() };
        // It waits for any turn that is running, which the reply must not.
        tokio::spawn(async move { site.request(note).await });
    }
    reply(undone)
}

async fn memory(State(shared): Server, Query(mut fields): Query<HashMap<String, String>>) -> Reply {
    let workspace = shared.site.place.workspace.clone();
    let text = fields.remove("query").unwrap_or_default();
    reply(shared.site.request(QueryMemory { workspace, text, limit: RUNS }).await?)
}

async fn inbox(State(shared): Server) -> Reply {
    // `agentos inbox` names the items that are damaged.
    reply(blocking(move || inbox::list(&shared.site.home, true, drop)).await?)
}
