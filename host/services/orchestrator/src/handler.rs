//! The one trait through which the pipeline sees every tool.

use std::{any::Any, path::PathBuf, sync::Arc};

use agentos_overlay::{Fingerprint, PathSet};
use agentos_protocol::{
    Failure,
    change::FileChange,
    manifest::Effect,
    tool::{ToolCall, ToolOutput},
};

use crate::{
    approval::ApprovalReason, audit::Check, grant_checks::PermissionRequest,
    request::RequestContext,
};

/// Why an external call runs alone in its batch.
pub(crate) const ACTS_OUTSIDE: &str = "it acts outside the sandbox";
pub(crate) const MAY_ACT_OUTSIDE: &str = "it may change any file, or act outside the sandbox";

/// Answers one call, whether its tool is a component's or an MCP server's.
#[async_trait::async_trait]
pub(crate) trait ToolHandler: Send + Sync {
    /// Returns what the call may do, by which it is scheduled.
    fn footprint(&self) -> &Footprint;

    /// Makes the checks that could not be made before scheduling, since they may have to wait.
    async fn check(&self, _request: &RequestContext) -> Result<(), Refusal> {
        Ok(())
    }

    /// Returns what the person must be asked before the call runs.
    fn approval_reasons(&self, request: &RequestContext) -> Vec<ApprovalReason>;

    /// Returns whether [`Self::attempt`] heeds [`Attempt::defers_commit`], and changes nothing first.
    fn can_defer_commit(&self) -> bool {
        false
    }

    /// Waits for room to run.
    async fn acquire_permit(&self, request: &RequestContext) -> Result<Permit, Failure>;

    /// Runs the call once, and commits it unless that needs approval.
    async fn attempt(
        self: Arc<Self>,
        request: Arc<RequestContext>,
        attempt: Attempt,
    ) -> Result<Step, Failure>;
}

/// A call with its handler, or with why it has none.
pub(crate) struct PreparedCall {
    pub(crate) call: ToolCall,
    pub(crate) handler: Result<Arc<dyn ToolHandler>, Refusal>,
}

impl PreparedCall {
    pub(crate) fn footprint(&self) -> &Footprint {
        static NOTHING: Footprint = Footprint::new(Effect::Read);
        self.handler.as_ref().map_or(&NOTHING, |handler| handler.footprint())
    }
}

/// All that a call can read or change.
#[derive(Clone)]
pub(crate) struct Footprint {
    pub(crate) effect: Effect,
    pub(crate) paths: PathSet,
    /// The path, among `paths`, that also stands for a plugin's memory, timers and order of events.
    pub(crate) plugin_state: Option<PathBuf>,
    /// Why nothing else in the batch may run beside the call.
    pub(crate) exclusive: Option<&'static str>,
}

impl Footprint {
    pub(crate) const fn new(effect: Effect) -> Self {
        Self {
            effect,
            paths: PathSet { read: Vec::new(), write: Vec::new() },
            plugin_state: None,
            exclusive: None,
        }
    }
}

/// A check that a call did not pass.
#[derive(Clone)]
pub(crate) struct Refusal {
    pub(crate) check: Check,
    pub(crate) failure: Failure,
}

impl Refusal {
    pub(crate) fn at(check: Check) -> impl Fn(Failure) -> Self {
        move |failure| Self { check, failure }
    }
}

/// Room to run, until its last clone is dropped. Blocking work holds one, since it cannot be stopped.
pub(crate) type Permit = Arc<dyn Any + Send + Sync>;

/// What one attempt knows of those before it.
pub(crate) struct Attempt {
    pub(crate) permit: Permit,
    /// Holds the commit lock while it runs, so that no other call can win a conflict.
    pub(crate) hold_lock: bool,
    /// An earlier call may yet fail, so this one ends with [`Step::Staged`] in place of a commit.
    pub(crate) defers_commit: bool,
    /// The changes that the person has approved.
    pub(crate) approved: Option<Fingerprint>,
    /// What the person has let this call reach, beyond its grants.
    pub(crate) permitted: Vec<PermissionRequest>,
}

/// How an attempt ended.
pub(crate) enum Step {
    Done(Completed),
    /// The call succeeded, and its changes wait for the calls before it.
    Staged(Commit),
    /// The call succeeded, and its changes wait for approval.
    NeedsApproval(Box<PendingCommit>),
    /// The call stopped at something that the person can allow, and has not acted outside.
    NeedsPermission(PermissionRequest),
    /// What the call read has changed since, so its result does not count.
    Conflict(Failure),
}

#[derive(Default)]
pub(crate) struct Completed {
    pub(crate) output: ToolOutput,
    pub(crate) changes: Vec<FileChange>,
}

impl Completed {
    /// Returns the result of a call that a dry run cannot make.
    pub(crate) fn skipped(call: &ToolCall) -> Self {
        let text = format!(
            "{} was skipped: it acts outside the sandbox, and this is a dry run.",
            call.tool
        );
        Self {
            output: ToolOutput { skipped: true, ..ToolOutput::from_text(text) },
            changes: Vec::new(),
        }
    }
}

pub(crate) struct PendingCommit {
    pub(crate) reason: ApprovalReason,
    pub(crate) changes: Vec<FileChange>,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) commit: Commit,
}

/// Blocks while it commits.
pub(crate) type Commit = Box<dyn FnOnce() -> Result<Step, Failure> + Send>;
