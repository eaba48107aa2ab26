//! One run of a call in the sandbox, and committing what it staged. All of it blocks.

use std::{path::Path, sync::Arc};

use agentos_event_queue::{Outbox, Sender, StagedEvents};
use agentos_overlay::{Attachment, CommitInfo, JournalGuard, Role, Transaction};
use agentos_protocol::{
    Code, Failure,
    event_queue::QueueEvent,
    manifest::Effect,
    tool::{Content, ToolOutput},
};
use agentos_sandbox::CallContext;
use agentos_storage::files::PathContext;

use super::{
    PluginCall, capabilities::Capabilities, instances::Lease, mounts, outcome, storage_limits,
};
use crate::{
    approval,
    audit::{self, Verdict},
    commit,
    grant_checks::Interruption,
    handler::{Attempt, Completed, PendingCommit, Step},
    request::RequestContext,
};

/// An edit of thousands of files must not fill a model's window with one warning.
const MAX_WARNINGS: usize = 10;

/// A call that succeeded and has changed nothing yet.
struct StagedCall {
    completed: Completed,
    transaction: Transaction,
    lease: Lease,
    events: StagedEvents,
    origin: CommitInfo,
}

pub(super) fn run(
    request: &Arc<RequestContext>,
    job: &Arc<PluginCall>,
    attempt: Attempt,
) -> Result<Step, Failure> {
    let Attempt { permit: _permit, hold_lock, approved, permitted } = attempt;
    let orchestrator = &request.orchestrator;
    // It may have waited a long time since it was checked.
    orchestrator.plugins.registry.check_still_granted(&job.plugin)?;
    // One that can ask may yet be refused, so it goes on record when it first reaches out.
    if job.effect() == Effect::External && !job.plugin.config.grants.asking {
        job.record_external(request, "")?;
    }
    // A command can run for an hour, and would hold up every commit.
    let hold_lock = hold_lock && job.plugin.manifest.capabilities.commands.is_empty();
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
    let call = CallContext {
        files: Some(mounts::files(request, job.rights.clone(), &job.mounts)),
        host: capabilities.clone(),
        cancellation: request.context.cancellation().clone(),
        time: outcome::timeout(request, &job.plugin),
    };
    let mut outcome = lease.call(job.action(), call);
    match capabilities.grants.take_interruption() {
        Some(Interruption::Permission(permission)) => return Ok(Step::NeedsPermission(permission)),
        Some(Interruption::Skipped) => {
            audit::note(request, &job.call, Verdict::Skipped);
            return Ok(Step::Done(Completed::skipped(&job.call)));
        }
        Some(Interruption::Conflict(failure)) if job.can_rerun(request) => {
            return Ok(Step::Conflict(failure));
        }
        Some(Interruption::Conflict(_)) | None => {}
    }
    let returned = outcome.returned;
    if let Some(files) = outcome.files.as_mut().filter(|_| returned && request.dry_run.is_none())
        && let Err(failure) = storage_limits::save_cache(request, job, &mut files.overlay)
    {
        orchestrator.notify(failure);
    }
    let outbox = capabilities.take_outbox();
    let (mut result, transaction) = outcome::interpret(request, job, outcome);
    crate::plugin_health::record_call(request, job, result.as_ref().err());
    result.iter_mut().for_each(|output| output.skipped = capabilities.grants.has_left_out());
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
            let discarded = !transaction.is_empty() || !outbox.is_empty();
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

    let staged = stage(request, job, output, transaction, lease, outbox, claim)?;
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

/// Completes a transaction with the call's events and timers, and describes it.
fn stage(
    request: &RequestContext,
    job: &PluginCall,
    mut output: ToolOutput,
    mut transaction: Transaction,
    lease: Lease,
    outbox: Outbox,
    claim: Option<Attachment>,
) -> Result<StagedCall, Failure> {
    let folder = &job.mounts.folder;
    lease.guard(&mut transaction);
    storage_limits::check_data(request, job, &transaction)?;
    transaction.assign_roles(|path| role_of(job, path));
    let warnings = transaction.warnings(folder);
    output
        .content
        .extend((!warnings.is_empty()).then(|| Content::Text { text: summarise(warnings) }));
    let events = stage_events(request, job, outbox, claim, &mut transaction)?;
    let mut changes = transaction.describe(folder);
    commit::redact(
        &request.orchestrator,
        &mut changes,
        folder,
        &request.mask,
        request.dry_run.is_some(),
    );
    let origin = CommitInfo {
        forget_old: !commit::can_undo(request, &transaction),
        ..commit::origin(request, &job.call)
    };
    Ok(StagedCall { completed: Completed { output, changes }, transaction, lease, events, origin })
}

/// `claim` has staged the removal of the event that the call handled.
fn stage_events(
    request: &RequestContext,
    job: &PluginCall,
    outbox: Outbox,
    claim: Option<Attachment>,
    transaction: &mut Transaction,
) -> Result<StagedEvents, Failure> {
    if request.dry_run.is_some() || (outbox.is_empty() && claim.is_none()) {
        return Ok(StagedEvents::default());
    }
    // Undoing the plugin's note that it has rung would make it ring, or start its agent, again.
    if job.pending_event().is_some_and(|it| it.event.is_timer()) && !outbox.events.is_empty() {
        transaction.make_final(job.data());
    }
    let orchestrator = &request.orchestrator;
    let plugins = if outbox.events.is_empty() {
        Vec::new()
    } else {
        orchestrator.plugins.registry.enabled()?
    };
    let sender = Sender {
        plugin: &job.plugin.name,
        folder: &job.mounts.folder,
        caller: &request.caller,
        scope: request.context.scope(),
        handled: job.pending_event(),
        subscribers: &|topic| {
            plugins.iter().filter(|it| it.receives(topic)).map(|it| it.name.clone()).collect()
        },
    };
    let attachment =
        claim.unwrap_or_else(|| Attachment::new(commit::staging_quota(&orchestrator.home)));
    orchestrator.plugins.events.stage(&sender, outbox, attachment, transaction)
}

fn role_of(job: &PluginCall, path: &Path) -> Role {
    match () {
        () if path.starts_with(job.data()) => Role::Data,
        () if path.starts_with(&job.mounts.knowledge) => Role::Note,
        () => Role::File,
    }
}

fn summarise(mut warnings: Vec<String>) -> String {
    if let Some(more @ 1..) = warnings.len().checked_sub(MAX_WARNINGS) {
        warnings.truncate(MAX_WARNINGS);
        warnings.push(format!("The same goes for {more} more."));
    }
    warnings.join("\n")
}

/// A failure counts only if it did not come from reading files that another call was changing.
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
    transaction.discard_changes();
    let lock = lock.map_or_else(|| commit::lock(request), Ok)?;
    match commit::commit(request, &transaction, &lock, commit::origin(request, &job.call)) {
        Err(conflict) if conflict.code == Code::CONFLICT => Ok(Step::Conflict(conflict)),
        _ => Err(failure),
    }
}

fn commit_staged(
    request: &RequestContext,
    job: &PluginCall,
    staged: StagedCall,
    lock: Option<JournalGuard<'_>>,
) -> Result<Step, Failure> {
    let StagedCall { completed, transaction, lease, events, origin } = staged;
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
    orchestrator.plugins.registry.check_still_granted(&job.plugin)?;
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
