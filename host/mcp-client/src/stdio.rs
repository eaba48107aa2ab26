//! MCP on a child's standard input and output.

use std::{
    collections::{HashSet, VecDeque},
    io,
    pin::Pin,
    time::Duration,
};

use agentos_os::process::{PipeReader, PipeWriter};
use agentos_text::{self as text, json::Line};
use futures_util::{Stream, StreamExt};
use rmcp::{
    RoleClient,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorData, JsonRpcMessage,
        RequestId, ServerJsonRpcMessage,
    },
    transport::{Transport, async_rw::AsyncRwTransport},
};
use tokio::{
    io::{Empty, empty},
    time::{Instant, sleep_until},
};

use crate::message::{self, Incoming, MAX_MESSAGE_BYTES};

/// What looked like a broken answer may have been a log line, with the real one just behind.
const REAL_ANSWER_TIMEOUT: Duration = Duration::from_millis(500);

pub(crate) struct StdioTransport {
    /// The library's own reader drops what it cannot parse, so it only writes.
    writer: AsyncRwTransport<RoleClient, Empty, PipeWriter>,
    lines: Pin<Box<dyn Stream<Item = Line> + Send + Sync>>,
    ready: VecDeque<ServerJsonRpcMessage>,
    unanswered: HashSet<RequestId>,
    /// The failures that named no request.
    unclaimed: Vec<ErrorData>,
    /// The requests that those may be for. Once there is a failure for each, they fail together.
    suspects: HashSet<RequestId>,
    last_message: Instant,
    /// The lines so far of a message that is indented over several.
    indented: Vec<u8>,
}

impl StdioTransport {
    pub(crate) fn new(output: PipeReader, input: PipeWriter) -> Self {
        Self {
            writer: AsyncRwTransport::new_client(empty(), input),
            lines: Box::pin(text::json::lines(output, MAX_MESSAGE_BYTES)),
            ready: VecDeque::new(),
            unanswered: HashSet::new(),
            unclaimed: Vec::new(),
            suspects: HashSet::new(),
            last_message: Instant::now(),
            indented: Vec::new(),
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
            Incoming::Failed { id: Some(id), error } => {
                self.unanswered.remove(&id);
                self.ready.push_back(JsonRpcMessage::error(error, Some(id)));
            }
            Incoming::Failed { id: None, error } => {
                self.unclaimed.push(error);
                self.suspects.extend(self.unanswered.iter().cloned());
            }
        }
        self.last_message = Instant::now();
        self.suspects.retain(|id| self.unanswered.contains(id));
        self.unclaimed.truncate(self.suspects.len());
    }

    fn read_line(&mut self, line: &[u8]) -> Vec<Incoming> {
        let is_inside = line.first().is_some_and(u8::is_ascii_whitespace)
            && self.indented.len() < MAX_MESSAGE_BYTES;
        match line.trim_ascii_end() {
            b"{" => self.indented = line.into(),
            b"}" => return message::read(&[&std::mem::take(&mut self.indented), line].concat()),
            _ if is_inside && !self.indented.is_empty() => self.indented.extend(line),
            _ => return message::read(line),
        }
        Vec::new()
    }

    fn fail_suspects(&mut self) {
        for (error, id) in self.unclaimed.drain(..).zip(self.suspects.drain()) {
            self.unanswered.remove(&id);
            self.ready.push_back(JsonRpcMessage::error(error, Some(id)));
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
            // It stays open, so no failure is likely to be for it.
            JsonRpcMessage::Request(request)
                if matches!(request.request, ClientRequest::SubscriptionsListenRequest(_)) => {}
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
            let is_decided =
                !self.suspects.is_empty() && self.suspects.len() == self.unclaimed.len();
            let line = tokio::select! {
                biased;
                line = self.lines.next() => line?,
                () = async { sleep_until(self.last_message + REAL_ANSWER_TIMEOUT).await }, if is_decided => {
                    self.fail_suspects();
                    continue;
                }
            };
            let messages = match line {
                Line::Whole(line) => self.read_line(&line),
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
