//! Managing the agents' files.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{AgentName, Failure, Request, policy::AgentGrants};

/// An agent or a draft, as its file stands now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentListing {
    /// The agent's name. A draft may have the same name as an agent.
    pub name: AgentName,
    /// The state of the file, which decides whether the agent can answer.
    pub status: AgentStatus,
    /// The YAML file to edit.
    pub file: PathBuf,
    /// What is wrong with the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The contents of the version that is in use, or of the draft.
    #[serde(flatten)]
    pub profile: Option<AgentProfile>,
}

impl AgentListing {
    /// Fails for a draft or a broken agent, and says what to do about it.
    pub fn check_usable(&self) -> Result<(), Failure> {
        let name = &self.name;
        match self.status {
            AgentStatus::Ready | AgentStatus::Stale => Ok(()),
            AgentStatus::Broken => {
                Err(Failure::failed(self.problem.as_deref().unwrap_or_default()))
            }
            AgentStatus::Draft => Err(Failure::failed(format!("{name} is only a draft"))
                .hint(format!("To read it: agentos agent status {name}"))
                .hint(format!("To accept it: agentos agent load {name}"))),
        }
    }
}

/// The state of an agent's file, which decides whether it can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AgentStatus {
    /// The file is valid, and the agent answers as it stands.
    Ready,
    /// The file is broken, and the last good version answers.
    Stale,
    /// The file is broken, and there is no good version to fall back on.
    Broken,
    /// An agent wrote the file, and the person has not loaded it.
    Draft,
}

/// An agent's file, with its defaults filled in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentProfile {
    /// A one-line description, for the agents that may pass work to this one. It may be empty.
    pub description: String,
    /// The system prompt.
    pub instructions: String,
    /// The model as `PROVIDER/NAME`, or `None` for the default.
    pub model: Option<String>,
    /// The allowed tool names, plugin names or patterns with `*`. `None` allows every tool.
    pub tools: Option<Vec<String>>,
    /// The agent's limit on plugins' grants. `None` leaves each plugin all that it was granted.
    pub grants: Option<AgentGrants>,
    /// The agents that this one may hand the conversation to.
    pub handoffs: Vec<AgentName>,
    /// The agents that this one may give tasks to.
    pub workers: Vec<AgentName>,
    /// The limit on requests to the model in one turn, its workers' included.
    pub max_steps: u32,
    /// The limit on tokens in and out in one turn, cached or not. `None` is no limit.
    pub max_tokens: Option<u64>,
    /// The limit on one turn's wall-clock time, with any wait for approval. `None` is no limit.
    pub max_seconds: Option<f64>,
    /// The limit on handoffs in a turn that starts with this agent.
    pub max_handoffs: u32,
}

/// Lists every agent and draft, or only those with this name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListAgents(pub Option<AgentName>);

impl Request for ListAgents {
    type Reply = Vec<AgentListing>;
    const TOPIC: &'static str = "agent.list_requested";
}

/// Checks a definition and copies it into `agents/`. This is how a draft is accepted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoadAgent {
    /// A file, or the name of a draft, an agent or a starter agent.
    pub source: PathBuf,
    /// The name to give the agent. `None` names it after its source.
    pub name: Option<AgentName>,
    /// Overwrite a different agent that has this name.
    pub replace: bool,
}

impl Request for LoadAgent {
    type Reply = AgentListing;
    const TOPIC: &'static str = "agent.load_requested";
}

/// Deletes the draft that has this name, or else the agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoveAgent(pub AgentName);

impl Request for RemoveAgent {
    /// The file that was removed: the draft, if there was one.
    type Reply = PathBuf;
    const TOPIC: &'static str = "agent.remove_requested";
}

/// Checks a definition, and stores nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckAgent {
    /// What a failure calls the definition.
    pub source: PathBuf,
    /// The definition's YAML.
    pub text: String,
}

impl Request for CheckAgent {
    type Reply = ();
    const TOPIC: &'static str = "agent.check_requested";
}
