//! One run of a job in the sandbox, and landing what it staged. All of it blocks.

use std::{
    path::Path,
    sync::{Arc, atomic::Ordering},
};

use agentos_home::files::Doing;
use agentos_overlay::{
    Attachment, Fingerprint, Journal, JournalUsage, Locked, Origin, Role, Transaction,
};
use agentos_protocol::{
    Code, Failure,
    history::FileChange,
    manifest::Effect,
    tool::{Content, ToolCall, ToolEvent, ToolOutput},
};
use agentos_sandbox::{Call, Outcome};

use crate::{
    approval::{self, Reason},
    capabilities::{Capabilities, Wish},
    instances::Lease,
    job::{Job, Setting},
    mail::Posted,
    refusal,
    service::Entry,
    storage,
};

#[derive(Default)]
pub(crate) struct Landed {
    pub(crate) output: ToolOutput,
    pub(crate) changes: Vec<FileChange>,
}

/// A call that succeeded and has changed nothing yet.
pub(crate) struct Staged {
    pub(crate) landed: Landed,
    transaction: Transaction,
    lease: Lease,
    posted: Posted,
    origin: Origin,
}

pub(crate) enum Step {
    Done(Landed),
    Ask(Reason, Fingerprint, Box<Staged>),
    /// It stopped at something that the person can allow, and has not acted outside.
    Wished(Wish),
    /// What it read has changed since, so its result does not count.
    Conflict(Failure),
}

pub(crate) struct Attempt {
    pub(crate) hold_lock: bool,
    /// The changes that the person approved on an earlier attempt.
    pub(crate) approved: Option<Fingerprint>,
}

impl Attempt {
    pub(crate) fn run(self, setting: &Arc<Setting>, job: &Arc<Job>) -> Result<Step, Failure> {
        let orchestrator = &setting.orchestrator;
        // It may have waited a long time since it was checked.
        orchestrator.registry.check_still_granted(&job.plugin)?;
        // One that can ask may yet be refused, so it goes on record when it first reaches out.
        if !job.plugin.config.grants.asking {
            record_once(setting, job)?;
        }
        let lock = self.hold_lock.then(|| setting.lock()).transpose()?;
        let mut attachment = None;
        if let Some(delivery) = job.delivery() {
            let attachment = attachment.insert(Attachment::new(orchestrator.quota()));
            if !delivery.claim(attachment)? {
                return Ok(Step::Done(Landed::default()));
            }
        }

        let mut lease = orchestrator.instances.lease(setting, &job.plugin)?;
        let capabilities = Arc::new(Capabilities::new(setting, job));
        let call = Call {
            files: Some(setting.files(job.rights.clone(), &job.mounts)),
            host: capabilities.clone(),
            cancellation: setting.context.cancellation().clone(),
            time: setting.call_time(&job.plugin),
        };
        let mut outcome = lease.call(job.action(), call);
        if let Some(wish) = capabilities.take_wish() {
            return Ok(Step::Wished(wish));
        }
        let returned = outcome.returned;
        if let Some(files) =
            outcome.files.as_mut().filter(|_| returned && setting.dry_run.is_none())
            && let Err(failure) = storage::save_cache(setting, job, &mut files.overlay)
        {
            orchestrator.announce(failure);
        }
        let (result, transaction) = conclude(setting, job, outcome);
        let result = result.and_then(|mut content| {
            let tools = &job.plugin.manifest.tools;
            let index = tools
                .iter()
                .position(|it| it.name == job.short_name())
                .filter(|_| !matches!(job.work, crate::job::Work::Event { .. }));
            match index.map(|it| job.plugin.output_validator(it)).transpose()?.flatten() {
                Some(validator) => {
                    if job.plugin.world == agentos_registry::World::Program {
                        crate::output_schema::parse_printed(&mut content);
                    }
                    crate::output_schema::check(&job.call.tool, content, validator)
                }
                None => Ok(ToolOutput::from_content(content)),
            }
        });
        let outbox = capabilities.take_outbox();
        let (mut content, mut transaction) = match (result, transaction) {
            (Ok(content), Some(_)) if job.effect == Effect::Read && attachment.is_none() => {
                lease.keep(false);
                return Ok(Step::Done(Landed { output: content, changes: Vec::new() }));
            }
            (Ok(content), Some(transaction)) => (content, transaction),
            (result, transaction) => {
                let failure = result.err().unwrap_or_else(Failure::cancelled);
                let Some(transaction) = transaction.filter(|_| returned) else {
                    return Err(failure);
                };
                // A service's memory may now be ahead of its files.
                let discarded = transaction.paths().next().is_some() || !outbox.is_empty();
                return fail(
                    setting,
                    job,
                    failure,
                    transaction,
                    Some(lease).filter(|_| !discarded),
                    lock,
                );
            }
        };

        lease.guard(&mut transaction);
        storage::check_data(setting, job, &transaction)?;
        transaction.assign_roles(|path| role_of(job, path));
        let warnings = transaction.warnings(&job.mounts.folder);
        content
            .content
            .extend((!warnings.is_empty()).then(|| Content::Text { text: summarise(warnings) }));
        let posted = orchestrator.post(setting, job, outbox, attachment, &mut transaction)?;
        let mut changes = transaction.describe(&job.mounts.folder);
        for change in &mut changes {
            setting.mask.change(change);
            change.patch.take_if(|_| setting.dry_run.is_none());
            if Path::new(&change.path).starts_with(orchestrator.registry.mailboxes()) {
                change.diff.clear();
                change.timer = true;
            }
        }
        let origin = Origin {
            forget_old: !setting.can_undo(&transaction),
            plugin: Some(job.plugin.name.clone()),
            ..setting.origin(&job.call)
        };
        let reason =
            approval::before_committing(setting, job, &transaction, &changes, origin.forget_old);
        let fingerprint = reason.as_ref().map(|_| transaction.fingerprint()).transpose();
        let question = reason.zip(fingerprint.doing("read", &job.mounts.folder)?);
        let staged = Staged {
            landed: Landed { output: content, changes },
            transaction,
            lease,
            posted,
            origin,
        };
        match question.filter(|(_, fingerprint)| self.approved.as_ref() != Some(fingerprint)) {
            Some((reason, fingerprint)) => Ok(Step::Ask(reason, fingerprint, Box::new(staged))),
            None => land(setting, job, staged, lock),
        }
    }
}

