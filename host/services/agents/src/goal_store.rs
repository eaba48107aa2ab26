//! `goals/ID.jsonl`: all that happened to a goal, a line each.
//!
//! The process that works on a goal holds its lock, so one that says `running` and is not locked
//! was interrupted.

use std::{cmp::Reverse, path::PathBuf, time::Duration};

use agentos_home::Home;
use agentos_protocol::{
    Code, Failure, GoalId, WorkspaceName,
    goal::{Goal, GoalSpec, GoalStatus, Plan, Step, StepOutput, StepResult, Verdict},
    thread_actions::ThreadRef,
};
use agentos_storage::{Lock, files, jsonl};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::blocking;

/// Another process holds the lock for an instant when it only looks at a goal.
const READER_LOCK_TIMEOUT: Duration = Duration::from_millis(200);
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// One line of a goal's file. Every release must go on reading every line ever written.
#[derive(Serialize, Deserialize)]
struct GoalLine {
    time: Timestamp,
    #[serde(flatten)]
    entry: GoalEntry,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub(crate) enum GoalEntry {
    /// The first line.
    Goal(GoalSpec),
    Status {
        status: GoalStatus,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<Failure>,
    },
    Plan {
        steps: Vec<Step>,
    },
    Rejected {
        reason: String,
    },
    /// The plan's next step is about to run, with this many more beside it.
    Step {
        #[serde(default)]
        more: usize,
    },
    Result(StepOutput),
    Error(Failure),
    /// The step was not allowed, so it is the next one again. After this or an error, the steps that
    /// began beside it have not run.
    Refused,
    Verdict(Verdict),
    #[serde(other)]
    Unknown,
}

#[derive(Clone)]
pub(crate) struct GoalStore {
    folder: PathBuf,
}

/// A goal that this process is working on.
pub(crate) struct LockedGoal {
    pub(crate) goal: Goal,
    goals: GoalStore,
    _lock: Lock,
}

impl GoalStore {
    pub(crate) fn new(home: &Home) -> Self {
        Self { folder: home.goals() }
    }

    pub(crate) async fn create(self, spec: GoalSpec) -> Result<LockedGoal, Failure> {
        blocking(move || {
            let id = GoalId::random();
            let _lock = Lock::acquire(&self.lock_file(&id))?;
            self.append(&id, GoalEntry::Goal(spec))?;
            files::sync_parent(&self.file(&id))?;
            Ok(LockedGoal { goal: self.replay(id)?, goals: self, _lock })
        })
        .await
    }

    pub(crate) async fn resume(self, id: GoalId) -> Result<LockedGoal, Failure> {
        blocking(move || {
            self.replay(id.clone())?;
            let lock =
                Lock::acquire_while(&self.lock_file(&id), |waited| waited < READER_LOCK_TIMEOUT)?;
            let busy = || Failure::new(Code::CONFLICT, format!("another process has goal {id}"));
            let _lock = lock.ok_or_else(busy)?;
            let goal = self.read_with_lock(id)?;
            goal.check_resumable()?;
            Ok(LockedGoal { goal, goals: self, _lock })
        })
        .await
    }

    pub(crate) fn read(&self, id: GoalId) -> Result<Goal, Failure> {
        let mut goal = self.replay(id)?;
        if goal.status != GoalStatus::Running {
            return Ok(goal);
        }
        let Some(_lock) = Lock::try_acquire(&self.lock_file(&goal.id))? else {
            // What stands for a running step's result holds only if its process dies.
            goal.plans.iter_mut().filter(|it| it.running).for_each(|it| _ = drop_stand_ins(it));
            return Ok(goal);
        };
        // It may have ended properly in the meantime.
        self.read_with_lock(goal.id)
    }

    /// Reads a goal whose lock the caller holds, so that no other process can be running it.
    fn read_with_lock(&self, id: GoalId) -> Result<Goal, Failure> {
        let mut goal = self.replay(id)?;
        goal.plans.iter_mut().for_each(|plan| plan.running = false);
        let status = Some(goal.status).filter(|status| *status != GoalStatus::Running);
        Ok(Goal { status: status.unwrap_or(GoalStatus::Interrupted), ..goal })
    }

    /// Lists a workspace's goals. One damaged file is reported, and hides no other goal.
    pub(crate) fn list(
        &self,
        workspace: &WorkspaceName,
        report: impl Fn(Failure),
    ) -> Result<Vec<Goal>, Failure> {
        let id = |it: &PathBuf| it.file_name()?.to_str()?.strip_suffix(".jsonl")?.parse().ok();
        let paths = files::entries(&self.folder)?;
        let goals =
            paths.iter().filter_map(id).filter_map(|id| self.read(id).map_err(&report).ok());
        let mut goals: Vec<_> = goals.filter(|goal| goal.spec.workspace == *workspace).collect();
        goals.sort_by_key(|goal| Reverse(goal.updated));
        Ok(goals)
    }

