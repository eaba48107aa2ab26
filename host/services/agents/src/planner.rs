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
    blocking,
    goals::{Entry, Goals, Held},
    memory,
    setting::Setting,
    work::{Own, Purpose, Question, Reply, Tools, Work},
};

/// In a row. A model that has seen the same failure three times will not mend it at the fourth.
const MOST_REJECTIONS: u32 = 4;
const MOST_ROUNDS: u32 = 3;
const MOST_VERDICTS: u32 = 2;
const LESSONS: usize = 3;
const CANCEL_CHECK: Duration = Duration::from_millis(100);

struct Planner<'a> {
    work: &'a mut Work,
    held: &'a mut Held,
    /// The conversation up to the goal, which is its last message.
    opening: Vec<Message>,
    lessons: Vec<String>,
    /// What the steps of the last rejected plan gave before one failed.
    simulated: Vec<StepOutput>,
}

enum Next {
    Plan,
    Run,
    Judge,
    Answer(String),
}

fn next(plan: Option<&Plan>) -> Next {
    match plan {
        None | Some(Plan { rejected: Some(_), .. }) => Next::Plan,
        Some(plan) if plan.results.iter().any(|result| result.outcome.is_err()) => Next::Plan,
        Some(plan) if plan.results.len() < plan.steps.len() => Next::Run,
        Some(Plan { verdict: None, .. }) => Next::Judge,
        Some(Plan { verdict: Some(verdict), .. }) if verdict.met => {
            Next::Answer(verdict.text.clone())
        }
        Some(_) => Next::Plan,
    }
}

/// It fails only if the goal cannot be stored.
pub(crate) async fn pursue(
    work: &mut Work,
    text: &str,
    resumed: Option<Held>,
    only_plan: bool,
) -> Result<(Result<Reply, Failure>, Goal), Failure> {
    let (setting, goals) = (work.setting.clone(), Goals::new(&work.setting.home));
    let brief = GoalSpec {
        text: text.to_owned(),
        agent: work.agent.name.clone(),
        workspace: setting.workspace.clone(),
        thread: setting.thread.clone(),
        folder: setting.options.folder.clone(),
        dry_run: setting.options.dry_run.is_some(),
        interactive: setting.options.interactive,
    };
    let mut held = match resumed {
        Some(mut held) => {
            held.record(Entry::Status { status: GoalStatus::Running, error: None }).await?;
            held
        }
        None => goals.clone().create(brief).await?,
    };
    let id = held.goal.id.clone();
    setting.context.publish(GoalEvent::Started { goal: id.clone() });

    let mut was_cancelled = false;
    let outcome = {
        let (opening, lessons, simulated) = Default::default();
        let mut planner = Planner { work, held: &mut held, opening, lessons, simulated };
        let mut running = std::pin::pin!(planner.run(only_plan));
        tokio::select! {
            outcome = &mut running => outcome,
            () = cancellation(&goals, &id) => {
                was_cancelled = true;
                setting.context.cancel();
                running.await
            }
        }
    };
    let status = match &outcome {
        Ok(_) if only_plan => GoalStatus::Planned,
        Ok(_) => GoalStatus::Done,
        Err(failure) if failure.code == Code::CANCELLED => GoalStatus::Interrupted,
        Err(_) => GoalStatus::Failed,
    };
    held.record(Entry::Status { status, error: outcome.as_ref().err().cloned() }).await?;
    let outcome = outcome.map_err(|failure| match was_cancelled {
        true => Failure::new(Code::CANCELLED, format!("goal {id} was cancelled")),
        false if held.goal.brief.dry_run => failure,
        false => {
            let flag = if setting.options.interactive { " --interactive" } else { "" };
            failure.hint(format!("To go on: agentos goals resume {id}{flag}"))
        }
    });
    Ok((outcome.map(|text| Reply { text, truncated: false }), held.goal))
}

/// Ends when another process has cancelled the goal.
async fn cancellation(goals: &Goals, id: &GoalId) {
    let mut seen = None;
    loop {
        tokio::time::sleep(CANCEL_CHECK).await;
        // A file that cannot be read fails the goal's next write, which says why.
        let stamp = FileStamp::of(&goals.file(id)).ok();
        if std::mem::replace(&mut seen, stamp) != stamp {
            let (goals, id) = (goals.clone(), id.clone());
            let goal = blocking(move || goals.replay(id)).await;
            if goal.is_ok_and(|goal| goal.status == GoalStatus::Cancelled) {
                return;
            }
        }
    }
}

