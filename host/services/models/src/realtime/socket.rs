//! JSON events over a WebSocket.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt, stream::SplitSink};
use reqwest::Upgraded;
use serde_json::Value;
use tokio::{sync::mpsc, task::JoinHandle, time::timeout};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, protocol::Role},
};

use crate::{fault::Fault, provider::Provider, transport::Transport};

/// Events that have come and not been read. Between turns there are only a few.
const BACKLOG: usize = 256;

pub(super) struct Socket {
    outgoing: SplitSink<WebSocketStream<Upgraded>, Message>,
    incoming: mpsc::Receiver<String>,
    /// It reads between turns too, which is what answers the server's pings.
    reader: JoinHandle<()>,
    idle: Duration,
}

impl Socket {
    pub(super) async fn open(
        transport: &Transport,
        provider: &Provider,
        path: &str,
    ) -> Result<Self, Fault> {
        let connection = transport.upgrade(provider, path).await?;
        let stream = WebSocketStream::from_raw_socket(connection, Role::Client, None).await;
        let ((outgoing, mut messages), (sender, incoming)) =
            (stream.split(), mpsc::channel(BACKLOG));
        let reader = tokio::spawn(async move {
            while let Some(Ok(message)) = messages.next().await {
                match message {
                    Message::Text(text) if sender.send(text.to_string()).await.is_err() => break,
                    Message::Close(_) => break,
                    _ => {}
                }
            }
        });
        Ok(Self { outgoing, incoming, reader, idle: provider.idle })
    }

    pub(super) fn is_open(&self) -> bool {
        !self.reader.is_finished()
    }

    pub(super) async fn send(&mut self, event: Value) -> Result<(), Fault> {
        let sent = timeout(self.idle, self.outgoing.send(Message::text(event.to_string()))).await;
        sent.map_err(|_| Fault::Silent(self.idle))?.map_err(|_| Fault::CutShort)
    }

    /// An `error` event is a fault. Safe to use in `select!`.
    pub(super) async fn next(&mut self) -> Result<Value, Fault> {
        loop {
            let text = timeout(self.idle, self.incoming.recv()).await;
            let text = text.map_err(|_| Fault::Silent(self.idle))?.ok_or(Fault::CutShort)?;
            let Ok(event) = serde_json::from_str::<Value>(&text) else {
                return Err(Fault::Garbled(text));
            };
            match (event["type"] == "error", event["error"]["code"].as_str()) {
                (false, _) => return Ok(event),
                // The response ended while the request to cancel it was on its way.
                (_, Some("response_cancel_not_active")) => {}
                (_, Some("session_expired")) => return Err(Fault::CutShort),
                _ => return Err(Fault::reported(&text)),
            }
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.reader.abort();
    }
}
