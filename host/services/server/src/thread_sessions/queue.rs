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
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    MessageRequest, ThreadSession,
    turn::{QueuedMessage, TurnHandle},
};
use crate::web::Resource;

const MAX_QUEUED_MESSAGES: usize = 1000;
/// A person deals with each, and a program that never does must not fill the memory.
const MAX_REFUSED_MESSAGES: usize = 20;

#[derive(Default)]
pub(super) struct TurnQueue {
    queued: VecDeque<QueuedMessage>,
    /// Messages that were refused, whose sender may have left while they waited.
    refused: VecDeque<(Id, Arc<MessageRequest>, Failure)>,
    running: Option<Context>,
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
            TurnQueue { running: None, .. } => Activity::Idle,
            TurnQueue { questions, .. } if questions.is_empty() => Activity::Running,
            _ => Activity::Waiting,
        }
    }

    /// Describes the messages that were refused, and then those that wait.
    pub(crate) fn unsent(&self) -> Vec<Value> {
        let turns = self.turns.lock();
        let refused = turns.refused.iter().map(
            |(id, message, failure)| json!({"id": id, "text": message.text, "error": failure}),
        );
        let queued = turns.queued.iter().map(|it| json!({"id": it.id, "text": it.message.text}));
        refused.chain(queued).collect()
    }

    /// Stops the running turn. With `all`, it withdraws the waiting messages and returns them.
    pub(crate) fn cancel(&self, all: bool) -> Vec<Value> {
        let mut turns = self.turns.lock();
        turns.running.iter().for_each(Context::cancel);
        let withdrawn = if all { std::mem::take(&mut turns.queued) } else { VecDeque::new() };
        self.changed.add(Resource::Threads);
        withdrawn.into_iter().map(take_back).collect()
    }

    /// Takes a message out of the queue, and returns it.
    pub(crate) fn withdraw(&self, id: Id) -> Result<Value, Failure> {
        let TurnQueue { queued, refused, .. } = &mut *self.turns.lock();
        self.changed.add(Resource::Threads);
        let waiting = queued.iter().position(|it| it.id == id).and_then(|it| queued.remove(it));
        let failed = refused.iter().position(|it| it.0 == id).and_then(|it| refused.remove(it));
        waiting.map(take_back).or(failed.map(|(_, message, _)| contents(&message))).ok_or_else(
            || {
                Failure::new(Code::NOT_FOUND, "that message is no longer waiting")
                    .hint("Its turn has begun, or it was withdrawn.")
            },
        )
    }

    /// Keeps a refused message until it is withdrawn, if its sender gave it an id to find it by.
    pub(super) fn keep_refused(&self, id: Id, message: Arc<MessageRequest>, failure: &Failure) {
        if message.id.is_some() {
            let refused = &mut self.turns.lock().refused;
            refused.push_back((id, message, failure.clone()));
            refused.drain(..refused.len().saturating_sub(MAX_REFUSED_MESSAGES));
        }
    }

    pub(crate) fn answer(&self, answer: QuestionAnswer) -> Result<(), Failure> {
        let QuestionAnswer { question, decision, reason } = answer;
        let Some(asked) = self.turns.lock().questions.remove(&question) else {
            return Err(Failure::new(Code::NOT_FOUND, format!("question {question} is not open"))
                .hint("It was answered, its turn has ended, or another process has asked it."));
        };
        let approved = decision != ApprovalDecision::Deny;
        let reason = reason.filter(|reason| !approved && !reason.trim().is_empty());
        let answer: Notification = match &asked.body {
            Notification::Tool(_) => ToolEvent::ApprovalAnswered { decision, reason }.into(),
            Notification::Goal(_) => GoalEvent::Answered { approved, reason }.into(),
            _ => ModelEvent::Answered { yes: Some(approved) }.into(),
        };
        self.server.bus.answer(&asked, answer);
        self.changed.add(Resource::Threads);
        Ok(())
    }

    fn start_next(self: &Arc<Self>, turns: &mut TurnQueue) {
        turns.running = None;
        self.changed.add(Resource::Threads);
        let Some(queued) = turns.queued.pop_front() else { return self.idle.notify_one() };
        let this = self.clone();
        let context = turns.running.insert(self.server.bus.context()).clone();
        tokio::spawn(async move {
            this.run(queued, &context).await;
            this.start_next(&mut this.turns.lock());
        });
    }
}

fn take_back(queued: QueuedMessage) -> Value {
    let contents = contents(&queued.message);
    queued.refuse(Failure::new(Code::WITHDRAWN, "the message was withdrawn before its turn"));
    contents
}

fn contents(message: &MessageRequest) -> Value {
    json!({"text": message.text, "images": message.images})
}
