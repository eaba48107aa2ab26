//! What is remembered of past runs.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AgentName, GoalId, Id, Request, ThreadId, WorkspaceName, goal::Step};

/// One turn, with its long texts cut short. The memory's files store this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    /// The run's id, which ties it to its reflection, stored later.
    pub id: Id,
    /// The time at which the run ended.
    pub time: Timestamp,
    /// The agent that spoke last.
    pub agent: AgentName,
    /// The thread that has the whole texts.
    pub thread: ThreadId,
    /// The working folder.
    pub folder: String,
    /// What was asked, whether or not it was planned.
    pub goal: String,
    /// The goal's id, if the run was planned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub goal_id: Option<GoalId>,
    /// The last plan, if the run was planned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<Step>,
    /// The run's calls in order, or only the last of them if there were many.
    #[serde(default)]
    pub results: Vec<CallSummary>,
    /// The run ended with an answer.
    pub ok: bool,
    /// The answer, or why there was none.
    pub outcome: String,
    /// Why plans were rejected or fell short.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub feedback: Vec<String>,
    /// The lesson that the model drew from the run, if it was asked for one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reflection: Option<String>,
}

/// Formats the run for a person or a model to read.
impl fmt::Display for RunRecord {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut field = |name: &str, text: &str| {
            writeln!(formatter, "{name}: {}", text.trim().replace('\n', "\n  "))
        };
        field("Goal", &self.goal)?;
        for CallSummary { call, ok, text } in &self.results {
            let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
            field(if *ok { "Called" } else { "Failed" }, &format!("{call} → {text}"))?;
        }
        self.feedback.iter().try_for_each(|text| field("Feedback", text))?;
        field(if self.ok { "Answer" } else { "Stopped" }, &self.outcome)?;
        self.reflection.iter().try_for_each(|text| field("Reflection", text))
    }
}

/// One call of a run, cut short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallSummary {
    /// The tool and its arguments.
    pub call: String,
    /// The call did not fail.
    pub ok: bool,
    /// The call's result, or the message of its failure.
    pub text: String,
}

/// Searches past runs, best match first. With no words, the newest come first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueryMemory {
    /// The workspace whose memory is searched.
    pub workspace: WorkspaceName,
    /// The words to look for.
    pub text: String,
    /// The maximum number of runs in the reply.
    pub limit: usize,
}

impl Request for QueryMemory {
    type Reply = Vec<RunRecord>;
    const TOPIC: &'static str = "agent.memory_requested";
}
