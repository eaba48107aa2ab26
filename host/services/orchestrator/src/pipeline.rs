//! Takes one call to its result: checks, approval, attempts until one commits, and the audit trail.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_bus::blocking;
use agentos_protocol::{
    Code, Failure,
    manifest::Effect,
    secret::Mask,
    tool::{Content, ToolCall, ToolEvent, ToolResult},
};
use agentos_traces::ToolSpan;
use serde_json::Value;

use crate::{
    approval::{self, ApprovalReason},
    audit::{self, Check, Verdict},
    grant_checks::PermissionRequest,
    handler::{
        Attempt, Commit, Completed, PendingCommit, Permit, PreparedCall, Refusal, Step, ToolHandler,
    },
    request::RequestContext,
    sequence::Position,
};

/// After this many conflicts a call holds the commit lock while it runs, so no other call can win.
const CONFLICTS_BEFORE_LOCKING: u32 = 3;
/// Other programs do not take that lock.
const MAX_CONFLICTS: u32 = 6;

/// Runs a call, and publishes its start and its end. With a `position`, it takes effect only if
/// the calls before it succeed.
#[tracing::instrument(name = "tool_call", skip_all, fields(tool = prepared.call.tool.as_str(), error))]
pub(crate) async fn run(
    request: &Arc<RequestContext>,
    prepared: &PreparedCall,
    position: Option<Position<'_>>,
) -> ToolResult {
    let PreparedCall { call, handler } = prepared;
    let mut execution = Execution { position, ..Execution::new(request, call, true) };
    let span = ToolSpan::start(call);
    let outcome = match handler {
        Ok(handler) => span.enclose(execution.run(handler)).await,
        Err(refusal) => Err(execution.refuse(refusal.clone())),
    };
    let (outcome, mut changes) = match masked(request, with_images_fitted(request, outcome).await) {
        Ok(Completed { output, changes }) => (Ok(output), changes),
        Err(failure) => {
            tracing::Span::current().record("error", failure.code.as_str());
            (Err(failure), Vec::new())
        }
    };
    span.end(outcome.as_ref(), changes.len());
    if !request.options.keeps_texts {
        changes.iter_mut().for_each(|change| change.texts = None);
    }
    let result = ToolResult {
        id: call.id.clone(),
        tool: call.tool.clone(),
        outcome,
        changes,
        elapsed: execution.elapsed,
    };
    request.context.publish(ToolEvent::ended(request.masked(call), result.clone()));
    result
}

/// Runs a call that nobody follows: an event's handler, or a tool that gives context.
pub(crate) async fn run_quietly(
    request: &Arc<RequestContext>,
    call: &ToolCall,
    handler: Arc<dyn ToolHandler>,
) -> Result<Completed, Failure> {
    let span = ToolSpan::start_nested(call);
    let outcome = span.enclose(Execution::new(request, call, false).run(&handler)).await;
    let outcome = masked(request, outcome);
    let changed_files = outcome.as_ref().map_or(0, |it| it.changes.len());
    span.end(outcome.as_ref().map(|it| &it.output), changed_files);
    outcome
}

/// An agent's images are scaled here, once, so that its thread stores what models are sent.
async fn with_images_fitted(
    request: &RequestContext,
    outcome: Result<Completed, Failure>,
) -> Result<Completed, Failure> {
    let mut completed = outcome?;
    if request.caller.agent.is_none() || !completed.output.content.iter().any(Content::is_image) {
        return Ok(completed);
    }
    blocking(move || {
        agentos_images::fit_all(&mut completed.output.content);
        Ok(completed)
    })
    .await
}

fn masked(
    request: &RequestContext,
    mut outcome: Result<Completed, Failure>,
) -> Result<Completed, Failure> {
    let mask = &request.mask;
    match &mut outcome {
        Ok(Completed { output, .. }) => {
            if let Some(data) = output.data.as_mut().filter(|data| mask.matches(data)) {
                mask.json(data);
                // A plan that wrote this back would replace the secret with its mask.
                if let Some(truncated @ Value::Bool(_)) = data.get_mut("truncated") {
                    *truncated = true.into();
                }
            }
            output.content.iter_mut().for_each(|piece| mask_content(mask, piece));
        }
        Err(failure) => mask.text(&mut failure.message),
    }
    outcome
}

pub(crate) fn mask_content(mask: &Mask, piece: &mut Content) {
    match piece {
        Content::Text { text } => mask.text(text),
        Content::Data { data } => mask.json(data),
        Content::Media { .. } => {}
    }
}

struct Execution<'a> {
    request: &'a Arc<RequestContext>,
    call: &'a ToolCall,
    /// The call's start is still to be published.
    publish_start: bool,
    /// Time spent working, not waiting for a slot or a person.
    elapsed: Duration,
    /// Kept until the end is published, so that events never show more calls than there are slots.
    permit: Option<Permit>,
    position: Option<Position<'a>>,
}

