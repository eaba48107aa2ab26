//! Calls, batches, dry runs and undo, with the approval handler answering on the way.

use std::{
    path::PathBuf,
    pin::{Pin, pin},
    sync::Arc,
};

use agentos_bus::{Bus, Context};
use agentos_protocol::{
    Code, Failure, Id, Notification, Request,
    agent::Answer,
    change::FileChange,
    history::{DryRunChanges, EndDryRun, HistoryEntry, ListHistory, Undo, UndoResult},
    model::ModelEvent,
    tool::{
        ApprovalDecision, ApprovalPolicy, ApprovalRequest, CallOptions, Caller, ListTools,
        RunBatch, ToolCall, ToolEvent, ToolInfo, ToolOutput, ToolResult,
    },
};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::{Agent, Conversation};

type Decision = Pin<Box<dyn Future<Output = ApprovalDecision> + Send>>;
pub(crate) type ApprovalHandler = Arc<dyn Fn(ApprovalRequest) -> Decision + Send + Sync>;

/// A way of using a runtime: for real or as a dry run, in one working folder.
///
/// Clones are cheap, and can go to other tasks. Dropping a method's future cancels its work.
#[derive(Clone)]
pub struct Session {
    bus: Bus,
    /// It fails if the current directory was gone.
    options: Result<CallOptions, Failure>,
    on_approval: Option<ApprovalHandler>,
    /// The scope of every request. With `None`, each has its own.
    scope: Option<Context>,
    closed: CancellationToken,
    _dry_run: Option<Arc<DryRunGuard>>,
}

/// Frees what a dry run has staged, once its last session is gone.
struct DryRunGuard(Session, Id);

impl Drop for DryRunGuard {
    fn drop(&mut self) {
        let session = self.0.clone();
        let request = EndDryRun(self.1);
        // It fails only if the runtime has stopped, which frees it too.
        if let Ok(tokio) = Handle::try_current() {
            tokio.spawn(async move { session.request(request).await.ok() });
        }
    }
}

impl Session {
    pub(crate) fn new(
        bus: &Bus,
        folder: Result<PathBuf, Failure>,
        on_approval: Option<ApprovalHandler>,
    ) -> Self {
        let approvals =
            if on_approval.is_some() { ApprovalPolicy::Ask } else { ApprovalPolicy::Refuse };
        Self {
            bus: bus.clone(),
            options: folder.map(|it| CallOptions { approvals, ..CallOptions::in_folder(it) }),
            on_approval,
            scope: None,
            closed: CancellationToken::new(),
            _dry_run: None,
        }
    }

    pub(crate) fn close(&self) {
        self.closed.cancel();
    }