impl Planner<'_> {
    fn setting(&self) -> &Setting {
        &self.work.setting
    }

    async fn run(&mut self, only_plan: bool) -> Result<String, Failure> {
        self.prepare(only_plan).await?;
        let (mut rejections, mut rounds) = (0, 0);
        let text = loop {
            self.setting().check_cancelled()?;
            self.work.reload().await;
            let last = self.held.goal.plans.last();
            match next(last) {
                Next::Plan if rejections == MOST_REJECTIONS => {
                    return Err(gave_up(format!("none of {rejections} plans could be used"), last));
                }
                Next::Plan if rounds == MOST_ROUNDS => {
                    return Err(gave_up(format!("the goal was not met in {rounds} rounds"), last));
                }
                Next::Plan => rejections += u32::from(!self.plan(only_plan).await?),
                Next::Run | Next::Judge if only_plan => {
                    break goal::outline(last.map_or(&[], |plan| &plan.steps));
                }
                Next::Run => match self.simulate_and_execute().await? {
                    true if matches!(next(self.held.goal.plans.last()), Next::Judge) => {
                        rejections = 0
                    }
                    true => (rejections, rounds) = (0, rounds + 1),
                    false => rejections += 1,
                },
                Next::Judge => {
                    self.judge().await?;
                    (rejections, rounds) = (0, rounds + 1);
                }
                Next::Answer(text) => break text,
            }
        };
        self.work.say(vec![Part::Text { text: text.clone() }]).await?;
        Ok(text)
    }

    async fn prepare(&mut self, only_plan: bool) -> Result<(), Failure> {
        // Context comes from tools, and none may run.
        if !only_plan {
            self.work.gather_context().await?;
        }
        let tools = self.tools().await?;
        self.work.compact_if_long(&tools.offered).await?;
        self.opening = self.work.conversation.as_read_by(&self.work.agent.name);

        match memory::search(self.work, self.held.goal.brief.text.clone()).await {
            Ok(runs) => {
                self.lessons = runs.iter().filter_map(prompts::lesson).take(LESSONS).collect()
            }
            Err(failure) => {
                self.setting()
                    .notify(Failure::failed("past runs were left out").hint(failure).message);
            }
        }
        Ok(())
    }

    /// A plan is one agent's from start to end.
    async fn tools(&self) -> Result<Tools, Failure> {
        let mut tools = self.work.tools().await?;
        let offered = std::mem::take(&mut tools.offered).into_iter();
        tools.offered = offered.filter(|it| tools.own(&it.name) != Some(Own::Handoff)).collect();
        Ok(tools)
    }

    /// Whether the model gave a plan that is well formed.
    async fn plan(&mut self, only_plan: bool) -> Result<bool, Failure> {
        let tools = self.tools().await?.offered;
        let mut messages = self.opening.clone();
        if let Some(Message::User { text, .. }) = messages.last_mut() {
            text.push_str(&prompts::situation(&self.lessons, &self.held.goal, &self.simulated));
        }
        let instructions = prompts::planning(&self.work.agent.instructions(self.setting()), &tools);
        let (submit, purpose) = (vec![plan::submit_plan(&tools)], Purpose::QuietStep);
        let reply =
            self.work.ask(&Question { instructions, messages, tools: submit, purpose }).await?;
        self.simulated.clear();

        let (steps, problem) = match plan::read_steps(&reply.parts) {
            Ok(steps) => (steps.clone(), plan::check(&steps, &tools).err()),
            Err(problem) => (Vec::new(), Some(problem)),
        };
        self.held.record(Entry::Plan { steps: steps.clone() }).await?;
        if let Some(problem) = problem {
            let cut = if reply.truncated { " (the reply was cut short)" } else { "" };
            return self
                .reject(format!("the plan is malformed: {problem}{cut}"))
                .await
                .map(|()| false);
        }
        if !only_plan {
            self.setting().context.publish(GoalEvent::Planned { steps });
        }
        Ok(true)
    }

    async fn reject(&mut self, reason: String) -> Result<(), Failure> {
        self.held.record(Entry::Rejected { reason: reason.clone() }).await?;
        self.setting().context.publish(GoalEvent::Rejected { reason });
        Ok(())
    }

    async fn judge(&mut self) -> Result<(), Failure> {
        let (mut text, mut tries) = (prompts::evidence(&self.held.goal), 0);
        let verdict = loop {
            let question = Question {
                instructions: prompts::JUDGING.to_owned(),
                messages: vec![Message::user(text.clone())],
                tools: vec![plan::submit_verdict()],
                purpose: Purpose::QuietStep,
            };
            tries += 1;
            match plan::read_verdict(&self.work.ask(&question).await?.parts) {
                Ok(verdict) => break verdict,
                Err(problem) if tries < MOST_VERDICTS => {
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
        self.held.record(Entry::Verdict(verdict.clone())).await?;
        self.setting().context.publish(GoalEvent::Judged(verdict));
        Ok(())
    }
}

fn gave_up(problem: String, last: Option<&Plan>) -> Failure {
    let cause = last.and_then(shortfall).unwrap_or_default();
    Failure::new(Code::LIMIT, problem)
        .hint(format!("The last one: {cause}"))
        .hint("The work so far is kept.")
}

/// Why a plan did not meet its goal, if that is known.
pub(crate) fn shortfall(plan: &Plan) -> Option<String> {
    let failed = plan.results.iter().zip(1..).find_map(|(result, number)| {
        result.outcome.as_ref().err().map(|failure| format!("step {number} failed: {failure}"))
    });
    let judged =
        plan.verdict.as_ref().filter(|it| !it.met).map(|it| format!("it fell short: {}", it.text));
    plan.rejected.clone().or(failed).or(judged)
}
