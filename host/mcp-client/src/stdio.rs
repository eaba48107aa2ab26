//! MCP on a child's standard input and output.

use std::{
    collections::{HashSet, VecDeque},
    io,
    pin::Pin,
};

use agentos_os::process::{PipeReader, PipeWriter};
use agentos_text::{self as text, json::Line};
use futures_util::{Stream, StreamExt};
use rmcp::{
    RoleClient,
    model::{
        ClientJsonRpcMessage, ClientNotification, ErrorData, JsonRpcMessage, RequestId,
        ServerJsonRpcMessage,
    },
    transport::{Transport, async_rw::AsyncRwTransport},
};
use tokio::io::{Empty, empty};

use crate::message::{self, Incoming, MAX_MESSAGE_BYTES};

pub(crate) struct StdioTransport {
    /// The library's own reader drops what it cannot parse, so it only writes.
    writer: AsyncRwTransport<RoleClient, Empty, PipeWriter>,
    lines: Pin<Box<dyn Stream<Item = Line> + Send + Sync>>,
    ready: VecDeque<ServerJsonRpcMessage>,
    unanswered: HashSet<RequestId>,
    /// The failures that named no request. Once there is one for each request, they are known.
    unclaimed: Vec<ErrorData>,
}

impl StdioTransport {
    pub(crate) fn new(output: PipeReader, input: PipeWriter) -> Self {
        Self {
            writer: AsyncRwTransport::new_client(empty(), input),
            lines: Box::pin(text::json::lines(output, MAX_MESSAGE_BYTES)),
            ready: VecDeque::new(),
            unanswered: HashSet::new(),
            unclaimed: Vec::new(),
        }
    }

    fn accept(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Message(message) => {
                if let JsonRpcMessage::Response(response) = &*message {
                    self.unanswered.remove(&response.id);
                }
                self.ready.push_back(*message);
            }
            Incoming::Unreadable { id: Some(id), error } => {
                self.unanswered.remove(&id);
                self.ready.push_back(JsonRpcMessage::error(error, Some(id)));
            }
            Incoming::Unreadable { id: None, error } => self.unclaimed.push(error),
        }
        if self.unclaimed.len() >= self.unanswered.len() {
            let failures = self.unclaimed.drain(..).zip(self.unanswered.drain());
            self.ready.extend(failures.map(|(error, id)| JsonRpcMessage::error(error, Some(id))));
        }
    }
}

impl Transport<RoleClient> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            JsonRpcMessage::Request(request) => _ = self.unanswered.insert(request.id.clone()),
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification {
                    self.unanswered.retain(|id| Some(id) != cancelled.params.request_id.as_ref());
                }
            }
            _ => {}
        }
        self.writer.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.ready.is_empty() {
            let messages = match self.lines.next().await? {
                Line::Whole(line) => message::read(&line),
                Line::TooLong { ends } => {
                    let limit = text::size(MAX_MESSAGE_BYTES as u64);
                    let failure =
                        message::salvage(&ends, format!("it is over the limit of {limit}"));
                    failure.into_iter().collect()
                }
            };
            messages.into_iter().for_each(|incoming| self.accept(incoming));
        }
        self.ready.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}
