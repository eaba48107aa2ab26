//! The planner: plan, simulate, execute, judge, and go round while the goal is not met.
//!
//! What comes next is decided from the stored goal alone, so a resumed one takes the same path.

mod execute;
mod plan;
mod prompts;
mod references;

use std::time::Duration;

use agentos_protocol::{
    Code, Failure, GoalId,
    goal::{self, Goal, GoalEvent, GoalSpec, GoalStatus, Plan, StepOutput},
    message::{Message, Part},
};
use agentos_storage::files::FileStamp;

use crate::{
    agent_loop::{AgentLoop, BuiltinTool, FinalReply, Prompt, RequestKind, ToolSet},
    blocking,
    goal_store::{GoalEntry, GoalStore, LockedGoal},
    memory, tool_selection,
    turn_context::TurnContext,
};

/// The limit on plans rejected in a row. A model that has seen the same failure three times will
/// not mend it at the fourth.
const MAX_REJECTIONS: u32 = 4;
const MAX_ROUNDS: u32 = 3;
const MAX_VERDICT_ATTEMPTS: u32 = 2;
const MAX_LESSONS: usize = 3;
const CANCEL_POLL_INTERVAL: Duration = Duration::from_millis(100);

struct Planner<'a> {
    agent_loop: &'a mut AgentLoop,
    locked: &'a mut LockedGoal,
    /// The conversation up to the goal, which is its last message.
    opening: Vec<Message>,
    lessons: Vec<String>,
    /// What the steps of the last rejected plan gave before one failed.
    simulated: Vec<StepOutput>,
    /// The person has said no to the plan, which stays as it is.
    is_declined: bool,
}

enum NextAction {
    Plan,
    Run,
    Judge,
    Answer(String),
}

fn next_action(plan: Option<&Plan>) -> NextAction {
    match plan {
        None | Some(Plan { rejected: Some(_), .. }) => NextAction::Plan,
        Some(plan) if plan.results.iter().any(|result| result.outcome.is_err()) => NextAction::Plan,
        Some(plan) if plan.results.len() < plan.steps.len() => NextAction::Run,
        Some(Plan { verdict: None, .. }) => NextAction::Judge,
        Some(Plan { verdict: Some(verdict), .. }) if verdict.met => {
            NextAction::Answer(verdict.text.clone())
        }
        Some(_) => NextAction::Plan,
    }
}

/// Plans and runs a goal. The outer error is only for a goal that cannot be stored.
pub(crate) async fn run_goal(
    agent_loop: &mut AgentLoop,
    text: &str,
    resumed: Option<LockedGoal>,
    plan_only: bool,
) -> Result<(Result<FinalReply, Failure>, Goal), Failure> {
    let turn = agent_loop.turn.clone();
    let goals = GoalStore::new(&agent_loop.turn.home);
    let spec = GoalSpec {
        text: text.to_owned(),
        agent: agent_loop.agent.name.clone(),
        workspace: turn.workspace.clone(),
        thread: turn.thread.clone(),
        folder: turn.options.folder.clone(),
        dry_run: turn.options.dry_run.is_some(),
        interactive: turn.options.interactive,
    };
    let mut locked = match resumed {
        Some(mut locked) => {
            locked.record(GoalEntry::Status { status: GoalStatus::Running, error: None }).await?;
            locked
        }
        None => goals.clone().create(spec).await?,
    };
    let id = locked.goal.id.clone();
    turn.context.publish(GoalEvent::Started { goal: id.clone() });

    let mut was_cancelled = false;
    let mut planner = Planner {
        agent_loop,
        locked: &mut locked,
        opening: Vec::new(),
        lessons: Vec::new(),
        simulated: Vec::new(),
        is_declined: false,
    };
    let outcome = {
        let mut running = std::pin::pin!(planner.run(plan_only));
        tokio::select! {
            outcome = &mut running => outcome,
            () = wait_for_cancellation(&goals, &id) => {
                was_cancelled = true;
                turn.context.cancel();
                running.await
            }
        }
    };
    let status = match &outcome {
        Ok(_) if plan_only => GoalStatus::Planned,
        Ok(_) => GoalStatus::Done,
        Err(failure) if failure.code == Code::CANCELLED => GoalStatus::Interrupted,
        Err(_) if planner.is_declined => GoalStatus::Planned,
        Err(_) => GoalStatus::Failed,
    };
    locked.record(GoalEntry::Status { status, error: outcome.as_ref().err().cloned() }).await?;
    let outcome = outcome.map_err(|failure| match was_cancelled {
        true => Failure::new(Code::CANCELLED, format!("goal {id} was cancelled")),
        false if locked.goal.spec.dry_run => failure,
        false => {
            let flag = if turn.options.interactive { " --interactive" } else { "" };
            failure.hint(format!("To go on: agentos goals resume {id}{flag}"))
        }
    });
    Ok((outcome.map(|text| FinalReply { text, truncated: false }), locked.goal))
}