    pub(crate) fn cancel(&self, id: GoalId) -> Result<Goal, Failure> {
        if !matches!(self.replay(id.clone())?.status, GoalStatus::Done | GoalStatus::Cancelled) {
            self.append(&id, GoalEntry::Status { status: GoalStatus::Cancelled, error: None })?;
        }
        let lock = Lock::acquire_while(&self.lock_file(&id), |waited| waited < STOP_TIMEOUT)?;
        match self.replay(id.clone())? {
            Goal { status: GoalStatus::Done, .. } => {
                Err(Failure::new(Code::CONFLICT, format!("goal {id} is already done"))
                    .hint("To take back its changes: agentos history, and agentos undo ID"))
            }
            _ if lock.is_none() => Err(Failure::new(
                Code::TIMEOUT,
                format!("goal {id} is cancelled, but its process has not stopped yet"),
            )),
            goal => Ok(goal),
        }
    }

    pub(crate) fn delete_those_of(&self, target: &ThreadRef) -> Result<(), Failure> {
        let goals = self.list(&target.workspace, drop)?;
        let mut own = goals.iter().filter(|goal| goal.spec.thread == target.thread);
        own.try_for_each(|goal| files::remove(&self.file(&goal.id)))
    }

    pub(crate) fn file(&self, id: &GoalId) -> PathBuf {
        self.folder.join(format!("{id}.jsonl"))
    }

    pub(crate) fn replay(&self, id: GoalId) -> Result<Goal, Failure> {
        let file = self.file(&id);
        if !file.exists() {
            return Err(Failure::new(Code::NOT_FOUND, format!("there is no goal {id}"))
                .hint("To see them: agentos goals list"));
        }
        let mut lines = jsonl::read::<GoalLine>(&file)?.into_iter();
        let Some(GoalLine { time: updated, entry: GoalEntry::Goal(spec) }) = lines.next() else {
            return Err(Failure::failed(format!("{} does not start with a goal", file.display()))
                .hint("Delete that file."));
        };
        let mut goal =
            Goal { id, status: GoalStatus::Running, updated, spec, plans: Vec::new(), error: None };
        lines.for_each(|line| apply(&mut goal, line));
        Ok(goal)
    }

    fn append(&self, id: &GoalId, entry: GoalEntry) -> Result<(), Failure> {
        jsonl::append(&self.file(id), &[GoalLine { time: Timestamp::now(), entry }])
    }

    fn lock_file(&self, id: &GoalId) -> PathBuf {
        self.folder.join(format!("locks/{id}"))
    }
}

impl LockedGoal {
    /// Appends an entry, and returns once it is on disk.
    pub(crate) async fn record(&mut self, entry: GoalEntry) -> Result<(), Failure> {
        let goals = self.goals.clone();
        let id = self.goal.id.clone();
        let stored = entry.clone();
        blocking(move || goals.append(&id, stored)).await?;
        apply(&mut self.goal, GoalLine { time: Timestamp::now(), entry });
        Ok(())
    }
}

fn apply(goal: &mut Goal, GoalLine { time, entry }: GoalLine) {
    goal.updated = time;
    if let Some(plan) = goal.plans.last_mut() {
        plan.running = false;
    }
    match (entry, goal.plans.last_mut()) {
        // Its process goes on writing until it has noticed, and may even finish first.
        (GoalEntry::Status { status, error }, _)
            if goal.status != GoalStatus::Cancelled || status == GoalStatus::Done =>
        {
            goal.status = status;
            goal.error = error;
        }
        (GoalEntry::Plan { steps }, _) => goal.plans.push(Plan { steps, ..Plan::default() }),
        (GoalEntry::Rejected { reason }, Some(plan)) => plan.rejected = Some(reason),
        (GoalEntry::Step { more }, Some(plan)) => begin_steps(plan, more + 1),
        (GoalEntry::Result(output), Some(plan)) => {
            let others = drop_stand_ins(plan).saturating_sub(1);
            plan.results.push(StepResult { outcome: Ok(output) });
            begin_steps(plan, others);
        }
        (GoalEntry::Error(failure), Some(plan)) => {
            drop_stand_ins(plan);
            plan.results.push(StepResult { outcome: Err(failure) });
        }
        (GoalEntry::Refused, Some(plan)) => _ = drop_stand_ins(plan),
        (GoalEntry::Verdict(verdict), Some(plan)) => plan.verdict = Some(verdict),
        _ => {}
    }
}

/// Each gets the result that holds if no other is ever written.
fn begin_steps(plan: &mut Plan, count: usize) {
    let count = count.min(plan.steps.len().saturating_sub(plan.results.len()));
    let stand_in = StepResult { outcome: Err(Failure::interrupted("step")) };
    plan.results.extend(std::iter::repeat_n(stand_in, count));
    plan.under_way = count;
    plan.running = count > 0;
}

/// Returns how many steps were under way.
fn drop_stand_ins(plan: &mut Plan) -> usize {
    let count = std::mem::take(&mut plan.under_way);
    plan.results.truncate(plan.results.len() - count);
    count
}
