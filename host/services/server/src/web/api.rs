//! The JSON API.

use std::{collections::HashMap, num::NonZeroUsize, sync::Arc};

use agentos_bus::blocking;
use agentos_home::inbox;
use agentos_protocol::{
    CallId, Failure, Id, ThreadId, ToolName,
    goal::ListGoals,
    history::{EndDryRun, ListHistory, Undo},
    memory::QueryMemory,
    thread::ThreadLine,
    tool::{CallOptions, Caller, QueueCall, ToolCall},
    workspace::{AddNote, CreateThread, ListThreads, ReadThread},
};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, Query, State},
    http::{Method, StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    WebState, call_timings,
    guard::ApiError,
    paging::{Paging, time_cursor},
};
use crate::wire;

const DEFAULT_MEMORY_RUNS: Option<NonZeroUsize> = NonZeroUsize::new(50);

pub(super) type StateExtractor = State<Arc<WebState>>;
pub(super) type Reply = Result<Response, ApiError>;

pub(super) fn routes() -> Router<Arc<WebState>> {
    Router::new()
        .route("/api/status", get(status))
        .route("/api/tools", get(super::catalog::tools))
        .route("/api/calls", post(call))
        .route("/api/threads", get(threads).post(create_thread))
        .route("/api/threads/{id}", get(thread))
        .route("/api/threads/{id}/messages", post(send))
        .route("/api/threads/{id}/calls", get(calls))
        .route("/api/history", get(history))
        .route("/api/undo", post(undo))
        .merge(super::plugins::routes())
        .route("/api/activity", get(super::activity::list))
        .route("/api/agents", get(super::catalog::agents))
        .route("/api/goals", get(goals))
        .route("/api/memory", get(memory))
        .route("/api/inbox", get(inbox))
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            let problem = wire::invalid(format!("{} does not take {method}", uri.path()));
            ApiError(StatusCode::METHOD_NOT_ALLOWED, problem)
        })
}

pub(super) fn reply(value: impl serde::Serialize) -> Reply {
    Ok(Json(serde_json::to_value(value).map_err(Failure::failed)?).into_response())
}

/// Parses a body as JSON whatever its content type, so that `curl -d` works. No page can send a
/// token unasked.
pub(super) fn parse<T: DeserializeOwned>(body: &Bytes) -> Result<T, Failure> {
    let json = if body.is_empty() { Ok(Value::Null) } else { agentos_text::json::parse(body) };
    wire::parse(json.map_err(|error| wire::not_json(&error))?)
}

impl WebState {
    pub(super) async fn create_thread(&self, request: Value) -> Result<Value, Failure> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Fields {
            title: Option<String>,
        }

        let Fields { title } = wire::parse(request)?;
        let location = self.server.location.clone();
        Ok(json!(self.server.request(CreateThread { location, title }).await?))
    }

    pub(super) async fn lines(&self, thread: ThreadId) -> Result<Vec<ThreadLine>, Failure> {
        self.server
            .request(ReadThread { workspace: self.server.location.workspace.clone(), thread })
            .await
    }
}

fn parse_thread_id(Path(id): Path<String>) -> Result<ThreadId, Failure> {
    Ok(id.parse()?)
}

async fn status(State(state): StateExtractor) -> Reply {
    let version = env!("CARGO_PKG_VERSION");
    let location = &state.server.location;
    let folder = location.folder.to_string_lossy();
    reply(json!({"version": version, "workspace": location.workspace, "folder": folder}))
}

async fn call(State(state): StateExtractor, body: Bytes) -> Reply {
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
    let server = state.server.clone();
    let dry_run = dry_run.then(Id::random);
    let call = ToolCall { id: CallId::random(), tool, arguments };
    let options = CallOptions { dry_run, ..server.options(yes, false) };
    // A task of its own, so that a dry run is freed even if the client leaves.
    let running = tokio::spawn(async move {
        let result = server.request(QueueCall { call, caller: Caller::default(), options }).await;
        if let Some(id) = dry_run {
            server.request(EndDryRun(id)).await?;
        }
        result
    });
    reply(running.await.map_err(Failure::failed)??)
}

async fn create_thread(State(state): StateExtractor, body: Bytes) -> Reply {
    reply(state.create_thread(parse(&body)?).await?)
}

async fn thread(State(state): StateExtractor, id: Path<String>) -> Reply {
    reply(state.lines(parse_thread_id(id)?).await?)
}

async fn send(State(state): StateExtractor, id: Path<String>, body: Bytes) -> Reply {
    let handle = state.sessions.get(&parse_thread_id(id)?).send(parse(&body)?, false)?;
    reply(handle.ended().await?)
}

async fn calls(State(state): StateExtractor, id: Path<String>) -> Reply {
    let lines = state.lines(parse_thread_id(id)?).await?;
    reply(blocking(move || call_timings::read(&state.server.home, &lines)).await?)
}

async fn undo(State(state): StateExtractor, body: Bytes) -> Reply {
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
    let server = state.server.clone();
    let location = &state.server.location;
    if let Some(thread) = &thread {
        state.lines(thread.clone()).await?;
    }
    let CallOptions { folder, approvals, .. } = server.options(yes, false);
    let undone = server.request(Undo { folder, id, force, shown, dry_run, approvals }).await?;
    if let Some(thread) = thread.filter(|_| !dry_run) {
        let note = AddNote { workspace: location.workspace.clone(), thread, text: undone.note() };
        // It waits for any turn that is running, which the reply must not.
        tokio::spawn(async move { server.request(note).await });
    }
    reply(undone)
}

async fn threads(State(state): StateExtractor, paging: Paging) -> Reply {
    let workspace = state.server.location.workspace.clone();
    let threads = state.server.request(ListThreads { workspace }).await?;
    Ok(paging.slice(threads, |it| time_cursor(it.updated, &it.id)))
}

async fn goals(State(state): StateExtractor, paging: Paging) -> Reply {
    let workspace = state.server.location.workspace.clone();
    let goals = state.server.request(ListGoals { workspace }).await?;
    Ok(paging.slice(goals, |it| time_cursor(it.updated, &it.id)))
}

async fn history(State(state): StateExtractor, paging: Paging) -> Reply {
    let folder = state.server.location.folder.clone();
    paging.after_number()?;
    paging
        .slice_in_order(state.server.request(ListHistory { folder }).await?, |it| it.id.to_string())
}

async fn memory(
    State(state): StateExtractor,
    Query(mut fields): Query<HashMap<String, String>>,
    mut paging: Paging,
) -> Reply {
    let workspace = state.server.location.workspace.clone();
    let text = fields.remove("query").unwrap_or_default();
    let runs = state.server.request(QueryMemory { workspace, text, limit: usize::MAX }).await?;
    paging.limit = paging.limit.or(DEFAULT_MEMORY_RUNS);
    paging.slice_in_order(runs, |it| it.id.to_string())
}

async fn inbox(State(state): StateExtractor) -> Reply {
    // `agentos inbox` names the items that are damaged.
    reply(blocking(move || inbox::list(&state.server.home, true, drop)).await?)
}
