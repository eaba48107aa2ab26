//! One run of a call in the sandbox, and committing what it staged. All of it blocks.

use std::sync::Arc;

use agentos_event_queue::Outbox;
use agentos_overlay::{Attachment, Fingerprint, JournalGuard, Transaction};
use agentos_protocol::{
    Code, Failure, event_queue::QueueEvent, manifest::Effect, tool::ToolOutput,
};
use agentos_sandbox::{CallContext, CallOutcome};
use agentos_storage::files::PathContext;

use super::{
    PluginCall,
    capabilities::Capabilities,
    instances::Lease,
    mounts, outcome,
    staging::{self, StagedCall},
    storage_limits,
};
use crate::{
    approval,
    audit::{self, Verdict},
    commit,
    grant_checks::Interruption,
    handler::{Attempt, Completed, PendingCommit, Step},
    request::RequestContext,
};

/// What a guest's run has left. None of it has landed.
pub(super) struct Ended {
    pub(super) result: Result<ToolOutput, Failure>,
    pub(super) transaction: Option<Transaction>,
    pub(super) outbox: Outbox,
    /// The plugins that it called and that changed something, each with its events and timers.
    pub(super) inner: Vec<(Arc<PluginCall>, Outbox)>,
}

pub(super) fn run(
    request: &Arc<RequestContext>,
    job: &Arc<PluginCall>,
    attempt: Attempt,
) -> Result<Step, Failure> {
    let Attempt { permit: _permit, hold_lock, defers_commit, approved, permitted } = attempt;
    let orchestrator = &request.orchestrator;
    begin(request, job)?;
    // A command can run for an hour, and another tool can wait for a person. Either would hold up
    // every commit.
    let asked = &job.plugin.manifest.capabilities;
    let hold_lock = hold_lock && asked.commands.is_empty() && !job.plugin.calls_tools();
    let lock = hold_lock.then(|| commit::lock(request)).transpose()?;
    let mut claim = None;
    if let Some(pending) = job.pending_event() {
        let claim = claim.insert(Attachment::new(commit::staging_quota(&orchestrator.home)));
        if !pending.claim(claim)? {
            return Ok(Step::Done(Completed::default()));
        }
    }

    let mut lease = orchestrator.plugins.instances.lease(request, &job.plugin)?;
    let capabilities = Arc::new(Capabilities::new(request, job, permitted));
    let outcome = lease.call(job.action(), call_context(request, job, &capabilities));
    let returned = outcome.returned;
    request.tape.iter().for_each(|tape| tape.capture_files(job));
    let Ended { result, transaction, outbox, inner } =
        match end(request, job, &capabilities, outcome) {
            Ok(ended) => ended,
            Err(interrupted) => return Ok(*interrupted),
        };
    let (output, transaction) = match (result, transaction) {
        (Ok(output), Some(_)) if job.effect() == Effect::Read && claim.is_none() => {
            lease.keep(false);
            return Ok(Step::Done(Completed { output, changes: Vec::new() }));
        }
        (Ok(output), Some(transaction)) => (output, transaction),
        (result, transaction) => {
            let failure = result.err().unwrap_or_else(Failure::cancelled);
            let Some(transaction) = transaction.filter(|_| returned) else { return Err(failure) };
            // A service's memory may now be ahead of its files.
            let discarded = !transaction.is_empty() || !outbox.is_empty() || !inner.is_empty();
            return fail(
                request,
                job,
                failure,
                transaction,
                Some(lease).filter(|_| !discarded),
                lock,
            );
        }
    };

    let senders = [(job.clone(), outbox)].into_iter().chain(inner).collect();
    let staged = staging::stage(request, job, output, transaction, lease, senders, claim)?;
    if defers_commit {
        let request = request.clone();
        let job = job.clone();
        return Ok(Step::Staged(Box::new(move || land(&request, &job, staged, approved, None))));
    }
    land(request, job, staged, approved, lock)
}

pub(super) fn begin(request: &RequestContext, job: &PluginCall) -> Result<(), Failure> {
    // It may have waited a long time since it was checked.
    request.orchestrator.plugins.registry.check_still_granted(&job.plugin)?;
    // One that can ask may yet be refused, so it goes on record when it first reaches out.
    if job.effect() == Effect::External && !job.plugin.config.grants.asking {
        job.record_external(request, "")?;
    }
    Ok(())
}

pub(super) fn call_context(
    request: &RequestContext,
    job: &PluginCall,
    capabilities: &Arc<Capabilities>,
) -> CallContext {
    CallContext {
        files: Some(mounts::files(request, job.rights.clone(), &job.mounts)),
        host: capabilities.clone(),
        cancellation: request.context.cancellation().clone(),
        time: outcome::timeout(request, &job.plugin),
    }
}

