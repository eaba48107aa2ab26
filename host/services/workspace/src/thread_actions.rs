//! Renames, deletes and compacts a thread, each once no turn holds it.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure,
    agent::{AgentChoice, CompactHistory},
    message::Message,
    thread::ThreadEntry,
    thread_actions::{
        CompactThread, DeleteThread, ForgetThread, RecordChange, RenameThread, ThreadRef,
    },
    workspace::{MessageTarget, ThreadInfo},
};

use crate::{
    blocking, routing::Assignment, thread_queue::QueuedWriter, transcript,
    workspaces::WorkspaceRepository,
};

pub(crate) fn rename(
    repository: Arc<WorkspaceRepository>,
    RenameThread(target, title): RenameThread,
    context: Context,
) -> impl Future<Output = Result<ThreadInfo, Failure>> {
    let queued = QueuedWriter::join_existing(&repository, &target);
    async move {
        let queued = queued?;
        if title.trim().is_empty() {
            return Err(Failure::new(Code::INVALID_ARGUMENTS, "the title is empty"));
        }
        queued.wait(&context).await?;
        let thread = queued.thread.clone();
        blocking(move || thread.rename(title.trim()).and_then(|()| thread.summary())).await
    }
}

pub(crate) fn delete(
    repository: Arc<WorkspaceRepository>,
    DeleteThread(target): DeleteThread,
    context: Context,
) -> impl Future<Output = Result<(), Failure>> {
    let queued = QueuedWriter::join_existing(&repository, &target);
    async move {
        let queued = queued?;
        queued.wait(&context).await?;
        // The thread goes last, so that a deletion which fails can be made again.
        context.request(ForgetThread(target)).await?;
        let thread = queued.thread.clone();
        blocking(move || thread.delete()).await
    }
}

pub(crate) fn record_change(
    repository: Arc<WorkspaceRepository>,
    RecordChange(target, change): RecordChange,
    context: Context,
) -> impl Future<Output = Result<(), Failure>> {
    let queued = QueuedWriter::join_existing(&repository, &target);
    async move { queued?.append(ThreadEntry::Changed(change), &context).await }
}

pub(crate) fn compact(
    repository: Arc<WorkspaceRepository>,
    CompactThread { target, focus, options }: CompactThread,
    context: Context,
) -> impl Future<Output = Result<String, Failure>> {
    let MessageTarget { workspace, thread, choice } = target;
    let queued = thread.map(|id| QueuedWriter::join(&repository, &workspace, Some(id)));
    async move {
        let nothing = || Failure::new(Code::NOT_FOUND, "there are no new messages to summarise");
        let queued = queued.ok_or_else(nothing)??;
        queued.wait(&context).await?;
        let reader = queued.thread.clone();
        let lines = blocking(move || reader.read_recent()).await?;
        let mut assignment = Assignment::after(&lines);
        assignment.choose(choice);
        // An empty message collects the notes that were waiting for the next one.
        let empty = Message::user(String::new());
        let transcript::ResumedThread { summary, mut history, .. } =
            transcript::resume(lines, empty.clone(), options.dry_run);
        history.pop_if(|last| *last == empty);
        if history.is_empty() {
            return Err(nothing());
        }
        let choice =
            AgentChoice { agent: assignment.agents.into_iter().next(), model: assignment.model };
        let thread = ThreadRef { workspace, thread: queued.thread.id.clone() };
        context.request(CompactHistory { thread, choice, summary, history, focus, options }).await
    }
}
