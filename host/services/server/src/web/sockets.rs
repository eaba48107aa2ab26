//! Socket.IO.

mod backpressure;
mod payload;

use std::{collections::HashMap, num::NonZeroUsize, sync::Arc, time::Duration};

use agentos_bus::Bus;
use agentos_protocol::{
    Code, Failure, GoalId, Id, Notification, SystemEvent, ThreadId, thread_reading::ReadTurns,
};
use backpressure::{Ack, emit};
use futures_util::{
    FutureExt,
    future::{BoxFuture, ready},
};
use parking_lot::Mutex;
use payload::Payload;
use serde::Deserialize;
use serde_json::{Value, json};
use socketioxide::{
    SocketIo,
    extract::{Event, SocketRef},
    handler::ConnectHandler,
    layer::SocketIoLayer,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    WebState,
    guard::{self, MAX_BODY_BYTES},
    token,
};
use crate::{
    replay,
    thread_sessions::{ReplayStart, ThreadSession},
    wire,
};

/// The library can only hang up on a larger packet. Up to here, the sender is told of the limit.
const MAX_PACKET_BYTES: usize = 4 * MAX_BODY_BYTES;
/// The default of 128 KiB would be most of what a connection costs.
const READ_BUFFER_BYTES: usize = 4 << 10;
/// The library hangs up on a client that is behind at a heartbeat. On loopback, one that has gone
/// is noticed without any.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JoinRequest {
    after: Option<String>,
    /// How many stored turns to give as events, in place of all the lines.
    turns: Option<NonZeroUsize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WithdrawRequest {
    id: Id,
}

