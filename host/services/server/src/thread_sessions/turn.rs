//! Runs one message's turn, and puts its events in the buffer.

use std::{pin::pin, sync::Arc};

use agentos_bus::{Context, blocking};
use agentos_protocol::{
    Event, Failure, Id, Notification,
    goal::GoalEvent,
    model::ModelEvent,
    tool::ToolEvent,
    turn_event::{TURN_ENDED, TurnEnd, TurnEvent},
    unsent::{KeepUnsent, UnsentMessage},
    workspace::{SendMessage, WorkspaceEvent},
};
use jiff::Timestamp;
use tokio::sync::oneshot;

use super::{EventBuffer, MessageRequest, ThreadSession, stopping};
use crate::{
    replay::{TimedEvent, add_images},
    web::Resource,
};

pub(super) struct QueuedMessage {
    pub(super) id: Id,
    pub(super) message: Arc<MessageRequest>,
    can_ask: bool,
    stored: oneshot::Sender<Result<Id, Failure>>,
    ended: oneshot::Sender<TurnEnd>,
}

/// A handle for waiting on a queued message's turn. Dropping it does not stop the turn.
pub(crate) struct TurnHandle {
    stored: oneshot::Receiver<Result<Id, Failure>>,
    ended: oneshot::Receiver<TurnEnd>,
}

impl QueuedMessage {
    pub(super) fn new(message: MessageRequest, can_ask: bool) -> (Self, TurnHandle) {
        let (stored_sender, stored) = oneshot::channel();
        let (ended_sender, ended) = oneshot::channel();
        let id = message.id.unwrap_or_else(Id::random);
        let message = message.into();
        let queued = Self { id, message, can_ask, stored: stored_sender, ended: ended_sender };
        (queued, TurnHandle { stored, ended })
    }

    pub(super) fn refuse(self, failure: Failure) {
        self.stored.send(Err(failure)).ok();
    }
}

impl TurnHandle {
    /// Returns the turn's id, once the message is on disk.
    pub(crate) async fn stored(&mut self) -> Result<Id, Failure> {
        (&mut self.stored).await.map_err(|_| stopping())?
    }

    pub(crate) async fn ended(mut self) -> Result<TurnEnd, Failure> {
        self.stored().await?;
        self.ended.await.map_err(|_| Failure::cancelled())
    }
}

impl ThreadSession {
    pub(super) async fn run(&self, queued: QueuedMessage, context: &Context) {
        let QueuedMessage { id, message, can_ask, stored, ended } = queued;
        let turn = context.scope();
        // Sending on these fails only when the client has left.
        let mut stored = Some(stored);
        let on_stored = || drop(stored.take().map(|stored| stored.send(Ok(turn))));
        let outcome = match self.prepare(message.clone(), can_ask, turn).await {
            Ok(request) => self.follow(request, context, on_stored).await,
            Err(failure) => Err(failure),
        };
        self.turns.lock().questions.clear();
        if let Err(failure) = &outcome {
            self.buffer.send_modify(|buffer| {
                // A message that was refused outright concerns only its sender.
                if buffer.forget_turn(turn) {
                    let end = TurnEnd { undo: None, outcome: Err(failure.clone()) };
                    let event = TurnEvent::new(TURN_ENDED, end);
                    buffer.push(&TimedEvent { turn, time: Timestamp::now(), event, stored: false });
                }
            });
            // Its sender may have left while it waited, and can find it again only by its own id.
            if message.id.is_some() {
                let kept = UnsentMessage { error: Some(failure.clone()), ..message.to_unsent(id) };
                self.server.request(KeepUnsent(self.target(), kept)).await.ok();
            }
        }
        // Only once the file has been read can a new reader find this turn there.
        self.follower.when_caught_up(|_| ()).await.ok();
        self.buffer.send_modify(EventBuffer::end_turn);
        match outcome {
            Ok(end) => drop(ended.send(end)),
            Err(failure) => drop(stored.map(|stored| stored.send(Err(failure)))),
        }
    }

    async fn prepare(
        &self,
        message: Arc<MessageRequest>,
        can_ask: bool,
        turn: Id,
    ) -> Result<SendMessage, Failure> {
        if self.closed.is_cancelled() {
            return Err(stopping());
        }
        let server = self.server.clone();
        let thread = self.thread.clone();
        let request = blocking(move || message.to_request(&server, thread, can_ask)).await?;
        self.follower.when_caught_up(move |buffer| buffer.begin_turn(turn)).await?;
        Ok(request)
    }

    /// Sends the request, and passes on its events. It fails only if the turn never began.
    async fn follow(
        &self,
        request: SendMessage,
        context: &Context,
        mut on_stored: impl FnMut(),
    ) -> Result<TurnEnd, Failure> {
        let attachments = request.attachments.clone();
        let mut end = None;
        let mut take = |event: Arc<Event>| {
            self.note_question(&event);
            let Some(mut public) = TurnEvent::of(&event) else { return };
            match &event.body {
                Notification::Workspace(WorkspaceEvent::MessageReceived { .. }) => {
                    add_images(&mut public.payload, &attachments);
                    on_stored();
                }
                Notification::Workspace(WorkspaceEvent::TurnEnded(it)) => end = Some(it.clone()),
                _ => {}
            }
            let Event { scope: turn, time, .. } = *event;
            let timed = TimedEvent { turn, time, event: public, stored: false };
            self.buffer.send_modify(|buffer| buffer.push(&timed));
        };
        let mut events = context.subscribe();
        let mut reply = pin!(context.request(request));
        let outcome = loop {
            tokio::select! {
                biased;
                () = self.closed.cancelled(), if !context.cancellation().is_cancelled() => {
                    context.notify("the server was shut down");
                    context.cancel();
                }
                event = events.next() => take(event),
                reply = &mut reply => break reply,
            }
        };
        std::iter::from_fn(|| events.try_next()).for_each(take);
        outcome.and_then(|_| end.ok_or_else(|| Failure::failed("the turn gave no outcome")))
    }

    fn note_question(&self, event: &Arc<Event>) {
        if let Notification::Tool(ToolEvent::ApprovalRequested(_))
        | Notification::Goal(GoalEvent::Proposed { .. })
        | Notification::Model(ModelEvent::Question { .. }) = event.body
        {
            self.turns.lock().questions.insert(event.id, event.clone());
            self.changed.add(Resource::Threads);
        }
    }
}
