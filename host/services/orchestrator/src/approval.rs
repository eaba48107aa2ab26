//! Asks the person about a call, and remembers an answer of "always".

mod reason;
mod sensitive_files;
mod trust;

use agentos_bus::blocking;
use agentos_protocol::{
    Failure, Notification,
    change::FileChange,
    tool::{ApprovalDecision, ApprovalPolicy, ApprovalRequest, ToolCall, ToolEvent},
};
pub(crate) use reason::{ApprovalReason, before_committing, before_running};
pub(crate) use trust::Trust;

use crate::{
    audit::{self, Check, Verdict},
    grant_checks::denials,
    request::RequestContext,
};

/// Fails unless the call may go ahead. Its caller must hold no slot and no lock while it waits.
pub(crate) async fn obtain(
    request: &RequestContext,
    call: &ToolCall,
    reason: ApprovalReason,
    changes: Vec<FileChange>,
) -> Result<(), Failure> {
    let outcome = match request.options.approvals {
        ApprovalPolicy::Approve => Ok("by --yes"),
        ApprovalPolicy::Refuse => Err(nobody_to_ask(call, &reason)),
        ApprovalPolicy::Ask => ask(request, call, &reason, changes).await,
    };
    match &outcome {
        Ok(how) => audit::write(
            request,
            call,
            Verdict::Approved(&format!("{how}: it {}", reason.describe())),
        )?,
        Err(failure) => audit::note(request, call, Verdict::Refused(Check::Approval, failure)),
    }
    outcome.map(drop)
}

fn nobody_to_ask(call: &ToolCall, reason: &ApprovalReason) -> Failure {
    let failure =
        Failure::denied(format!("{} {}, and there is nobody to ask", call.tool, reason.describe()))
            .hint("To approve without being asked: --yes");
    match (reason.grant(&call.tool), reason) {
        (Some((plugin, _)), _) if let Some(prefix) = reason.thread_prefix() => {
            failure.hint(denials::how_to_allow(&plugin, |it| it.commands.push(prefix)))
        }
        (Some((plugin, grant)), _) => {
            failure.hint(denials::how_to_allow(&plugin, |it| *it = grant))
        }
        (None, ApprovalReason::McpServer(name)) => {
            let tool = call.tool.split().map_or("", |(_, tool)| tool);
            failure
                .hint(format!("To allow it, add {tool} to mcpServers.{name}.safe in config.yaml."))
        }
        (None, _) => failure,
    }
}

async fn ask(
    request: &RequestContext,
    call: &ToolCall,
    reason: &ApprovalReason,
    changes: Vec<FileChange>,
) -> Result<&'static str, Failure> {
    let RequestContext { context, orchestrator, .. } = request;
    request.queue_released.cancel();
    let _lock = request.approval_lock.lock().await;
    if context.cancellation().is_cancelled() {
        return Err(Failure::cancelled());
    }
    let is_answered = match reason.grant(&call.tool) {
        Some((name, grant)) => {
            let registry = orchestrator.plugins.registry.clone();
            let held = blocking(move || Ok(registry.get(&name)?.config.grants.clone())).await?;
            let mut both = held.clone();
            both.add(&grant);
            both == held
        }
        None => reason.always().is_some() && orchestrator.trust.is_approved(request, call),
    };
    if is_answered {
        return Ok("earlier");
    }
    let mut words = reason.describe();
    request.mask.text(&mut words);
    let thread_prefix = reason.thread_prefix().filter(|_| request.caller.thread.is_some());
    let approval = ApprovalRequest {
        call: request.masked(call),
        reason: words,
        changes,
        always: reason.always(),
        thread: thread_prefix.as_ref().map(|prefix| format!("`{prefix} …` in this thread")),
    };
    match context.ask(ToolEvent::ApprovalRequested(approval)).await? {
        Notification::Tool(ToolEvent::ApprovalAnswered { decision: ApprovalDecision::Once }) => {
            Ok("once")
        }
        Notification::Tool(ToolEvent::ApprovalAnswered { decision: ApprovalDecision::Always }) => {
            remember(request, call, reason).await.map(|()| "always")
        }
        Notification::Tool(ToolEvent::ApprovalAnswered { decision: ApprovalDecision::Thread })
            if let Some((prefix, (plugin, _))) = thread_prefix.zip(call.tool.split()) =>
        {
            orchestrator.trust.approve_command(request, plugin, prefix);
            Ok("for this thread")
        }
        _ => Err(Failure::denied(format!("the user did not approve {}", call.tool))),
    }
}

async fn remember(
    request: &RequestContext,
    call: &ToolCall,
    reason: &ApprovalReason,
) -> Result<(), Failure> {
    if let Some((name, grants)) = reason.grant(&call.tool) {
        let registry = request.orchestrator.plugins.registry.clone();
        return blocking(move || registry.grant(&name, grants)).await;
    }
    if reason.always().is_some() {
        request.orchestrator.trust.approve(request, call);
    }
    Ok(())
}
