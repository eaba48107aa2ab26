//! The inbox's routes.

use std::{collections::HashSet, sync::Arc};

use agentos_bus::blocking;
use agentos_home::{
    Home,
    inbox::{self, InboxItem},
};
use agentos_protocol::{Failure, Id};
use axum::{
    Router,
    body::Bytes,
    extract::{Query, State},
    http::Uri,
    routing::{get, post},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    WebState,
    api::{Reply, StateExtractor, parse, reply},
    paging::{Paging, time_cursor},
};
use crate::wire;

#[derive(Serialize)]
struct ListedItem {
    #[serde(flatten)]
    item: InboxItem,
    seen: bool,
}

pub(super) fn routes() -> Router<Arc<WebState>> {
    Router::new().route("/api/inbox", get(list)).route("/api/inbox/dismiss", post(dismiss))
}

async fn list(State(state): StateExtractor, uri: Uri, paging: Paging) -> Reply {
    #[derive(Deserialize)]
    struct Filter {
        seen: Option<bool>,
    }

    let Query(Filter { seen }) = Query::try_from_uri(&uri)
        .map_err(|_| wire::invalid("`seen` must be true or false, and be given once"))?;
    if seen.is_none() && paging.limit.is_none() && paging.after.is_none() {
        return reply(blocking(move || read(&state.server.home, true)).await?);
    }
    let items = blocking(move || select(&state.server.home, seen)).await?;
    paging.slice(items, |it| time_cursor(it.item.time, it.item.id))
}

fn select(home: &Home, seen: Option<bool>) -> Result<Vec<ListedItem>, Failure> {
    if seen == Some(false) {
        let unseen = read(home, false)?.into_iter();
        return Ok(unseen.map(|item| ListedItem { item, seen: false }).collect());
    }
    let items = read(home, true)?;
    let unseen: HashSet<_> = read(home, false)?.into_iter().map(|item| item.id).collect();
    let listed =
        items.into_iter().map(|item| ListedItem { seen: !unseen.contains(&item.id), item });
    Ok(listed.filter(|it| seen.is_none_or(|seen| it.seen == seen)).collect())
}

async fn dismiss(State(state): StateExtractor, body: Bytes) -> Reply {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Fields {
        items: Vec<ShownItem>,
    }

    /// An agent's result replaces an item of the same id, and must not be dismissed unread.
    #[derive(Deserialize, PartialEq, Eq, Hash)]
    struct ShownItem {
        id: Id,
        time: Timestamp,
    }

    let Fields { items } = parse(&body)?;
    let shown: HashSet<_> = items.into_iter().collect();
    let dismissed = blocking(move || {
        let mut unseen = read(&state.server.home, false)?;
        unseen.retain(|item| shown.contains(&ShownItem { id: item.id, time: item.time }));
        inbox::mark_seen(&state.server.home, &unseen).map(|()| unseen.len())
    });
    reply(json!({"dismissed": dismissed.await?}))
}

fn read(home: &Home, with_seen: bool) -> Result<Vec<InboxItem>, Failure> {
    // `agentos inbox` names the items that are damaged.
    inbox::list(home, with_seen, drop)
}
