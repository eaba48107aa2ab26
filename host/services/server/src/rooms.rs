//! The threads that clients are using. Each runs its turns in order, and keeps their events.

mod feed;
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
pub(crate) use feed::{Feed, Start};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;
use turn::Waiting;
pub(crate) use turn::{Message, Receipt};

use crate::{ServerContext, wire};

const MOST_WAITING: usize = 1000;
/// Long enough for a laptop's lid or a change of network.
const KEPT_UNUSED: Duration = Duration::from_secs(600);

pub(crate) struct Rooms {
    site: ServerContext,
    /// Each with the time at which it was last seen in use.
    open: Mutex<HashMap<ThreadId, (Arc<Room>, Instant)>>,
    closed: CancellationToken,
}

pub(crate) struct Room {
    site: ServerContext,
    thread: ThreadId,
    closed: CancellationToken,
    pub(crate) feed: watch::Sender<Feed>,
    turns: Mutex<Turns>,
    /// Told when the last turn has ended.
    idle: Notify,
}

#[derive(Default)]
struct Turns {
    waiting: VecDeque<Waiting>,
    running: Option<Context>,
    questions: HashMap<Id, Arc<Event>>,
}

fn stopping() -> Failure {
    Failure::new(Code::UNAVAILABLE, "the server is stopping, so the message was not taken")
}

impl Rooms {
    pub(crate) fn new(site: ServerContext) -> Self {
        Self { site, open: Mutex::default(), closed: CancellationToken::new() }
    }

    pub(crate) fn get(&self, thread: &ThreadId) -> Arc<Room> {
        let new = || Room {
            site: self.site.clone(),
            thread: thread.clone(),
            closed: self.closed.clone(),
            feed: watch::Sender::new(Feed::new(thread.clone())),
            turns: Mutex::default(),
            idle: Notify::new(),
        };
        let mut open = self.open.lock();
        let (room, used) =
            open.entry(thread.clone()).or_insert_with(|| (new().into(), Instant::now()));
        *used = Instant::now();
        room.clone()
    }

    pub(crate) fn forget_unused(&self) {
        self.open.lock().retain(|_, (room, used)| {
            if Arc::strong_count(room) > 1 {
                *used = Instant::now();
            }
            used.elapsed() < KEPT_UNUSED
        });
    }

    /// Stops every turn, and waits until each has stored what it got done.
    pub(crate) async fn close(&self) {
        self.closed.cancel();
        let rooms: Vec<_> = self.open.lock().values().map(|(room, _)| room.clone()).collect();
        for room in rooms {
            while room.turns.lock().running.is_some() {
                room.idle.notified().await;
            }
        }
    }
}

impl Room {
    /// The message has its place in the thread's order when this returns.
    pub(crate) fn send(
        self: &Arc<Self>,
        message: Message,
        can_ask: bool,
    ) -> Result<Receipt, Failure> {
        if message.text.trim().is_empty() {
            return Err(wire::invalid("the message has no text"));
        }
        let (waiting, receipt) = Waiting::new(message, can_ask);
        let mut turns = self.turns.lock();
        if turns.waiting.len() >= MOST_WAITING {
            let problem = format!("{MOST_WAITING} messages are waiting, which is the limit");
            return Err(Failure::new(Code::LIMIT, problem));
        }
        turns.waiting.push_back(waiting);
        if turns.running.is_none() {
            self.start_next(&mut turns);
        }
        Ok(receipt)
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
            Notification::Tool(_) => ToolEvent::ApprovalAnswered { decision }.into(),
            _ => ModelEvent::Answered { yes: Some(decision != ApprovalDecision::Deny) }.into(),
        };
        let payload = json!({"question": question, "decision": decision});
        self.feed.send_modify(|feed| feed.push_own(asked.scope, "question.answered", payload));
        self.site.bus.answer(&asked, answer);
        Ok(())
    }

    fn start_next(self: &Arc<Self>, turns: &mut Turns) {
        turns.running = None;
        let Some(waiting) = turns.waiting.pop_front() else { return self.idle.notify_one() };
        let (this, context) = (self.clone(), turns.running.insert(self.site.bus.context()).clone());
        tokio::spawn(async move {
            this.run(waiting, &context).await;
            this.start_next(&mut this.turns.lock());
        });
    }
}
