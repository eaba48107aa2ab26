//! What the calls of one request share.

use std::sync::{Arc, atomic::AtomicBool};

use agentos_bus::Context;
use agentos_overlay::{DryRun, Locator, Overlay, Permissions};
use agentos_protocol::{
    Failure,
    policy::AgentPolicy,
    secret::{Mask, StoredSecret},
    tool::{CallOptions, CallRefusal, Caller, ToolCall, ToolEvent},
};
use tokio_util::sync::CancellationToken;

use crate::{Orchestrator, commit, inner_calls::OuterCall, recording::Tape};

/// One batch, single call or event: who it is for, and how its calls are to run.
#[derive(Clone)]
pub(crate) struct RequestContext {
    pub(crate) orchestrator: Arc<Orchestrator>,
    pub(crate) context: Context,
    pub(crate) caller: Caller,
    pub(crate) options: CallOptions,
    pub(crate) dry_run: Option<Arc<DryRun>>,
    pub(crate) secrets: Vec<StoredSecret>,
    pub(crate) mask: Mask,
    /// One question at a time, so that "always" spares the person the ones behind it.
    pub(crate) approval_lock: Arc<tokio::sync::Mutex<()>>,
    /// Cancelled once later queued calls need not wait: at a question, or at the end.
    pub(crate) queue_released: CancellationToken,
    /// A call has asked for embeddings, and there is no model for them.
    pub(crate) lacks_embeddings: Arc<AtomicBool>,
    /// The running call that makes these, if a plugin does.
    pub(crate) outer: Option<Arc<OuterCall>>,
    /// Set if the call is being recorded or replayed.
    pub(crate) tape: Option<Arc<Tape>>,
}

impl RequestContext {
    pub(crate) fn new(
        orchestrator: Arc<Orchestrator>,
        context: Context,
        caller: Caller,
        options: CallOptions,
    ) -> Result<Arc<Self>, Failure> {
        let secrets = orchestrator.plugins.registry.secrets()?;
        let mut mask = Mask::new(&secrets);
        let of_thread = orchestrator.thread_servers.of(&caller);
        let keys = orchestrator.mcp.keys().iter().chain(of_thread.iter().flat_map(|it| it.keys()));
        keys.for_each(|key| mask.add(key));
        Ok(Arc::new(Self {
            dry_run: options.dry_run.map(|id| orchestrator.dry_runs.get(id).staged),
            mask,
            orchestrator,
            context,
            caller,
            options,
            secrets,
            approval_lock: Arc::default(),
            queue_released: CancellationToken::new(),
            lacks_embeddings: Arc::default(),
            outer: None,
            tape: None,
        }))
    }

    /// Returns the request for the calls that `outer` makes. An agent that one of them starts, now or
    /// on a timer, gets no tool that the outer plugin may not call.
    pub(crate) fn within(&self, outer: Arc<OuterCall>) -> Arc<Self> {
        let plugin = &outer.job.plugin;
        let mut inner = self.clone();
        for entries in [&plugin.manifest.capabilities.calls, &plugin.config.grants.calls] {
            inner.caller.limits.extend(
                (entries != &["*"]).then(|| AgentPolicy {
                    tools: Some(entries.clone()),
                    ..AgentPolicy::default()
                }),
            );
        }
        Arc::new(Self { outer: Some(outer), ..inner })
    }

    /// Returns a new overlay for one call, above the outer call's files or the dry run's if it has any.
    pub(crate) fn overlay(&self, rights: Permissions) -> Overlay {
        let mut overlay = match (&self.outer, &self.dry_run) {
            (Some(outer), _) => outer.files.overlay(rights),
            (None, Some(dry_run)) => Overlay::above(dry_run, rights),
            (None, None) => Overlay::new(rights, commit::staging_quota(&self.orchestrator.home)),
        };
        self.tape.iter().for_each(|tape| tape.observe(&mut overlay));
        overlay
    }

    /// Returns a locator that sees the same files.
    pub(crate) fn locator(&self) -> Locator {
        match &self.outer {
            Some(outer) => outer.files.locator(),
            None => Locator::new(self.dry_run.as_deref()),
        }
    }

    /// Returns whether every change to files needs approval. A thread's setting is read each time,
    /// so that it holds from the moment when any process switches it on.
    pub(crate) fn reviews_changes(&self) -> bool {
        let thread = self.caller.workspace.as_ref().zip(self.caller.thread.as_ref());
        let is_reviewed =
            |(workspace, thread)| self.orchestrator.home.review_marker(workspace, thread).exists();
        self.options.interactive || (self.dry_run.is_none() && thread.is_some_and(is_reviewed))
    }

    /// Tells the front end that a call was refused something. `unanswered` says that it needed an
    /// approval, which nobody could give.
    pub(crate) fn report_refusal(&self, call: &ToolCall, failure: &Failure, unanswered: bool) {
        let mut message = failure.message.clone();
        self.mask.text(&mut message);
        let id = call.id.clone();
        let refusal = CallRefusal { id, tool: call.tool.clone(), message, unanswered };
        self.context.publish(ToolEvent::Refused(refusal));
    }

    /// Returns a call as it may be shown or logged.
    pub(crate) fn masked(&self, call: &ToolCall) -> ToolCall {
        let mut call = call.clone();
        self.mask.json(&mut call.arguments);
        call
    }
}
