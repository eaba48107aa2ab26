//! Runs one message's turn, and puts its events in the feed.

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

use super::{Feed, Room, stopping};
use crate::wire;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Message {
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

pub(super) struct Waiting {
    message: Message,
    can_ask: bool,
    stored: oneshot::Sender<Result<Id, Failure>>,
    ended: oneshot::Sender<Value>,
}

/// Dropping it does not stop the turn.
pub(crate) struct Receipt {
    stored: oneshot::Receiver<Result<Id, Failure>>,
    ended: oneshot::Receiver<Value>,
}

impl Waiting {
    pub(super) fn new(message: Message, can_ask: bool) -> (Self, Receipt) {
        let (stored, ended) = (oneshot::channel(), oneshot::channel());
        let waiting = Self { message, can_ask, stored: stored.0, ended: ended.0 };
        (waiting, Receipt { stored: stored.1, ended: ended.1 })
    }
}

impl Receipt {
    /// The turn's id, once the message is on disk.
    pub(crate) async fn stored(&mut self) -> Result<Id, Failure> {
        (&mut self.stored).await.map_err(|_| stopping())?
    }

    pub(crate) async fn ended(mut self) -> Result<Value, Failure> {
        self.stored().await?;
        self.ended.await.map_err(|_| Failure::cancelled())
    }
}

impl Room {
    pub(super) async fn run(&self, waiting: Waiting, context: &Context) {
        if self.closed.is_cancelled() {
            return;
        }
        let Waiting { message, can_ask, stored, ended } = waiting;
        let Message { text, agent, model, plan, interactive, yes } = message;
        let (workspace, thread) = (self.site.place.workspace.clone(), Some(self.thread.clone()));
        let request = SendMessage {
            address: MessageTarget { workspace, thread, choice: AgentChoice { agent, model } },
            text,
            approach: if plan { TurnMode::Plan } else { TurnMode::Converse },
            options: CallOptions { interactive, ..self.site.options(yes, can_ask) },
        };
        self.feed.send_modify(Feed::begin_turn);
        // Sending on these fails only when the client has left.
        let (mut stored, mut undo) = (Some(stored), None);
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
        self.feed.send_modify(|feed| {
            // A message that was refused outright concerns only its sender.
            if feed.start().position < feed.end() {
                feed.push_own(context.scope(), "turn.ended", payload.clone());
            }
            feed.end_turn();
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
            self.feed.send_modify(|feed| feed.push(event.scope, event.id, event.time, json));
        }
    }
}
