//! Completes a successful call's transaction with its events and timers, and describes it.

use std::{path::Path, sync::Arc};

use agentos_event_queue::{Outbox, Sender, StagedEvents};
use agentos_overlay::{Attachment, CommitInfo, Role, Transaction};
use agentos_protocol::{
    Failure,
    tool::{Content, ToolOutput},
};
use agentos_registry::Plugin;

use super::{PluginCall, instances::Lease, storage_limits};
use crate::{commit, handler::Completed, request::RequestContext};

/// An edit of thousands of files must not fill a model's window with one warning.
const MAX_WARNINGS: usize = 10;

/// A call that succeeded and has changed nothing yet.
pub(super) struct StagedCall {
    pub(super) completed: Completed,
    pub(super) transaction: Transaction,
    pub(super) lease: Lease,
    pub(super) events: StagedEvents,
    pub(super) origin: CommitInfo,
    /// The plugins whose changes these are.
    pub(super) plugins: Vec<Arc<Plugin>>,
}

/// `senders` are the call and then its inner calls, each with its events and timers. `claim` has
/// staged the removal of the event that the call handled.
pub(super) fn stage(
    request: &RequestContext,
    job: &PluginCall,
    mut output: ToolOutput,
    mut transaction: Transaction,
    lease: Lease,
    senders: Vec<(Arc<PluginCall>, Outbox)>,
    mut claim: Option<Attachment>,
) -> Result<StagedCall, Failure> {
    let folder = &job.mounts.folder;
    lease.guard(&mut transaction);
    for (sender, _) in &senders {
        storage_limits::check_data(request, sender, &transaction)?;
    }
    transaction.assign_roles(|path| role_of(&senders, path));
    let warnings = transaction.warnings(folder);
    output
        .content
        .extend((!warnings.is_empty()).then(|| Content::Text { text: summarise(warnings) }));
    let plugins = senders.iter().map(|(sender, _)| sender.plugin.clone()).collect();
    let mut events = StagedEvents::default();
    for (sender, outbox) in senders {
        let more = stage_events(request, job, &sender, outbox, claim.take(), &mut transaction)?;
        events.recipients.extend(more.recipients);
        events.notice = events.notice.or(more.notice);
    }
    let (changes, origin) = commit::describe(request, &job.call, &transaction);
    let completed = Completed { output, changes };
    Ok(StagedCall { completed, transaction, lease, events, origin, plugins })
}

fn stage_events(
    request: &RequestContext,
    job: &PluginCall,
    sender: &PluginCall,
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
        plugin: &sender.plugin.name,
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

fn role_of(senders: &[(Arc<PluginCall>, Outbox)], path: &Path) -> Role {
    let mut mounts = senders.iter().map(|(sender, _)| &sender.mounts);
    match () {
        () if mounts.clone().any(|it| path.starts_with(&it.data)) => Role::Data,
        () if mounts.any(|it| path.starts_with(&it.knowledge)) => Role::Note,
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
