//! The threads that clients are using. Each runs its turns in order, and keeps their events.

mod event_buffer;
mod follower;
mod message;
mod queue;
mod turn;

use std::{collections::HashMap, sync::Arc, time::Duration};

use agentos_protocol::{Code, Failure, ThreadId, thread_actions::ThreadRef};
pub(crate) use event_buffer::{EventBuffer, ReplayStart};
use follower::FollowerHandle;
pub(crate) use message::MessageRequest;
use parking_lot::Mutex;
pub(crate) use queue::Activity;
use queue::TurnQueue;
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use crate::{ServerContext, web::ChangedResources};

/// An unused session is kept long enough for a laptop's lid or a change of network.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct ThreadSessions {
    server: ServerContext,
    changed: Arc<ChangedResources>,
    /// Each thread's session, with the time at which it was last seen in use.
    open: Mutex<HashMap<ThreadId, (Arc<ThreadSession>, Instant)>>,
    closed: CancellationToken,
}

pub(crate) struct ThreadSession {
    server: ServerContext,
    changed: Arc<ChangedResources>,
    thread: ThreadId,
    follower: FollowerHandle,
    closed: CancellationToken,
    pub(crate) buffer: watch::Sender<EventBuffer>,
    turns: Mutex<TurnQueue>,
    /// Wakes a waiter when the last turn has ended.
    idle: Notify,
}

fn stopping() -> Failure {
    Failure::new(Code::UNAVAILABLE, "the server was stopped before this message's turn")
}

impl ThreadSessions {
    pub(crate) fn new(server: ServerContext, changed: Arc<ChangedResources>) -> Self {
        Self { server, changed, open: Mutex::default(), closed: CancellationToken::new() }
    }

    pub(crate) fn get(&self, thread: &ThreadId) -> Arc<ThreadSession> {
        let new = || {
            let buffer = watch::Sender::new(EventBuffer::new(thread.clone()));
            let target = self.server.thread(thread.clone());
            ThreadSession {
                server: self.server.clone(),
                changed: self.changed.clone(),
                thread: thread.clone(),
                follower: FollowerHandle::spawn(self.server.clone(), target, buffer.clone()),
                closed: self.closed.clone(),
                buffer,
                turns: Mutex::default(),
                idle: Notify::new(),
            }
        };
        let mut open = self.open.lock();
        let (session, used) =
            open.entry(thread.clone()).or_insert_with(|| (new().into(), Instant::now()));
        *used = Instant::now();
        session.clone()
    }

    /// Returns a thread's session if it has one, and does not count that as a use.
    fn find(&self, thread: &ThreadId) -> Option<Arc<ThreadSession>> {
        self.open.lock().get(thread).map(|(session, _)| session.clone())
    }

    pub(crate) fn activity(&self, thread: &ThreadId) -> Activity {
        self.find(thread).map_or(Activity::Idle, |session| session.activity())
    }

    /// Has a thread's file read again, or with `None` every open thread's.
    pub(crate) fn file_changed(&self, thread: Option<&ThreadId>) {
        match thread {
            Some(thread) => self.find(thread).iter().for_each(|it| it.follower.file_changed()),
            None => self.open.lock().values().for_each(|(it, _)| it.follower.file_changed()),
        }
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
            while session.activity() != Activity::Idle {
                session.idle.notified().await;
            }
        }
    }
}

impl ThreadSession {
    fn target(&self) -> ThreadRef {
        self.server.thread(self.thread.clone())
    }

    /// Returns where a new reader begins. A message that is sent after this call comes after that.
    pub(crate) fn start(&self) -> impl Future<Output = Result<ReplayStart, Failure>> + use<> {
        self.follower.when_caught_up(|buffer| buffer.start())
    }
}
