//! The MCP server, on any transport.

mod call;
mod elicit;
mod journal;
mod offer;
mod results;
mod screen;
mod stdio;

use std::sync::Arc;

use agentos_bus::Subscription;
use agentos_protocol::{Notification, tool::ToolEvent};
use call::Parked;
pub use offer::ToolFilter;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
pub use stdio::serve_stdio;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::ServerContext;

/// What all sessions share.
pub(crate) struct Mcp {
    site: ServerContext,
    offer: ToolFilter,
    parked: Parked,
}

impl Mcp {
    pub(crate) fn new(site: ServerContext, offer: ToolFilter) -> Arc<Self> {
        Arc::new(Self { site, offer, parked: Parked::default() })
    }

    pub(crate) fn session(self: &Arc<Self>) -> Session {
        let ended = CancellationToken::new();
        Session { mcp: self.clone(), _ending: ended.clone().drop_guard(), ended }
    }

    fn list_changes(&self) -> Subscription {
        let offer = self.offer.clone();
        self.site.bus.subscribe(move |event| {
            matches!(&event.body, Notification::Tool(ToolEvent::ListChanged { source })
                if offer.check(source).is_ok())
        })
    }
}

pub(crate) struct Session {
    mcp: Arc<Mcp>,
    ended: CancellationToken,
    _ending: DropGuard,
}

impl ServerHandler for Session {
    fn get_info(&self) -> ServerConfig {
        let folder = self.mcp.site.place.folder.display();
        let tools = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        let mut info = ServerConfig::new(tools.build());
        info.server_info = Implementation::new("agentos", env!("CARGO_PKG_VERSION"));
        info.instructions = Some(format!(
            "These tools run in a sandbox, in {folder}. A call's changes to files land together \
             or not at all, and `undo` takes them back."
        ));
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.mcp.offer.list(&self.mcp.site).await;
        let tools = tools.map_err(|failure| ErrorData::internal_error(failure.message, None))?;
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(self.mcp.call(params, request).await.unwrap_or_else(|it| results::failed(&it).into()))
    }

    /// Before the protocol of 2026-07-28, every client is told of changes.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.mcp.list_changes();
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(async move {
            loop {
                changes.next().await;
                // A client that cannot be told now may listen again later.
                context.peer.notify_tool_list_changed().await.ok();
            }
        }));
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(asked.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.mcp.list_changes();
        loop {
            tokio::select! {
                () = subscription.cancelled() => return Ok(()),
                () = self.ended.cancelled() => return Ok(()),
                // It fails for a client that did not ask for this kind.
                _ = changes.next() => subscription.sink().notify_tool_list_changed().await.ok(),
            };
        }
    }
}
