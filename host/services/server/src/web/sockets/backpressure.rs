//! Sending to one client. The library drops what does not fit its buffer, so these wait for space.

use std::{convert::Infallible, sync::Arc, time::Duration};

use serde::Serialize;
use socketioxide::{
    SendError, SocketError,
    adapter::LocalAdapter,
    extract::{AckSender, SocketRef},
    handler::{FromMessageParts, Value},
    socket::Socket,
};

const MIN_RETRY_DELAY: Duration = Duration::from_millis(2);
const MAX_RETRY_DELAY: Duration = Duration::from_millis(250);

/// Sends again while the client's buffer is full. Any other error means that the client has gone. A
/// stalled one goes when it misses a heartbeat.
async fn retry_while_full(mut send: impl FnMut() -> Result<(), SendError>) {
    let mut delay = MIN_RETRY_DELAY;
    while let Err(SendError::Socket(SocketError::InternalChannelFull)) = send() {
        tokio::time::sleep(delay).await;
        delay = MAX_RETRY_DELAY.min(delay * 2);
    }
}

pub(super) async fn emit(socket: &SocketRef, name: &str, payload: &(impl Serialize + ?Sized)) {
    retry_while_full(|| socket.emit(name, payload)).await;
}

/// An acknowledgement that, unlike an [`AckSender`], can be tried again.
pub(super) struct Ack {
    socket: Arc<Socket>,
    id: Option<i64>,
}

impl FromMessageParts<LocalAdapter> for Ack {
    type Error = Infallible;

    fn from_message_parts(
        socket: &Arc<Socket>,
        _: &mut Value,
        id: &Option<i64>,
    ) -> Result<Self, Infallible> {
        Ok(Self { socket: socket.clone(), id: *id })
    }
}

impl Ack {
    pub(super) async fn send(self, payload: &serde_json::Value) {
        retry_while_full(|| {
            let mut unused = Value::Bytes(Default::default());
            let Ok(sender) = AckSender::from_message_parts(&self.socket, &mut unused, &self.id);
            sender.send(payload)
        })
        .await;
    }
}
