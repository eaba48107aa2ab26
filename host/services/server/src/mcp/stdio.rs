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

use super::{Mcp, ToolFilter, screen};
use crate::ServerContext;

/// Returns when the client closes the input.
pub async fn serve_stdio(site: ServerContext, offer: ToolFilter) -> Result<(), Failure> {
    let (input, output) = stdio_pipes();
    let input = screen::lines(input);
    let lines =
        AsyncRwTransport::new_server(input, output).with_max_line_length(screen::MAX_LINE_BYTES);
    let session = Mcp::new(site, offer).session();
    let transport = InOrder { lines, last: None, closed: session.ended.clone() };
    match session.serve(transport).await {
        Ok(session) => session.waiting().await.map(drop).map_err(Failure::failed),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(Failure::failed(format!("the MCP client did not start well: {error}"))
            .hint("This command is for another program to run: agentos mcp --print-config")),
    }
}

/// A call's place in the order of the input. Each request gets a task, and those start in any order.
pub(super) struct Place {
    before: Option<CancellationToken>,
    left: CancellationToken,
}

impl Place {
    pub(super) async fn reached(&self) {
        if let Some(before) = &self.before {
            before.cancelled().await;
        }
    }

    pub(super) fn leave(&self) {
        self.left.cancel();
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.leave();
    }
}

struct InOrder<T> {
    lines: T,
    last: Option<CancellationToken>,
    /// Ends subscriptions, which would be waited for like any other request.
    closed: CancellationToken,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for InOrder<T> {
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
                Some(message) if let Some(error) = screen::refusal(&message) => {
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
            let left = CancellationToken::new();
            let before = self.last.replace(left.clone());
            call.extensions.insert(Arc::new(Place { before, left }));
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.lines.close().await
    }
}
