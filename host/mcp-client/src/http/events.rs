//! Reads the messages in a response's event stream, so that an odd one fails only its own request.

use futures_util::{StreamExt, stream, stream::BoxStream};
use rmcp::{
    model::{JsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::streamable_http_client::SseError,
};
use sse_stream::Sse;

use super::HttpClient;
use crate::message::Incoming;

pub(super) type Events = BoxStream<'static, Result<Sse, SseError>>;

pub(super) fn answers(message: &ServerJsonRpcMessage, request: Option<&RequestId>) -> bool {
    match message {
        JsonRpcMessage::Response(response) => Some(&response.id) == request,
        JsonRpcMessage::Error(error) => error.id.as_ref() == request,
        _ => false,
    }
}

/// A failure that names no request is for the one on whose response it came.
pub(super) fn resolve(incoming: Incoming, request: Option<&RequestId>) -> ServerJsonRpcMessage {
    match incoming {
        Incoming::Message(message) => *message,
        Incoming::Failed { id, error } => JsonRpcMessage::error(error, id.or(request.cloned())),
    }
}

/// Rewrites each event in a form that the library can parse. A stream that ends with no answer to
/// `request`, and cannot be resumed, gets a failure as its last event.
pub(super) fn repair(client: HttpClient, events: Events, request: Option<RequestId>) -> Events {
    let event = |message: &ServerJsonRpcMessage| {
        Ok(Sse { data: serde_json::to_string(message).ok(), ..Sse::default() })
    };
    let mut may_end = request.is_none();
    let with_end = events.map(Some).chain(stream::iter([None]));
    let repaired = with_end.flat_map(move |next| {
        let mut repaired = Vec::new();
        let mut fail = |cause: String| {
            repaired.push(event(&resolve(Incoming::unreadable(None, cause), request.as_ref())));
        };
        match next {
            None if may_end => {}
            None => fail("it ended early".into()),
            Some(Err(error)) if !may_end => fail(crate::errors::describe(&error)),
            Some(Ok(mut sse))
                if sse.event.as_deref().is_none_or(|it| ["", "message"].contains(&it)) =>
            {
                for incoming in client.read(sse.data.take().unwrap_or_default().as_bytes()) {
                    let message = resolve(incoming, request.as_ref());
                    may_end |= answers(&message, request.as_ref());
                    repaired.push(event(&message));
                }
                // What is left of the event says where to resume.
                may_end |= sse.id.is_some();
                repaired.push(Ok(sse));
            }
            Some(other) => repaired.push(other),
        }
        stream::iter(repaired)
    });
    repaired.boxed()
}
