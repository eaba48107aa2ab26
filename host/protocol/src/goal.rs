//! Goals, the plans made for them, and the planner's notifications.

use std::{fmt, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentName, Code, Failure, GoalId, Request, ThreadId, ToolName, WorkspaceName};

/// Something that was asked for, and all that has been planned and done about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// Unique in the home, so it needs no workspace beside it.
    pub id: GoalId,
    /// Decides whether it can be resumed.
    pub status: GoalStatus,
    /// The time of the last line in its file.
    pub updated: Timestamp,
    /// Fixed when the goal is made.
    #[serde(flatten)]
    pub brief: GoalSpec,
    /// Oldest first.
    pub plans: Vec<Plan>,
    /// Why its last run stopped short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

impl Goal {
    /// Fails, and says why, if it is running, done or cancelled, or was a dry run.
    pub fn check_resumable(&self) -> Result<(), Failure> {
        let why_not = match self.status {
            GoalStatus::Running => "another process is working on it",
            GoalStatus::Done => "it is done",
            GoalStatus::Cancelled => "it was cancelled",
            _ if self.brief.dry_run => "it was a dry run, whose changes are gone",
            GoalStatus::Planned | GoalStatus::Interrupted | GoalStatus::Failed => return Ok(()),
        };
        Err(Failure::new(Code::CONFLICT, format!("goal {} cannot be resumed: {why_not}", self.id)))
    }
}

/// What was asked, and where. Goals' files store this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GoalSpec {
    /// The goal in the person's words.
    pub text: String,
    /// Its one owner.
    pub agent: AgentName,
    /// The one that lists it.
    pub workspace: WorkspaceName,
    /// The one that it was asked in.
    pub thread: ThreadId,
    /// The working folder.
    pub folder: PathBuf,
    /// Its changes were only staged, so it cannot be resumed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// It was started with `--interactive`, which then holds whenever it is resumed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interactive: bool,
}

/// How far a goal has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GoalStatus {
    /// It has a plan, and nothing has run.
    Planned,
    /// Some process is working on it now.
    Running,
    /// Stopped by Ctrl-C or a crash.
    Interrupted,
    /// It stopped short of being met, and can be resumed.
    Failed,
    /// It was judged to be met.
    Done,
    /// The person gave it up, for good.
    Cancelled,
}

impl fmt::Display for GoalStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One attempt at a goal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// In the order that they run. Empty if none is needed.
    pub steps: Vec<Step>,
    /// Why the steps that have no result were not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected: Option<String>,
    /// One for each step that was really started, in order.
    pub results: Vec<StepResult>,
    /// `None` until its results have been judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

/// How one step of a plan ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepResult {
    /// What the step's call returned, or why it failed.
    #[serde(flatten, with = "crate::outcome")]
    pub outcome: Result<StepOutput, Failure>,
}

/// What a step returned, which later steps can use. Goals' files store this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepOutput {
    /// The result as a model reads it.
    pub text: String,
    /// The result for code, if the tool gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

/// One call in a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// As the model wrote it.
    pub tool: ToolName,
    /// A text in them may hold `{{stepN}}`, for the result of an earlier step.
    pub arguments: Value,
    /// The model's reason for it, which may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub why: String,
}

/// A numbered line for each step, with its reason under it.
pub fn outline(steps: &[Step]) -> String {
    let line = |(index, Step { tool, arguments, why }): (usize, &Step)| {
        let why = why.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("{}. {tool} {arguments}\n   {why}", index + 1).trim_end().to_owned()
    };
    match steps {
        [] => "No step is needed.".to_owned(),
        _ => steps.iter().enumerate().map(line).collect::<Vec<_>>().join("\n"),
    }
}

/// The model's judgement of what a plan achieved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Nothing that the goal asks for is missing.
    pub met: bool,
    /// The answer for the person, or else what is still missing.
    pub text: String,
}

/// Most recently updated first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListGoals {
    /// Goals of other workspaces are left out.
    pub workspace: WorkspaceName,
}

impl Request for ListGoals {
    type Reply = Vec<Goal>;
    const TOPIC: &'static str = "agent.goal_list_requested";
}

/// Finds a goal by its id, in whichever workspace it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadGoal(pub GoalId);

impl Request for ReadGoal {
    type Reply = Goal;
    const TOPIC: &'static str = "agent.goal_requested";
}

/// Also stops the process that is working on it, and waits for that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CancelGoal(pub GoalId);

impl Request for CancelGoal {
    type Reply = Goal;
    const TOPIC: &'static str = "agent.goal_cancel_requested";
}

/// What the planner tells of a goal as it goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum GoalEvent {
    /// Work on a goal has begun, or has been resumed.
    #[serde(rename = "goal.started")]
    Started {
        /// What to resume or cancel it by.
        goal: GoalId,
    },
    /// The model has made a plan, none of which has run yet.
    #[serde(rename = "goal.planned")]
    Planned {
        /// Empty if none is needed.
        steps: Vec<Step>,
    },
    /// The calls from here to the next of these events change nothing.
    #[serde(rename = "goal.simulating")]
    Simulating,
    /// The plan was turned down before it ran.
    #[serde(rename = "goal.plan_rejected")]
    Rejected {
        /// As in [`Plan::rejected`].
        reason: String,
    },
    /// `unsimulated` is the number of a step that acts outside, where the simulation had to end.
    #[serde(rename = "goal.executing")]
    Executing {
        /// Counted from 1. `None` if the simulation did not have to end early.
        unsimulated: Option<usize>,
    },
    /// The model has weighed the results against the goal.
    #[serde(rename = "goal.judged")]
    Judged(Verdict),
}
