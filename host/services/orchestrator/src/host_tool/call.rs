//! A call to a host tool, with the same checks, transaction, audit and history as a plugin's.

use std::{
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_bus::blocking;
use agentos_overlay::{
    AccessMode, CommitInfo, JournalGuard, PathSet, Permissions, Transaction, governed_folder,
};
use agentos_protocol::{
    Code, Failure,
    manifest::Effect,
    tool::{MAX_ARGUMENT_BYTES, ToolCall, arguments_too_large},
};
use agentos_storage::files::PathContext;
use parking_lot::Mutex;
use serde_json::Value;

use super::{Files, HostProposal, HostToolBody, RegisteredTool, files};
use crate::{
    approval::{self, ApprovalReason, CommitSubject},
    arguments,
    audit::Check,
    commit,
    grant_checks::agent_policy,
    handler::{
        ACTS_OUTSIDE, Attempt, Completed, Footprint, PendingCommit, Permit, Refusal, Step,
        ToolHandler,
    },
    request::RequestContext,
};

pub(crate) struct HostCall {
    call: ToolCall,
    registered: Arc<RegisteredTool>,
    arguments: Value,
    rights: Permissions,
    footprint: Footprint,
    /// Set by the check, so that the question is about the very action that then runs.
    proposal: Mutex<Option<HostProposal>>,
}

/// A call that succeeded and has changed nothing yet.
struct StagedCall {
    completed: Completed,
    transaction: Transaction,
    origin: CommitInfo,
}

impl HostCall {
    /// Checks the call's schema, the agent's tool list and its paths, in that order.
    pub(crate) fn prepare(
        request: &RequestContext,
        registered: Arc<RegisteredTool>,
        call: ToolCall,
    ) -> Result<Self, Refusal> {
        let RegisteredTool { tool, validator } = &*registered;
        let arguments =
            arguments::check(&call.tool, &call.arguments, &tool.info.parameters, validator)
                .map_err(Refusal::at(Check::Schema))?;
        if arguments.to_string().len() > MAX_ARGUMENT_BYTES {
            return Err(Refusal { check: Check::Schema, failure: arguments_too_large() });
        }
        agent_policy::check_tool(request, &call.tool).map_err(Refusal::at(Check::Tools))?;
        if !registered.admits(&request.caller) {
            let failure =
                Failure::denied(format!("an agent with `grants` may not use {}", call.tool))
                    .hint("Grants cannot bind an external tool. To allow it, add it to `tools`.");
            return Err(Refusal { check: Check::Grants, failure });
        }

        let effect = tool.info.effect;
        let writes = effect != Effect::Read && matches!(tool.body, HostToolBody::Run(_));
        let folder = vec![request.options.folder.clone()];
        let grant = match writes {
            true => PathSet { read: Vec::new(), write: folder },
            false => PathSet { read: folder, write: Vec::new() },
        };
        let grant = agent_policy::narrow(request, grant);
        let rules = request.orchestrator.plugins.rules.clone();
        let mut rights = Permissions::new(rules, grant.clone(), writes);
        let named: Vec<_> = tool.paths.iter().map(|name| &arguments[name]).collect();
        let paths = match named.is_empty() {
            true => grant,
            false => confine_to_paths(request, &mut rights, &named, writes)
                .map_err(Refusal::at(Check::Grants))?,
        };
        let exclusive = (effect == Effect::External).then_some(ACTS_OUTSIDE);
        let footprint = Footprint { paths, exclusive, ..Footprint::new(effect) };
        Ok(Self { call, registered, arguments, rights, footprint, proposal: Mutex::default() })
    }

    fn files(&self, request: &RequestContext) -> Files {
        let overlay = request.overlay(self.rights.clone());
        let cancellation = request.context.cancellation().clone();
        Files { overlay, folder: request.options.folder.clone(), cancellation }
    }

    fn run(&self, request: &Arc<RequestContext>, attempt: &Attempt) -> Result<Step, Failure> {
        let effect = self.footprint.effect;
        if effect == Effect::External {
            commit::record_external(request, &self.call, "")?;
        }
        let HostToolBody::Run(function) = &self.registered.tool.body else {
            let proposal = self.proposal.lock().take().ok_or_else(Failure::cancelled)?;
            let output = catch_panic(&self.call, proposal.action)?;
            return Ok(Step::Done(Completed { output, changes: Vec::new() }));
        };
        let hold_lock = attempt.hold_lock && request.outer.is_none();
        let lock = hold_lock.then(|| commit::lock(request)).transpose()?;
        let mut files = self.files(request);
        let result = catch_panic(&self.call, || function(self.arguments.clone(), &mut files));
        match effect {
            Effect::Read => return Ok(Step::Done(Completed { output: result?, changes: vec![] })),
            Effect::Write => {}
            // It may have fetched anything.
            Effect::External => request.orchestrator.trust.note_untrusted_input(request),
        }
        files.overlay.check_quota()?;
        let folder = &request.options.folder;
        let transaction =
            files.overlay.finish().map_err(|error| files::failure("change", folder, &error))?;
        if let Some(outer) = &request.outer {
            let output = result?;
            outer.files.absorb(transaction);
            return Ok(Step::Done(Completed { output, changes: Vec::new() }));
        }
        let output = match result {
            Ok(output) => output,
            Err(failure) if effect == Effect::External || request.dry_run.is_some() => {
                return Err(failure);
            }
            Err(failure) => {
                return commit::conflict_or(failure, request, &self.call, transaction, lock);
            }
        };
        let (changes, origin) = commit::describe(request, &self.call, &transaction);
        let staged = StagedCall { completed: Completed { output, changes }, transaction, origin };

        let StagedCall { completed: Completed { changes, .. }, transaction, origin } = &staged;
        let subject = CommitSubject {
            call: &self.call,
            folder,
            writes: &self.footprint.paths.write,
            data: None,
            knowledge: &request.orchestrator.home.knowledge(),
        };
        if let Some(reason) =
            approval::for_changes(request, &subject, transaction, changes, origin.forget_old)
        {
            let fingerprint = transaction.fingerprint().path_context("read", folder)?;
            if attempt.approved.as_ref() != Some(&fingerprint) {
                let changes = changes.clone();
                let request = request.clone();
                let commit = Box::new(move || staged.commit(&request, None));
                let pending = PendingCommit { reason, changes, fingerprint, commit };
                return Ok(Step::NeedsApproval(Box::new(pending)));
            }
        }
        staged.commit(request, lock)
    }
}

impl StagedCall {
    fn commit(
        self,
        request: &RequestContext,
        lock: Option<JournalGuard<'_>>,
    ) -> Result<Step, Failure> {
        let Self { completed, transaction, origin } = self;
        if request.context.cancellation().is_cancelled() {
            return Err(Failure::cancelled());
        }
        if let Some(dry_run) = &request.dry_run {
            dry_run.absorb(transaction);
            return Ok(Step::Done(completed));
        }
        let lock = lock.map_or_else(|| commit::lock(request), Ok)?;
        match commit::commit(request, &transaction, &lock, origin) {
            Err(conflict) if conflict.code == Code::CONFLICT => Ok(Step::Conflict(conflict)),
            other => other.map(|()| Step::Done(completed)),
        }
    }
}

/// Narrows `rights` to the paths in these arguments, and returns what the call is scheduled by.
fn confine_to_paths(
    request: &RequestContext,
    rights: &mut Permissions,
    arguments: &[&Value],
    writes: bool,
) -> Result<PathSet, Failure> {
    let (verb, need) =
        if writes { ("change", AccessMode::Write) } else { ("read", AccessMode::Read) };
    let mut locator = request.locator();
    let mut reach = PathSet::default();
    let mut footprint = PathSet::default();
    for argument in arguments.iter().copied() {
        for value in argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice) {
            let path = Path::new(value.as_str().unwrap_or("."));
            let refused = |error| files::failure(verb, path, &error);
            let found = locator.locate(&request.options.folder, path).map_err(refused)?;
            rights.check(&found.entry, need).map_err(refused)?;
            reach.read.extend(found.links.iter().cloned());
            footprint.read.extend(found.links);
            let named = [found.entry, found.target];
            let with_parents = named.iter().cloned().chain(found.missing);
            if writes {
                // Other calls read the ignore files above their paths.
                let widened = |it: PathBuf| governed_folder(&it).map_or(it.clone(), PathBuf::from);
                footprint.write.extend(with_parents.map(widened));
                reach.write.extend(named);
            } else {
                footprint.read.extend(with_parents);
                reach.read.extend(named);
            }
        }
    }
    rights.narrow(reach);
    Ok(footprint)
}

