//! Asks the person about a call, and remembers an answer of "always".

mod form;
mod reason;
mod sensitive_files;
mod trust;

use agentos_bus::blocking;
use agentos_protocol::{
    Code, Failure, Notification,
    allowance::Allowance,
    change::FileChange,
    policy::AgentPolicy,
    tool::{ApprovalDecision, ApprovalPolicy, ApprovalRequest, ToolCall, ToolEvent},
};
pub(crate) use form::fill_in;
pub(crate) use reason::{
    ApprovalReason, CommitSubject, before_committing, before_running, for_changes,
};
pub(crate) use trust::Trust;

use crate::{
    audit::{self, Check, Verdict},
    grant_checks::denials,
    request::RequestContext,
};

/// Fails unless the call may go ahead. Its caller must hold no slot and no lock while it waits. An
/// inner call waits in the outer one's slot, since that may have done what cannot be done twice.
pub(crate) async fn obtain(
    request: &RequestContext,
    call: &ToolCall,
    reason: ApprovalReason,
    changes: Vec<FileChange>,
) -> Result<(), Failure> {
    let outcome = match request.options.approvals {
        _ if is_allowed_for_run(request, call, &reason) => Ok("by --allow-tool"),
        ApprovalPolicy::Approve | ApprovalPolicy::Refuse
            if matches!(reason, ApprovalReason::Proposal(_)) =>
        {
            Err(needs_a_person(call))
        }
        ApprovalPolicy::Approve => Ok("by --yes"),
        ApprovalPolicy::Refuse => Err(nobody_to_ask(request, call, &reason)),
        ApprovalPolicy::Ask => {
            let asking = ask(request, call, &reason, changes);
            match &request.outer {
                Some(outer) => outer.deadline.paused(asking).await,
                None => asking.await,
            }
        }
    };
    match &outcome {
        Ok(how) => audit::write(
            request,
            call,
            Verdict::Approved(&format!("{how}: it {}", reason.describe())),
        )?,
        Err(failure) => {
            audit::note(request, call, Verdict::Refused(Check::Approval, failure));
            if failure.code == Code::DENIED {
                let unanswered = request.options.approvals == ApprovalPolicy::Refuse;
                request.report_refusal(call, failure, unanswered);
            }
        }
    }
    outcome.map(drop)
}

fn is_allowed_for_run(request: &RequestContext, call: &ToolCall, reason: &ApprovalReason) -> bool {
    use ApprovalReason::{Confirm, External, HostConfirm, HostExternal, McpServer};
    let tools = Some(request.options.allowed.tools.clone());
    matches!(reason, External | Confirm | HostExternal | HostConfirm | McpServer(_))
        && AgentPolicy { tools, ..AgentPolicy::default() }.allows(&call.tool)
}

fn needs_a_person(call: &ToolCall) -> Failure {
    Failure::denied(format!("{} always asks a person, and nobody is being asked", call.tool))
        .hint("No approval in advance covers it, not even --yes. Run it where you can answer.")
}

fn nobody_to_ask(request: &RequestContext, call: &ToolCall, reason: &ApprovalReason) -> Failure {
    let failure =
        Failure::denied(format!("{} {}, and there is nobody to ask", call.tool, reason.describe()))
            .hint(request.orchestrator.approval_hint);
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
        Some((name, _))
            if let ApprovalReason::OutsideRead(read) = reason
                && orchestrator.trust.may_read(request, &name, &read.path) =>
        {
            true
        }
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
    let in_thread = reason.in_thread().filter(|_| request.caller.thread.is_some());
    let approval = ApprovalRequest {
        call: request.masked(call),
        reason: words,
        changes,
        always: reason.always(),
        thread: in_thread.clone(),
        form: None,
    };
    let answer = context.ask(ToolEvent::ApprovalRequested(approval)).await?;
    let refusal = Failure::denied(format!("the user did not approve {}", call.tool));
    let Notification::Tool(ToolEvent::ApprovalAnswered { decision, reason: why, .. }) = answer
    else {
        return Err(refusal);
    };
    match (decision, call.tool.split()) {
        (ApprovalDecision::Once, _) => Ok("once"),
        (ApprovalDecision::Always, _) => remember(request, call, reason).await.map(|()| "always"),
        (ApprovalDecision::Thread, Some((plugin, _))) if in_thread.is_some() => {
            let trust = &orchestrator.trust;
            if let ApprovalReason::OutsideRead(read) = reason {
                trust.allow(request, Allowance::Read { plugin, path: read.scope.clone() });
            } else if let Some(prefix) = reason.thread_prefix() {
                trust.allow(request, Allowance::Command { plugin, prefix });
            }
            Ok("for this thread")
        }
        _ => Err(why.iter().fold(refusal, |it, why| it.hint(format!("The user said: {why}")))),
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
        request.orchestrator.trust.allow(request, Allowance::Tool { tool: call.tool.clone() });
    }
    Ok(())
}
