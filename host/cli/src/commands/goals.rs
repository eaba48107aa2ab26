//! `agentos goals`.

use std::process::ExitCode;

use agentos_protocol::{
    Code, GoalId,
    agent::{AgentChoice, TurnMode},
    goal::{CancelGoal, Goal, GoalSpec, ListGoals, Plan, ReadGoal, Step},
    workspace::{MessageTarget, ReadThread, ResolveLocation},
};
use agentos_runtime::ServiceLevel;

use super::{Outcome, conversation::Conversation, run::see_through};
use crate::{
    arguments::{CallFlags, GoalsCommand},
    host::Host,
    output::{self, BOLD, DIM, GREEN, PLAIN, RED, Stream::Stdout, YELLOW},
    render::{calls, text},
};

/// A glimpse of each result. `--json` has them whole.
const RESULT_CHARACTERS: usize = 200;

pub(super) async fn run(host: &mut Host, command: GoalsCommand) -> Outcome {
    let is_resume = matches!(command, GoalsCommand::Resume { .. });
    host.start(if is_resume { ServiceLevel::Tools } else { ServiceLevel::Workspace }).await?;
    let json = host.globals.json;
    match command {
        GoalsCommand::List => {
            let workspace = host.place().await?.workspace;
            match host.request(ListGoals { workspace: workspace.clone() }).await? {
                goals if json => goals.iter().try_for_each(output::json)?,
                goals if goals.is_empty() => output::notice(&format!(
                    "workspace {workspace} has no goals yet; `agentos run --plan` makes one"
                )),
                goals => {
                    let rows =
                        goals.into_iter().map(|Goal { id, status, updated, brief, .. }| {
                            let title = text::one_line(&brief.text, RESULT_CHARACTERS);
                            [id.to_string(), status.to_string(), text::local_time(updated), title]
                        });
                    Stdout.write(&text::table(rows, Stdout.width()));
                }
            }
        }
        GoalsCommand::Show { id } => match host.request(ReadGoal(id)).await? {
            goal if json => output::json(&goal)?,
            goal => print(&goal),
        },
        GoalsCommand::Cancel { id } => match host.request(CancelGoal(id)).await? {
            goal if json => output::json(&goal)?,
            goal => Stdout.say(PLAIN, &format!("goal {} is cancelled", goal.id)),
        },
        GoalsCommand::Resume { id, model, interactive } => {
            return resume(host, id, model, interactive).await;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// In the goal's own folder and thread, wherever this is run from.
async fn resume(host: &mut Host, id: GoalId, model: Option<String>, interactive: bool) -> Outcome {
    let goal = host.request(ReadGoal(id.clone())).await?;
    // Now, and not after waiting for the very turn that is working on it.
    goal.check_resumable()?;
    let flags = CallFlags { interactive: interactive || goal.brief.interactive, dry_run: false };
    let GoalSpec { text, agent, workspace, thread, folder, .. } = goal.brief;
    let place = host.request(ResolveLocation { folder, named: true }).await?;
    let options = host.call_options(&place, flags, false);
    let read = ReadThread { workspace: workspace.clone(), thread: thread.clone() };
    let is_gone = host.request(read).await.is_err_and(|failure| failure.code == Code::NOT_FOUND);
    let choice = AgentChoice { agent: None, model };
    let address = MessageTarget { workspace, thread: (!is_gone).then_some(thread), choice };
    let text = format!("@{agent} Go on with this goal: {text}");
    see_through(host, Conversation::new(address, options), text, TurnMode::Resume(id)).await
}

fn print(Goal { id, status, updated, brief, plans, error }: &Goal) {
    let GoalSpec { text, agent, thread, folder, dry_run, .. } = brief;
    let kind = if *dry_run { " (dry run)" } else { "" };
    Stdout.say(BOLD, &format!("goal {id}: {status}{kind}"));
    let (folder, time) = (folder.display(), text::local_time(*updated));
    Stdout.say(DIM, &format!("{agent} in {folder}, thread {thread}, {time}"));
    Stdout.say(PLAIN, text);
    for (plan, number) in plans.iter().zip(1..) {
        Stdout.say(BOLD, &format!("\nPlan {number}"));
        print_plan(plan);
    }
    if let Some(error) = error {
        Stdout.say(RED, &format!("\nStopped: {error}"));
    }
}

fn print_plan(Plan { steps, rejected, results, verdict }: &Plan) {
    for (index, Step { tool, arguments, .. }) in steps.iter().enumerate() {
        let step = Stdout.paint(PLAIN, &format!("{}. {tool} {arguments}", index + 1));
        match results.get(index).map(|result| &result.outcome) {
            None => Stdout.line(&format!("· {step}")),
            Some(Ok(result)) => {
                Stdout.line(&format!("{} {step}", Stdout.paint(GREEN, "✓")));
                Stdout.say(DIM, &format!("  {}", text::one_line(&result.text, RESULT_CHARACTERS)));
            }
            Some(Err(failure)) => {
                Stdout.line(&format!("{} {step}", Stdout.paint(RED, "✗")));
                Stdout.line(&calls::reason(Stdout, failure));
            }
        }
    }
    rejected.iter().for_each(|reason| Stdout.say(YELLOW, &format!("Rejected: {reason}")));
    if let Some(verdict) = verdict {
        let word = if verdict.met { "Met" } else { "Not met" };
        Stdout.say(PLAIN, &format!("{word}: {}", verdict.text));
    }
}
