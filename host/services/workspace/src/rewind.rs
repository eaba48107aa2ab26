//! Goes back to before a turn: in a copy of the thread, or in the thread itself and its files.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure, ThreadId,
    history::{HistoryEntry, ListHistory, Undo, UndoResult},
    message::Message,
    thread::{ChangeRef, ThreadEntry},
    thread_actions::{ForkThread, RewindThread, Rewound, ThreadRef},
    tool::ApprovalPolicy,
    workspace::WorkspaceEvent,
};

use crate::{
    blocking,
    thread_queue::QueuedWriter,
    threads::{StoredLine, ThreadFile, with_header_key},
    workspaces::WorkspaceRepository,
};

const FORK_HINT: &str = "To go back in the conversation alone, fork the thread there.";
const FILES_UNDONE_NOTE: &str = "The user has since undone some of the changes to files above.";
const FILES_KEPT_NOTE: &str = "Files may have been changed since the last message above.";

pub(crate) async fn fork(
    repository: Arc<WorkspaceRepository>,
    ForkThread { source, turn }: ForkThread,
    context: Context,
) -> Result<ThreadId, Failure> {
    blocking(move || {
        let thread = repository.threads(&source.workspace).find(source.thread.clone())?;
        let lines = thread.read_stored()?;
        let (kept, later) = lines.split_at(start_of(turn, &lines)?);
        let fork = copy(&repository, &source, kept.to_vec(), "fork", &context)?;
        if !changes_in(later).is_empty() {
            fork.append(vec![ThreadEntry::Note { text: FILES_KEPT_NOTE.into() }])?;
        }
        Ok(fork.id)
    })
    .await
}

pub(crate) fn rewind(
    repository: Arc<WorkspaceRepository>,
    RewindThread { target, turn, options }: RewindThread,
    context: Context,
) -> impl Future<Output = Result<Rewound, Failure>> {
    let queued = QueuedWriter::join_existing(&repository, &target);
    async move {
        let queued = queued?;
        if options.dry_run.is_some() {
            return Err(Failure::failed("a dry run's files cannot be rewound").hint(FORK_HINT));
        }
        queued.wait(&context).await?;
        let reader = queued.thread.clone();
        let lines = blocking(move || reader.read_stored()).await?;
        let start = start_of(turn, &lines)?;
        check_changes_are_known(&lines[start..])?;
        let changes = still_in_force(changes_in(&lines[start..]), &context).await?;
        let undone = undo_all(changes, options.approvals, &context).await?;

        let thread = queued.thread.clone();
        blocking(move || {
            let backup = copy(&repository, &target, lines, "before a rewind", &context)?;
            if !undone.is_empty() {
                backup.append(vec![ThreadEntry::Note { text: FILES_UNDONE_NOTE.into() }])?;
            }
            thread.rewrite(|mut lines| {
                lines.truncate(start);
                Ok(lines)
            })?;
            Ok(Rewound { backup: backup.id, undone })
        })
        .await
    }
}

fn start_of(turn: usize, lines: &[StoredLine]) -> Result<usize, Failure> {
    let is_start =
        |(_, it): &(usize, &StoredLine)| matches!(it.line.entry, ThreadEntry::Turn { .. });
    let start = lines.iter().enumerate().filter(is_start).nth(turn).map(|(index, _)| index);
    start.ok_or_else(|| {
        Failure::new(Code::NOT_FOUND, format!("the thread has no message {}", turn + 1))
    })
}

/// Writes `lines` as a new thread, with the source's title and `remark`.
fn copy(
    repository: &WorkspaceRepository,
    source: &ThreadRef,
    lines: Vec<StoredLine>,
    remark: &str,
    context: &Context,
) -> Result<ThreadFile, Failure> {
    let threads = repository.threads(&source.workspace);
    let original = threads.thread(source.thread.clone());
    let title = original.summary()?.title;
    let thread = threads.new_thread();
    thread.set_review(original.is_reviewed())?;
    let lines = with_header_key(lines, "title", &format!("{title} ({remark})"))?;
    thread.write_new(&with_header_key(lines, "source", source.thread.as_str())?)?;
    let workspace = source.workspace.clone();
    context.publish(WorkspaceEvent::ThreadCreated { workspace, thread: thread.id.clone() });
    Ok(thread)
}