fn role_of(job: &Job, path: &Path) -> Role {
    match () {
        () if path.starts_with(job.data()) => Role::Data,
        () if path.starts_with(&job.mounts.knowledge) => Role::Note,
        () => Role::File,
    }
}

/// An edit of thousands of files must not fill a model's window with one warning.
fn summarise(mut warnings: Vec<String>) -> String {
    const MAX_WARNINGS: usize = 10;
    if let Some(more @ 1..) = warnings.len().checked_sub(MAX_WARNINGS) {
        warnings.truncate(MAX_WARNINGS);
        warnings.push(format!("The same goes for {more} more."));
    }
    warnings.join("\n")
}

/// The call's result in the user's terms, and its transaction if it has a valid one.
fn conclude(
    setting: &Setting,
    job: &Job,
    outcome: Outcome,
) -> (Result<Vec<Content>, Failure>, Option<Transaction>) {
    let Outcome { result, files, refusal, .. } = outcome;
    // The sandbox speaks of "it".
    let named = |failure: Failure| Failure {
        message: format!("{}: {}", job.call.tool, failure.message),
        ..failure
    };
    let Some(mut overlay) = files.map(|files| files.overlay) else { return (result, None) };
    if let Err(failure) = overlay.check_quota() {
        return (Err(named(failure)), None);
    }
    let result = result.map_err(|failure| match refusal {
        Some(refusal) if failure.code == Code::DENIED => {
            refusal::explain(setting, job, &refusal, None)
        }
        Some(refusal) => refusal::explain(setting, job, &refusal, None)
            .hint(format!("It then failed: {failure}")),
        None if failure.message.starts_with("it ran for")
            && job.plugin.config.call_seconds.is_some() =>
        {
            let problem = failure.message.lines().next().unwrap_or_default();
            let fix =
                format!("To allow more, raise call_seconds in {}'s config.yaml.", job.plugin.name);
            named(Failure::new(failure.code.clone(), problem).hint(fix))
        }
        None if failure.message.starts_with("it ") => named(failure),
        None => failure,
    });
    match overlay.finish() {
        Ok(transaction) => (result, Some(transaction)),
        Err(error) => {
            (result.and_then(|_| Err(refusal::explain(setting, job, &error, None))), None)
        }
    }
}