    /// Runs one call. Its changes land together, or not at all if it fails.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<ToolOutput, Failure> {
        let result = self.batch([ToolCall::new(tool, arguments)]).await?.pop();
        result.ok_or_else(|| Failure::failed(format!("{tool} gave no result")))?.outcome
    }

    /// Runs calls with the result of running them in order, while those that cannot conflict overlap.
    /// Each has its own outcome, and one undo takes back them all.
    pub async fn batch(
        &self,
        calls: impl IntoIterator<Item = ToolCall>,
    ) -> Result<Vec<ToolResult>, Failure> {
        let calls = calls.into_iter().collect();
        self.request(RunBatch { calls, caller: Caller::default(), options: self.options()? }).await
    }

    /// Has the default agent, which may use every tool, work on a task until it answers. One undo
    /// takes back all that it changed.
    pub async fn run(&self, task: &str) -> Result<Answer, Failure> {
        Conversation::new(self, None).send(task).await
    }

    /// Starts a conversation with an agent of your own.
    pub fn conversation(&self, agent: Agent) -> Conversation {
        Conversation::new(self, Some(agent))
    }

    /// Lists the tools, with their schemas.
    pub async fn tools(&self) -> Result<Vec<ToolInfo>, Failure> {
        self.request(ListTools::default()).await
    }

    /// Starts a new dry run. Its calls see each other's changes, none of which reach the disk, and
    /// external calls are skipped.
    #[must_use]
    pub fn dry_run(&self) -> Self {
        let id = Id::random();
        let guard = DryRunGuard(Self { scope: None, ..self.clone() }, id);
        let options = self.options().map(|it| CallOptions { dry_run: Some(id), ..it });
        Self { options, _dry_run: Some(guard.into()), ..self.clone() }
    }

    /// Returns all that this dry run would change, with diffs.
    pub async fn changes(&self) -> Result<Vec<FileChange>, Failure> {
        let CallOptions { dry_run, folder, .. } = self.options()?;
        let dry_run = dry_run.ok_or_else(|| {
            Failure::new(Code::INVALID_ARGUMENTS, "this session is not a dry run")
                .hint("Start one with `dry_run`. For what has really changed, see `history`.")
        })?;
        self.request(DryRunChanges { dry_run, folder }).await
    }

    /// Returns a session that asks the approval handler about every change, with its diff.
    #[must_use]
    pub fn reviewing_changes(&self) -> Self {
        let options = self.options().map(|it| CallOptions { interactive: true, ..it });
        Self { options, ..self.clone() }
    }

    /// Lists what has changed in the working folder, newest first.
    pub async fn history(&self) -> Result<Vec<HistoryEntry>, Failure> {
        self.request(ListHistory { folder: self.options()?.folder }).await
    }

    /// Takes back the latest call, batch or turn. It fails, and changes nothing, if that would lose
    /// a later edit. In a dry run it only says what it would do.
    pub async fn undo(&self) -> Result<UndoResult, Failure> {
        let CallOptions { folder, approvals, .. } = self.options()?;
        self.undo_with(Undo { approvals, ..Undo::new(folder, None) }).await
    }

    /// Works like [`Self::undo`], for any entry of the history, or by force.
    pub async fn undo_with(&self, mut undo: Undo) -> Result<UndoResult, Failure> {
        undo.dry_run |= self.options.as_ref().is_ok_and(|it| it.dry_run.is_some());
        self.request(undo).await
    }

    /// Returns the options of this session's calls.
    pub fn options(&self) -> Result<CallOptions, Failure> {
        self.options.clone()
    }

    /// Returns a session with other options, such as another working folder. With
    /// [`ApprovalPolicy::Ask`] and no handler, you must answer the questions on the bus.
    #[must_use]
    pub fn with_options(&self, options: CallOptions) -> Self {
        Self { options: Ok(options), ..self.clone() }
    }

    /// Returns a session whose requests share a scope from [`Bus::context`]. They can be followed and
    /// cancelled through it, and are one entry in the history. Send them one at a time, or the
    /// approval handler gets each question more than once.
    #[must_use]
    pub fn in_scope(&self, context: &Context) -> Self {
        Self { scope: Some(context.clone()), ..self.clone() }
    }

    /// Sends any request of [`crate::protocol`], with the approval handler answering on the way.
    pub async fn request<R: Request>(&self, request: R) -> Result<R::Reply, Failure> {
        let context = self.scope.clone().unwrap_or_else(|| self.bus.context());
        // It is polled first, so that it has subscribed before the request can ask anything.
        let answering = pin!(self.answer_questions(&context));
        tokio::select! {
            biased;
            () = self.closed.cancelled() => {
                Err(Failure::new(Code::UNAVAILABLE, "the runtime has stopped"))
            }
            never = answering => match never {},
            reply = context.request(request) => reply,
        }
    }

    async fn answer_questions(&self, context: &Context) -> std::convert::Infallible {
        let Some(handler) = &self.on_approval else { return std::future::pending().await };
        let mut events = context.subscribe();
        loop {
            let event = events.next().await;
            match &event.body {
                Notification::Tool(ToolEvent::ApprovalRequested(question)) => {
                    let decision = handler(question.clone()).await;
                    self.bus.answer(&event, ToolEvent::answered(decision));
                }
                // The handler is for calls, so a download or a key that was only found gets no yes.
                Notification::Model(ModelEvent::Question { .. }) => {
                    self.bus.answer(&event, ModelEvent::Answered { yes: None });
                }
                _ => {}
            }
        }
    }
}
