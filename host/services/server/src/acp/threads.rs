//! Creates, loads and lists sessions, which are threads.

use std::{path::PathBuf, sync::Arc};

use agent_client_protocol_schema::v1 as acp;
use agentos_protocol::{
    Code, Failure, Id, ThreadId,
    thread::{ThreadEntry, ThreadLine},
    thread_actions::{ReadThreadSettings, ThreadRef},
    thread_reading::{IsThreadAtRest, ReadTurns},
    workspace::{CreateThread, ListThreads, ListWorkspaces, Location, ResolveLocation, ThreadInfo},
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Agent,
    mcp_servers::EditorServers,
    session::{Session, SessionState},
    updates::Updates,
};
use crate::{ServerContext, replay, wire};

const PAGE_SIZE: usize = 100;

/// What `session/new`, `session/load` and `session/resume` have in common.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OpenRequest {
    session_id: Option<ThreadId>,
    cwd: PathBuf,
    mcp_servers: Option<Vec<Value>>,
}

impl Agent {
    pub(super) async fn create_session(
        &self,
        request: OpenRequest,
    ) -> Result<Arc<Session>, Failure> {
        let location = locate(&self.server, request.cwd.clone()).await?;
        let create = CreateThread { location: location.clone(), title: None };
        let thread = self.server.request(create).await?.id;
        let choice = self.choice.clone();
        let state = SessionState { choice, is_unused: true, ..SessionState::default() };
        Ok(self.open(request, location, thread, state))
    }

    /// Opens a stored thread, and with `replays` shows the editor all that happened in it.
    pub(super) async fn load_session(
        &mut self,
        request: OpenRequest,
        replays: bool,
    ) -> Result<Arc<Session>, Failure> {
        let id = request.session_id.clone();
        let id = id.ok_or_else(|| wire::invalid("wrong request: missing field `sessionId`"))?;
        let mut location = locate(&self.server, request.cwd.clone()).await?;
        let target = find_thread(&self.server, &location, id.clone()).await?;
        location.workspace = target.workspace.clone();
        let mut state = SessionState::default();
        if let Some(earlier) = self.sessions.remove(&acp::SessionId::new(id.as_str())) {
            // What its dry run has staged is kept.
            state.dry_run = earlier.state.lock().dry_run.take();
            earlier.release().await?;
            state.is_unused = earlier.state.lock().is_unused;
            state.choice = earlier.target().choice;
        }
        let limit = if replays { usize::MAX } else { 1 };
        let read = ReadTurns { target: target.clone(), before: None, limit };
        let stored = self.server.request(read).await?;
        // Whoever left off in a dry run does not expect the next message to change files.
        if ends_in_dry_run(&stored.lines) {
            state.dry_run.get_or_insert_with(Id::random);
        }
        let session = self.open(request, location, id, state);
        if replays {
            let is_at_rest = self.server.request(IsThreadAtRest(target, stored.end)).await?;
            let mut updates = Updates::new(session.clone(), false);
            for timed in replay::events_of(stored.lines, !is_at_rest) {
                updates.replay(timed.event);
            }
        }
        Ok(session)
    }

    fn open(
        &self,
        OpenRequest { cwd, mcp_servers, .. }: OpenRequest,
        location: Location,
        thread: ThreadId,
        state: SessionState,
    ) -> Arc<Session> {
        let servers = Some(EditorServers::read(mcp_servers.unwrap_or_default(), &location.folder));
        let server = ServerContext { location, ..self.server.clone() };
        Arc::new(Session {
            thread: server.thread(thread),
            server,
            cwd,
            shows_forms: self.shows_forms,
            connection: self.connection.clone(),
            state: SessionState { servers, ..state }.into(),
            running: Default::default(),
        })
    }
}

async fn locate(server: &ServerContext, folder: PathBuf) -> Result<Location, Failure> {
    if !folder.is_absolute() {
        return Err(wire::invalid(format!("`cwd` must be an absolute path, and is {folder:?}")));
    }
    server.request(ResolveLocation { folder, named: true }).await
}

/// Looks beyond the current workspace too, since the editor keeps only the id across a switch.
async fn find_thread(
    server: &ServerContext,
    current: &Location,
    thread: ThreadId,
) -> Result<ThreadRef, Failure> {
    let mut workspaces = server.request(ListWorkspaces).await?;
    workspaces.sort_by_key(|it| it.name != current.workspace);
    for workspace in workspaces {
        let target = ThreadRef { workspace: workspace.name, thread: thread.clone() };
        match server.request(ReadThreadSettings(target.clone())).await {
            Err(failure) if failure.code == Code::NOT_FOUND => {}
            found => return found.map(|_| target),
        }
    }
    Err(Failure::new(Code::NOT_FOUND, format!("there is no thread {thread}"))
        .hint("It has been deleted, or never got a message. Start a new one."))
}

fn ends_in_dry_run(lines: &[ThreadLine]) -> bool {
    let last = lines.iter().rev().find_map(|line| match line.entry {
        ThreadEntry::Turn { dry_run, .. } => Some(dry_run),
        _ => None,
    });
    last.flatten().is_some()
}

/// Lists the current workspace's threads, most recently used first.
pub(super) async fn list(
    server: &ServerContext,
    acp::ListSessionsRequest { cwd, cursor, .. }: acp::ListSessionsRequest,
) -> Result<acp::ListSessionsResponse, Failure> {
    let start = cursor.map_or(Ok(0), |cursor| cursor.parse::<usize>());
    let start =
        start.map_err(|_| wire::invalid("`cursor` is not one that an earlier page gave"))?;
    let Location { workspace, folder } =
        locate(server, cwd.clone().unwrap_or_else(|| "/".into())).await?;
    let mut threads = server.request(ListThreads { workspace }).await?;
    threads.retain(|thread| cwd.is_none() || folder.to_string_lossy() == thread.folder);
    let next = Some(start.saturating_add(PAGE_SIZE)).filter(|next| *next < threads.len());
    let describe = |ThreadInfo { id, title, folder, updated, .. }| {
        acp::SessionInfo::new(id.to_string(), cwd.clone().unwrap_or_else(|| folder.into()))
            .title(Some(title).filter(|title| !title.is_empty()))
            .updated_at(updated.to_string())
    };
    let page = threads.into_iter().skip(start).take(PAGE_SIZE).map(describe).collect();
    Ok(acp::ListSessionsResponse::new(page).next_cursor(next.map(|next| next.to_string())))
}
