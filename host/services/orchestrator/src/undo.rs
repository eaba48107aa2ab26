//! Undo, with the approval that an oversized one needs.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_overlay::{Quota, Timers};
use agentos_protocol::{
    CallId, Failure, Notification, ToolName,
    history::{Undo, Undone},
    tool::{Approval, Approvals, Decision, ToolCall, ToolEvent},
};
use agentos_registry::Mask;
use serde_json::json;

use crate::{Orchestrator, blocking};

const OVERSIZED: &str = "would replace more than the journal keeps (see limits.undo_mib). \
                         Your own later edits are copied aside first, and the rest may be gone for good";

impl Orchestrator {
    pub(crate) async fn undo(
        self: Arc<Self>,
        request: Undo,
        context: Context,
    ) -> Result<Undone, Failure> {
        self.queue.commits_landed().await;
        let undone = self.clone().attempt_undo(request.clone(), context.clone()).await?;
        if !undone.oversized || request.dry_run || request.approvals == Approvals::Approve {
            return Ok(undone);
        }
        let id = undone.entry.id;
        if request.approvals == Approvals::Refuse {
            let failure = Failure::denied(format!("undo {id} {OVERSIZED}"));
            return Err(
                failure.hint("There is nobody to ask. To approve without being asked: --yes")
            );
        }
        let call = ToolCall {
            id: CallId::random(),
            tool: ToolName::new("undo"),
            arguments: json!({"id": id}),
        };
        let approval =
            Approval { call, reason: OVERSIZED.into(), changes: undone.changes, always: None };
        let yes = Notification::from(ToolEvent::ApprovalAnswered { decision: Decision::Once });
        if context.ask(ToolEvent::ApprovalRequested(approval)).await? != yes {
            return Err(Failure::denied(format!("the user did not approve undo {id}")));
        }
        // The approval covers no edit that was made while the question was open.
        let shown = Some(undone.shown.unwrap_or_default());
        let approved = Undo { id: Some(id), shown, approvals: Approvals::Approve, ..request };
        self.attempt_undo(approved, context).await
    }

    async fn attempt_undo(
        self: Arc<Self>,
        request: Undo,
        context: Context,
    ) -> Result<Undone, Failure> {
        blocking(move || {
            let mask = Mask::new(&self.registry.secrets()?);
            // The journal's own limit bounds what an undo stages.
            let quota = Quota::new(u64::MAX, self.home.cache().into());
            let lock = self.journal.lock_unless(|| context.cancellation().is_cancelled())?;
            let mut undone = lock.undo(&request, &quota, &self.fired_timers)?;
            for change in &mut undone.changes {
                mask.change(change);
                if self.fired_timers.is_timer(change.path.as_ref()) {
                    change.diff.clear();
                }
                change.patch.take_if(|_| !request.dry_run);
            }
            Ok(undone)
        })
        .await
    }
}
