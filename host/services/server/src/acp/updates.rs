//! Turns events into session updates, whether they are live or read back from a thread.

use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, ContentChunk, SessionUpdate};
use agentos_protocol::{
    AgentName, Id, Notification, SystemEvent,
    agent::AgentEvent,
    goal::GoalEvent,
    model::ModelEvent,
    tool::{Content, ToolEvent},
    turn_event::{MESSAGE_RECEIVED, TURN_ENDED, TurnEnd, TurnEvent},
    workspace::WorkspaceEvent,
};
use serde::Deserialize;
use serde_json::json;

use super::{
    markdown,
    plan::PlanProgress,
    session::Session,
    tool_calls::{self, ToolCalls},
};

pub(super) struct Updates {
    session: Arc<Session>,
    pub(super) calls: ToolCalls,
    plan: PlanProgress,
    /// The agent that is answering, and its model.
    speaker: Option<(AgentName, String)>,
    /// Who wrote the last text of the agent's message, if the next must be told from it.
    last_text: Option<Author>,
    /// Some of a reply has streamed since the last call.
    has_reply: bool,
    /// The call that shows how far a model's download or start has come.
    model_progress: Option<acp::ToolCallId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Author {
    Model,
    Host,
}

impl Updates {
    pub(super) fn new(session: Arc<Session>, is_dry_run: bool) -> Self {
        Self {
            calls: ToolCalls::new(session.clone(), is_dry_run),
            session,
            plan: PlanProgress::default(),
            speaker: None,
            last_text: None,
            has_reply: false,
            model_progress: None,
        }
    }

    pub(super) fn show(&mut self, notification: &Notification) {
        if !matches!(notification, Notification::Model(ModelEvent::Progress { .. }))
            && let Some(id) = self.model_progress.take()
        {
            self.calls.close(&id, true);
        }
        match notification {
            Notification::Agent(event) => self.show_agent(event),
            Notification::Goal(event) => self.show_goal(event),
            Notification::Model(event) => self.show_model(event),
            Notification::Tool(event) => self.show_tool(event),
            Notification::System(SystemEvent::Notice { text, .. }) => self.notice(text),
            // The planner's answer does not stream.
            Notification::Workspace(WorkspaceEvent::TurnEnded(TurnEnd {
                outcome: Ok(answer),
                ..
            })) if !self.has_reply => self.write(Author::Model, &answer.text),
            _ => {}
        }
    }

    /// Shows a stored event. Its questions have been settled, and are not asked again.
    pub(super) fn replay(&mut self, TurnEvent { topic, payload, .. }: TurnEvent) {
        let text = payload["text"].as_str().unwrap_or_default();
        match topic.as_str() {
            MESSAGE_RECEIVED => {
                *self = Self::new(self.session.clone(), payload["dry_run"] == true);
                self.show_user(text.into());
                let images = Vec::<Content>::deserialize(&payload["images"]).unwrap_or_default();
                images.iter().filter_map(tool_calls::image).for_each(|it| self.show_user(it));
            }
            "agent.steering_taken" => self.show_user(text.into()),
            "thread.note" => self.notice(text),
            "thread.compacted" => self.notice("from here the model reads a summary"),
            TURN_ENDED => {
                match TurnEnd::deserialize(&payload) {
                    Ok(TurnEnd { outcome: Err(failure), .. }) => self.notice(&failure.message),
                    Ok(end) => self.show(&WorkspaceEvent::TurnEnded(end).into()),
                    // A turn from before events were stored has no outcome.
                    Err(_) => {}
                }
                self.end_turn();
            }
            // One from a later release is passed over.
            _ => {
                let event = serde_json::from_value(json!({"topic": topic, "payload": payload}));
                event.iter().for_each(|event| self.show(event));
            }
        }
    }

    /// Leaves no call that the editor would show as running.
    pub(super) fn end_turn(&mut self) {
        self.calls.close_all();
    }

    /// Adds a paragraph of Markdown to the agent's message.
    pub(super) fn say(&mut self, markdown: &str) {
        self.write(Author::Host, markdown);
    }

    /// Adds a text of the host's, which may quote a file or a server, to the agent's message.
    pub(super) fn notice(&mut self, text: &str) {
        self.say(&markdown::block("", text));
    }

    fn write(&mut self, author: Author, text: &str) {
        if text.is_empty() {
            return;
        }
        let is_apart =
            self.last_text.is_some_and(|last| last == Author::Host || author == Author::Host);
        let text = if is_apart { format!("\n\n{text}") } else { text.to_owned() };
        self.last_text = Some(author);
        self.has_reply |= author == Author::Model;
        self.session.update(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into())));
    }

    fn show_user(&self, content: acp::ContentBlock) {
        self.session.update(SessionUpdate::UserMessageChunk(ContentChunk::new(content)));
    }

    fn show_agent(&mut self, event: &AgentEvent) {
        if let AgentEvent::TurnStarted { agent, model, .. }
        | AgentEvent::SpeakerChanged { agent, model }
        | AgentEvent::ModelChanged { agent, model } = event
        {
            let speaker = (agent.clone(), model.model.clone());
            if self.speaker.replace(speaker.clone()).is_some_and(|last| last != speaker) {
                self.notice(&format!("{agent} answers from here, with {}", model.model));
            }
        }
    }

    fn show_goal(&mut self, event: &GoalEvent) {
        self.calls.is_simulating = *event == GoalEvent::Simulating;
        if let Some(plan) = self.plan.follow_goal(event) {
            self.session.update(SessionUpdate::Plan(plan));
        }
        match event {
            GoalEvent::Rejected { reason } => {
                self.notice(&format!("the plan is rejected: {reason}"))
            }
            GoalEvent::Judged(verdict) if !verdict.met => {
                self.notice(&format!("the goal is not met: {}", verdict.text));
            }
            _ => {}
        }
    }

    fn show_model(&mut self, event: &ModelEvent) {
        match event {
            ModelEvent::Text { text } => self.write(Author::Model, text),
            ModelEvent::Reasoning { text } => {
                self.session
                    .update(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into())));
            }
            // The protocol cannot take text back.
            ModelEvent::TextWithdrawn if std::mem::take(&mut self.has_reply) => {
                self.notice("that was no part of the answer, which follows");
            }
            ModelEvent::Retrying { reason, .. } => {
                self.has_reply = false;
                self.notice(&format!("starting the reply again: {reason}"));
            }
            ModelEvent::Progress { text } => {
                let id = self.model_progress.get_or_insert_with(|| {
                    let id = Id::random().to_string().into();
                    self.calls.open_placeholder(id, "Preparing the model", Vec::new()).tool_call_id
                });
                self.calls.show_progress(id, text);
            }
            _ => {}
        }
    }

    fn show_tool(&mut self, event: &ToolEvent) {
        match event {
            ToolEvent::Started { call } => self.calls.start(call),
            ToolEvent::Finished { call, result } | ToolEvent::Failed { call, result } => {
                self.calls.end(call, result);
            }
            ToolEvent::Output { id, text } => self.calls.add_output(id, text),
            ToolEvent::Progress { id, done, total, message } => {
                let total = total.map(|total| format!(" of {total}")).unwrap_or_default();
                let text = format!("{done}{total} {message}");
                self.calls.show_progress(&tool_calls::protocol_id(id), text.trim_end());
            }
            _ => return,
        }
        // Only a new call starts a new paragraph, and text must not join the end of a notice.
        self.last_text.take_if(|last| *last == Author::Model);
        self.has_reply = false;
        if let Some(plan) = self.plan.follow_call(event) {
            self.session.update(SessionUpdate::Plan(plan));
        }
    }
}
