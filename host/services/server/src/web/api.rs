//! The JSON API.

use std::{collections::HashMap, num::NonZeroUsize, sync::Arc};

use agentos_protocol::{
    CallId, Failure, Id, ToolName,
    history::EndDryRun,
    memory::QueryMemory,
    tool::{CallOptions, Caller, QueueCall, ToolCall},
};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{Query, State},
    http::{Method, StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    WebState, activity, catalog, goals, guard::ApiError, history, inbox, paging::Paging, plugins,
    threads,
};
use crate::wire;

const DEFAULT_MEMORY_RUNS: Option<NonZeroUsize> = NonZeroUsize::new(50);

pub(super) type StateExtractor = State<Arc<WebState>>;
pub(super) type Reply = Result<Response, ApiError>;

pub(super) fn routes() -> Router<Arc<WebState>> {
    Router::new()
        .route("/api/status", get(status))
        .route("/api/tools", get(catalog::tools))
        .route("/api/calls", post(call))
        .merge(threads::routes())
        .merge(history::routes())
        .merge(goals::routes())
        .merge(plugins::routes())
        .route("/api/activity", get(activity::list))
        .route("/api/agents", get(catalog::agents))
        .route("/api/memory", get(memory))
        .merge(inbox::routes())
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

async fn status(State(state): StateExtractor) -> Reply {
    let version = env!("CARGO_PKG_VERSION");
    let location = &state.server.location;
    let folder = location.folder.to_string_lossy();
    let now = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system());
    let offset = now.strftime("%:z").to_string();
    let zone = json!({"name": now.time_zone().iana_name(), "offset": offset});
    let workspace = &location.workspace;
    reply(json!({"version": version, "workspace": workspace, "folder": folder, "time_zone": zone}))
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
