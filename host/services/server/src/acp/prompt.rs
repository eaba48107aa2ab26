//! Runs one prompt, and passes on its events and questions.

use std::{pin::pin, sync::Arc};

use agent_client_protocol_schema::v1 as acp;
use agentos_bus::{Context, blocking};
use agentos_home::{Home, project};
use agentos_protocol::{
    Code, Failure, Request,
    agent::{AgentChoice, TurnMode},
    thread_actions::ReadThreadSettings,
    thread_servers::SetThreadServers,
    turn_settings::TurnSettings,
    workspace::SendMessage,
};
use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::Value;

use super::{content::UserMessage, form, permission, session::Session, updates::Updates};

pub(super) struct Prompt {
    pub(super) session: Arc<Session>,
    /// The scope of all that the prompt does.
    pub(super) context: Context,
    pub(super) updates: Updates,
}

impl Prompt {
    /// Makes this the prompt that a cancel stops. One that is stopping may still be running.
    pub(super) fn begin(session: Arc<Session>) -> Result<Self, Failure> {
        let context = session.server.bus.context();
        let mut state = session.state.lock();
        if state.prompt.as_ref().is_some_and(|earlier| !earlier.cancellation().is_cancelled()) {
            return Err(Failure::new(Code::CONFLICT, "this session is still answering a message")
                .hint("Stop that turn first, or wait for its end."));
        }
        state.prompt = Some(context.clone());
        let updates = Updates::new(session.clone(), state.dry_run.is_some());
        drop(state);
        Ok(Self { session, context, updates })
    }

    /// Responds to the request `id`, after every update.
    pub(super) async fn run(mut self, id: Value, blocks: Vec<acp::ContentBlock>) {
        let session = self.session.clone();
        let _running = session.running.lock().await;
        let outcome = self.answer(blocks).await;
        self.updates.end_turn();
        session.state.lock().prompt.take_if(|it| it.scope() == self.context.scope());
        let outcome = if self.is_cancelled() { Ok(acp::StopReason::Cancelled) } else { outcome };
        match outcome {
            Ok(reason) => session.connection.respond(&id, acp::PromptResponse::new(reason)),
            Err(failure) => session.connection.fail(&id, &failure),
        }
    }

    fn is_cancelled(&self) -> bool {
        self.context.cancellation().is_cancelled()
    }

    async fn answer(&mut self, blocks: Vec<acp::ContentBlock>) -> Result<acp::StopReason, Failure> {
        let session = self.session.clone();
        let message = blocking(move || UserMessage::read(blocks, &session)).await?;
        self.session.announce_mode().await?;
        self.run_command_or_send(message).await
    }

    /// Sends a request, with its events shown and its questions asked in the editor.
    pub(super) async fn follow<R: Request>(&mut self, request: R) -> Result<R::Reply, Failure> {
        let Self { session, context, updates } = self;
        if context.cancellation().is_cancelled() {
            return Err(Failure::cancelled());
        }
        let mut events = context.subscribe();
        let mut reply = pin!(context.request(request));
        let mut questions = FuturesUnordered::new();
        let mut forms = FuturesUnordered::new();
        let reply = loop {
            tokio::select! {
                biased;
                () = context.cancellation().cancelled(), if questions.len() + forms.len() > 0 => {
                    questions.clear();
                    forms.clear();
                }
                event = events.next() => {
                    updates.show(&event.body);
                    if !context.cancellation().is_cancelled() {
                        match form::ask(session, &event) {
                            Some(asking) => forms.push(asking),
                            None => questions.extend(permission::ask(session, event, updates)),
                        }
                    }
                }
                Some(()) = forms.next() => {}
                Some(answer) = questions.next() => permission::settle(answer, context, updates),
                reply = &mut reply => break reply,
            }
        };
        std::iter::from_fn(|| events.try_next()).for_each(|event| updates.show(&event.body));
        reply
    }

    /// Runs a turn.
    pub(super) async fn send(
        &mut self,
        message: UserMessage,
        mode: TurnMode,
    ) -> Result<acp::StopReason, Failure> {
        let text = message.text.clone();
        let attachments = message.into_attachments(self).await?;
        self.prepare_session().await?;
        let session = self.session.clone();
        let confirms_plan = mode == TurnMode::Plan && !session.server.yes;
        let settings = TurnSettings { confirms_plan, ..TurnSettings::default() };
        let target = session.target();
        let options = session.options();
        let turn = self.follow(SendMessage { target, text, attachments, mode, options, settings });
        let turn = match turn.await {
            Ok(turn) => turn,
            Err(failure) => {
                // This is how a first run learns that it has no model, and not every editor shows
                // an error's text.
                if !self.is_cancelled() {
                    self.updates.notice(&failure.message);
                }
                return Err(failure);
            }
        };
        session.state.lock().choice = AgentChoice::default();
        if std::mem::take(&mut session.state.lock().is_unused) {
            let settings =
                session.server.request(ReadThreadSettings(session.thread.clone())).await?;
            let title = acp::SessionInfoUpdate::new().title(settings.thread.title);
            session.update(acp::SessionUpdate::SessionInfoUpdate(title));
        }
        let (failure, reason) = match turn.outcome {
            Ok(answer) if answer.truncated => return Ok(acp::StopReason::MaxTokens),
            Ok(_) => return Ok(acp::StopReason::EndTurn),
            // Another process can cancel a goal.
            Err(it) if it.code == Code::CANCELLED => return Ok(acp::StopReason::Cancelled),
            Err(it) if it.code == Code::LIMIT => (it, acp::StopReason::MaxTurnRequests),
            Err(it) if it.code == Code::DENIED => (it, acp::StopReason::EndTurn),
            Err(failure) => return Err(failure),
        };
        self.updates.notice(&failure.message);
        Ok(reason)
    }

    /// Before the first turn, starts the editor's servers and says what the session lacks.
    async fn prepare_session(&mut self) -> Result<(), Failure> {
        let session = self.session.clone();
        let Some(servers) = session.state.lock().servers.clone() else { return Ok(()) };
        let has_servers = !servers.usable.is_empty();
        let request = SetThreadServers { thread: session.thread.clone(), servers: servers.usable };
        for (name, failure) in servers.refused.into_iter().chain(self.follow(request).await?) {
            self.updates.notice(&format!("the editor's MCP server {name} is not used: {failure}"));
        }
        session.state.lock().servers = None;
        if has_servers {
            tokio::spawn(session.clone().announce_prompts());
        }
        if let Some(notice) = blocking(move || project_notice(&session)).await? {
            self.updates.notice(&notice);
        }
        Ok(())
    }
}

/// A process has the project of the folder that it started in, and a session may be in another.
fn project_notice(session: &Session) -> Result<Option<String>, Failure> {
    let home = &session.server.home;
    let folder = &session.server.location.folder;
    let root = |home: &Home| home.project().map(|project| project.accepted.root.clone());
    Ok(match root(&home.clone().seen_from(folder)?) {
        Some(own) if Some(&own) != root(home).as_ref() => Some(format!(
            "the project in {0} is not in use, because the editor started agentos elsewhere\n  \
            For an entry that starts it there: agentos -C {0} acp --print-config",
            own.display()
        )),
        _ => project::notice(home, folder),
    })
}
