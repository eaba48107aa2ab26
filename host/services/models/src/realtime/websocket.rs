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

use crate::{error::ProviderError, provider::Provider, transport::Transport};

/// The limit on events that have arrived and not been read. Between turns there are only a few.
const MAX_PENDING_EVENTS: usize = 256;

pub(super) struct EventSocket {
    outgoing: SplitSink<WebSocketStream<Upgraded>, Message>,
    incoming: mpsc::Receiver<String>,
    /// The task reads between turns too, which is what answers the server's pings.
    reader: JoinHandle<()>,
    idle_timeout: Duration,
}

impl EventSocket {
    pub(super) async fn open(
        transport: &Transport,
        provider: &Provider,
        path: &str,
    ) -> Result<Self, ProviderError> {
        let connection = transport.upgrade(provider, path).await?;
        let stream = WebSocketStream::from_raw_socket(connection, Role::Client, None).await;
        let (outgoing, mut messages) = stream.split();
        let (sender, incoming) = mpsc::channel(MAX_PENDING_EVENTS);
        let reader = tokio::spawn(async move {
            while let Some(Ok(message)) = messages.next().await {
                match message {
                    Message::Text(text) if sender.send(text.to_string()).await.is_err() => break,
                    Message::Close(_) => break,
                    _ => {}
                }
            }
        });
        Ok(Self { outgoing, incoming, reader, idle_timeout: provider.idle_timeout })
    }

    pub(super) fn is_open(&self) -> bool {
        !self.reader.is_finished()
    }

    pub(super) async fn send(&mut self, event: Value) -> Result<(), ProviderError> {
        let sent =
            timeout(self.idle_timeout, self.outgoing.send(Message::text(event.to_string()))).await;
        sent.map_err(|_| ProviderError::IdleTimeout(self.idle_timeout))?
            .map_err(|_| ProviderError::Incomplete)
    }

    /// Receives the next event, and fails on an `error` event. Safe to use in `select!`.
    pub(super) async fn next(&mut self) -> Result<Value, ProviderError> {
        loop {
            let text = timeout(self.idle_timeout, self.incoming.recv()).await;
            let text = text
                .map_err(|_| ProviderError::IdleTimeout(self.idle_timeout))?
                .ok_or(ProviderError::Incomplete)?;
            let Ok(event) = agentos_text::json::parse(&text) else {
                return Err(ProviderError::Malformed(text));
            };
            match (event["type"] == "error", event["error"]["code"].as_str()) {
                (false, _) => return Ok(event),
                // The response ended while the request to cancel it was on its way.
                (_, Some("response_cancel_not_active")) => {}
                (_, Some("session_expired")) => return Err(ProviderError::Incomplete),
                _ => return Err(ProviderError::from_stream_event(&text)),
            }
        }
    }
}

impl Drop for EventSocket {
    fn drop(&mut self) {
        self.reader.abort();
    }
}
