//! What `run` and `chat` share: where messages go, and sending one.

use agentos_bus::Context;
use agentos_protocol::{
    AgentName, Failure, GoalId, ThreadId,
    agent::{AgentChoice, AgentInfo, Answer, TurnMode},
    change::FileChange,
    history::DryRunChanges,
    tool::CallOptions,
    voice::{AnswerAloud, Transcript},
    workspace::{FindRecipient, LatestThread, MessageTarget, SendMessage, TurnResult},
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    arguments::ConversationFlags,
    follow::View,
    host::Host,
    output::{self, DIM, Stream::Stderr},
    render::{diff, models},
};

pub(super) struct Conversation {
    pub(super) address: MessageTarget,
    pub(super) options: CallOptions,
    /// The last that the person named. The thread keeps it from then on, unless it hands off.
    named: Option<AgentName>,
    goal: Option<GoalId>,
}

impl Conversation {
    pub(super) fn new(address: MessageTarget, options: CallOptions) -> Self {
        Self { address, options, named: None, goal: None }
    }

    pub(super) async fn open(
        host: &mut Host,
        ConversationFlags { agent, model, mut thread, resume, calls }: ConversationFlags,
        stdin_is_data: bool,
    ) -> Result<Self, Failure> {
        let place = host.place().await?;
        let options = host.call_options(&place, calls, stdin_is_data);
        let workspace = place.workspace.clone();
        if resume {
            thread = Some(host.request(LatestThread { place }).await?);
        }
        let choice = AgentChoice { agent, model };
        Ok(Self::new(MessageTarget { workspace, thread, choice }, options))
    }

    /// The next message starts a thread.
    pub(super) fn start_again(&mut self) {
        let MessageTarget { thread, choice, .. } = &mut self.address;
        (*thread, choice.agent) = (None, choice.agent.take().or(self.named.take()));
    }

    /// Who would answer, at this conversation's address or another.
    pub(super) async fn recipient(
        &self,
        host: &mut Host,
        address: &MessageTarget,
    ) -> Result<AgentInfo, Failure> {
        host.request(FindRecipient(address.clone(), self.options.approvals)).await
    }

    pub(super) async fn send(
        &mut self,
        host: &mut Host,
        text: String,
        approach: TurnMode,
        view: &mut View,
    ) -> Result<Answer, Failure> {
        let turn = host.follow(self.message(text, approach), view).await?;
        self.conclude(host, turn, view)
    }

    /// `context` is the scope in which it was heard.
    pub(super) async fn send_spoken(
        &mut self,
        host: &mut Host,
        (Transcript { text, speaker }, context): (Transcript, Context),
        view: &mut View,
    ) -> Result<Answer, Failure> {
        let mut message = self.message(text, TurnMode::Converse);
        message.options.speaker = Some(speaker);
        let turn = host.follow_in(&context, AnswerAloud(message), view).await?;
        self.conclude(host, turn, view)
    }

    fn message(&self, text: String, approach: TurnMode) -> SendMessage {
        SendMessage { address: self.address.clone(), text, approach, options: self.options.clone() }
    }

    fn conclude(&mut self, host: &Host, turn: TurnResult, view: &View) -> Result<Answer, Failure> {
        (self.address.thread, self.goal) = (Some(turn.thread), view.goal.clone());
        self.named = self.address.choice.agent.take().or(self.named.take());
        if let (Ok(answer), Some(model), false) = (&turn.outcome, &view.model, host.globals.json) {
            Stderr.say(DIM, &models::receipt(model, answer.usage));
        }
        turn.outcome
    }

    /// `None` unless this is a dry run.
    pub(super) async fn staged(&self, host: &mut Host) -> Result<Option<Vec<FileChange>>, Failure> {
        let Some(dry_run) = self.options.dry_run else { return Ok(None) };
        host.request(DryRunChanges { dry_run, folder: self.options.folder.clone() }).await.map(Some)
    }

    pub(super) async fn print_json(
        &self,
        host: &mut Host,
        outcome: &Result<Answer, Failure>,
        heard: Option<&Transcript>,
    ) -> Result<(), Failure> {
        #[derive(Serialize)]
        struct Line<'a> {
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

        output::json(&Line {
            ok: outcome.is_ok(),
            thread: self.address.thread.as_ref(),
            goal: self.goal.as_ref(),
            answer: outcome.as_ref().ok(),
            error: outcome.as_ref().err(),
            diff: self.staged(host).await?.as_deref().map(diff::patch),
            heard: heard.map(|Transcript { text, speaker }| {
                json!({"text": text, "speaker": speaker.name, "confidence": speaker.confidence})
            }),
        })
    }
}
