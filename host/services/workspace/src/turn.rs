//! Hands a message to its agents, and holds its thread until they are done.
//!
//! Whatever writes to a thread joins its queue before it returns a future. The bus calls these in
//! the order of the requests, while the futures may start in any.

use std::{sync::Arc, time::Duration};

use agentos_bus::Context;
use agentos_protocol::{
    Failure, Notification, ThreadId, WorkspaceName,
    agent::{AgentChoice, AgentInfo, ResolveAgent, RunTurn, TurnMode},
    agent_files::ListAgents,
    goal::ReadGoal,
    message::Message,
    policy::AgentPolicy,
    speaker::is_restricted,
    thread::ThreadEntry,
    workspace::{
        AddNote, AssignThread, FindRecipient, MessageTarget, SendMessage, TurnResult,
        WorkspaceEvent,
    },
};

use crate::{
    blocking,
    routing::{self, Assignment},
    threads::ThreadFile,
    ticket_lock::Ticket,
    transcript,
    workspaces::WorkspaceRepository,
};

/// A blocking wait for a lock could not be cancelled, so the queue is looked at this often.
const QUEUE_POLL_INTERVAL: Duration = Duration::from_millis(50);

struct QueuedWriter {
    thread: ThreadFile,
    ticket: Ticket,
}

impl QueuedWriter {
    fn join(
        repository: &WorkspaceRepository,
        workspace: &WorkspaceName,
        id: Option<ThreadId>,
    ) -> Result<Self, Failure> {
        let threads = repository.threads(workspace);
        let thread = id.map_or_else(|| Ok(threads.new_thread()), |id| threads.find(id))?;
        Ok(Self { ticket: thread.join_queue()?, thread })
    }

    async fn wait(&self, context: &Context) -> Result<(), Failure> {
        if !self.ticket.is_first()? {
            let text = format!("waiting for another turn in thread {} to end", self.thread.id);
            context.notify(text);
            while !self.ticket.is_first()? {
                context.until_cancelled(tokio::time::sleep(QUEUE_POLL_INTERVAL)).await?;
            }
        }
        Ok(())
    }

    async fn append(self, entry: ThreadEntry, context: &Context) -> Result<(), Failure> {
        self.wait(context).await?;
        let Self { thread, ticket: _ticket } = self;
        blocking(move || thread.append(vec![entry])).await
    }
}

pub(crate) async fn find_recipient(
    repository: Arc<WorkspaceRepository>,
    FindRecipient(MessageTarget { workspace, thread, choice }, approvals): FindRecipient,
    context: Context,
) -> Result<AgentInfo, Failure> {
    let lines = match thread {
        Some(id) => {
            blocking(move || repository.threads(&workspace).find(id)?.read_recent()).await?
        }
        None => Vec::new(),
    };
    let mut assignment = Assignment::after(&lines);
    assignment.choose(choice);
    let Assignment { agents, model } = assignment;
    let choice = AgentChoice { agent: agents.into_iter().next(), model };
    context.request(ResolveAgent(choice, approvals)).await
}

pub(crate) fn add_note(
    repository: Arc<WorkspaceRepository>,
    AddNote { workspace, thread, text }: AddNote,
    context: Context,
) -> impl Future<Output = Result<(), Failure>> {
    let queued = QueuedWriter::join(&repository, &workspace, Some(thread));
    async move { queued?.append(ThreadEntry::Note { text }, &context).await }
}

pub(crate) fn assign(
    repository: Arc<WorkspaceRepository>,
    AssignThread { workspace, thread, agents }: AssignThread,
    context: Context,
) -> impl Future<Output = Result<(), Failure>> {
    let queued = QueuedWriter::join(&repository, &workspace, Some(thread));
    async move {
        let queued = queued?;
        let agents = routing::distinct(agents);
        for agent in &agents {
            let found = context.request(ListAgents(Some(agent.clone()))).await?;
            found.first().map_or(Ok(()), |status| status.check_usable())?;
        }
        queued.append(ThreadEntry::Assigned { agents }, &context).await
    }
}

pub(crate) fn send_message(
    repository: Arc<WorkspaceRepository>,
    request: SendMessage,
    context: Context,
) -> impl Future<Output = Result<TurnResult, Failure>> {
    let MessageTarget { workspace, thread, .. } = &request.target;
    let queued = QueuedWriter::join(&repository, workspace, thread.clone());
    async move {
        let queued = queued?;
        queued.wait(&context).await?;
        run(&queued.thread, request, &context).await
    }
}

#[tracing::instrument(name = "turn", skip_all, fields(thread = %thread.id))]
async fn run(
    thread: &ThreadFile,
    request: SendMessage,
    context: &Context,
) -> Result<TurnResult, Failure> {
    let SendMessage {
        target: MessageTarget { workspace, choice, .. },
        text,
        attachments,
        mode,
        mut options,
    } = request;
    let speaker = options.speaker.clone();
    options.limits.extend(is_restricted(speaker.as_ref()).then(AgentPolicy::no_tools));
    let message = Message::User { text: text.clone(), speaker, attachments, context: Vec::new() };
    let reader = thread.clone();
    let lines = blocking(move || reader.read_recent()).await?;

    let header = lines.is_empty().then(|| transcript::header(None, &options.folder));
    let mut assignment = Assignment::after(&lines);
    let assigned = assignment.choose(choice);
    let named_agents = match &mode {
        TurnMode::Resume(goal) => {
            Some(vec![context.request(ReadGoal(goal.clone())).await?.spec.agent])
        }
        // A plugin's text reaches only the agent that its request names.
        _ if options.background => None,
        _ => Some(routing::leading_mentions(&text)).filter(|it| !it.is_empty()),
    };
    let model = assignment.model.clone();
    let dry_run = options.dry_run;
    let transcript::ResumedThread { summary, history, repairs } =
        transcript::resume(lines, message.clone(), dry_run);
    let agents = named_agents.unwrap_or_else(|| assignment.recipients());
    let agent = agents.first().cloned().unwrap_or_default();
    let turn = ThreadEntry::Turn { agent, model: model.clone(), dry_run };
    let repairs = repairs.into_iter().map(ThreadEntry::Message);
    let opening = header.into_iter().chain(repairs).chain(assigned);
    let opening = opening.chain([turn, ThreadEntry::Message(message)]).collect();

    let id = thread.id.clone();
    let scope = context.scope();
    let mut received = context.bus().subscribe(move |event| {
        event.scope == scope
            && matches!(event.body, Notification::Workspace(WorkspaceEvent::MessageReceived { .. }))
    });
    let turn = RunTurn {
        workspace,
        thread: id.clone(),
        opening,
        agents,
        model,
        text,
        summary,
        history,
        mode,
        options,
    };
    let outcome = context.request(turn).await;
    let begun = received.try_next().is_some();
    match outcome {
        Err(failure) if !begun => Err(failure),
        outcome => {
            if let Err(failure) = &outcome {
                let thread = id.clone();
                let reason = failure.message.clone();
                context.publish(WorkspaceEvent::TurnFailed { thread, reason });
            }
            Ok(TurnResult { thread: id, outcome })
        }
    }
}