fn catch_panic<T>(
    call: &ToolCall,
    work: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Failure::new(Code::TRAP, format!("{} panicked: {message}", call.tool)))
    })
}

#[async_trait::async_trait]
impl ToolHandler for HostCall {
    fn footprint(&self) -> &Footprint {
        &self.footprint
    }

    async fn check(&self, request: &RequestContext) -> Result<(), Refusal> {
        if matches!(self.registered.tool.body, HostToolBody::Run(_)) {
            return Ok(());
        }
        let registered = self.registered.clone();
        let call = self.call.clone();
        let arguments = self.arguments.clone();
        let mut files = self.files(request);
        let proposing = blocking(move || match &registered.tool.body {
            HostToolBody::Propose(propose) => {
                catch_panic(&call, || propose(arguments, &mut files)).map(Some)
            }
            HostToolBody::Run(_) => Ok(None),
        });
        let proposal = proposing.await.map_err(Refusal::at(Check::Running))?;
        *self.proposal.lock() = proposal;
        Ok(())
    }

    fn approval_reasons(&self, request: &RequestContext) -> Vec<ApprovalReason> {
        let effect = self.footprint.effect;
        // A dry run is how to see what a confirmed change would be.
        let previewed = request.dry_run.is_some() && effect == Effect::Write;
        let reason = match &*self.proposal.lock() {
            Some(proposal) => ApprovalReason::Proposal(proposal.summary.clone()),
            None if effect == Effect::External => ApprovalReason::HostExternal,
            None if self.registered.tool.info.confirm && !previewed => ApprovalReason::HostConfirm,
            None => return Vec::new(),
        };
        vec![reason]
    }

    async fn acquire_permit(&self, request: &RequestContext) -> Result<Permit, Failure> {
        // An inner call runs in the outer one's slot.
        if request.outer.is_some() {
            return Ok(Arc::new(()));
        }
        Ok(Arc::new(request.orchestrator.plugins.slots.acquire(request.options.background).await))
    }

    async fn attempt(
        self: Arc<Self>,
        request: Arc<RequestContext>,
        attempt: Attempt,
    ) -> Result<Step, Failure> {
        blocking(move || self.run(&request, &attempt)).await
    }
}
