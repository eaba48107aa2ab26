//! Runs one message's turn, and puts its events in the buffer.

use std::{pin::pin, sync::Arc};

use agentos_bus::Context;
use agentos_protocol::{
    AgentName, Event, Failure, Id, Notification,
    agent::{AgentChoice, TurnMode},
    model::ModelEvent,
    tool::{CallOptions, ToolEvent},
    workspace::{MessageTarget, SendMessage, WorkspaceEvent},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{EventBuffer, ThreadSession, stopping};
use crate::wire;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MessageRequest {
    pub(super) text: String,
    agent: Option<AgentName>,
    model: Option<String>,
    #[serde(default)]
    plan: bool,
    #[serde(default)]
    interactive: bool,
    #[serde(default)]
    yes: bool,
}

pub(super) struct QueuedMessage {
    message: MessageRequest,
    can_ask: bool,
    stored: oneshot::Sender<Result<Id, Failure>>,
    ended: oneshot::Sender<Value>,
}

/// A handle for waiting on a queued message's turn. Dropping it does not stop the turn.
pub(crate) struct TurnHandle {
    stored: oneshot::Receiver<Result<Id, Failure>>,
    ended: oneshot::Receiver<Value>,
}

impl QueuedMessage {
    pub(super) fn new(message: MessageRequest, can_ask: bool) -> (Self, TurnHandle) {
        let (stored_sender, stored) = oneshot::channel();
        let (ended_sender, ended) = oneshot::channel();
        let queued = Self { message, can_ask, stored: stored_sender, ended: ended_sender };
        (queued, TurnHandle { stored, ended })
    }
}

impl TurnHandle {
    /// Returns the turn's id, once the message is on disk.
    pub(crate) async fn stored(&mut self) -> Result<Id, Failure> {
        (&mut self.stored).await.map_err(|_| stopping())?
    }

    pub(crate) async fn ended(mut self) -> Result<Value, Failure> {
        self.stored().await?;
        self.ended.await.map_err(|_| Failure::cancelled())
    }
}

impl ThreadSession {
    pub(super) async fn run(&self, queued: QueuedMessage, context: &Context) {
        if self.closed.is_cancelled() {
            return;
        }
        let QueuedMessage { message, can_ask, stored, ended } = queued;
        let MessageRequest { text, agent, model, plan, interactive, yes } = message;
        let workspace = self.server.location.workspace.clone();
        let thread = Some(self.thread.clone());
        let request = SendMessage {
            attachments: Vec::new(),
            settings: Default::default(),
            target: MessageTarget { workspace, thread, choice: AgentChoice { agent, model } },
            text,
            mode: if plan { TurnMode::Plan } else { TurnMode::Converse },
            options: CallOptions { interactive, ..self.server.options(yes, can_ask) },
        };
        self.buffer.send_modify(EventBuffer::begin_turn);
        // Sending on these fails only when the client has left.
        let mut stored = Some(stored);
        let mut undo = None;
        let mut take = |event: Arc<Event>| {
            self.record(&event);
            match event.body {
                Notification::Tool(ToolEvent::Committed { entry }) => undo = Some(entry),
                Notification::Workspace(WorkspaceEvent::MessageReceived { .. }) => {
                    stored.take().map(|stored| stored.send(Ok(context.scope())));
                }
                _ => {}
            }
        };
        let mut events = context.subscribe();
        let mut reply = pin!(context.request(request));
        let outcome = loop {
            tokio::select! {
                biased;
                () = self.closed.cancelled(), if !context.cancellation().is_cancelled() => {
                    context.cancel();
                }
                event = events.next() => take(event),
                reply = &mut reply => break reply.and_then(|turn| turn.outcome),
            }
        };
        std::iter::from_fn(|| events.try_next()).for_each(take);
        self.turns.lock().questions.clear();

        let payload = match &outcome {
            Ok(it) => {
                json!({"ok": true, "undo": undo, "agent": it.agent, "text": it.text, "usage": it.usage})
            }
            Err(failure) => json!({"ok": false, "undo": undo, "error": failure}),
        };
        self.buffer.send_modify(|buffer| {
            // A message that was refused outright concerns only its sender.
            if buffer.start().position < buffer.end() {
                buffer.push_synthetic(context.scope(), "turn.ended", payload.clone());
            }
            buffer.end_turn();
        });
        stored.map(|stored| stored.send(outcome.map(|_| context.scope())));
        ended.send(payload).ok();
    }

    fn record(&self, event: &Arc<Event>) {
        if let Notification::Tool(ToolEvent::ApprovalRequested(_))
        | Notification::Model(ModelEvent::Question { .. }) = event.body
        {
            self.turns.lock().questions.insert(event.id, event.clone());
        }
        if let Some(json) = wire::notification(&event.body) {
            self.buffer.send_modify(|buffer| buffer.push(event.scope, event.id, event.time, json));
        }
    }
}
