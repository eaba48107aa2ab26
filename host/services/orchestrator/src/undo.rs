//! The history and undo, with the approval that an oversized one needs.

use std::{path::Path, sync::Arc};

use agentos_bus::{Context, blocking};
use agentos_overlay::Quota;
use agentos_protocol::{
    CallId, Failure, Notification, ToolName,
    history::{
        HistoryEntry, HistoryPage, ListHistory, ListHistoryPage, ReadHistoryEntries, Undo,
        UndoResult,
    },
    secret::Mask,
    tool::{ApprovalDecision, ApprovalPolicy, ApprovalRequest, ToolCall, ToolEvent},
};
use serde_json::json;

use crate::{Orchestrator, commit};

const OVERSIZED: &str = "would replace more than the journal keeps (see limits.undo_mib). \
                         Your own later edits are copied aside first, and the rest may be gone for good";

pub(crate) async fn history(
    orchestrator: Arc<Orchestrator>,
    ListHistory { folder }: ListHistory,
    _: Context,
) -> Result<Vec<HistoryEntry>, Failure> {
    orchestrator.queue.wait_for_commits().await;
    blocking(move || {
        Ok(redacted(&orchestrator, orchestrator.committer.journal.history(&folder)?, &folder))
    })
    .await
}

pub(crate) async fn history_page(
    orchestrator: Arc<Orchestrator>,
    ListHistoryPage { folder, after, limit }: ListHistoryPage,
    _: Context,
) -> Result<HistoryPage, Failure> {
    orchestrator.queue.wait_for_commits().await;
    blocking(move || {
        let page = orchestrator.committer.journal.history_page(&folder, after, limit)?;
        Ok(HistoryPage { entries: redacted(&orchestrator, page.entries, &folder), ..page })
    })
    .await
}

pub(crate) async fn history_entries(
    orchestrator: Arc<Orchestrator>,
    ReadHistoryEntries { folder, ids }: ReadHistoryEntries,
    _: Context,
) -> Result<Vec<HistoryEntry>, Failure> {
    blocking(move || {
        let entries = orchestrator.committer.journal.history_entries(&folder, &ids)?;
        Ok(redacted(&orchestrator, entries, &folder))
    })
    .await
}

fn redacted(
    orchestrator: &Orchestrator,
    mut entries: Vec<HistoryEntry>,
    folder: &Path,
) -> Vec<HistoryEntry> {
    for entry in &mut entries {
        // These have no diffs, and so nothing to mask.
        commit::redact(orchestrator, &mut entry.changes, folder, &Mask::default(), false);
    }
    entries
}

pub(crate) async fn undo(
    orchestrator: Arc<Orchestrator>,
    request: Undo,
    context: Context,
) -> Result<UndoResult, Failure> {
    orchestrator.queue.wait_for_commits().await;
    let undone = attempt(orchestrator.clone(), request.clone(), context.clone()).await?;
    if !undone.oversized || request.dry_run || request.approvals == ApprovalPolicy::Approve {
        return Ok(undone);
    }
    let id = undone.entry.id;
    if request.approvals == ApprovalPolicy::Refuse {
        let failure = Failure::denied(format!("undo {id} {OVERSIZED}"));
        return Err(failure.hint("There is nobody to ask. To approve without being asked: --yes"));
    }
    let call = ToolCall {
        id: CallId::random(),
        tool: ToolName::new("undo"),
        arguments: json!({"id": id}),
    };
    let approval = ApprovalRequest {
        call,
        reason: OVERSIZED.into(),
        changes: undone.changes,
        always: None,
        thread: None,
        form: None,
    };
    let yes = Notification::from(ToolEvent::answered(ApprovalDecision::Once));
    if context.ask(ToolEvent::ApprovalRequested(approval)).await? != yes {
        return Err(Failure::denied(format!("the user did not approve undo {id}")));
    }
    // The approval covers no edit that was made while the question was open.
    let shown = Some(undone.shown.unwrap_or_default());
    let approved = Undo { id: Some(id), shown, approvals: ApprovalPolicy::Approve, ..request };
    attempt(orchestrator, approved, context).await
}

async fn attempt(
    orchestrator: Arc<Orchestrator>,
    request: Undo,
    context: Context,
) -> Result<UndoResult, Failure> {
    blocking(move || {
        let mask = orchestrator.plugins.registry.mask()?;
        // The journal's own limit bounds what an undo stages.
        let quota = Quota::new(u64::MAX, orchestrator.home.cache().into());
        let lock =
            orchestrator.committer.journal.lock_unless(|| context.cancellation().is_cancelled())?;
        let mut undone = lock.undo(&request, &quota, orchestrator.plugins.events.fired_timers())?;
        for changes in [&mut undone.changes, &mut undone.entry.changes] {
            commit::redact(&orchestrator, changes, &request.folder, &mask, request.dry_run);
        }
        Ok(undone)
    })
    .await
}
