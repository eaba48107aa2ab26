//! Runs what is left of a plan: first on an overlay that is thrown away, and then for real.

use std::collections::{HashMap, VecDeque};

use agentos_protocol::{
    CallId, Code, Failure, Id, Notification,
    change::FileChange,
    goal::{GoalEvent, Plan, Step, StepOutput},
    history::{DryRunChanges, EndDryRun, ForkDryRun},
    message::Part,
    tool::{CallOptions, RunBatch, ToolCall, ToolEvent, ToolOutput, ToolResult},
};
use serde_json::Value;

use super::{Planner, references};
use crate::{
    agent_loop::{BuiltinTool, ToolSet},
    budget::Reservation,
    goal_store::GoalEntry,
};

/// What each simulated step changed, by its number.
type Previews = HashMap<usize, Vec<FileChange>>;

enum Simulation {
    /// No step failed. The number is that of a step beyond which nothing could be tried.
    Passed(Option<usize>),
    Failed(usize, Failure),
}

impl Planner<'_> {
    /// Returns whether the plan got past its simulation, and so was executed.
    pub(super) async fn simulate_and_execute(&mut self) -> Result<bool, Failure> {
        let Plan { steps, results, .. } =
            self.locked.goal.plans.last().cloned().unwrap_or_default();
        let results: Vec<_> = results.into_iter().flat_map(|result| result.outcome).collect();
        let tools = self.tools().await?;
        let context = self.turn().context.clone();

        context.publish(GoalEvent::Simulating);
        let overlay = Id::random();
        let mut simulated = results.clone();
        if let Some(from) = self.turn().options.dry_run {
            context.request(ForkDryRun { from, to: overlay }).await?;
        }
        let mut previews = Previews::new();
        let simulation =
            self.simulate(&steps, &mut simulated, &mut previews, &tools, overlay).await;
        let options = &self.turn().options;
        let must_confirm = self.turn().settings.confirms_plan && options.dry_run.is_none();
        let staged = DryRunChanges { dry_run: overlay, folder: options.folder.clone() };
        let changes = if must_confirm { context.request(staged).await } else { Ok(Vec::new()) };
        context.request(EndDryRun(overlay)).await?;
        match simulation? {
            Simulation::Passed(unsimulated) => {
                if must_confirm && !self.confirm(changes?, unsimulated).await? {
                    return Ok(false);
                }
                context.publish(GoalEvent::Executing { unsimulated });
                previews.retain(|_, _| must_confirm);
                self.execute(&steps, results, previews, &tools).await.map(|()| true)
            }
            Simulation::Failed(number, failure) => {
                self.simulated = simulated;
                let reason = format!("step {number} failed in simulation: {failure}");
                self.reject(reason).await.map(|()| false)
            }
        }
    }

    /// Asks the person about a plan that would act, and returns whether it may. A refusal with a
    /// reason rejects the plan, and one without ends the turn.
    async fn confirm(
        &mut self,
        changes: Vec<FileChange>,
        unsimulated: Option<usize>,
    ) -> Result<bool, Failure> {
        if changes.is_empty() && unsimulated.is_none() {
            return Ok(true);
        }
        match self.turn().context.ask(GoalEvent::Proposed { changes, unsimulated }).await? {
            Notification::Goal(GoalEvent::Answered { approved: true, .. }) => Ok(true),
            Notification::Goal(GoalEvent::Answered { reason: Some(reason), .. }) => {
                self.reject(format!("the user said: {reason}")).await.map(|()| false)
            }
            _ => {
                self.is_declined = true;
                Err(Failure::denied("the plan was not approved, so it was not run"))
            }
        }
    }

    async fn simulate(
        &self,
        steps: &[Step],
        results: &mut Vec<StepOutput>,
        previews: &mut Previews,
        tools: &ToolSet,
        overlay: Id,
    ) -> Result<Simulation, Failure> {
        let turn = self.turn();
        let options = CallOptions {
            dry_run: Some(overlay),
            interactive: false,
            stops_at_failure: true,
            skills: turn.skills.loaded(),
            ..turn.options.clone()
        };
        while results.len() < steps.len() {
            self.agent_loop.agent.budget.reserve(Reservation::default())?;
            let calls = match next_calls(steps, results, tools) {
                Ok(calls) => calls,
                Err(failure) => return Ok(Simulation::Failed(results.len() + 1, failure)),
            };
            let outcomes = match tools.builtin(&calls[0].tool) {
                Some(BuiltinTool::Memory) => vec![self.agent_loop.query_memory(&calls[0]).await],
                Some(_) => return Ok(Simulation::Passed(Some(results.len() + 1))),
                None => {
                    let caller = self.agent_loop.agent.caller(turn);
                    let batch = RunBatch { calls, caller, options: options.clone() };
                    let ended = turn.context.request(batch).await?;
                    let numbered = ended.into_iter().zip(results.len() + 1..);
                    let outcomes = numbered.map(|(ToolResult { outcome, changes, .. }, number)| {
                        if outcome.as_ref().is_ok_and(|output| !output.skipped) {
                            previews.insert(number, changes);
                        }
                        outcome
                    });
                    outcomes.collect()
                }
            };
            turn.check_cancelled()?;
            for outcome in outcomes {
                let number = results.len() + 1;
                // It was checked and skipped, and later steps may need what it would have done.
                if outcome.as_ref().is_ok_and(|output| output.skipped) {
                    previews.retain(|step, _| *step < number);
                    return Ok(Simulation::Passed(Some(number)));
                }
                match outcome.and_then(step_output) {
                    Err(failure) => return Ok(Simulation::Failed(number, failure)),
                    Ok(output) => results.push(output),
                }
            }
        }
        Ok(Simulation::Passed(None))
    }

    /// Steps that need nothing from each other overlap, and none takes effect after one that failed.
    async fn execute(
        &mut self,
        steps: &[Step],
        mut results: Vec<StepOutput>,
        mut previews: Previews,
        tools: &ToolSet,
    ) -> Result<(), Failure> {
        while results.len() < steps.len() {
            self.turn().check_cancelled()?;
            self.agent_loop.agent.budget.reserve(Reservation::default())?;
            let first = results.len() + 1;
            let outcome = match next_calls(steps, &results, tools) {
                Ok(mut calls) => {
                    // Steps that were shown are held to that, and the others cannot be.
                    let is_shown = |number: &usize| previews.contains_key(number);
                    let alike = (first..).take_while(|it| is_shown(it) == is_shown(&first));
                    calls.truncate(alike.take(calls.len()).count());
                    let shown = (first..).take(calls.len()).map(|it| previews.remove(&it));
                    let previewed = shown.collect::<Option<Vec<_>>>().map(|it| it.concat());
                    self.run_steps(calls, previewed, &mut results, tools).await?
                }
                Err(failure) => Err(failure),
            };
            match outcome {
                Ok(()) => {}
                // Another plan would only be a way round the refusal.
                Err(failure) if failure.code == Code::DENIED => {
                    return self.locked.record(GoalEntry::Refused).await.and(Err(failure));
                }
                Err(failure) => return self.locked.record(GoalEntry::Error(failure)).await,
            }
        }
        Ok(())
    }

    /// Runs steps together, and stores each result as soon as those before it are known, so that a
    /// crash loses few. The inner error is the first step's that failed.
    async fn run_steps(
        &mut self,
        calls: Vec<ToolCall>,
        previewed: Option<Vec<FileChange>>,
        results: &mut Vec<StepOutput>,
        tools: &ToolSet,
    ) -> Result<Result<(), Failure>, Failure> {
        self.locked.record(GoalEntry::Step { more: calls.len() - 1 }).await?;
        let options = self.turn().options.clone();
        let mut events = self.turn().context.subscribe();
        let Self { agent_loop, locked, .. } = self;
        agent_loop.plan_options =
            Some(CallOptions { previewed, stops_at_failure: true, ..options });
        let mut unstored: VecDeque<_> = calls.iter().map(|call| call.id.clone()).collect();
        let parts =
            calls.into_iter().map(|call| Part::Call { call, malformed: None, signature: None });
        let mut running = Box::pin(agent_loop.run_tool_step(parts.collect(), tools));
        let mut ended = HashMap::new();
        let mut is_running = true;
        let mut outcome = Ok(());
        while is_running {
            let more = tokio::select! {
                biased;
                all = &mut running => {
                    is_running = false;
                    all?
                }
                event = events.next() => match &event.body {
                    Notification::Tool(ToolEvent::Finished { result, .. }) => vec![result.clone()],
                    _ => continue,
                },
            };
            ended.extend(more.into_iter().map(|result| (result.id, result.outcome)));
            while outcome.is_ok()
                && let Some(next) = unstored.front().and_then(|id| ended.remove(id))
            {
                unstored.pop_front();
                match next.and_then(step_output) {
                    Ok(output) => {
                        locked.record(GoalEntry::Result(output.clone())).await?;
                        results.push(output);
                    }
                    Err(failure) => outcome = Err(failure),
                }
            }
        }
        drop(running);
        agent_loop.plan_options = None;
        Ok(outcome)
    }
}