fn changes_in(lines: &[StoredLine]) -> Vec<ChangeRef> {
    let change = |it: &StoredLine| match &it.line.entry {
        ThreadEntry::Changed(change) => Some(change.clone()),
        _ => None,
    };
    lines.iter().filter_map(change).collect()
}

/// A turn that made calls and recorded neither its end nor a change may have changed anything.
fn check_changes_are_known(lines: &[StoredLine]) -> Result<(), Failure> {
    let turns = lines.chunk_by(|_, next| !matches!(next.line.entry, ThreadEntry::Turn { .. }));
    for turn in turns {
        let has = |wanted: fn(&ThreadEntry) -> bool| turn.iter().any(|it| wanted(&it.line.entry));
        if has(|it| matches!(it, ThreadEntry::Message(Message::Tool { .. })))
            && !has(|it| matches!(it, ThreadEntry::Changed(_) | ThreadEntry::Usage(_)))
        {
            return Err(Failure::failed(
                "one of those turns has no record of the files that it changed",
            )
            .hint("To find and undo its changes: agentos history")
            .hint(FORK_HINT));
        }
    }
    Ok(())
}

/// Leaves out the changes that are undone already, and the undos that cancel out one of the others.
async fn still_in_force(
    changes: Vec<ChangeRef>,
    context: &Context,
) -> Result<Vec<ChangeRef>, Failure> {
    let mut histories = HashMap::<PathBuf, Vec<HistoryEntry>>::new();
    let mut in_force = Vec::<ChangeRef>::new();
    for change in &changes {
        let folder = change.folder.clone();
        if !histories.contains_key(&folder) {
            let history = context.request(ListHistory { folder: folder.clone() }).await?;
            histories.insert(folder.clone(), history);
        }
        let find = |id: u64| histories[&folder].iter().find(|entry| entry.id == id);
        let entry = find(change.entry).ok_or_else(|| {
            let problem = format!("change {} is no longer in the undo history", change.entry);
            Failure::new(Code::NOT_FOUND, problem).hint(FORK_HINT)
        })?;
        // An undo of an undo leads back to the change that it has put in force again.
        let mut chain = std::iter::successors(entry.undoes, |id| find(*id)?.undoes);
        let cancels_out = chain.any(|id| changes.iter().any(|it| it.entry == id));
        if !entry.undone && !cancels_out && !in_force.contains(change) {
            in_force.push(change.clone());
        }
    }
    Ok(in_force)
}

/// Undoes the changes, newest first. If one fails, those before it are put back.
async fn undo_all(
    changes: Vec<ChangeRef>,
    approvals: ApprovalPolicy,
    context: &Context,
) -> Result<Vec<UndoResult>, Failure> {
    let undo = |folder: &PathBuf, id| Undo { approvals, ..Undo::new(folder.clone(), Some(id)) };
    let mut done = Vec::new();
    for ChangeRef { entry, folder } in changes.iter().rev() {
        let failure = match context.request(undo(folder, *entry)).await {
            Ok(undone) => {
                done.push((folder, undone));
                continue;
            }
            Err(failure) => failure,
        };
        for (folder, id) in done.iter().rev().filter_map(|(folder, it)| Some((folder, it.id?))) {
            context.detached().request(undo(folder, id)).await.map_err(|stuck| {
                Failure::failed(format!("the rewind stopped part of the way: {failure}"))
                    .hint(format!("Its undo {id} could not be taken back: {stuck}"))
            })?;
        }
        let problem = format!("nothing was rewound, since change {entry} cannot be undone");
        return Err(Failure::new(failure.code.clone(), problem).hint(failure).hint(FORK_HINT));
    }
    Ok(done.into_iter().map(|(_, undone)| undone).collect())
}
