//! An agent that a program defines, and a thread of messages with it.

use agentos_protocol::{
    Failure, ThreadId,
    agent::{AgentChoice, Answer, TurnMode},
    turn_settings::{AgentFile, TurnSettings},
    workspace::{MessageTarget, ResolveLocation, SendMessage},
};
use serde_json::{Value, json};

use crate::Session;

/// An agent's name, instructions and limits.
#[derive(Clone)]
#[must_use]
pub struct Agent {
    name: String,
    /// What an agent's file would hold.
    definition: Value,
}

impl Agent {
    /// Creates an agent that may use every tool, with this system prompt.
    pub fn new(name: &str, instructions: &str) -> Self {
        Self { name: name.into(), definition: json!({"instructions": instructions}) }
    }

    /// Limits the agent to these tools, plugins or patterns with `*`.
    pub fn tools<'a>(self, tools: impl IntoIterator<Item = &'a str>) -> Self {
        self.set("tools", tools.into_iter().collect::<Value>())
    }

    /// Sets any key of an agent's file, such as `max_steps`, `model` or `grants`.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.definition[key] = value.into();
        self
    }

    fn file(&self) -> Result<AgentFile, Failure> {
        let path = format!("the agent {}", self.name).into();
        Ok(AgentFile { name: self.name.parse()?, path, text: format!("{:#}", self.definition) })
    }
}

/// A thread with one agent, which remembers the earlier messages.
pub struct Conversation {
    session: Session,
    agent: Option<Agent>,
    thread: Option<ThreadId>,
}

impl Conversation {
    pub(crate) fn new(session: &Session, agent: Option<Agent>) -> Self {
        Self { session: session.clone(), agent, thread: None }
    }

    /// Has the agent work on a message, a step at a time, until it answers.
    pub async fn send(&mut self, message: &str) -> Result<Answer, Failure> {
        self.turn(message, TurnMode::Converse).await
    }

    /// Has the agent plan the steps to a goal. They are simulated, run, and then judged.
    pub async fn plan(&mut self, goal: &str) -> Result<Answer, Failure> {
        self.turn(goal, TurnMode::Plan).await
    }

    async fn turn(&mut self, text: &str, mode: TurnMode) -> Result<Answer, Failure> {
        let options = self.session.options()?;
        let agent_file = self.agent.as_ref().map(Agent::file).transpose()?;
        let folder = options.folder.clone();
        let location = self.session.request(ResolveLocation { folder, named: true }).await?;
        let message = SendMessage {
            target: MessageTarget {
                workspace: location.workspace,
                thread: self.thread.clone(),
                choice: AgentChoice::default(),
            },
            text: text.into(),
            attachments: Vec::new(),
            mode,
            options,
            settings: TurnSettings { agent_file, ..TurnSettings::default() },
        };
        let turn = self.session.request(message).await?;
        self.thread = Some(turn.thread);
        turn.outcome
    }
}