#[derive(Deserialize)]
struct CancelRequest {
    #[serde(default)]
    all: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ResumeRequest {
    goal: GoalId,
}

/// A reply's payload, and for a join the stream of events that follows it.
type Reply = Result<(Value, Option<BoxFuture<'static, ()>>), Failure>;

struct Client {
    state: Arc<WebState>,
    /// The threads that the client has joined. Dropping a guard ends that thread's stream.
    joined: Mutex<HashMap<ThreadId, DropGuard>>,
}

pub(super) fn layer(state: &Arc<WebState>) -> (SocketIoLayer, SocketIo) {
    let (layer, sockets) = SocketIo::builder()
        .ping_interval(HEARTBEAT_INTERVAL)
        .max_payload(MAX_PACKET_BYTES as u64)
        .ws_max_message_size(MAX_PACKET_BYTES)
        .ws_max_frame_size(MAX_PACKET_BYTES)
        .ws_read_buffer_size(READ_BUFFER_BYTES)
        .build_layer();
    let state = state.clone();
    let authorize = move |socket: SocketRef, Payload(auth): Payload| {
        ready(auth.and_then(|auth| authorize(state, &socket, &auth)))
    };
    sockets.ns("/", (async || {}).with(authorize));
    (layer, sockets)
}

/// The handlers are set here, before the client is told that it is in and may send.
fn authorize(state: Arc<WebState>, socket: &SocketRef, auth: &Value) -> Result<(), Failure> {
    let given = auth["token"].as_str().or(guard::bearer(&socket.req_parts().headers));
    token::check(&state.token, given, "`auth: {token}`.")?;
    let client = Arc::new(Client { state, joined: Mutex::default() });
    let leaving = client.clone();
    socket.on_disconnect(async move || leaving.joined.lock().clear());
    socket.on_fallback(
        move |socket: SocketRef, ack: Ack, Event(name): Event, Payload(data): Payload| {
            // Outside the future, since those start in any order and messages must keep theirs.
            let reply = data.and_then(|data| client.begin(socket, &name, data));
            async move {
                let reply = async { reply?.await }.await;
                let (payload, stream) = reply.unwrap_or_else(|it| (json!({"error": it}), None));
                ack.send(&payload).await;
                if let Some(stream) = stream {
                    stream.await;
                }
            }
        },
    );
    Ok(())
}

impl Client {
    fn begin(
        &self,
        socket: SocketRef,
        name: &str,
        mut data: Value,
    ) -> Result<BoxFuture<'static, Reply>, Failure> {
        let state = self.state.clone();
        let mut payload = json!({});
        match name {
            "create" => {
                return Ok(async move { Ok((state.create_thread(data).await?, None)) }.boxed());
            }
            "join" => {
                let thread = take_thread(&mut data)?;
                let request = wire::parse(data)?;
                let left = CancellationToken::new();
                self.joined.lock().insert(thread.clone(), left.clone().drop_guard());
                return Ok(join(state, socket, thread, request, left).boxed());
            }
            "send" => {
                let session = state.sessions.get(&take_thread(&mut data)?);
                let mut handle = session.send(wire::parse(data)?, true)?;
                return Ok(
                    async move { Ok((json!({"turn": handle.stored().await?}), None)) }.boxed()
                );
            }
            "leave" => drop(self.joined.lock().remove(&take_thread(&mut data)?)),
            "withdraw" => {
                let session = state.sessions.get(&take_thread(&mut data)?);
                let withdrawn = session.withdraw(wire::parse::<WithdrawRequest>(data)?.id);
                // Not at the top, where its own `error` would pass for a refusal.
                return Ok(
                    async move { Ok((json!({"withdrawn": [withdrawn.await?]}), None)) }.boxed()
                );
            }
            "cancel" => {
                let session = state.sessions.get(&take_thread(&mut data)?);
                let CancelRequest { all } = wire::parse(data)?;
                let withdrawn = session.cancel(all);
                if all {
                    payload["withdrawn"] = json!(withdrawn);
                }
            }
            "answer" => state.sessions.get(&take_thread(&mut data)?).answer(wire::parse(data)?)?,
            "resume" => {
                let ResumeRequest { goal } = wire::parse(data)?;
                let resumed =
                    async move { Ok((json!({"thread": state.resume_goal(goal).await?}), None)) };
                return Ok(resumed.boxed());
            }
            _ => {
                return Err(Failure::new(Code::NOT_FOUND, format!("there is no request {name:?}"))
                    .hint(
                        "There are: create, join, leave, send, withdraw, answer, cancel, resume",
                    ));
            }
        }
        Ok(ready(Ok((payload, None))).boxed())
    }
}

fn take_thread(data: &mut Value) -> Result<ThreadId, Failure> {
    match data.as_object_mut().and_then(|fields| fields.remove("thread")) {
        Some(Value::String(id)) => Ok(id.parse()?),
        _ => Err(wire::invalid("the request must be an object with a thread's id as `thread`")),
    }
}

/// The stream's start is fixed before this returns, so a message sent just after is all in it.
fn join(
    state: Arc<WebState>,
    socket: SocketRef,
    thread: ThreadId,
    JoinRequest { after, turns }: JoinRequest,
    left: CancellationToken,
) -> impl Future<Output = Reply> {
    let session = state.sessions.get(&thread);
    let start = session.start();
    async move {
        let ReplayStart { position, mark } = start.await?;
        let resumed = after.and_then(|it| session.buffer.borrow().position(&it));
        let position = resumed.unwrap_or(position);
        let mut payload = json!({"cursor": session.buffer.borrow().cursor(position)});
        if resumed.is_none() {
            let target = state.server.thread(thread.clone());
            let limit = turns.map_or(usize::MAX, NonZeroUsize::get);
            let request = ReadTurns { target, before: Some(mark.offset), limit };
            let slice = state.server.request(request).await?;
            if turns.is_some() {
                payload["earlier"] = json!(slice.earlier.map(|it| it.to_string()));
                payload["events"] = json!(replay::events_of(slice.lines, mark.is_running));
            } else {
                payload["lines"] = json!(slice.lines);
            }
        }
        let stream = left.run_until_cancelled_owned(stream(session, socket, thread, position));
        Ok((payload, Some(stream.map(drop).boxed())))
    }
}

async fn stream(session: Arc<ThreadSession>, socket: SocketRef, thread: ThreadId, start: u64) {
    let mut buffer = session.buffer.subscribe();
    for position in start.. {
        let grown = buffer.wait_for(|buffer| buffer.end() > position).await;
        let Some(event) = grown.ok().and_then(|buffer| buffer.get(position)) else { break };
        emit(&socket, "event", &*event).await;
        // A long replay must not hold a thread that other clients need.
        tokio::task::consume_budget().await;
    }
    emit(&socket, "missed", &json!({"thread": thread})).await;
}

/// Broadcasts the notices that belong to no request. The rest are in their turn's events.
pub(super) fn broadcast_notices(
    sockets: SocketIo,
    bus: &Bus,
) -> impl Future<Output = Result<(), Failure>> + use<> {
    let mut notices =
        bus.subscribe(|it| it.cause.is_none() && matches!(it.body, Notification::System(_)));
    async move {
        loop {
            if let Notification::System(SystemEvent::Notice { text, in_inbox }) =
                &notices.next().await.body
            {
                // It fails for the clients that are not keeping up, and reaches the others.
                sockets.emit("notice", &json!({"text": text, "in_inbox": in_inbox})).await.ok();
            }
        }
    }
}
