//! Shows a request's events as they come.

use std::collections::{HashMap, HashSet};

use agentos_protocol::{
    AgentName, CallId, GoalId, Notification, SystemEvent,
    agent::AgentEvent,
    change::FileChange,
    goal::GoalEvent,
    model::{ModelEvent, ModelInfo},
    tool::{ToolCall, ToolEvent, ToolResult},
};

use super::{
    agent_progress::AgentProgress, command_output::FoldedOutput, reasoning::FoldedReasoning,
    report::TurnReport, steering::Steering,
};
use crate::{
    output::{
        self, DIM, PLAIN,
        Stream::{Stderr, Stdout},
    },
    relay::Relay,
    render::{calls, explain::Phase, markdown::Markdown, models},
};

/// What becomes of a model's text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReplyMode {
    /// The text goes to standard output as it comes.
    Streamed,
    /// The caller prints the answer. What the model says on the way goes to standard error.
    Buffered,
}

#[derive(Default)]
pub(crate) struct EventView {
    /// The mode for an agent's turn, which also gets a line for each call. `None` for other
    /// requests.
    replies: Option<ReplyMode>,
    hide_diffs: bool,
    silent: bool,
    /// Each public event goes to standard output, as a line of JSON.
    prints_events: bool,
    /// A command's output is shown whole.
    is_unfolded: bool,
    /// The calls whose question met the end of input.
    pub(super) unanswered: HashSet<CallId>,
    pub(crate) steering: Option<Steering>,
    pub(crate) reasoning: FoldedReasoning,
    pub(crate) report: TurnReport,
    relay: Option<Relay>,
    outputs: HashMap<CallId, FoldedOutput>,
    markdown: Markdown,
    /// The text of the reply that is coming in.
    reply: String,
    /// The calls whose diff was shown with a question.
    previewed: HashSet<CallId>,
    progress: AgentProgress,
    /// The agent whose replies come next.
    agent: AgentName,
    pub(crate) goal: Option<GoalId>,
    /// Who answers, as last shown, so that only a change is shown again.
    pub(crate) agent_line: String,
    /// The model that is answering.
    pub(crate) model: Option<ModelInfo>,
    pub(crate) phases: Vec<Phase>,
    pub(crate) changes: Vec<FileChange>,
    /// The history entry that has `changes`.
    pub(crate) entry: Option<u64>,
}

impl EventView {
    pub(crate) fn of_turn(replies: ReplyMode) -> Self {
        Self { replies: Some(replies), ..Self::default() }
    }

    /// Returns a view that shows nothing, for a request whose reply says all that its notices
    /// would.
    pub(crate) fn silent() -> Self {
        Self { silent: true, ..Self::default() }
    }

    /// Returns the view for a command that has the person's own streams.
    pub(crate) fn attached(relay: Option<Relay>) -> Self {
        Self { relay, ..Self::default() }
    }

    /// Returns the view for a command that the person has typed in a chat.
    pub(crate) fn of_command() -> Self {
        Self { is_unfolded: true, ..Self::default() }
    }

    pub(crate) fn printing_events(self, prints_events: bool) -> Self {
        Self { prints_events, ..self }
    }

    pub(super) fn resume_relay(&self) {
        self.relay.iter().for_each(Relay::resume);
    }

    pub(crate) fn hiding_diffs(self, hide_diffs: bool) -> Self {
        Self { hide_diffs, ..self }
    }

    pub(crate) fn show(&mut self, notification: &Notification) {
        if matches!(notification, Notification::Tool(ToolEvent::CommandInterrupted { .. })) {
            return;
        }
        self.relay.iter().for_each(Relay::pause);
        if self.prints_events
            && let Some(event) = agentos_protocol::turn_event::public_json(notification)
            && let Err(failure) = output::json(&event)
        {
            output::error(&failure);
        }
        if !matches!(
            notification,
            Notification::Model(ModelEvent::Reasoning { .. }) | Notification::System(_)
        ) {
            self.reasoning.fold();
        }
        self.render(notification);
        self.steering.iter_mut().for_each(|steering| steering.observe(notification));
        match notification {
            Notification::Tool(ToolEvent::Finished { .. } | ToolEvent::Failed { .. }) => {
                self.relay = None
            }
            Notification::Tool(ToolEvent::ApprovalRequested(_)) => {}
            _ => self.resume_relay(),
        }
    }

    fn render(&mut self, notification: &Notification) {
        match notification {
            _ if self.silent => {}
            Notification::Agent(event) => self.agent(event),
            Notification::Goal(event) => {
                if let GoalEvent::Started { goal } = event {
                    self.goal = Some(goal.clone());
                }
                self.progress.show_goal(event);
            }
            Notification::Model(event) => self.model(event),
            Notification::Tool(event) => self.tool(event),
            Notification::System(SystemEvent::Notice { text, .. }) => {
                self.flush();
                output::notice(text);
            }
            Notification::System(SystemEvent::ServiceRestarting { service, reason, .. }) => {
                output::notice(&format!("the {service} service is restarting: {reason}"));
            }
            _ => {}
        }
    }

    pub(super) fn finish(&mut self) {
        self.reasoning.fold();
        self.flush();
        output::clear_status();
    }