/// Ends when another process has cancelled the goal.
async fn wait_for_cancellation(goals: &GoalStore, id: &GoalId) {
    let mut seen = None;
    loop {
        tokio::time::sleep(CANCEL_POLL_INTERVAL).await;
        // A file that cannot be read fails the goal's next write, which says why.
        let stamp = FileStamp::of(&goals.file(id)).ok();
        if std::mem::replace(&mut seen, stamp) != stamp {
            let goals = goals.clone();
            let id = id.clone();
            let goal = blocking(move || goals.replay(id)).await;
            if goal.is_ok_and(|goal| goal.status == GoalStatus::Cancelled) {
                return;
            }
        }
    }
}

impl Planner<'_> {
    fn turn(&self) -> &TurnContext {
        &self.agent_loop.turn
    }

    async fn run(&mut self, plan_only: bool) -> Result<String, Failure> {
        self.prepare(plan_only).await?;
        let last = self.locked.goal.plans.last();
        if let (NextAction::Run, Some(Plan { steps, .. })) = (next_action(last), last) {
            self.turn().context.publish(GoalEvent::Planned { steps: steps.clone() });
        }
        let mut rejections = 0;
        let mut rounds = 0;
        let text = loop {
            self.turn().check_cancelled()?;
            self.agent_loop.reload().await;
            let last = self.locked.goal.plans.last();
            match next_action(last) {
                NextAction::Plan if rejections == MAX_REJECTIONS => {
                    return Err(limit_failure(
                        format!("none of {rejections} plans could be used"),
                        last,
                    ));
                }
                NextAction::Plan if rounds == MAX_ROUNDS => {
                    return Err(limit_failure(
                        format!("the goal was not met in {rounds} rounds"),
                        last,
                    ));
                }
                NextAction::Plan => rejections += u32::from(!self.plan(plan_only).await?),
                NextAction::Run | NextAction::Judge if plan_only => {
                    break goal::outline(last.map_or(&[], |plan| &plan.steps));
                }
                NextAction::Run => match self.simulate_and_execute().await? {
                    true if matches!(
                        next_action(self.locked.goal.plans.last()),
                        NextAction::Judge
                    ) =>
                    {
                        rejections = 0
                    }
                    true => {
                        rejections = 0;
                        rounds += 1;
                    }
                    false => rejections += 1,
                },
                NextAction::Judge => {
                    self.judge().await?;
                    rejections = 0;
                    rounds += 1;
                }
                NextAction::Answer(text) => break text,
            }
        };
        self.agent_loop.store_reply(vec![Part::Text { text: text.clone() }]).await?;
        Ok(text)
    }

    async fn prepare(&mut self, plan_only: bool) -> Result<(), Failure> {
        // Context comes from tools, and none may run.
        if !plan_only {
            self.agent_loop.gather_context().await?;
        }
        let tools = self.tools().await?;
        let tools = tool_selection::for_plan(tools.available, &self.locked.goal.spec.text);
        self.agent_loop.compact_if_long(&tools).await?;
        self.opening = self.agent_loop.conversation.messages_for(&self.agent_loop.agent.name);

        match memory::search(self.agent_loop, self.locked.goal.spec.text.clone()).await {
            Ok(runs) => {
                self.lessons = runs.iter().filter_map(prompts::lesson).take(MAX_LESSONS).collect()
            }
            Err(failure) => {
                self.turn()
                    .notify(Failure::failed("past runs were left out").hint(failure).message);
            }
        }
        Ok(())
    }

    /// Returns the agent's tools without the handoff, since a plan is one agent's from start to
    /// end.
    async fn tools(&self) -> Result<ToolSet, Failure> {
        let mut tools = self.agent_loop.tools().await?;
        let available = std::mem::take(&mut tools.available).into_iter();
        tools.available =
            available.filter(|it| tools.builtin(&it.name) != Some(BuiltinTool::Handoff)).collect();
        Ok(tools)
    }

    /// Asks the model for a plan, and returns whether it is well formed.
    async fn plan(&mut self, plan_only: bool) -> Result<bool, Failure> {
        let available = self.tools().await?.available;
        let tools = tool_selection::for_plan(available, &self.locked.goal.spec.text);
        let mut messages = self.opening.clone();
        if let Some(Message::User { text, .. }) = messages.last_mut() {
            text.push_str(&prompts::planning_context(
                &self.lessons,
                &self.locked.goal,
                &self.simulated,
            ));
        }
        let instructions =
            prompts::planner_instructions(&self.agent_loop.agent.instructions(self.turn()), &tools);
        let setting = self.agent_loop.agent.setting(self.turn());
        let submit = vec![plan::submit_plan(&tools)];
        let kind = RequestKind::SilentStep;
        let reply = self
            .agent_loop
            .complete(&Prompt {
                instructions,
                setting,
                messages,
                tools: submit,
                kind,
                ..Prompt::default()
            })
            .await?;
        self.simulated.clear();

        let (steps, problem) = match plan::read_steps(&reply.parts) {
            Ok(steps) => (steps.clone(), plan::check(&steps, &tools).err()),
            Err(problem) => (Vec::new(), Some(problem)),
        };
        self.locked.record(GoalEntry::Plan { steps: steps.clone() }).await?;
        if let Some(problem) = problem {
            let cut = if reply.truncated { " (the reply was cut short)" } else { "" };
            return self
                .reject(format!("the plan is malformed: {problem}{cut}"))
                .await
                .map(|()| false);
        }
        if !plan_only {
            self.turn().context.publish(GoalEvent::Planned { steps });
        }
        Ok(true)
    }

    async fn reject(&mut self, reason: String) -> Result<(), Failure> {
        self.locked.record(GoalEntry::Rejected { reason: reason.clone() }).await?;
        self.turn().context.publish(GoalEvent::Rejected { reason });
        Ok(())
    }

    async fn judge(&mut self) -> Result<(), Failure> {
        let mut text = prompts::judge_input(&self.locked.goal);
        let mut tries = 0;
        let verdict = loop {
            let prompt = Prompt {
                instructions: prompts::JUDGE_PROMPT.to_owned(),
                messages: vec![Message::user(text.clone())],
                tools: vec![plan::submit_verdict()],
                kind: RequestKind::SilentStep,
                ..Prompt::default()
            };
            tries += 1;
            match plan::read_verdict(&self.agent_loop.complete(&prompt).await?.parts) {
                Ok(verdict) => break verdict,
                Err(problem) if tries < MAX_VERDICT_ATTEMPTS => {
                    text.push_str(&format!("\n\nYour last verdict could not be read: {problem}"));
                }
                Err(problem) => {
                    return Err(Failure::failed(format!(
                        "the plan ran, but was not judged: {problem}"
                    ))
                    .hint("Its work is kept. Try another model."));
                }
            }
        };
        self.locked.record(GoalEntry::Verdict(verdict.clone())).await?;
        self.turn().context.publish(GoalEvent::Judged(verdict));
        Ok(())
    }
}

fn limit_failure(problem: String, last: Option<&Plan>) -> Failure {
    let cause = last.and_then(failure_reason).unwrap_or_default();
    Failure::new(Code::LIMIT, problem)
        .hint(format!("The last one: {cause}"))
        .hint("The work so far is kept.")
}

/// Returns why a plan did not meet its goal, if that is known.
pub(crate) fn failure_reason(plan: &Plan) -> Option<String> {
    let failed = plan.results.iter().zip(1..).find_map(|(result, number)| {
        result.outcome.as_ref().err().map(|failure| format!("step {number} failed: {failure}"))
    });
    let judged =
        plan.verdict.as_ref().filter(|it| !it.met).map(|it| format!("it fell short: {}", it.text));
    plan.rejected.clone().or(failed).or(judged)
}
