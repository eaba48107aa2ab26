//! Lists a server's tools. A bad tool or a bad page costs only itself.

use std::{collections::HashSet, time::Duration};

use agentos_protocol::Failure;
use rmcp::{
    Peer, RoleClient,
    model::{PaginatedRequestParams, Tool},
};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::{errors, repair::SKIPPED_TOOLS, restart::timed_out, server::START_TIMEOUT};

pub(crate) const MAX_PAGES: usize = 200;
/// The time for all the pages after the first.
const LATER_PAGES_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_SKIPPED_NAMED: usize = 5;

#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) tools: Vec<Tool>,
    /// What is missing from `tools`, and why.
    pub(crate) problems: Vec<String>,
}

pub(crate) async fn list(peer: &Peer<RoleClient>) -> Result<Listing, Failure> {
    let mut listing = Listing::default();
    let mut skipped: Vec<String> = Vec::new();
    let mut cursors = HashSet::new();
    let mut params = None;
    let mut deadline = Instant::now() + START_TIMEOUT;
    let unfinished = loop {
        let is_first = cursors.is_empty();
        let page = match timeout_at(deadline, peer.list_tools(params)).await {
            Ok(Ok(page)) => page,
            Ok(Err(error)) if is_first => {
                return Err(errors::login_failure(&error).unwrap_or_else(|| {
                    let cause = errors::describe(&error);
                    Failure::failed(format!("it did not list its tools: {cause}"))
                }));
            }
            Err(_) if is_first => return Err(timed_out(START_TIMEOUT)),
            Ok(Err(error)) => break Some(format!("fails part way: {}", errors::describe(&error))),
            Err(_) => break Some(format!("did not end in {LATER_PAGES_TIMEOUT:?}")),
        };
        let left_out = page.meta.as_ref().and_then(|meta| meta.get(SKIPPED_TOOLS)?.as_array());
        skipped.extend(left_out.into_iter().flatten().filter_map(Value::as_str).map(String::from));
        listing.tools.extend(page.tools);
        let Some(cursor) = page.next_cursor.filter(|it| !it.is_empty()) else { break None };
        if !cursors.insert(cursor.clone()) || cursors.len() == MAX_PAGES {
            break Some("does not end".into());
        }
        if is_first {
            deadline = Instant::now() + LATER_PAGES_TIMEOUT;
        }
        params = Some(PaginatedRequestParams::default().with_cursor(Some(cursor)));
    };
    listing.problems.extend(
        unfinished.map(|why| format!("its list of tools {why}, so later tools may be missing")),
    );
    skipped.sort();
    skipped.dedup();
    if !skipped.is_empty() {
        let named = skipped[..skipped.len().min(MAX_SKIPPED_NAMED)].join(", ");
        let more = if skipped.len() > MAX_SKIPPED_NAMED { ", and more" } else { "" };
        listing.problems.push(format!("left out as malformed: {named}{more}"));
    }
    Ok(listing)
}
