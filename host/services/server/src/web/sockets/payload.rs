//! A packet's JSON, which is measured before it is parsed.

use std::{convert::Infallible, sync::Arc};

use agentos_protocol::{Code, Failure};
use agentos_text::json;
use serde_json::Value;
use socketioxide::{
    adapter::Adapter,
    extract::TryData,
    handler::{FromConnectParts, FromMessageParts, Value as Packet},
    socket::Socket,
};

use crate::web::guard;

/// A token is all that a client has to send before it is let in.
const MAX_AUTH_BYTES: usize = 16 << 10;

/// A packet's JSON: null if it is missing or is not JSON, and an error if it is past a limit.
pub(super) struct Payload(pub(super) Result<Value, Failure>);

/// Returns a packet's text, and how many bytes it has with its attachments.
fn measure(packet: &Packet) -> (&[u8], usize) {
    match packet {
        Packet::Str(text, attachments) => {
            let attached: usize = attachments.iter().flatten().map(|bytes| bytes.len()).sum();
            (text.as_bytes(), text.len() + attached)
        }
        Packet::Bytes(bytes) => (&[], bytes.len()),
    }
}

impl<A: Adapter> FromConnectParts<A> for Payload {
    type Error = Infallible;

    fn from_connect_parts(
        socket: &Arc<Socket<A>>,
        auth: &Option<Packet>,
    ) -> Result<Self, Infallible> {
        if auth.as_ref().is_some_and(|auth| measure(auth).1 > MAX_AUTH_BYTES) {
            let problem = format!("`auth` is over the limit of {} KiB", MAX_AUTH_BYTES >> 10);
            return Ok(Self(Err(Failure::new(Code::LIMIT, problem))));
        }
        let TryData(auth) = TryData::from_connect_parts(socket, auth)?;
        Ok(Self(Ok(auth.unwrap_or_default())))
    }
}

impl<A: Adapter> FromMessageParts<A> for Payload {
    type Error = Infallible;

    fn from_message_parts(
        socket: &Arc<Socket<A>>,
        packet: &mut Packet,
        ack: &Option<i64>,
    ) -> Result<Self, Infallible> {
        let (text, size) = measure(packet);
        let checked = guard::check_size("the request", size)
            .and_then(|()| json::check_values("the request", text));
        // Each attached byte would become a number.
        let checked = checked.and_then(|()| match size - text.len() > json::MAX_VALUES {
            true => Err(json::too_many_values("the request")),
            false => Ok(()),
        });
        if let Err(failure) = checked {
            return Ok(Self(Err(failure)));
        }
        let TryData(data) = TryData::from_message_parts(socket, packet, ack)?;
        Ok(Self(Ok(data.unwrap_or_default())))
    }
}