impl<'a> Execution<'a> {
    fn new(request: &'a Arc<RequestContext>, call: &'a ToolCall, publish_start: bool) -> Self {
        Self { request, call, publish_start, elapsed: Duration::ZERO, permit: None, position: None }
    }

    fn refuse(&self, Refusal { check, failure }: Refusal) -> Failure {
        audit::note(self.request, self.call, Verdict::Refused(check, &failure));
        failure
    }

    async fn run(&mut self, handler: &Arc<dyn ToolHandler>) -> Result<Completed, Failure> {
        let Self { request, call, .. } = *self;
        handler.check(request).await.map_err(|refusal| self.refuse(refusal))?;
        let effect = handler.footprint().effect;
        if effect == Effect::External && request.dry_run.is_some() {
            audit::note(request, call, Verdict::Skipped);
            return Ok(Completed::skipped(call));
        }
        let reasons = handler.approval_reasons(request);
        if !reasons.is_empty() || !handler.can_defer_commit() {
            self.wait_for_earlier_calls().await?;
        }
        for reason in reasons {
            approval::obtain(request, call, reason, Vec::new()).await?;
        }
        // A call that may act is on record before it does. A read needs only its outcome.
        if effect != Effect::Read {
            audit::write(request, call, Verdict::Allowed)?;
        }
        let outcome = self.attempt_until_done(handler).await;
        let verdict = match &outcome {
            Ok(completed) => Verdict::Finished(&completed.changes),
            Err(failure) if failure.code == Code::DENIED => {
                Verdict::Refused(Check::Running, failure)
            }
            Err(failure) => Verdict::Failed(failure),
        };
        audit::note(request, call, verdict);
        outcome
    }

    async fn attempt_until_done(
        &mut self,
        handler: &Arc<dyn ToolHandler>,
    ) -> Result<Completed, Failure> {
        let Self { request, call, .. } = *self;
        let mut approved = None;
        let mut permitted = Vec::new();
        let mut conflicts = 0;
        let mark = request.tape.as_ref().map(|tape| (tape, tape.mark()));
        loop {
            mark.iter().for_each(|(tape, mark)| tape.rewind(*mark));
            let attempt = Attempt {
                permit: self.acquire_permit(handler).await?,
                hold_lock: conflicts >= CONFLICTS_BEFORE_LOCKING,
                defers_commit: self.position.is_some_and(|it| !it.is_next()),
                approved: approved.clone(),
                permitted: permitted.clone(),
            };
            let mut step = self.timed(handler.clone().attempt(request.clone(), attempt)).await?;
            if let Step::Staged(commit) = step {
                self.wait_for_earlier_calls().await?;
                step = self.commit(handler, commit).await?;
            }
            if let Step::NeedsApproval(pending) = step {
                let PendingCommit { reason, changes, fingerprint, commit } = *pending;
                self.permit = None;
                approval::obtain(request, call, reason, changes).await?;
                approved = Some(fingerprint);
                step = self.commit(handler, commit).await?;
            }
            match step {
                Step::Done(completed) => return Ok(completed),
                Step::NeedsPermission(permission) => {
                    self.wait_for_earlier_calls().await?;
                    let reason = match permission.clone() {
                        PermissionRequest::External => ApprovalReason::External,
                        permission => ApprovalReason::Permission(permission),
                    };
                    approval::obtain(request, call, reason, Vec::new()).await?;
                    permitted.push(permission);
                }
                Step::Conflict(failure) if handler.footprint().effect == Effect::External => {
                    return Err(failure.hint("Its file changes were dropped. It has acted outside, so it was not run again."));
                }
                Step::Conflict(failure) if conflicts + 1 == MAX_CONFLICTS => {
                    return Err(failure.hint(format!(
                        "That happened {MAX_CONFLICTS} times. Try again once it is quiet."
                    )));
                }
                Step::Conflict(_) | Step::Staged(_) | Step::NeedsApproval(_) => conflicts += 1,
            }
        }
    }

    /// Gives up the call's slot, which an earlier call may need.
    async fn wait_for_earlier_calls(&mut self) -> Result<(), Failure> {
        self.permit = None;
        match self.position {
            Some(position) => position.wait().await,
            None => Ok(()),
        }
    }

    async fn commit(
        &mut self,
        handler: &Arc<dyn ToolHandler>,
        commit: Commit,
    ) -> Result<Step, Failure> {
        let permit = self.acquire_permit(handler).await?;
        let committing = blocking(move || {
            let _permit = permit;
            commit()
        });
        self.timed(committing).await
    }

    async fn acquire_permit(&mut self, handler: &Arc<dyn ToolHandler>) -> Result<Permit, Failure> {
        let Self { request, call, .. } = *self;
        self.permit = None;
        let permit = request.context.until_cancelled(handler.acquire_permit(request)).await??;
        if std::mem::take(&mut self.publish_start) {
            request.context.publish(ToolEvent::Started { call: request.masked(call) });
        }
        Ok(self.permit.insert(permit).clone())
    }

    async fn timed<T>(&mut self, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let outcome = work.await;
        self.elapsed += started.elapsed();
        outcome
    }
}