/// Returns the calls of the next step, and of those after it that need no result which is yet to
/// come. A built-in tool runs alone, since nothing could hold its effect back.
fn next_calls(
    steps: &[Step],
    results: &[StepOutput],
    tools: &ToolSet,
) -> Result<Vec<ToolCall>, Failure> {
    let rest = &steps[results.len()..];
    let count = rest.iter().take_while(|step| tools.builtin(&step.tool).is_none()).count().max(1);
    let mut calls = rest[..count].iter().map(|step| call_for(step, results));
    let first = calls.next().transpose()?;
    Ok(first.into_iter().chain(calls.map_while(Result::ok)).collect())
}

fn call_for(step: &Step, results: &[StepOutput]) -> Result<ToolCall, Failure> {
    let arguments = references::fill_in(&step.arguments, results)
        .map_err(|problem| Failure::new(Code::INVALID_ARGUMENTS, problem))?;
    Ok(ToolCall { id: CallId::random(), tool: step.tool.clone(), arguments })
}

/// A command or a request that failed is a result for a model to read, and the end of a plan.
fn step_output(output: ToolOutput) -> Result<StepOutput, Failure> {
    let text = output.text();
    let data = output.data.as_ref().unwrap_or(&Value::Null);
    if output.reports_failure() {
        return Err(Failure::failed(text));
    }
    let truncated = Some(data["truncated"] == true || data["next"].is_object());
    Ok(StepOutput { text, data: output.data, truncated })
}
