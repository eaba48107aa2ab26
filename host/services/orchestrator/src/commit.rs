//! Commits calls to the journal. All the commits of one turn or batch join one history entry.

use std::{collections::VecDeque, path::Path, sync::Arc};

use agentos_home::Home;
use agentos_overlay::{
    CommitInfo, Journal, JournalGuard, JournalUsage, Quota, Timers, Transaction,
};
use agentos_protocol::{
    Code, Failure, Id,
    change::FileChange,
    secret::Mask,
    tool::{CallOptions, ToolCall, ToolEvent},
};
use agentos_text::shorten;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{Orchestrator, handler::Step, request::RequestContext};

/// Far more turns than are ever in progress at once.
const MAX_OPEN_ENTRIES: usize = 256;
const MAX_LABEL_BYTES: usize = 160;
const MAX_LABEL_VALUE_BYTES: usize = 40;

pub(crate) struct Committer {
    pub(crate) journal: Arc<Journal>,
    /// The most recently used first.
    open_entries: Mutex<VecDeque<OpenEntry>>,
}

/// The history entry that a scope's commits join.
#[derive(Clone, Copy)]
struct OpenEntry {
    scope: Id,
    id: u64,
    /// The old contents that the entry holds so far.
    usage: JournalUsage,
}

impl Committer {
    pub(crate) fn new(journal: Arc<Journal>) -> Self {
        Self { journal, open_entries: Mutex::default() }
    }

    pub(crate) fn entry_id(&self, scope: Id) -> Option<u64> {
        self.entry(scope).map(|entry| entry.id)
    }

    fn entry(&self, scope: Id) -> Option<OpenEntry> {
        self.open_entries.lock().iter().find(|entry| entry.scope == scope).copied()
    }

    fn remember(&self, entry: OpenEntry) {
        let mut entries = self.open_entries.lock();
        entries.retain(|known| known.scope != entry.scope);
        entries.push_front(entry);
        entries.truncate(MAX_OPEN_ENTRIES);
    }
}

/// Returns the bound on what one call, or one whole dry run, may stage.
pub(crate) fn staging_quota(home: &Home) -> Quota {
    Quota::new(u64::from(home.config().limits.staged_mib) << 20, home.cache().into())
}

/// Waits for the home's commit lock, unless the request is cancelled.
pub(crate) fn lock(request: &RequestContext) -> Result<JournalGuard<'_>, Failure> {
    request
        .orchestrator
        .committer
        .journal
        .lock_unless(|| request.context.cancellation().is_cancelled())
}

/// Whether the journal has room for what this replaces, beside the rest of its turn or batch.
pub(crate) fn can_undo(request: &RequestContext, transaction: &Transaction) -> bool {
    let committer = &request.orchestrator.committer;
    let so_far = committer.entry(request.context.scope()).map(|entry| entry.usage);
    Journal::bytes_to_keep(transaction)
        .fits_after(so_far.unwrap_or_default(), committer.journal.limit())
}

/// Returns how the journal will know a call.
pub(crate) fn origin(request: &RequestContext, call: &ToolCall) -> CommitInfo {
    let CallOptions { folder, background, .. } = &request.options;
    CommitInfo {
        folder: folder.clone(),
        label: label(&request.masked(call)),
        plugin: call.tool.split().map(|(plugin, _)| plugin),
        background: *background,
        ..CommitInfo::default()
    }
}

/// Returns what a call's transaction would change, as it may be shown, and how the journal will know it.
pub(crate) fn describe(
    request: &RequestContext,
    call: &ToolCall,
    transaction: &Transaction,
) -> (Vec<FileChange>, CommitInfo) {
    let RequestContext { orchestrator, options, mask, dry_run, .. } = request;
    let mut changes = transaction.describe(&options.folder);
    redact(orchestrator, &mut changes, &options.folder, mask, dry_run.is_some());
    (changes, CommitInfo { forget_old: !can_undo(request, transaction), ..origin(request, call) })
}

/// Returns a call's failure, unless it may have come from reading files that another call was changing.
pub(crate) fn conflict_or(
    failure: Failure,
    request: &RequestContext,
    call: &ToolCall,
    mut transaction: Transaction,
    held: Option<JournalGuard<'_>>,
) -> Result<Step, Failure> {
    transaction.discard_changes();
    let held = held.map_or_else(|| lock(request), Ok)?;
    match commit(request, &transaction, &held, origin(request, call)) {
        Err(conflict) if conflict.code == Code::CONFLICT => Ok(Step::Conflict(conflict)),
        _ => Err(failure),
    }
}

/// Commits as part of the request's history entry.
pub(crate) fn commit(
    request: &RequestContext,
    transaction: &Transaction,
    lock: &JournalGuard<'_>,
    origin: CommitInfo,
) -> Result<(), Failure> {
    let committer = &request.orchestrator.committer;
    let scope = request.context.scope();
    let entry = committer.entry(scope);
    let more = if origin.forget_old {
        JournalUsage::default()
    } else {
        Journal::bytes_to_keep(transaction)
    };
    if let Some(id) =
        lock.commit(transaction, &CommitInfo { entry: entry.map(|it| it.id), ..origin })?
    {
        committer.remember(OpenEntry {
            scope,
            id,
            usage: entry.map_or(more, |it| it.usage + more),
        });
        if !transaction.is_empty() {
            request.context.publish(ToolEvent::Committed { entry: id });
        }
    }
    Ok(())
}

/// Comes before an external call, so that `undo` can name it even if the process dies while it runs.
pub(crate) fn record_external(
    request: &RequestContext,
    call: &ToolCall,
    remark: &str,
) -> Result<(), Failure> {
    let mut origin = CommitInfo { external: true, ..origin(request, call) };
    origin.label += remark;
    commit(request, &Transaction::default(), &lock(request)?, origin)
}

/// Makes changes fit to show: masks their secrets, and marks the timers among them. Only a dry run
/// keeps its binary patches.
pub(crate) fn redact(
    orchestrator: &Orchestrator,
    changes: &mut [FileChange],
    folder: &Path,
    mask: &Mask,
    is_dry_run: bool,
) {
    for change in changes {
        mask.change(change);
        change.patch.take_if(|_| !is_dry_run);
        if orchestrator.plugins.events.fired_timers().is_timer(&folder.join(&change.path)) {
            change.timer = true;
            change.diff.clear();
            change.texts = None;
        }
    }
}

/// Returns one line for the history.
fn label(call: &ToolCall) -> String {
    let mut label = call.tool.to_string();
    for (key, value) in call.arguments.as_object().into_iter().flatten() {
        let mut text = match value {
            Value::String(text) if !text.is_empty() && !text.contains(char::is_whitespace) => {
                text.clone()
            }
            other => other.to_string(),
        };
        shorten(&mut text, MAX_LABEL_VALUE_BYTES);
        label += &format!(" {key}={text}");
    }
    shorten(&mut label, MAX_LABEL_BYTES);
    label
}