/// A failure counts only if it did not come from reading files that another call was changing.
fn fail(
    setting: &Setting,
    job: &Job,
    failure: Failure,
    mut transaction: Transaction,
    lease: Option<Lease>,
    lock: Option<Locked<'_>>,
) -> Result<Step, Failure> {
    if let Some(lease) = lease {
        lease.guard(&mut transaction);
        lease.keep(false);
    }
    if job.effect != Effect::Write || setting.dry_run.is_some() {
        return Err(failure);
    }
    transaction.discard_changes();
    let lock = lock.map_or_else(|| setting.lock(), Ok)?;
    match commit(setting, &transaction, &lock, setting.origin(&job.call)) {
        Err(conflict) if conflict.code == Code::CONFLICT => Ok(Step::Conflict(conflict)),
        _ => Err(failure),
    }
}

pub(crate) fn land(
    setting: &Setting,
    job: &Job,
    staged: Staged,
    lock: Option<Locked<'_>>,
) -> Result<Step, Failure> {
    let Staged { landed, transaction, lease, posted, origin } = staged;
    let orchestrator = &setting.orchestrator;
    if let Some(dry_run) = &setting.dry_run {
        dry_run.absorb(transaction);
        lease.keep(false);
        return Ok(Step::Done(landed));
    }
    let lock = lock.map_or_else(|| setting.lock(), Ok)?;
    if setting.context.cancellation().is_cancelled() {
        return Err(Failure::cancelled());
    }
    orchestrator.registry.check_still_granted(&job.plugin)?;
    match commit(setting, &transaction, &lock, origin) {
        Err(conflict) if conflict.code == Code::CONFLICT => return Ok(Step::Conflict(conflict)),
        other => other?,
    }
    // Still under the lock, so that no other commit passes for the service's own. Editors take no
    // lock, so its data is looked at afresh only if it wrote there.
    lease.keep(transaction.paths().any(|path| path.starts_with(job.data())));
    if let Some(Err(failure)) = job.delivery().map(|it| orchestrator.fired_timers.record(it)) {
        orchestrator.announce(failure);
    }
    drop(lock);
    orchestrator.dispatch(posted);
    Ok(Step::Done(landed))
}

pub(crate) fn record_once(setting: &Setting, job: &Job) -> Result<(), Failure> {
    if job.effect == Effect::External && !job.on_record.load(Ordering::Relaxed) {
        record_external(setting, &job.call)?;
        job.on_record.store(true, Ordering::Relaxed);
    }
    Ok(())
}

/// Comes before the call, so that `undo` can name it even if the process dies while it runs.
pub(crate) fn record_external(setting: &Setting, call: &ToolCall) -> Result<(), Failure> {
    let origin = Origin { external: true, ..setting.origin(call) };
    commit(setting, &Transaction::default(), &setting.lock()?, origin)
}

/// Commits as part of the request's history entry.
fn commit(
    setting: &Setting,
    transaction: &Transaction,
    lock: &Locked<'_>,
    origin: Origin,
) -> Result<(), Failure> {
    let (orchestrator, scope) = (&setting.orchestrator, setting.context.scope());
    let entry = orchestrator.entry_of(scope);
    let more = if origin.forget_old {
        JournalUsage::default()
    } else {
        Journal::bytes_to_keep(transaction)
    };
    if let Some(id) =
        lock.commit(transaction, &Origin { entry: entry.map(|it| it.id), ..origin })?
    {
        orchestrator.set_entry(scope, Entry { id, kept: entry.map_or(more, |it| it.kept + more) });
        if transaction.paths().next().is_some() {
            setting.context.publish(ToolEvent::Committed { entry: id });
        }
    }
    Ok(())
}
