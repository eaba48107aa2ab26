//! Follows a thread's file, and adds to the buffer the turns that this server does not run.

use std::time::Duration;

use agentos_protocol::{
    Failure,
    thread_actions::ThreadRef,
    thread_reading::{IsThreadAtRest, ReadAppended, ReadTurns, ThreadPosition, ThreadSlice},
};
use tokio::sync::{mpsc, oneshot, watch};

use super::{EventBuffer, event_buffer::FileMark, stopping};
use crate::{ServerContext, replay::Replay};

/// A process that is killed writes nothing, so a turn that is open is looked at this often.
const CRASH_CHECK_INTERVAL: Duration = Duration::from_secs(1);

type Action = Box<dyn FnOnce(Result<&mut EventBuffer, Failure>) + Send>;

/// The follower's task ends when this is dropped.
pub(super) struct FollowerHandle {
    actions: mpsc::UnboundedSender<Action>,
    file_changes: mpsc::Sender<()>,
}

struct Follower {
    server: ServerContext,
    target: ThreadRef,
    buffer: watch::Sender<EventBuffer>,
    replay: Replay,
    /// How far the file has been read, unless that has failed.
    position: Option<ThreadPosition>,
}

impl FollowerHandle {
    pub(super) fn spawn(
        server: ServerContext,
        target: ThreadRef,
        buffer: watch::Sender<EventBuffer>,
    ) -> Self {
        let (actions, queued) = mpsc::unbounded_channel();
        let (file_changes, changes) = mpsc::channel(1);
        let follower =
            Follower { server, target, buffer, replay: Replay::default(), position: None };
        tokio::spawn(follower.run(queued, changes));
        Self { actions, file_changes }
    }

    pub(super) fn file_changed(&self) {
        self.file_changes.try_send(()).ok();
    }

    /// Runs `action` once the buffer has all that the file has. Actions run in the order of these
    /// calls, whenever their futures are polled.
    pub(super) fn when_caught_up<T, F>(
        &self,
        action: F,
    ) -> impl Future<Output = Result<T, Failure>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut EventBuffer) -> T + Send + 'static,
    {
        let (reply, replied) = oneshot::channel();
        self.actions.send(Box::new(|buffer| drop(reply.send(buffer.map(action))))).ok();
        async move { replied.await.map_err(|_| stopping())? }
    }
}

impl Follower {
    async fn run(
        mut self,
        mut actions: mpsc::UnboundedReceiver<Action>,
        mut changes: mpsc::Receiver<()>,
    ) {
        loop {
            let action = tokio::select! {
                action = actions.recv() => match action {
                    None => return,
                    action => action,
                },
                Some(()) = changes.recv() => None,
                () = tokio::time::sleep(CRASH_CHECK_INTERVAL), if self.replay.is_running() => None,
            };
            let outcome = self.catch_up().await;
            if let Some(action) = action {
                self.buffer.send_modify(|buffer| action(outcome.map(|()| buffer)));
            }
        }
    }

    async fn catch_up(&mut self) -> Result<(), Failure> {
        let was_following = self.position.is_some();
        if let Some(since) = self.position.take()
            && self.read_appended(since).await.is_ok()
        {
            return Ok(());
        }
        let outcome = self.read_last_turn().await;
        if outcome.is_err() {
            self.replay = Replay::default();
            self.buffer.send_modify(|buffer| buffer.add_stored(Vec::new(), FileMark::default()));
        }
        if was_following {
            self.buffer.send_modify(EventBuffer::reset);
        }
        outcome
    }

    async fn read_appended(&mut self, since: ThreadPosition) -> Result<(), Failure> {
        let slice = self.server.request(ReadAppended(self.target.clone(), since)).await?;
        let mark = self.replay(slice).await?;
        let events = self.replay.take_events();
        self.buffer.send_modify(|buffer| buffer.add_stored(events, mark));
        Ok(())
    }

    /// A later event may need a message from earlier in its turn.
    async fn read_last_turn(&mut self) -> Result<(), Failure> {
        self.replay = Replay::default();
        let request = ReadTurns { target: self.target.clone(), before: None, limit: 1 };
        let mark = self.replay(self.server.request(request).await?).await?;
        self.replay.take_events();
        self.buffer.send_modify(|buffer| buffer.add_stored(Vec::new(), mark));
        Ok(())
    }

    async fn replay(
        &mut self,
        ThreadSlice { lines, end, .. }: ThreadSlice,
    ) -> Result<FileMark, Failure> {
        lines.into_iter().for_each(|line| self.replay.push(line));
        if self.replay.is_running()
            && self.server.request(IsThreadAtRest(self.target.clone(), end)).await?
        {
            self.replay.end_turn();
        }
        self.position = Some(end);
        Ok(FileMark { offset: end.offset, is_running: self.replay.is_running() })
    }
}
