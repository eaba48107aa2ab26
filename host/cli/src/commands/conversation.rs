//! What `run` and `chat` share: where messages go, and sending one.

use agentos_bus::Context;
use agentos_protocol::{
    AgentName, Failure, GoalId, ThreadId,
    agent::{AgentChoice, AgentInfo, Answer, TurnMode},
    change::FileChange,
    history::DryRunChanges,
    tool::{CallOptions, Content},
    voice::{AnswerAloud, Transcript},
    workspace::{FindRecipient, LatestThread, MessageTarget, SendMessage, TurnResult},
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    app::App,
    arguments::ConversationFlags,
    follow::EventView,
    output::{self, DIM, Stream::Stderr},
    render::{diff, models},
};

pub(super) struct Conversation {
    pub(super) target: MessageTarget,
    pub(super) options: CallOptions,
    /// The images that go with the next message.
    pub(super) attachments: Vec<Content>,
    /// The last agent that the person named. The thread keeps it from then on, unless it hands off.
    named_agent: Option<AgentName>,
    goal: Option<GoalId>,
}

impl Conversation {
    pub(super) fn new(target: MessageTarget, options: CallOptions) -> Self {
        Self { target, options, attachments: Vec::new(), named_agent: None, goal: None }
    }

    pub(super) async fn open(
        app: &mut App,
        ConversationFlags { agent, model, mut thread, resume, calls }: ConversationFlags,
        stdin_is_data: bool,
    ) -> Result<Self, Failure> {
        let location = app.location().await?;
        let options = app.call_options(&location, calls, stdin_is_data);
        let workspace = location.workspace.clone();
        if resume {
            thread = Some(app.request(LatestThread { location }).await?);
        }
        let choice = AgentChoice { agent, model };
        Ok(Self::new(MessageTarget { workspace, thread, choice }, options))
    }

    /// Makes the next message start a thread.
    pub(super) fn start_new_thread(&mut self) {
        let MessageTarget { thread, choice, .. } = &mut self.target;
        *thread = None;
        choice.agent = choice.agent.take().or(self.named_agent.take());
    }

    /// Returns who would answer, at this conversation's target or another.
    pub(super) async fn recipient(
        &self,
        app: &mut App,
        target: &MessageTarget,
    ) -> Result<AgentInfo, Failure> {
        app.request(FindRecipient(target.clone(), self.options.approvals)).await
    }

    pub(super) async fn send(
        &mut self,
        app: &mut App,
        text: String,
        mode: TurnMode,
        view: &mut EventView,
    ) -> Result<Answer, Failure> {
        let turn = app.follow(self.message(text, mode), view).await?;
        self.finish_turn(app, turn, view)
    }

    /// Sends an utterance. `context` is the scope in which it was heard.
    pub(super) async fn send_spoken(
        &mut self,
        app: &mut App,
        (Transcript { text, speaker }, context): (Transcript, Context),
        view: &mut EventView,
    ) -> Result<Answer, Failure> {
        let mut message = self.message(text, TurnMode::Converse);
        message.options.speaker = Some(speaker);
        let turn = app.follow_in(&context, AnswerAloud(message), view).await?;
        self.finish_turn(app, turn, view)
    }

    fn message(&mut self, text: String, mode: TurnMode) -> SendMessage {
        let attachments = std::mem::take(&mut self.attachments);
        SendMessage {
            target: self.target.clone(),
            text,
            attachments,
            mode,
            options: self.options.clone(),
        }
    }

    fn finish_turn(
        &mut self,
        app: &App,
        turn: TurnResult,
        view: &EventView,
    ) -> Result<Answer, Failure> {
        self.target.thread = Some(turn.thread);
        self.goal = view.goal.clone();
        self.named_agent = self.target.choice.agent.take().or(self.named_agent.take());
        if let (Ok(answer), Some(model), false) = (&turn.outcome, &view.model, app.globals.json) {
            Stderr.println(DIM, &models::usage_line(model, answer.usage));
        }
        turn.outcome
    }

    /// Returns what the dry run has staged, or `None` if this is no dry run.
    pub(super) async fn staged(&self, app: &mut App) -> Result<Option<Vec<FileChange>>, Failure> {
        let Some(dry_run) = self.options.dry_run else { return Ok(None) };
        app.request(DryRunChanges { dry_run, folder: self.options.folder.clone() }).await.map(Some)
    }

    pub(super) async fn print_json(
        &self,
        app: &mut App,
        outcome: &Result<Answer, Failure>,
        transcript: Option<&Transcript>,
    ) -> Result<(), Failure> {
        #[derive(Serialize)]
        struct JsonLine<'a> {
            ok: bool,
            thread: Option<&'a ThreadId>,
            #[serde(skip_serializing_if = "Option::is_none")]
            goal: Option<&'a GoalId>,
            #[serde(flatten)]
            answer: Option<&'a Answer>,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<&'a Failure>,
            #[serde(skip_serializing_if = "Option::is_none")]
            diff: Option<String>,
            #[serde(skip_serializing_if = "Option::is_none")]
            heard: Option<Value>,
        }

        output::json(&JsonLine {
            ok: outcome.is_ok(),
            thread: self.target.thread.as_ref(),
            goal: self.goal.as_ref(),
            answer: outcome.as_ref().ok(),
            error: outcome.as_ref().err(),
            diff: self.staged(app).await?.as_deref().map(diff::patch),
            heard: transcript.map(|Transcript { text, speaker }| {
                json!({"text": text, "speaker": speaker.name, "confidence": speaker.confidence})
            }),
        })
    }
}
