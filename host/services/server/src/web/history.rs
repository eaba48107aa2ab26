//! The routes for the history and undo.

use std::{collections::HashMap, sync::Arc};

use agentos_protocol::{
    ThreadId,
    history::{ListHistoryPage, ReadHistoryEntries, Undo},
    thread_actions::ReadThreadSettings,
    tool::CallOptions,
    workspace::AddNote,
};
use axum::{
    Router,
    body::Bytes,
    extract::{Query, State},
    routing::{get, post},
};
use serde::Deserialize;

use super::{
    WebState,
    api::{Reply, StateExtractor, parse, reply},
    paging::Paging,
};
use crate::wire;

pub(super) fn routes() -> Router<Arc<WebState>> {
    Router::new().route("/api/history", get(list)).route("/api/undo", post(undo))
}

async fn list(
    State(state): StateExtractor,
    Query(fields): Query<HashMap<String, String>>,
    paging: Paging,
) -> Reply {
    let folder = state.server.location.folder.clone();
    if let Some(ids) = fields.get("ids") {
        let ids = ids.split(',').map(str::parse).collect::<Result<_, _>>();
        let ids =
            ids.map_err(|_| wire::invalid("`ids` must be whole numbers with commas between"))?;
        return reply(state.server.request(ReadHistoryEntries { folder, ids }).await?);
    }
    let request = ListHistoryPage { folder, after: paging.after_number()?, limit: paging.limit() };
    let page = state.server.request(request).await?;
    Ok(paging.reply(page.entries, page.next.map(|it| it.to_string())))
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
        server.request(ReadThreadSettings(server.thread(thread.clone()))).await?;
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