/// The error is what comes next, for a run that does not count.
pub(super) fn end(
    request: &RequestContext,
    job: &PluginCall,
    capabilities: &Capabilities,
    mut outcome: CallOutcome,
) -> Result<Ended, Box<Step>> {
    match capabilities.grants.take_interruption() {
        Some(Interruption::Permission(permission)) => {
            return Err(Step::NeedsPermission(permission).into());
        }
        Some(Interruption::Skipped) => {
            audit::note(request, &job.call, Verdict::Skipped);
            return Err(Step::Done(Completed::skipped(&job.call)).into());
        }
        Some(Interruption::Conflict(failure)) if job.can_rerun(request) => {
            return Err(Step::Conflict(failure).into());
        }
        Some(Interruption::Conflict(_)) | None => {}
    }
    let saves_cache = outcome.returned && request.dry_run.is_none();
    if let Some(files) = outcome.files.as_mut().filter(|_| saves_cache)
        && let Err(failure) = storage_limits::save_cache(request, job, &mut files.overlay)
    {
        request.orchestrator.notify(failure);
    }
    let (mut result, transaction) = outcome::interpret(request, job, outcome);
    crate::plugin_health::record_call(request, job, result.as_ref().err());
    result.iter_mut().for_each(|output| output.skipped = capabilities.grants.has_left_out());
    let outbox = capabilities.take_outbox();
    Ok(Ended { result, transaction, outbox, inner: capabilities.inner_work.take() })
}

/// Commits, unless the changes need an approval that they do not have yet.
fn land(
    request: &Arc<RequestContext>,
    job: &Arc<PluginCall>,
    staged: StagedCall,
    approved: Option<Fingerprint>,
    lock: Option<JournalGuard<'_>>,
) -> Result<Step, Failure> {
    let StagedCall { completed: Completed { changes, .. }, transaction, origin, .. } = &staged;
    if let Some(reason) =
        approval::before_committing(request, job, transaction, changes, origin.forget_old)
    {
        let fingerprint = transaction.fingerprint().path_context("read", &job.mounts.folder)?;
        if approved.as_ref() != Some(&fingerprint) {
            let changes = changes.clone();
            let request = request.clone();
            let job = job.clone();
            let commit = Box::new(move || commit_staged(&request, &job, staged, None));
            return Ok(Step::NeedsApproval(Box::new(PendingCommit {
                reason,
                changes,
                fingerprint,
                commit,
            })));
        }
    }
    commit_staged(request, job, staged, lock)
}

fn fail(
    request: &RequestContext,
    job: &PluginCall,
    failure: Failure,
    mut transaction: Transaction,
    lease: Option<Lease>,
    lock: Option<JournalGuard<'_>>,
) -> Result<Step, Failure> {
    if let Some(lease) = lease {
        lease.guard(&mut transaction);
        lease.keep(false);
    }
    if job.effect() != Effect::Write || request.dry_run.is_some() || !job.can_rerun(request) {
        return Err(failure);
    }
    commit::conflict_or(failure, request, &job.call, transaction, lock)
}

fn commit_staged(
    request: &RequestContext,
    job: &PluginCall,
    staged: StagedCall,
    lock: Option<JournalGuard<'_>>,
) -> Result<Step, Failure> {
    let StagedCall { completed, transaction, lease, events, origin, plugins } = staged;
    let orchestrator = &request.orchestrator;
    if let Some(dry_run) = &request.dry_run {
        dry_run.absorb(transaction);
        lease.keep(false);
        return Ok(Step::Done(completed));
    }
    let lock = lock.map_or_else(|| commit::lock(request), Ok)?;
    if request.context.cancellation().is_cancelled() {
        return Err(Failure::cancelled());
    }
    plugins.iter().try_for_each(|it| orchestrator.plugins.registry.check_still_granted(it))?;
    match commit::commit(request, &transaction, &lock, origin) {
        Err(conflict) if conflict.code == Code::CONFLICT => {
            return match job.can_rerun(request) || job.effect() == Effect::External {
                true => Ok(Step::Conflict(conflict)),
                false => {
                    Err(conflict.hint("Its file changes were dropped, and it was not run again."))
                }
            };
        }
        other => other?,
    }
    // Still under the lock, so that no other commit passes for the service's own. Editors take no
    // lock, so its data is looked at afresh only if it wrote there.
    lease.keep(transaction.paths().any(|path| path.starts_with(job.data())));
    if let Some(Err(failure)) =
        job.pending_event().map(|it| orchestrator.plugins.events.fired_timers().record(it))
    {
        orchestrator.notify(failure);
    }
    drop(lock);
    events.notice.into_iter().for_each(|notice| orchestrator.notify(notice));
    for recipient in events.recipients {
        orchestrator.bus.context().publish(QueueEvent::Queued { recipient });
    }
    Ok(Step::Done(completed))
}
