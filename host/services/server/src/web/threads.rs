//! The routes for threads.

use std::{collections::HashMap, sync::Arc};

use agentos_protocol::{
    Failure, ThreadId,
    allowance::{Allowance, ListAllowances, RevokeAllowance},
    thread_actions::{ReadThreadSettings, SetReview},
    thread_reading::{IsThreadAtRest, ReadTurns},
    turn_event::TURN_ENDED,
    workspace::{CreateThread, ListThreads},
};
use axum::{
    Router,
    body::Bytes,
    extract::{FromRequestParts, Path, State},
    http::request::Parts,
    routing::{get, post},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Resource, WebState,
    api::{Reply, StateExtractor, parse, reply},
    guard::ApiError,
    paging::{Paging, time_cursor},
};
use crate::{
    replay::{self, TimedEvent},
    thread_sessions::Activity,
    wire,
};

pub(super) fn routes() -> Router<Arc<WebState>> {
    Router::new()
        .route("/api/threads", get(list).post(create))
        .route("/api/threads/{id}", get(lines))
        .route("/api/threads/{id}/events", get(events))
        .route("/api/threads/{id}/calls", get(calls))
        .route("/api/threads/{id}/messages", post(send))
        .route("/api/threads/{id}/state", get(read_state).post(change_state))
}

/// An item of a list, with what this server is doing in its thread.
#[derive(Serialize)]
pub(super) struct WithActivity<T> {
    #[serde(flatten)]
    pub(super) item: T,
    pub(super) activity: Activity,
}

/// The thread that a route names.
struct NamedThread(ThreadId);

impl<S: Send + Sync> FromRequestParts<S> for NamedThread {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Path(id) =
            Path::<String>::from_request_parts(parts, state).await.map_err(wire::invalid)?;
        Ok(Self(id.parse().map_err(Failure::from)?))
    }
}

impl WebState {
    pub(super) async fn create_thread(&self, request: Value) -> Result<Value, Failure> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Fields {
            title: Option<String>,
            #[serde(default)]
            review: bool,
        }

        let Fields { title, review } = wire::parse(request)?;
        let location = self.server.location.clone();
        let thread = self.server.request(CreateThread { location, title }).await?;
        if review {
            self.server.request(SetReview(self.server.thread(thread.id.clone()), true)).await?;
        }
        Ok(json!(thread))
    }

    /// Returns the events of some turns, and the cursor for those before them.
    async fn stored_events(
        &self,
        thread: ThreadId,
        before: Option<u64>,
        limit: usize,
    ) -> Result<(Vec<TimedEvent>, Option<u64>), Failure> {
        let target = self.server.thread(thread);
        let slice =
            self.server.request(ReadTurns { target: target.clone(), before, limit }).await?;
        let is_over =
            before.is_some() || self.server.request(IsThreadAtRest(target, slice.end)).await?;
        Ok((replay::events_of(slice.lines, !is_over), slice.earlier))
    }
}

async fn list(State(state): StateExtractor, paging: Paging) -> Reply {
    let workspace = state.server.location.workspace.clone();
    let threads = state.server.request(ListThreads { workspace }).await?.into_iter();
    let threads =
        threads.map(|item| WithActivity { activity: state.sessions.activity(&item.id), item });
    paging.slice(threads.collect(), |it| time_cursor(it.item.updated, &it.item.id))
}

async fn create(State(state): StateExtractor, body: Bytes) -> Reply {
    reply(state.create_thread(parse(&body)?).await?)
}

async fn lines(
    State(state): StateExtractor,
    NamedThread(thread): NamedThread,
    paging: Paging,
) -> Reply {
    let target = state.server.thread(thread);
    let request = ReadTurns { target, before: paging.after_number()?, limit: paging.limit() };
    let slice = state.server.request(request).await?;
    Ok(paging.reply(slice.lines, slice.earlier.map(|it| it.to_string())))
}

async fn events(
    State(state): StateExtractor,
    NamedThread(thread): NamedThread,
    paging: Paging,
) -> Reply {
    let (events, earlier) =
        state.stored_events(thread, paging.after_number()?, paging.limit()).await?;
    Ok(paging.reply(events, earlier.map(|it| it.to_string())))
}

async fn calls(State(state): StateExtractor, NamedThread(thread): NamedThread) -> Reply {
    let (events, _) = state.stored_events(thread, None, usize::MAX).await?;
    let ends = events.iter().filter(|it| it.event.topic == TURN_ENDED);
    let undo: HashMap<_, _> = ends.map(|it| (it.turn, &it.event.payload["undo"])).collect();
    let mut starts = HashMap::new();
    let mut calls = Vec::new();
    for TimedEvent { turn, time, event, .. } in &events {
        let id = &event.payload["call"]["id"];
        if event.topic == "tool.started" {
            starts.insert(id, time);
        } else if let Some((started, changes)) =
            starts.get(id).zip(event.payload["result"].get("changes"))
        {
            let undo = undo.get(turn);
            calls.push(json!({"id": id, "started": started, "ended": time, "changes": changes, "undo": undo}));
        }
    }
    reply(calls)
}

async fn send(
    State(state): StateExtractor,
    NamedThread(thread): NamedThread,
    body: Bytes,
) -> Reply {
    reply(state.sessions.get(&thread).send(parse(&body)?, false)?.ended().await?)
}

async fn read_state(State(state): StateExtractor, NamedThread(thread): NamedThread) -> Reply {
    let target = state.server.thread(thread.clone());
    let mut payload = json!(state.server.request(ReadThreadSettings(target)).await?);
    payload["allowed"] = json!(state.server.request(ListAllowances(thread.clone())).await?);
    let mut unsent = state.sessions.get(&thread).unsent().await?;
    unsent.iter_mut().for_each(|message| message.images.clear());
    payload["unsent"] = json!(unsent);
    payload["activity"] = json!(state.sessions.activity(&thread));
    reply(payload)
}

async fn change_state(
    State(state): StateExtractor,
    NamedThread(thread): NamedThread,
    body: Bytes,
) -> Reply {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Fields {
        review: Option<bool>,
        revoke: Option<Allowance>,
    }

    let Fields { review, revoke } = parse(&body)?;
    if let Some(review) = review {
        state.server.request(SetReview(state.server.thread(thread.clone()), review)).await?;
    }
    if let Some(allowance) = revoke {
        state.server.request(RevokeAllowance(thread.clone(), allowance)).await?;
    }
    state.changed.add(Resource::Threads);
    read_state(State(state), NamedThread(thread)).await
}
