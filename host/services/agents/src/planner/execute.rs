//! Runs what is left of a plan: first on an overlay that is thrown away, and then for real.

use std::collections::HashMap;

use agentos_protocol::{
    CallId, Code, Failure, Id, Notification,
    change::FileChange,
    goal::{GoalEvent, Plan, Step, StepOutput},
    history::{DryRunChanges, EndDryRun, ForkDryRun},
    message::Part,
    tool::{CallOptions, RunBatch, ToolCall, ToolOutput, ToolResult},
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
        let options =
            CallOptions { dry_run: Some(overlay), interactive: false, ..turn.options.clone() };
        for (step, number) in steps.iter().zip(1..).skip(results.len()) {
            self.agent_loop.agent.budget.reserve(Reservation::default())?;
            let call = match call_for(step, results) {
                Ok(call) => call,
                Err(failure) => return Ok(Simulation::Failed(number, failure)),
            };
            let outcome = match tools.builtin(&step.tool) {
                Some(BuiltinTool::Memory) => {
                    self.agent_loop.query_memory(&call).await.and_then(step_output)
                }
                Some(_) => return Ok(Simulation::Passed(Some(number))),
                None => {
                    let caller = self.agent_loop.agent.caller(turn);
                    let options = options.clone();
                    let batch = RunBatch { calls: vec![call], caller, options };
                    let results = turn.context.request(batch).await?;
                    // It was checked and skipped, and later steps may need what it would have done.
                    if results.iter().any(|it| it.outcome.as_ref().is_ok_and(|it| it.skipped)) {
                        return Ok(Simulation::Passed(Some(number)));
                    }
                    previews.extend(results.first().map(|it| (number, it.changes.clone())));
                    only_output(results)
                }
            };
            turn.check_cancelled()?;
            match outcome {
                Err(failure) => return Ok(Simulation::Failed(number, failure)),
                Ok(output) => results.push(output),
            }
        }
        Ok(Simulation::Passed(None))
    }

    /// Runs one step at a time, so that none runs after one that it relied on has failed.
    async fn execute(
        &mut self,
        steps: &[Step],
        mut results: Vec<StepOutput>,
        mut previews: Previews,
        tools: &ToolSet,
    ) -> Result<(), Failure> {
        for (step, number) in steps.iter().zip(1..).skip(results.len()) {
            self.turn().check_cancelled()?;
            self.agent_loop.agent.budget.reserve(Reservation::default())?;
            self.locked.record(GoalEntry::Step).await?;
            let outcome = match call_for(step, &results) {
                Ok(call) => {
                    let parts = vec![Part::Call { call, malformed: None, signature: None }];
                    self.agent_loop.previewed = previews.remove(&number);
                    let results = self.agent_loop.run_tool_step(parts, tools).await;
                    self.agent_loop.previewed = None;
                    only_output(results?)
                }
                Err(failure) => Err(failure),
            };
            match outcome {
                Ok(output) => {
                    self.locked.record(GoalEntry::Result(output.clone())).await?;
                    results.push(output);
                }
                // Another plan would only be a way round the refusal.
                Err(failure) if failure.code == Code::DENIED => {
                    return self.locked.record(GoalEntry::Refused).await.and(Err(failure));
                }
                Err(failure) => return self.locked.record(GoalEntry::Error(failure)).await,
            }
        }
        Ok(())
    }
}

fn call_for(step: &Step, results: &[StepOutput]) -> Result<ToolCall, Failure> {
    let arguments = references::fill_in(&step.arguments, results)
        .map_err(|problem| Failure::new(Code::INVALID_ARGUMENTS, problem))?;
    Ok(ToolCall { id: CallId::random(), tool: step.tool.clone(), arguments })
}

fn only_output(mut results: Vec<ToolResult>) -> Result<StepOutput, Failure> {
    let result = results.pop().ok_or_else(|| Failure::failed("no result came"))?;
    result.outcome.and_then(step_output)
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
