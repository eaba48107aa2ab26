//! MCP on standard input and output.

use std::sync::Arc;

use agentos_protocol::Failure;
use rmcp::{
    RoleServer, ServiceExt,
    model::{ClientRequest, JsonRpcMessage},
    service::{RxJsonRpcMessage, ServerInitializeError, TxJsonRpcMessage},
    transport::{Transport, async_rw::AsyncRwTransport, io::stdio_pipes},
};
use tokio_util::sync::CancellationToken;

use super::{McpServer, ToolFilter, line_limits};
use crate::ServerContext;

/// Serves one MCP client on standard input and output, and returns when it closes the input.
pub async fn serve_stdio(server: ServerContext, filter: ToolFilter) -> Result<(), Failure> {
    let (input, output) = stdio_pipes();
    let input = line_limits::lines(input);
    let lines = AsyncRwTransport::new_server(input, output)
        .with_max_line_length(line_limits::MAX_LINE_BYTES);
    let session = McpServer::new(server, filter).session();
    let transport = OrderedTransport { lines, last: None, closed: session.ended.clone() };
    match session.serve(transport).await {
        Ok(session) => session.waiting().await.map(drop).map_err(Failure::failed),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(Failure::failed(format!("the MCP client did not start well: {error}"))
            .hint("This command is for another program to run: agentos mcp --print-config")),
    }
}

/// A call's position in the order of the input. Each request gets a task, and those start in any
/// order.
pub(super) struct OrderTicket {
    previous: Option<CancellationToken>,
    released: CancellationToken,
}

impl OrderTicket {
    pub(super) async fn wait_for_previous(&self) {
        if let Some(previous) = &self.previous {
            previous.cancelled().await;
        }
    }

    pub(super) fn release(&self) {
        self.released.cancel();
    }
}

impl Drop for OrderTicket {
    fn drop(&mut self) {
        self.release();
    }
}

struct OrderedTransport<T> {
    lines: T,
    last: Option<CancellationToken>,
    /// Ends subscriptions, which would be waited for like any other request.
    closed: CancellationToken,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for OrderedTransport<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.lines.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let mut message = loop {
            match self.lines.receive().await {
                Some(message) if let Some(error) = line_limits::rejection(&message) => {
                    tokio::spawn(self.lines.send(error));
                }
                Some(message) => break message,
                None => {
                    self.closed.cancel();
                    return None;
                }
            }
        };
        if let JsonRpcMessage::Request(request) = &mut message
            && let ClientRequest::CallToolRequest(call) = &mut request.request
        {
            let released = CancellationToken::new();
            let previous = self.last.replace(released.clone());
            call.extensions.insert(Arc::new(OrderTicket { previous, released }));
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.lines.close().await
    }
}
