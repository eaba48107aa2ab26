//! Hands a message to its agents, and holds its thread until they are done.
//!
//! Whatever writes to a thread joins its queue before it returns a future. The bus calls these in
//! the order of the requests, while the futures may start in any.

use std::{sync::Arc, time::Duration};

use agentos_bus::Context;
use agentos_protocol::{
    Failure, Notification, ThreadId, WorkspaceName,
    agent::{AgentChoice, AgentInfo, ResolveAgent, RunTurn},
    agent_files::ListAgents,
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
    queue::Ticket,
    routing::{self, Assignment},
    threads::Thread,
    transcript,
    workspaces::Repository,
};

/// A blocking wait for a lock could not be cancelled, so the queue is looked at this often.
const QUEUE_INTERVAL: Duration = Duration::from_millis(50);

struct Queued {
    thread: Thread,
    ticket: Ticket,
}

impl Queued {
    fn join(
        repository: &Repository,
        workspace: &WorkspaceName,
        id: Option<ThreadId>,
    ) -> Result<Self, Failure> {
        let threads = repository.threads(workspace);
        let thread = id.map_or_else(|| Ok(threads.unused()), |id| threads.find(id))?;
        Ok(Self { ticket: thread.join_queue()?, thread })
    }

    async fn wait(&self, context: &Context) -> Result<(), Failure> {
        if !self.ticket.is_first()? {
            let text = format!("waiting for another turn in thread {} to end", self.thread.id);
            context.notify(text);
            while !self.ticket.is_first()? {
                context.until_cancelled(tokio::time::sleep(QUEUE_INTERVAL)).await?;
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
    repository: Arc<Repository>,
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
    repository: Arc<Repository>,
    AddNote { workspace, thread, text }: AddNote,
    context: Context,
) -> impl Future<Output = Result<(), Failure>> {
    let queued = Queued::join(&repository, &workspace, Some(thread));
    async move { queued?.append(ThreadEntry::Note { text }, &context).await }
}

pub(crate) fn assign(
    repository: Arc<Repository>,
    AssignThread { workspace, thread, agents }: AssignThread,
    context: Context,
) -> impl Future<Output = Result<(), Failure>> {
    let queued = Queued::join(&repository, &workspace, Some(thread));
    async move {
        let (queued, agents) = (queued?, routing::distinct(agents));
        for agent in &agents {
            let found = context.request(ListAgents(Some(agent.clone()))).await?;
            found.first().map_or(Ok(()), |status| status.check_usable())?;
        }
        queued.append(ThreadEntry::Assigned { agents }, &context).await
    }
}

pub(crate) fn send_message(
    repository: Arc<Repository>,
    request: SendMessage,
    context: Context,
) -> impl Future<Output = Result<TurnResult, Failure>> {
    let MessageTarget { workspace, thread, .. } = &request.address;
    let queued = Queued::join(&repository, workspace, thread.clone());
    async move {
        let queued = queued?;
        queued.wait(&context).await?;
        run(&queued.thread, request, &context).await
    }
}

#[tracing::instrument(name = "turn", skip_all, fields(thread = %thread.id))]
async fn run(
    thread: &Thread,
    request: SendMessage,
    context: &Context,
) -> Result<TurnResult, Failure> {
    let SendMessage {
        address: MessageTarget { workspace, choice, .. },
        text,
        approach,
        mut options,
    } = request;
    let speaker = options.speaker.clone();
    options.limits.extend(is_restricted(speaker.as_ref()).then(AgentPolicy::no_tools));
    let message = Message::User { text: text.clone(), speaker };
    let reader = thread.clone();
    let lines = blocking(move || reader.read_recent()).await?;

    let header = lines.is_empty().then(|| transcript::header(None, &options.folder));
    let mut assignment = Assignment::after(&lines);
    let assigned = assignment.choose(choice);
    // A plugin's text reaches only the agent that its request names.
    let addressed =
        Some(routing::addressed(&text)).filter(|it| !it.is_empty() && !options.background);
    let (model, dry_run) = (assignment.model.clone(), options.dry_run);
    let transcript::Resumed { summary, history, repairs } =
        transcript::resume(lines, message.clone(), dry_run);
    let agents = addressed.unwrap_or_else(|| assignment.answering());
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
        approach,
        options,
    };
    let outcome = context.request(turn).await;
    let begun = received.try_next().is_some();
    match outcome {
        Err(failure) if !begun => Err(failure),
        outcome => {
            if let Err(failure) = &outcome {
                let (thread, reason) = (id.clone(), failure.message.clone());
                context.publish(WorkspaceEvent::TurnFailed { thread, reason });
            }
            Ok(TurnResult { thread: id, outcome })
        }
    }
}
