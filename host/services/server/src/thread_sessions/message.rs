//! A message as a client sends it.

use agentos_protocol::{
    AgentName, Failure, GoalId, Id, ThreadId,
    agent::{AgentChoice, TurnMode},
    goal::Goal,
    tool::{CallOptions, Content},
    turn_settings::TurnSettings,
    unsent::UnsentMessage,
    workspace::{MessageTarget, SendMessage},
};
use serde::Deserialize;

use crate::{MAX_IMAGES, ServerContext, wire};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MessageRequest {
    text: String,
    /// The sender's own name for the message, by which it knows it in the queue.
    pub(super) id: Option<Id>,
    agent: Option<AgentName>,
    model: Option<String>,
    /// Each image's bytes, in base64.
    #[serde(default)]
    images: Vec<String>,
    #[serde(default)]
    plan: bool,
    #[serde(default)]
    confirm_plan: bool,
    #[serde(default)]
    interactive: bool,
    #[serde(default)]
    yes: bool,
    #[serde(skip)]
    goal: Option<GoalId>,
}

impl MessageRequest {
    /// Returns the message that goes on with a goal. Its plan is shown first.
    pub(crate) fn resuming(goal: &Goal) -> Self {
        Self {
            text: goal.resume_message(),
            id: Some(Id::random()),
            confirm_plan: true,
            interactive: goal.spec.interactive,
            goal: Some(goal.id.clone()),
            ..Self::default()
        }
    }

    pub(super) fn to_unsent(&self, id: Id) -> UnsentMessage {
        UnsentMessage {
            id,
            text: self.text.clone(),
            images: self.images.clone(),
            agent: self.agent.clone(),
            plan: self.plan || self.confirm_plan,
            error: None,
        }
    }

    pub(super) fn check(&self, can_ask: bool) -> Result<(), Failure> {
        let problem = if self.text.trim().is_empty() {
            "the message has no text".to_owned()
        } else if self.images.len() > MAX_IMAGES {
            format!("the message has {} images, and the limit is {MAX_IMAGES}", self.images.len())
        } else if self.confirm_plan && !can_ask {
            "`confirm_plan` needs Socket.IO, since nobody can be asked over plain HTTP".to_owned()
        } else {
            return Ok(());
        };
        Err(wire::invalid(problem))
    }

    /// Returns the request that runs the turn. Scaling the images takes a while.
    pub(super) fn to_request(
        &self,
        server: &ServerContext,
        thread: ThreadId,
        can_ask: bool,
    ) -> Result<SendMessage, Failure> {
        let choice = AgentChoice { agent: self.agent.clone(), model: self.model.clone() };
        let workspace = server.location.workspace.clone();
        let mode = if self.plan || self.confirm_plan { TurnMode::Plan } else { TurnMode::Converse };
        Ok(SendMessage {
            target: MessageTarget { workspace, thread: Some(thread), choice },
            text: self.text.clone(),
            attachments: self.images.iter().zip(1..).map(fit_image).collect::<Result<_, _>>()?,
            mode: self.goal.clone().map_or(mode, TurnMode::Resume),
            options: CallOptions {
                interactive: self.interactive,
                ..server.options(self.yes, can_ask)
            },
            settings: TurnSettings { confirms_plan: self.confirm_plan, ..TurnSettings::default() },
        })
    }
}

fn fit_image((base64, number): (&String, usize)) -> Result<Content, Failure> {
    agentos_images::fit_base64(base64)
        .map_err(|why| wire::invalid(format!("cannot attach image {number}: {why}")))
}
