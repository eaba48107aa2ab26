//! A place in the queue of those who want to write to one thread.
//!
//! Whatever writes to a thread joins its queue before it returns a future. The bus calls these in
//! the order of the requests, while the futures may start in any.

use std::time::Duration;

use agentos_bus::Context;
use agentos_protocol::{
    Failure, ThreadId, WorkspaceName, thread::ThreadEntry, thread_actions::ThreadRef,
};

use crate::{blocking, threads::ThreadFile, ticket_lock::Ticket, workspaces::WorkspaceRepository};

/// A blocking wait for a lock could not be cancelled, so the queue is looked at this often.
const QUEUE_POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct QueuedWriter {
    pub(crate) thread: ThreadFile,
    ticket: Ticket,
}

impl QueuedWriter {
    pub(crate) fn join(
        repository: &WorkspaceRepository,
        workspace: &WorkspaceName,
        id: Option<ThreadId>,
    ) -> Result<Self, Failure> {
        let threads = repository.threads(workspace);
        let thread = id.map_or_else(|| Ok(threads.new_thread()), |id| threads.find(id))?;
        Ok(Self { ticket: thread.join_queue()?, thread })
    }

    pub(crate) fn join_existing(
        repository: &WorkspaceRepository,
        ThreadRef { workspace, thread }: &ThreadRef,
    ) -> Result<Self, Failure> {
        Self::join(repository, workspace, Some(thread.clone()))
    }

    pub(crate) async fn wait(&self, context: &Context) -> Result<(), Failure> {
        if !self.ticket.is_first()? {
            let text = format!("waiting for another turn in thread {} to end", self.thread.id);
            context.notify(text);
            while !self.ticket.is_first()? {
                context.until_cancelled(tokio::time::sleep(QUEUE_POLL_INTERVAL)).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn append(self, entry: ThreadEntry, context: &Context) -> Result<(), Failure> {
        self.wait(context).await?;
        let Self { thread, ticket: _ticket } = self;
        blocking(move || thread.append(vec![entry])).await
    }
}
