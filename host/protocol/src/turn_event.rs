//! A turn as its watchers see it. This JSON is public and threads store it, so only what
//! docs/reference/api.md names gets out.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    AgentName, Event, Failure, Id, Notification, SystemEvent,
    agent::AgentEvent,
    goal::GoalEvent,
    message::{Message, calls_in},
    model::{ModelEvent, Usage},
    thread::ThreadEntry,
    tool::{ApprovalDecision, ToolEvent},
    workspace::WorkspaceEvent,
};

/// The topic of a turn's last event, whose payload is a [`TurnEnd`].
pub const TURN_ENDED: &str = "turn.ended";
/// The topic of an answer to any question, whose payload is a [`QuestionAnswer`].
pub const QUESTION_ANSWERED: &str = "question.answered";
/// The topic of the event that has a turn's message.
pub const MESSAGE_RECEIVED: &str = "workspace.message_received";

/// One thing that happened in a turn. The payload has no type, so that every release reads what
/// every other has stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnEvent {
    /// The event's id, by which an answer names its question.
    pub id: Id,
    /// What happened, as `AREA.WHAT`.
    pub topic: String,
    /// The details, which are an object.
    pub payload: Value,
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    /// The turn's entry in the undo history, if it has one.
    pub undo: Option<u64>,
    /// The answer, or why there is none.
    #[serde(flatten, with = "crate::outcome")]
    pub outcome: Result<TurnAnswer, Failure>,
}

/// The public part of an [`crate::agent::Answer`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnAnswer {
    /// The agent that spoke last.
    pub agent: AgentName,
    /// The text of the last step.
    pub text: String,
    /// The tokens used, summed over all steps and all agents.
    pub usage: Usage,
}

/// The person's answer to a question about a call, a plan or a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QuestionAnswer {
    /// The id of the event that asked.
    pub question: Id,
    /// What the person chose.
    pub decision: ApprovalDecision,
    /// With a refusal, what the person wants instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// With a yes to a form, what the person filled in. No thread stores it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<crate::form::FormContent>,
}

impl QuestionAnswer {
    fn of(event: &Event) -> Option<Self> {
        let decide = |yes| if yes { ApprovalDecision::Once } else { ApprovalDecision::Deny };
        let (decision, reason) = match &event.body {
            Notification::Tool(ToolEvent::ApprovalAnswered { decision, reason, .. }) => {
                (*decision, reason.clone())
            }
            Notification::Goal(GoalEvent::Answered { approved, reason }) => {
                (decide(*approved), reason.clone())
            }
            Notification::Model(ModelEvent::Answered { yes }) => (decide(*yes == Some(true)), None),
            _ => return None,
        };
        Some(Self { question: event.cause?, decision, reason, content: None })
    }
}

impl TurnEvent {
    /// Creates an event that was never on the bus.
    pub fn new(topic: &str, payload: impl Serialize) -> Self {
        Self { id: Id::random(), topic: topic.to_owned(), payload: json!(payload) }
    }

    /// Returns what watchers are told of an event, if anything.
    pub fn of(event: &Event) -> Option<Self> {
        let public = match &event.body {
            _ if let Some(answer) = QuestionAnswer::of(event) => {
                Self::new(QUESTION_ANSWERED, answer)
            }
            Notification::Workspace(WorkspaceEvent::TurnEnded(end)) => Self::new(TURN_ENDED, end),
            Notification::Agent(AgentEvent::EntriesStored { entries, .. }) => {
                entries.iter().find_map(Self::worker_calls)?
            }
            other => {
                let mut json = public_json(other)?;
                let payload = json["payload"].take();
                Self { id: event.id, topic: json["topic"].as_str()?.to_owned(), payload }
            }
        };
        Some(Self { id: event.id, ..public })
    }

    /// Returns the event that says whose calls are to come, if the entry is a worker's reply.
    pub fn worker_calls(entry: &ThreadEntry) -> Option<Self> {
        let ThreadEntry::Worker { call, agent, message: Message::Assistant { parts, .. } } = entry
        else {
            return None;
        };
        let calls: Vec<_> = calls_in(parts).map(|(call, _)| &call.id).collect();
        let payload = json!({"call": call, "agent": agent, "calls": calls});
        (!calls.is_empty()).then(|| Self::new("agent.worker_calls", payload))
    }
}

/// Returns a notification's `topic` and `payload`, unless it only passes between services.
pub fn public_json(notification: &Notification) -> Option<Value> {
    let is_public = match notification {
        Notification::Agent(event) => !matches!(
            event,
            AgentEvent::EntriesStored { .. } | AgentEvent::ResponseGenerated { .. }
        ),
        Notification::Goal(_) => true,
        Notification::Model(event) => {
            !matches!(event, ModelEvent::Answered { .. } | ModelEvent::Completed { .. })
        }
        Notification::System(event) => matches!(event, SystemEvent::Notice { .. }),
        Notification::Tool(event) => matches!(
            event,
            ToolEvent::Started { .. }
                | ToolEvent::Progress { .. }
                | ToolEvent::Output { .. }
                | ToolEvent::Finished { .. }
                | ToolEvent::Failed { .. }
                | ToolEvent::ApprovalRequested(_)
        ),
        Notification::Workspace(event) => matches!(event, WorkspaceEvent::MessageReceived { .. }),
        Notification::Plugin(_) | Notification::Queue(_) | Notification::Voice(_) => false,
    };
    let mut json = is_public.then(|| json!(notification))?;
    if json["payload"].is_null() {
        json["payload"] = json!({});
    }
    Some(json)
}
