//! A thread's running turn with its open questions, and the messages that wait behind it.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use agentos_bus::Context;
use agentos_protocol::{
    Code, Event, Failure, Id, Notification,
    goal::GoalEvent,
    model::ModelEvent,
    tool::{ApprovalDecision, ToolEvent},
    turn_event::QuestionAnswer,
    unsent::{ListUnsent, TakeUnsent, UnsentMessage},
};
use serde::Serialize;

use super::{
    MessageRequest, ThreadSession,
    turn::{QueuedMessage, TurnHandle},
};
use crate::web::Resource;

const MAX_QUEUED_MESSAGES: usize = 1000;

#[derive(Default)]
pub(super) struct TurnQueue {
    queued: VecDeque<QueuedMessage>,
    /// The scope of the turn that is running, or of the one that will be next.
    running: Option<Context>,
    /// A message has been taken for `running`. Until then, another process has the thread.
    has_message: bool,
    pub(super) questions: HashMap<Id, Arc<Event>>,
}

/// What this server is doing in a thread.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Activity {
    Idle,
    Running,
    /// A question is open.
    Waiting,
}

impl ThreadSession {
    /// Queues a message, which has its position in the thread's order when this returns.
    pub(crate) fn send(
        self: &Arc<Self>,
        message: MessageRequest,
        can_ask: bool,
    ) -> Result<TurnHandle, Failure> {
        message.check(can_ask)?;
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
        self.changed.add(Resource::Threads);
        Ok(handle)
    }

    pub(crate) fn activity(&self) -> Activity {
        match &*self.turns.lock() {
            TurnQueue { has_message: false, queued, .. } if queued.is_empty() => Activity::Idle,
            TurnQueue { questions, .. } if questions.is_empty() => Activity::Running,
            _ => Activity::Waiting,
        }
    }

    /// Returns the messages that were refused, and then those that wait.
    pub(crate) async fn unsent(&self) -> Result<Vec<UnsentMessage>, Failure> {
        let mut unsent = self.server.request(ListUnsent(self.target())).await?;
        unsent.extend(self.turns.lock().queued.iter().map(|it| it.message.to_unsent(it.id)));
        Ok(unsent)
    }

    /// Stops the running turn. With `all`, it withdraws the waiting messages and returns them.
    pub(crate) fn cancel(&self, all: bool) -> Vec<UnsentMessage> {
        let mut turns = self.turns.lock();
        if turns.has_message || !(all || turns.queued.is_empty()) {
            turns.running.iter().for_each(Context::cancel);
        }
        let withdrawn = if all { std::mem::take(&mut turns.queued) } else { VecDeque::new() };
        self.changed.add(Resource::Threads);
        withdrawn.into_iter().map(take_back).collect()
    }

    /// Takes a message from among the unsent ones. One that waits has left the queue when this returns.
    pub(crate) fn withdraw(
        self: Arc<Self>,
        id: Id,
    ) -> impl Future<Output = Result<UnsentMessage, Failure>> {
        let waiting = {
            let queued = &mut self.turns.lock().queued;
            queued.iter().position(|it| it.id == id).and_then(|index| queued.remove(index))
        };
        self.changed.add(Resource::Threads);
        async move {
            let message = match waiting {
                Some(queued) => Some(take_back(queued)),
                None => self.server.request(TakeUnsent(self.target(), id)).await?,
            };
            message.ok_or_else(|| {
                Failure::new(Code::NOT_FOUND, "that message is no longer waiting")
                    .hint("Its turn has begun, or it was withdrawn.")
            })
        }
    }

    pub(crate) fn answer(&self, answer: QuestionAnswer) -> Result<(), Failure> {
        let QuestionAnswer { question, decision, reason, content } = answer;
        let Some(asked) = self.turns.lock().questions.remove(&question) else {
            return Err(Failure::new(Code::NOT_FOUND, format!("question {question} is not open"))
                .hint("It was answered, its turn has ended, or another process has asked it."));
        };
        let approved = decision != ApprovalDecision::Deny;
        let reason = reason.filter(|reason| !approved && !reason.trim().is_empty());
        let answer: Notification = match &asked.body {
            Notification::Tool(_) => {
                ToolEvent::ApprovalAnswered { decision, reason, content }.into()
            }
            Notification::Goal(_) => GoalEvent::Answered { approved, reason }.into(),
            _ => ModelEvent::Answered { yes: Some(approved) }.into(),
        };
        self.server.bus.answer(&asked, answer);
        self.changed.add(Resource::Threads);
        Ok(())
    }

    fn start_next(self: &Arc<Self>, turns: &mut TurnQueue) {
        turns.running = None;
        turns.has_message = false;
        self.changed.add(Resource::Threads);
        if turns.queued.is_empty() {
            return self.idle.notify_one();
        }
        let this = self.clone();
        let context = turns.running.insert(self.server.bus.context()).clone();
        tokio::spawn(async move {
            if let Some(queued) = this.next_message(&context).await {
                this.run(queued, &context).await;
            }
            this.start_next(&mut this.turns.lock());
        });
    }

    /// Leaves the first message in the queue, where it is seen and can be withdrawn, for as long as
    /// another process runs a turn in the thread.
    async fn next_message(&self, context: &Context) -> Option<QueuedMessage> {
        let is_free = async {
            // A thread that cannot be read fails the turn, which says why.
            if self.start().await.is_ok() {
                self.buffer.subscribe().wait_for(|it| !it.start().mark.is_running).await.ok();
            }
        };
        context.until_cancelled(self.closed.run_until_cancelled(is_free)).await.ok();
        let mut turns = self.turns.lock();
        let next = turns.queued.pop_front();
        turns.has_message = next.is_some();
        next
    }
}

fn take_back(queued: QueuedMessage) -> UnsentMessage {
    let message = queued.message.to_unsent(queued.id);
    queued.refuse(Failure::new(Code::WITHDRAWN, "the message was withdrawn before its turn"));
    message
}
