//! JSON-RPC in both directions, with one message to a line.

use std::{collections::HashMap, future::ready, sync::Arc};

use agent_client_protocol_schema::v1 as acp;
use agentos_protocol::{Code, Failure};
use agentos_text::json::{self, Line};
use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    sync::{mpsc, oneshot},
    task::JoinHandle,
};

/// Room for the largest images that a message may have, in base64.
const MAX_LINE_BYTES: usize = 64 << 20;

/// A request from the editor, or with no id a notification.
pub(super) struct Incoming {
    pub(super) id: Option<Value>,
    pub(super) method: String,
    pub(super) params: Value,
}

/// Sends messages in the order of its calls, and never waits for the editor to read them.
#[derive(Clone)]
pub(super) struct Connection {
    /// `None` ends the writer.
    output: mpsc::UnboundedSender<Option<String>>,
    requests: Arc<Mutex<OpenRequests>>,
}

#[derive(Default)]
struct OpenRequests {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Value>>,
}

/// The task that writes a connection's messages.
pub(super) struct Writer(Connection, JoinHandle<()>);

impl Writer {
    /// Returns once all that was sent has been written.
    pub(super) async fn finish(self) {
        self.0.output.send(None).ok();
        self.1.await.ok();
    }
}

/// Tells the editor to drop a request, unless it has answered.
struct RequestGuard<'a>(&'a Connection, u64);

impl Drop for RequestGuard<'_> {
    fn drop(&mut self) {
        let Self(connection, id) = *self;
        if connection.requests.lock().waiting.remove(&id).is_some() {
            connection.notify("$/cancel_request", json!({"requestId": id}));
        }
    }
}

impl Connection {
    pub(super) fn new(mut stream: impl AsyncWrite + Send + Unpin + 'static) -> (Self, Writer) {
        let (output, mut lines) = mpsc::unbounded_channel::<Option<String>>();
        let writing = tokio::spawn(async move {
            while let Some(Some(line)) = lines.recv().await
                && stream.write_all(line.as_bytes()).await.is_ok()
                && stream.flush().await.is_ok()
            {}
        });
        let connection = Self { output, requests: Arc::default() };
        (connection.clone(), Writer(connection, writing))
    }

    /// Returns when the editor can no longer be written to.
    pub(super) async fn broken(&self) {
        self.output.closed().await;
    }

    /// Returns the editor's requests and notifications. Its responses go to whoever asked, and a
    /// line that cannot be read gets an error.
    pub(super) fn incoming(&self, input: impl AsyncRead + Unpin) -> impl Stream<Item = Incoming> {
        json::lines(input, MAX_LINE_BYTES).filter_map(|line| ready(self.read(line)))
    }

    fn read(&self, line: Line) -> Option<Incoming> {
        let invalid = |problem| error(acp::ErrorCode::InvalidRequest, problem);
        let (error, bytes) = match line {
            Line::Whole(line) if line.trim_ascii().is_empty() => return None,
            Line::Whole(line) if let Err(failure) = json::check_values("the message", &line) => {
                (invalid(failure.message), line)
            }
            Line::Whole(line) => match json::parse(&line) {
                Ok(mut message) if message["method"].is_string() => {
                    let method = message["method"].as_str()?.to_owned();
                    let id = message.get("id").cloned();
                    return Some(Incoming { id, method, params: message["params"].take() });
                }
                Ok(message) if message.get("result").or(message.get("error")).is_some() => {
                    self.deliver(message);
                    return None;
                }
                Ok(_) => (invalid("the message is not one JSON-RPC request".into()), line),
                Err(why) => {
                    let problem =
                        format!("the message is not JSON: {}", json::describe_error(&why));
                    (error(acp::ErrorCode::ParseError, problem), line)
                }
            },
            Line::TooLong { ends } => {
                let limit = agentos_text::size(MAX_LINE_BYTES as u64);
                (invalid(format!("the message is over the limit of {limit}")), ends)
            }
        };
        self.reject(&json::request_id(&bytes).unwrap_or_default(), error);
        None
    }

    /// An answer to a request that was dropped is passed over.
    fn deliver(&self, mut response: Value) {
        let id = response["id"].as_u64();
        if let Some(waiting) = id.and_then(|id| self.requests.lock().waiting.remove(&id)) {
            waiting.send(response["result"].take()).ok();
        }
    }

    /// Returns the editor's result, which is null for an error. Dropping the future cancels it.
    pub(super) async fn request(&self, method: &str, params: impl Serialize) -> Value {
        let (sender, response) = oneshot::channel();
        let id = {
            let OpenRequests { last_id, waiting } = &mut *self.requests.lock();
            *last_id += 1;
            waiting.insert(*last_id, sender);
            *last_id
        };
        let _guard = RequestGuard(self, id);
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        response.await.unwrap_or_default()
    }

    pub(super) fn notify(&self, method: &str, params: impl Serialize) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    pub(super) fn respond(&self, id: &Value, result: impl Serialize) {
        self.send(json!({"jsonrpc": "2.0", "id": id, "result": result}));
    }

    pub(super) fn reject(&self, id: &Value, error: acp::Error) {
        self.send(json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }

    pub(super) fn fail(&self, id: &Value, failure: &Failure) {
        let code = match &failure.code {
            code if *code == Code::INVALID_ARGUMENTS => acp::ErrorCode::InvalidParams,
            code if *code == Code::NOT_FOUND => acp::ErrorCode::ResourceNotFound,
            _ => acp::ErrorCode::InternalError,
        };
        self.reject(id, error(code, failure.message.clone()).data(json!({"code": failure.code})));
    }

    /// It fails only when the editor has gone, which [`Self::broken`] reports.
    fn send(&self, message: Value) {
        self.output.send(Some(format!("{message}\n"))).ok();
    }
}

fn error(code: acp::ErrorCode, message: String) -> acp::Error {
    acp::Error::new(code.into(), message)
}
