//! Goals, the plans made for them, and the planner's notifications.

use std::{fmt, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentName, Code, Failure, GoalId, Request, ThreadId, ToolName, WorkspaceName};

/// Something that was asked for, and all that has been planned and done about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// The goal's id, which is unique in the home and so needs no workspace beside it.
    pub id: GoalId,
    /// The goal's status, which decides whether it can be resumed.
    pub status: GoalStatus,
    /// The time of the last line in the goal's file.
    pub updated: Timestamp,
    /// What was asked, which is fixed when the goal is made.
    #[serde(flatten)]
    pub spec: GoalSpec,
    /// The plans made so far, oldest first.
    pub plans: Vec<Plan>,
    /// Why the goal's last run stopped short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

impl Goal {
    /// Returns the message that opens the turn in which the goal is resumed.
    pub fn resume_message(&self) -> String {
        format!("@{} Go on with this goal: {}", self.spec.agent, self.spec.text)
    }

    /// Fails, and says why, if the goal is running, done or cancelled, or was a dry run.
    pub fn check_resumable(&self) -> Result<(), Failure> {
        let why_not = match self.status {
            GoalStatus::Running => "another process is working on it",
            GoalStatus::Done => "it is done",
            GoalStatus::Cancelled => "it was cancelled",
            _ if self.spec.dry_run => "it was a dry run, whose changes are gone",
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
    /// The goal's only owner.
    pub agent: AgentName,
    /// The workspace that lists the goal.
    pub workspace: WorkspaceName,
    /// The thread that the goal was asked in.
    pub thread: ThreadId,
    /// The working folder.
    pub folder: PathBuf,
    /// The goal's changes were only staged, so it cannot be resumed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// The goal was started with `--interactive`, which then holds whenever it is resumed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interactive: bool,
}

/// How far a goal has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GoalStatus {
    /// The goal has a plan, and nothing has run.
    Planned,
    /// Some process is working on the goal now.
    Running,
    /// Ctrl-C or a crash stopped the goal.
    Interrupted,
    /// The goal stopped short of being met, and can be resumed.
    Failed,
    /// The goal was judged to be met.
    Done,
    /// The person gave up the goal, for good.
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
    /// The steps, in the order that they run. Empty if none is needed.
    pub steps: Vec<Step>,
    /// Why the steps that have no result were not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected: Option<String>,
    /// A result for each step that has ended or was interrupted, in order.
    pub results: Vec<StepResult>,
    /// The step after those with a result is under way, or waits for approval.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub running: bool,
    /// How many of the last `results` only stand in for steps that have begun and not ended.
    #[serde(skip)]
    pub under_way: usize,
    /// The verdict, or `None` until the plan's results have been judged.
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
    /// Whether the result is partial or altered. `None` in a result from 0.1.0, which did not store that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub truncated: Option<bool>,
}

/// One call in a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The tool's name, as the model wrote it.
    pub tool: ToolName,
    /// The call's arguments. In a string, `{{stepN}}` stands for the text of an earlier step's
    /// result, and `{{stepN.a.b}}` for a field of its data, or else of the JSON in its text.
    pub arguments: Value,
    /// The model's reason for the step, which may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub why: String,
}

/// Returns a numbered line for each step, with its reason under it.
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

/// Lists a workspace's goals, most recently updated first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListGoals {
    /// The workspace whose goals are listed.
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

/// Cancels a goal, stops the process that is working on it, and waits for that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CancelGoal(pub GoalId);

impl Request for CancelGoal {
    type Reply = Goal;
    const TOPIC: &'static str = "agent.goal_cancel_requested";
}

/// The planner's notifications about a running goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum GoalEvent {
    /// Work on a goal has begun, or has been resumed.
    #[serde(rename = "goal.started")]
    Started {
        /// The id to resume or cancel the goal by.
        goal: GoalId,
    },
    /// The model has made a plan, none of which has run yet.
    #[serde(rename = "goal.planned")]
    Planned {
        /// The plan's steps. Empty if none is needed.
        steps: Vec<Step>,
    },
    /// The calls from here to the next of these events change nothing.
    #[serde(rename = "goal.simulating")]
    Simulating,
    /// The plan was turned down before it ran.
    #[serde(rename = "goal.plan_rejected")]
    Rejected {
        /// Why the plan was turned down, which [`Plan::rejected`] keeps.
        reason: String,
    },
    /// A question: the plan has passed its simulation, and waits for [`Self::Answered`].
    #[serde(rename = "goal.proposed")]
    Proposed {
        /// What the simulation changed.
        changes: Vec<crate::change::FileChange>,
        /// The number, from 1, of the first step that could not be simulated.
        unsimulated: Option<usize>,
    },
    /// A front end's answer to a [`Self::Proposed`].
    #[serde(rename = "goal.answered")]
    Answered {
        /// The plan may run.
        approved: bool,
        /// What the person wants instead, from which the model plans again.
        reason: Option<String>,
    },
    /// The plan has passed its simulation, and now runs for real.
    #[serde(rename = "goal.executing")]
    Executing {
        /// The number, from 1, of a step that acts outside, where the simulation had to end. `None`
        /// if it did not end early.
        unsimulated: Option<usize>,
    },
    /// The model has weighed the results against the goal.
    #[serde(rename = "goal.judged")]
    Judged(Verdict),
}
