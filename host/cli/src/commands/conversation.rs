//! What `run` and `chat` share: where messages go, and sending one.

use std::path::PathBuf;

use agentos_bus::Context;
use agentos_protocol::{
    AgentName, Failure, GoalId, ThreadId,
    agent::{AgentChoice, AgentInfo, Answer, TurnMode},
    attachment::short_path,
    change::FileChange,
    history::DryRunChanges,
    thread_actions::ThreadRef,
    tool::{CallOptions, Content},
    turn_settings::TurnSettings,
    voice::{AnswerAloud, Transcript},
    workspace::{FindRecipient, LatestThread, MessageTarget, SendMessage, TurnResult},
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    app::App,
    arguments::ConversationFlags,
    attachment,
    follow::{EventView, TurnReport},
    output::{DIM, Stream::Stderr},
    render::{diff, models},
};

pub(super) struct Conversation {
    pub(super) target: MessageTarget,
    pub(super) options: CallOptions,
    pub(super) settings: TurnSettings,
    /// The images and texts that go with the next message.
    pub(super) attachments: Vec<Content>,
    /// The last agent that the person named. The thread keeps it from then on, unless it hands off.
    named_agent: Option<AgentName>,
    goal: Option<GoalId>,
}

impl Conversation {
    pub(super) fn new(target: MessageTarget, options: CallOptions) -> Self {
        Self {
            target,
            options,
            settings: TurnSettings::default(),
            attachments: Vec::new(),
            named_agent: None,
            goal: None,
        }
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

    /// Goes on with another thread, which has its own agents and model.
    pub(super) fn switch_to(&mut self, thread: ThreadId) {
        self.target.thread = Some(thread);
        self.target.choice = AgentChoice::default();
        self.named_agent = None;
    }

    pub(super) fn thread(&self) -> Option<ThreadRef> {
        let MessageTarget { workspace, thread, .. } = self.target.clone();
        Some(ThreadRef { workspace, thread: thread? })
    }

    /// Reads files for the next message. With `is_approved`, one that is outside the working folder
    /// does not ask.
    pub(super) async fn attach(
        &mut self,
        app: &mut App,
        paths: &[PathBuf],
        is_approved: bool,
    ) -> Result<(), Failure> {
        let mut options = self.options.clone();
        let inside = |path: &PathBuf| short_path(path, &options.folder).to_owned();
        let paths: Vec<_> = paths.iter().map(inside).collect();
        if is_approved {
            options
                .allowed
                .read
                .extend(paths.iter().filter_map(|it| options.folder.join(it).canonicalize().ok()));
        }
        self.attachments.extend(attachment::read_with_tools(app, &paths, options).await?);
        Ok(())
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
            settings: self.settings.clone(),
        }
    }

    fn finish_turn(
        &mut self,
        app: &App,
        turn: TurnResult,
        view: &EventView,
    ) -> Result<Answer, Failure> {
        self.target.thread = Some(turn.thread).filter(|_| !self.settings.is_ephemeral);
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

    pub(super) async fn to_json<'a>(
        &'a self,
        app: &mut App,
        outcome: &'a Result<Answer, Failure>,
        view: &'a EventView,
        transcript: Option<&Transcript>,
    ) -> Result<TurnJson<'a>, Failure> {
        let error = outcome.as_ref().err().cloned().or(view.report.check_approvals().err());
        Ok(TurnJson {
            ok: error.is_none(),
            thread: self.target.thread.as_ref(),
            goal: self.goal.as_ref(),
            answer: outcome.as_ref().ok(),
            error,
            report: &view.report,
            undo: view.entry,
            diff: self.staged(app).await?.as_deref().map(diff::patch),
            heard: transcript.map(|Transcript { text, speaker }| {
                json!({"text": text, "speaker": speaker.name, "confidence": speaker.confidence})
            }),
        })
    }
}

/// A turn's line of `--json`.
#[derive(Serialize)]
pub(super) struct TurnJson<'a> {
    ok: bool,
    thread: Option<&'a ThreadId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<&'a GoalId>,
    #[serde(flatten)]
    answer: Option<&'a Answer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
    #[serde(flatten)]
    report: &'a TurnReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    undo: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    heard: Option<Value>,
}

impl TurnJson<'_> {
    pub(super) fn never_sent(failure: &Failure) -> Self {
        static EMPTY: TurnReport = TurnReport::EMPTY;
        let error = Some(failure.clone());
        Self {
            ok: false,
            thread: None,
            goal: None,
            answer: None,
            error,
            report: &EMPTY,
            undo: None,
            diff: None,
            heard: None,
        }
    }
}