    fn agent(&mut self, event: &AgentEvent) {
        self.progress.show_agent(event, self.model.as_ref());
        if let AgentEvent::TurnStarted { agent, model, .. }
        | AgentEvent::SpeakerChanged { agent, model }
        | AgentEvent::ModelChanged { agent, model } = event
        {
            self.flush();
            self.reply.clear();
            self.agent = agent.clone();
            self.model = Some(model.clone());
            let agent_line = models::agent_line(agent, model);
            if agent_line != self.agent_line {
                Stderr.println(DIM, &agent_line);
                self.agent_line = agent_line;
            }
            output::status("waiting for the model");
        }
    }

    fn model(&mut self, event: &ModelEvent) {
        match event {
            ModelEvent::Text { text } => self.text(text),
            ModelEvent::Reasoning { text } => self.reasoning.push(text),
            ModelEvent::Retrying { reason, delay_millis } => {
                self.flush();
                self.reply.clear();
                let seconds = *delay_millis as f64 / 1000.0;
                output::notice(&format!("starting the reply again in {seconds:.1} s: {reason}"));
            }
            ModelEvent::TextWithdrawn => {
                self.flush();
                if self.replies == Some(ReplyMode::Streamed) && !self.reply.is_empty() {
                    Stderr.println(DIM, "(That was no part of the answer, which follows.)");
                }
                self.reply.clear();
            }
            ModelEvent::Progress { text } => output::status(text),
            ModelEvent::Question { .. }
            | ModelEvent::Answered { .. }
            | ModelEvent::Completed { .. } => {}
        }
    }

    fn text(&mut self, text: &str) {
        let text = if self.reply.is_empty() { text.trim_start() } else { text }.replace('\r', "");
        if self.replies == Some(ReplyMode::Streamed) && self.reply.is_empty() && !text.is_empty() {
            Stdout.write(&models::label(Stdout, &self.agent, &text));
        }
        self.reply.push_str(&text);
        match self.replies {
            Some(ReplyMode::Streamed) if Stdout.has_colour() => {
                Stdout.write(&self.markdown.push(&text));
            }
            Some(ReplyMode::Streamed) => Stdout.write(&Stdout.paint(PLAIN, &text)),
            _ => output::status("writing"),
        }
    }

    /// Prints the text that the renderer still holds, so that something else can follow it.
    fn flush(&mut self) {
        if self.replies == Some(ReplyMode::Streamed) {
            Stdout.write(&self.markdown.finish());
            output::end_line();
        }
    }

    fn tool(&mut self, event: &ToolEvent) {
        self.flush();
        let remark = std::mem::take(&mut self.reply);
        if self.replies == Some(ReplyMode::Buffered) && !remark.is_empty() {
            Stderr.println(PLAIN, remark.trim_end());
        }
        match event {
            ToolEvent::Phase { first, count, reason, waits } => self.phases.push(Phase {
                calls: *first..first + count,
                reason: reason.clone(),
                waits: waits.clone(),
            }),
            ToolEvent::Committed { entry } => self.entry = Some(*entry),
            ToolEvent::Started { call } => output::status(&calls::summary(call)),
            ToolEvent::Progress { done, total, message, .. } => {
                let total = total.map(|total| format!("/{total}")).unwrap_or_default();
                output::status(&format!("{done}{total} {message}"));
            }
            ToolEvent::Refused(refusal) if !self.progress.is_simulating => {
                self.report.add_refusal(refusal, self.unanswered.contains(&refusal.id))
            }
            ToolEvent::Output { text, .. } if self.is_unfolded => {
                text.lines().for_each(|line| Stderr.println(PLAIN, line))
            }
            ToolEvent::Output { id, text } => {
                self.outputs.entry(id.clone()).or_default().push(text)
            }
            ToolEvent::Log { tool, level, message, .. } => {
                Stderr.println(DIM, &format!("{tool} {level}: {}", message.trim_end()));
            }
            ToolEvent::Finished { call, result } | ToolEvent::Failed { call, result } => {
                self.ended(call, result);
            }
            ToolEvent::ApprovalRequested(approval) => {
                if let Some(worker) = self.progress.worker_of(&approval.call.id) {
                    Stderr.println(DIM, &format!("The worker {worker} needs approval."));
                }
                if !approval.changes.is_empty() {
                    self.previewed.insert(approval.call.id.clone());
                }
            }
            _ => {}
        }
    }

    fn ended(&mut self, call: &ToolCall, result: &ToolResult) {
        self.outputs.remove(&call.id).into_iter().for_each(FoldedOutput::finish);
        if self.replies.is_some() {
            let line = calls::line(Stderr, call, result);
            Stderr.line(&format!("{}{line}", self.progress.line_prefix(&call.id)));
        }
        if self.progress.is_simulating {
            return;
        }
        if !self.hide_diffs
            && !self.progress.is_previewed(result)
            && !self.previewed.contains(&call.id)
        {
            Stderr.write(&calls::changes(Stderr, result, self.replies.is_none()));
        }
        if self.replies.is_some() {
            self.report.add_call(call, result, self.progress.worker_of(&call.id));
            self.changes.extend_from_slice(&result.changes);
            output::status("working");
        }
    }
}
