//! What a front end sets for one turn, over and above the agent's file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::AgentName;

/// The settings of one turn. None of them is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnSettings {
    /// The agent that answers, in place of the thread's.
    pub agent_file: Option<AgentFile>,
    /// More of the system prompt, for every agent of the turn.
    pub instructions: Option<String>,
    /// The tools that the turn is limited to, in the form of an agent's `tools`.
    pub tools: Option<Vec<String>>,
    /// The bounds on the whole turn. Each takes the place of the answering agent's own.
    pub budget: BudgetLimits,
    /// The JSON Schema that the answer must match.
    pub schema: Option<Value>,
    /// The turn leaves no thread and no memory, and plugins are not told of it.
    pub is_ephemeral: bool,
    /// A plan waits for the answer to a [`crate::goal::GoalEvent::Proposed`] before it acts.
    pub confirms_plan: bool,
}

/// An agent that is not in the home. It is read once, so it cannot rewrite its own limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentFile {
    /// The name that its replies carry.
    pub name: AgentName,
    /// The file's path, for errors.
    pub path: PathBuf,
    /// The file's YAML.
    pub text: String,
}

/// What may be spent. `None` sets no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BudgetLimits {
    /// The limit on replies of the model.
    pub steps: Option<u32>,
    /// The limit on tokens, in and out.
    pub tokens: Option<u64>,
    /// The time after which no request to the model starts.
    pub seconds: Option<f64>,
}
