//! Hands a message to its agents, and holds its thread until they are done.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_protocol::{
    Failure,
    agent::{AgentChoice, AgentInfo, Answer, ResolveAgent, RunTurn, TurnMode},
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
    thread_queue::QueuedWriter,
    threads::ThreadFile,
    transcript,
    turn_recorder::TurnRecorder,
    workspaces::WorkspaceRepository,
};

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
    let is_stored = !request.settings.is_ephemeral;
    let queued = is_stored.then(|| QueuedWriter::join(&repository, workspace, thread.clone()));
    async move {
        let queued = queued.transpose()?;
        let stored = queued.as_ref().map(|queued| queued.thread.clone());
        let recorder = TurnRecorder::new(&context, stored.clone(), request.options.folder.clone());
        let thread =
            stored.unwrap_or_else(|| repository.threads(&request.target.workspace).new_thread());
        if let Some(queued) = &queued {
            queued.wait(&context).await?;
        }
        let outcome = recorder.record(run(&thread, request, &context)).await?;
        if let Err(failure) = &outcome {
            let reason = failure.message.clone();
            context.publish(WorkspaceEvent::TurnFailed { thread: thread.id.clone(), reason });
        }
        Ok(TurnResult { thread: thread.id, outcome })
    }
}

#[tracing::instrument(name = "turn", skip_all, fields(thread = %thread.id))]
async fn run(
    thread: &ThreadFile,
    request: SendMessage,
    context: &Context,
) -> Result<Answer, Failure> {
    let SendMessage {
        target: MessageTarget { workspace, choice, .. },
        text,
        attachments,
        mode,
        mut options,
        settings,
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
        _ if let Some(file) = &settings.agent_file => Some(vec![file.name.clone()]),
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
    let turn =
        ThreadEntry::Turn { id: Some(context.scope()), agent, model: model.clone(), dry_run };
    let repairs = repairs.into_iter().map(ThreadEntry::Message);
    let opening = header.into_iter().chain(repairs).chain(assigned);
    let opening = opening.chain([turn, ThreadEntry::Message(message)]).collect();

    let turn = RunTurn {
        workspace,
        thread: thread.id.clone(),
        opening,
        agents,
        model,
        text,
        summary,
        history,
        mode,
        options,
        settings,
    };
    context.request(turn).await
}
