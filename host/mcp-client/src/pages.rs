//! Lists a server's prompts or resources, page by page. Nothing is kept, so a list is never stale.

use std::{collections::HashSet, sync::Arc};

use agentos_bus::Context;
use agentos_protocol::Failure;
use agentos_text as text;
use rmcp::{
    ServiceError,
    model::{ClientRequest, ErrorCode, PaginatedRequestParams},
};
use serde_json::Value;
use tokio::sync::Notify;

use crate::{Server, listing::MAX_PAGES, message, request::convert_error};

const MAX_ITEMS: usize = 1000;
/// Bounds an item's name and its description.
const MAX_LABEL_BYTES: usize = 500;

impl Server {
    /// Returns the items under `key` in the pages that `build` asks for.
    pub(crate) async fn list_items(
        self: &Arc<Self>,
        context: &Context,
        key: &str,
        build: fn(PaginatedRequestParams) -> ClientRequest,
    ) -> Result<Vec<Value>, Failure> {
        let listing = async {
            let (peer, _) = self.connected().await?;
            let mut items = Vec::new();
            let mut cursors = HashSet::new();
            let mut params = PaginatedRequestParams::default();
            loop {
                let result = match peer.send_request(build(params)).await {
                    // Many servers with resources have no templates.
                    Err(ServiceError::McpError(it)) if it.code == ErrorCode::METHOD_NOT_FOUND => {
                        return Ok(items);
                    }
                    result => result.map_err(convert_error)?,
                };
                let page = message::untyped(&result).unwrap_or(&Value::Null);
                items.extend(page[key].as_array().into_iter().flatten().cloned());
                let cursor = page["nextCursor"].as_str().filter(|it| !it.is_empty());
                let is_new = cursor.is_some_and(|cursor| cursors.insert(cursor.to_owned()));
                if cursor.is_none() && items.len() <= MAX_ITEMS {
                    return Ok(items);
                }
                if !is_new || items.len() >= MAX_ITEMS || cursors.len() == MAX_PAGES {
                    items.truncate(MAX_ITEMS);
                    let name = &self.name;
                    let count = items.len();
                    context
                        .notify(format!("MCP server {name}: only {count} of its {key} are listed"));
                    return Ok(items);
                }
                params = PaginatedRequestParams::default().with_cursor(cursor.map(String::from));
            }
        };
        self.within(context, &Notify::new(), listing).await
    }
}

/// Returns a name or a description as it may be shown, and nothing for what is no text.
pub(crate) fn label(value: &Value) -> String {
    let mut label = value.as_str().unwrap_or_default().to_owned();
    text::shorten(&mut label, MAX_LABEL_BYTES);
    label
}

/// Returns a name or a URI that is sent back to the server, and so cannot be cut.
pub(crate) fn identifier(value: &Value, max_bytes: usize) -> Option<String> {
    let fits = |it: &&str| (1..=max_bytes).contains(&it.len()) && !it.contains(char::is_control);
    value.as_str().filter(fits).map(String::from)
}
