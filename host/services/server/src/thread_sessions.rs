//! The threads that clients are using. Each runs its turns in order, and keeps their events.

mod event_buffer;
mod turn;

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use agentos_bus::Context;
use agentos_protocol::{
    Code, Event, Failure, Id, Notification, ThreadId,
    model::ModelEvent,
    tool::{ApprovalDecision, ToolEvent},
};
pub(crate) use event_buffer::{EventBuffer, ReplayStart};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;
use turn::QueuedMessage;
pub(crate) use turn::{MessageRequest, TurnHandle};

use crate::{ServerContext, wire};

const MAX_QUEUED_MESSAGES: usize = 1000;
/// An unused session is kept long enough for a laptop's lid or a change of network.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct ThreadSessions {
    server: ServerContext,
    /// Each thread's session, with the time at which it was last seen in use.
    open: Mutex<HashMap<ThreadId, (Arc<ThreadSession>, Instant)>>,
    closed: CancellationToken,
}

pub(crate) struct ThreadSession {
    server: ServerContext,
    thread: ThreadId,
    closed: CancellationToken,
    pub(crate) buffer: watch::Sender<EventBuffer>,
    turns: Mutex<TurnQueue>,
    /// Wakes a waiter when the last turn has ended.
    idle: Notify,
}

#[derive(Default)]
struct TurnQueue {
    queued: VecDeque<QueuedMessage>,
    running: Option<Context>,
    questions: HashMap<Id, Arc<Event>>,
}

fn stopping() -> Failure {
    Failure::new(Code::UNAVAILABLE, "the server is stopping, so the message was not taken")
}

impl ThreadSessions {
    pub(crate) fn new(server: ServerContext) -> Self {
        Self { server, open: Mutex::default(), closed: CancellationToken::new() }
    }

    pub(crate) fn get(&self, thread: &ThreadId) -> Arc<ThreadSession> {
        let new = || ThreadSession {
            server: self.server.clone(),
            thread: thread.clone(),
            closed: self.closed.clone(),
            buffer: watch::Sender::new(EventBuffer::new(thread.clone())),
            turns: Mutex::default(),
            idle: Notify::new(),
        };
        let mut open = self.open.lock();
        let (session, used) =
            open.entry(thread.clone()).or_insert_with(|| (new().into(), Instant::now()));
        *used = Instant::now();
        session.clone()
    }

    pub(crate) fn evict_idle(&self) {
        self.open.lock().retain(|_, (session, used)| {
            if Arc::strong_count(session) > 1 {
                *used = Instant::now();
            }
            used.elapsed() < IDLE_TIMEOUT
        });
    }

    /// Stops every turn, and waits until each has stored what it got done.
    pub(crate) async fn close(&self) {
        self.closed.cancel();
        let sessions: Vec<_> =
            self.open.lock().values().map(|(session, _)| session.clone()).collect();
        for session in sessions {
            while session.turns.lock().running.is_some() {
                session.idle.notified().await;
            }
        }
    }
}

impl ThreadSession {
    /// Queues a message, which has its position in the thread's order when this returns.
    pub(crate) fn send(
        self: &Arc<Self>,
        message: MessageRequest,
        can_ask: bool,
    ) -> Result<TurnHandle, Failure> {
        if message.text.trim().is_empty() {
            return Err(wire::invalid("the message has no text"));
        }
        let (queued, handle) = QueuedMessage::new(message, can_ask);
        let mut turns = self.turns.lock();
        if turns.queued.len() >= MAX_QUEUED_MESSAGES {
            let problem = format!("{MAX_QUEUED_MESSAGES} messages are waiting, which is the limit");
            return Err(Failure::new(Code::LIMIT, problem));
        }
        turns.queued.push_back(queued);
        if turns.running.is_none() {
            self.start_next(&mut turns);
        }
        Ok(handle)
    }

    pub(crate) fn cancel(&self) {
        self.turns.lock().running.iter().for_each(Context::cancel);
    }

    pub(crate) fn answer(&self, question: Id, decision: ApprovalDecision) -> Result<(), Failure> {
        let mut turns = self.turns.lock();
        let Some(asked) = turns.questions.remove(&question) else {
            return Err(Failure::new(Code::NOT_FOUND, format!("question {question} is not open"))
                .hint("It was answered, or its turn has ended."));
        };
        let answer: Notification = match &asked.body {
            Notification::Tool(_) => ToolEvent::answered(decision).into(),
            _ => ModelEvent::Answered { yes: Some(decision != ApprovalDecision::Deny) }.into(),
        };
        let payload = json!({"question": question, "decision": decision});
        self.buffer
            .send_modify(|buffer| buffer.push_synthetic(asked.scope, "question.answered", payload));
        self.server.bus.answer(&asked, answer);
        Ok(())
    }

    fn start_next(self: &Arc<Self>, turns: &mut TurnQueue) {
        turns.running = None;
        let Some(queued) = turns.queued.pop_front() else { return self.idle.notify_one() };
        let this = self.clone();
        let context = turns.running.insert(self.server.bus.context()).clone();
        tokio::spawn(async move {
            this.run(queued, &context).await;
            this.start_next(&mut this.turns.lock());
        });
    }
}
