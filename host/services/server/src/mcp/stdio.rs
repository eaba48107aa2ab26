//! MCP on standard input and output.

use std::{pin::Pin, sync::Arc};

use agentos_protocol::Failure;
use agentos_text::json::{self, Line};
use futures_util::{Stream, StreamExt};
use rmcp::{
    ErrorData, RoleServer, ServiceExt,
    model::{ClientRequest, JsonRpcMessage},
    service::{RxJsonRpcMessage, ServerInitializeError, TxJsonRpcMessage},
    transport::{Transport, async_rw::AsyncRwTransport, io::stdio_pipes},
};
use tokio_util::sync::CancellationToken;

use super::{McpServer, ToolFilter, request};
use crate::ServerContext;

/// Room for the largest arguments that a call may have.
const MAX_LINE_BYTES: usize = 80 << 20;

/// Serves one MCP client on standard input and output, and returns when it closes the input.
pub async fn serve_stdio(server: ServerContext, filter: ToolFilter) -> Result<(), Failure> {
    let (input, output) = stdio_pipes();
    let session = McpServer::new(server, filter).session();
    let transport = OrderedTransport {
        lines: Box::pin(json::lines(input, MAX_LINE_BYTES)),
        writer: AsyncRwTransport::new_server(tokio::io::empty(), output),
        has_started: false,
        last: None,
        closed: session.ended.clone(),
    };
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
    lines: Pin<Box<dyn Stream<Item = Line> + Send + Sync>>,
    /// The library's own reader drops what it cannot parse, so it only writes.
    writer: T,
    /// A request has come. The library ends the session at anything else before that.
    has_started: bool,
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
        self.writer.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let mut message = loop {
            let read = match self.lines.next().await {
                Some(Line::Whole(line)) if line.trim_ascii().is_empty() => continue,
                Some(Line::Whole(line)) => request::read(&line),
                Some(Line::TooLong { ends }) => {
                    let limit = agentos_text::size(MAX_LINE_BYTES as u64);
                    let problem = format!("the message is over the limit of {limit}");
                    let error = ErrorData::invalid_request(problem, None);
                    Err(JsonRpcMessage::error(error, json::request_id(&ends)).into())
                }
                None => {
                    self.closed.cancel();
                    return None;
                }
            };
            self.has_started |= matches!(read, Ok(JsonRpcMessage::Request(_)));
            match read {
                Ok(message) if self.has_started => break message,
                Ok(_) => {}
                Err(rejection) => _ = tokio::spawn(self.writer.send(*rejection)),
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
        self.writer.close().await
    }
}
