//! The audit trail: one line for each decision about a call, and one for how it ended.

use std::borrow::Cow;

use agentos_protocol::{
    AgentName, CallId, Failure, ThreadId, ToolName, change::FileChange, tool::ToolCall,
};
use agentos_text::{
    json::{MAX_ABRIDGED_BYTES, MAX_ABRIDGED_ITEMS, abridge},
    shorten,
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::request::RequestContext;

/// The checks, in the order that they are made. A call that one refuses has passed those before it.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Check {
    Schema,
    Tools,
    Grants,
    Approval,
    /// Something that it tried once it was running.
    Running,
}

pub(crate) enum Verdict<'a> {
    Refused(Check, &'a Failure),
    Approved(&'a str),
    Allowed,
    Skipped,
    /// A command's first connection to this host.
    Reached(&'a str),
    Finished(&'a [FileChange]),
    Failed(&'a Failure),
}

#[derive(Serialize)]
struct AuditRecord<'a> {
    time: Timestamp,
    call: &'a CallId,
    tool: &'a ToolName,
    /// The tool that made the call, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    within: Option<&'a ToolName>,
    decision: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    arguments: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changed: Vec<&'a str>,
    folder: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<&'a AgentName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<&'a ThreadId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dry_run: bool,
}

/// Records a decision that lets a call go ahead, which it must not do unrecorded.
pub(crate) fn write(
    request: &RequestContext,
    call: &ToolCall,
    verdict: Verdict<'_>,
) -> Result<(), Failure> {
    let (decision, check, reason, changes): (_, _, Option<&str>, &[FileChange]) = match verdict {
        Verdict::Refused(check, failure) => ("refused", Some(check), Some(&failure.message), &[]),
        Verdict::Approved(how) => ("approved", Some(Check::Approval), Some(how), &[]),
        Verdict::Allowed => ("allowed", None, None, &[]),
        Verdict::Skipped => ("skipped", None, None, &[]),
        Verdict::Reached(host) => ("reached", None, Some(host), &[]),
        Verdict::Finished(changes) => ("finished", None, None, changes),
        Verdict::Failed(failure) => ("failed", None, Some(&failure.message), &[]),
    };
    let mut arguments = call.arguments.clone();
    request.mask.json(&mut arguments);
    abridge(&mut arguments);
    let reason = reason.map(|reason| {
        let mut reason = reason.lines().next().unwrap_or_default().to_owned();
        request.mask.text(&mut reason);
        shorten(&mut reason, MAX_ABRIDGED_BYTES);
        reason
    });
    request.orchestrator.audit.append(&AuditRecord {
        time: Timestamp::now(),
        call: &call.id,
        tool: &call.tool,
        within: request.outer.as_ref().map(|outer| &outer.job.call.tool),
        decision,
        check,
        reason,
        arguments,
        changed: changes
            .iter()
            .take(MAX_ABRIDGED_ITEMS)
            .map(|change| change.path.as_str())
            .collect(),
        folder: request.options.folder.to_string_lossy(),
        agent: request.caller.agent.as_ref(),
        thread: request.caller.thread.as_ref(),
        dry_run: request.dry_run.is_some(),
    })
}

/// Records what has happened already, which a failure to record cannot change.
pub(crate) fn note(request: &RequestContext, call: &ToolCall, verdict: Verdict<'_>) {
    if let Err(failure) = write(request, call, verdict) {
        request.orchestrator.notify(failure);
    }
}
