//! The MCP server, on any transport.

mod elicitation;
mod history_tools;
pub(crate) mod http;
mod prompts;
mod request;
mod resources;
mod results;
mod stdio;
mod tool_call;
mod tool_filter;

use std::sync::Arc;

use agentos_bus::Subscription;
use agentos_protocol::{Code, Failure, Notification, tool::ToolEvent};
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse,
        GetPromptResult, Implementation, ListPromptsResult, ListResourceTemplatesResult,
        ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
        ReadResourceResponse, ReadResourceResult, ServerCapabilities, ServerConfig,
        SubscriptionFilter, Tool,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use stdio::serve_stdio;
use tokio_util::sync::{CancellationToken, DropGuard};
use tool_call::{INVALID_REQUEST_STATE, PendingApprovals};
pub use tool_filter::ToolFilter;

use crate::ServerContext;

/// What all sessions share.
pub(crate) struct McpServer {
    server: ServerContext,
    filter: ToolFilter,
    pending: PendingApprovals,
    /// The tools as they were last listed.
    listed: Mutex<Vec<Tool>>,
}

impl McpServer {
    pub(crate) fn new(server: ServerContext, filter: ToolFilter) -> Arc<Self> {
        Arc::new(Self {
            server,
            filter,
            pending: PendingApprovals::default(),
            listed: Mutex::default(),
        })
    }

    async fn list_tools(&self) -> Result<Vec<Tool>, Failure> {
        self.filter.list(&self.server).await.inspect(|tools| self.listed.lock().clone_from(tools))
    }

    pub(crate) fn session(self: &Arc<Self>) -> McpSession {
        let ended = CancellationToken::new();
        McpSession { mcp: self.clone(), _end_on_drop: ended.clone().drop_guard(), ended }
    }

    fn list_changes(&self) -> Subscription {
        let filter = self.filter.clone();
        self.server.bus.subscribe(move |event| {
            matches!(&event.body, Notification::Tool(ToolEvent::ListChanged { source })
                if filter.check(source).is_ok())
        })
    }
}

pub(crate) struct McpSession {
    mcp: Arc<McpServer>,
    ended: CancellationToken,
    _end_on_drop: DropGuard,
}

impl ServerHandler for McpSession {
    fn get_info(&self) -> ServerConfig {
        let folder = self.mcp.server.location.folder.display();
        let offers = ServerCapabilities::builder().enable_prompts().enable_resources();
        let mut info = ServerConfig::new(offers.enable_tools().enable_tool_list_changed().build());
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
        let tools = self.mcp.list_tools().await;
        let tools = tools.map_err(|failure| ErrorData::internal_error(failure.message, None))?;
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = params.name.clone();
        let failure = match self.mcp.call(params, request).await {
            Ok(response) => return Ok(response),
            Err(failure) => failure,
        };
        // A tool's own failure has the same code when a file is not found.
        let is_unknown_tool = failure.code == Code::NOT_FOUND
            && self.get_tool(&name).is_none()
            && self.mcp.list_tools().await.is_ok_and(|all| all.iter().all(|it| it.name != name));
        match is_unknown_tool || failure.code == INVALID_REQUEST_STATE {
            true => Err(ErrorData::invalid_params(failure.message, None)),
            false => Ok(results::failed(&failure).into()),
        }
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        typed(self.mcp.list_prompts().await).map(ListPromptsResult::with_all_items)
    }

    async fn get_prompt(
        &self,
        params: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        typed(self.mcp.get_prompt(params).await).map(|it| GetPromptResult::new(it).into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        typed(self.mcp.list_resources(false).await).map(ListResourcesResult::with_all_items)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        typed(self.mcp.list_resources(true).await).map(ListResourceTemplatesResult::with_all_items)
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        typed(self.mcp.read_resource(&params.uri).await)
            .map(|it| ReadResourceResult::new(it).into())
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.mcp.listed.lock().iter().find(|tool| tool.name == name).cloned()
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

/// Reads JSON of the protocol's own form as the library's type, or makes a failure its error.
fn typed<T: DeserializeOwned>(outcome: Result<Value, Failure>) -> Result<T, ErrorData> {
    let typed = outcome.and_then(|json| serde_json::from_value(json).map_err(Failure::failed));
    typed.map_err(|failure| {
        match [Code::NOT_FOUND, Code::INVALID_ARGUMENTS].contains(&failure.code) {
            true => ErrorData::invalid_params(failure.message, None),
            false => ErrorData::internal_error(failure.message, None),
        }
    })
}
