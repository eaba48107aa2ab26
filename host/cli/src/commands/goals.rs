//! `agentos goals`.

use std::process::ExitCode;

use agentos_protocol::{
    Code, GoalId,
    agent::{AgentChoice, TurnMode},
    goal::{CancelGoal, Goal, GoalSpec, ListGoals, Plan, ReadGoal, Step},
    workspace::{MessageTarget, ReadThread, ResolveLocation},
};
use agentos_runtime::ServiceLevel;

use super::{CommandResult, conversation::Conversation, run::send_and_print};
use crate::{
    app::App,
    arguments::{CallFlags, GoalsCommand},
    output::{self, BOLD, DIM, GREEN, PLAIN, RED, Stream::Stdout, YELLOW},
    render::{calls, text},
};

/// A glimpse of each result. `--json` has them whole.
const MAX_RESULT_CHARS: usize = 200;

pub(super) async fn run(app: &mut App, command: GoalsCommand) -> CommandResult {
    let is_resume = matches!(command, GoalsCommand::Resume { .. });
    app.start(if is_resume { ServiceLevel::Tools } else { ServiceLevel::Workspace }).await?;
    let json = app.globals.json;
    match command {
        GoalsCommand::List => {
            let workspace = app.location().await?.workspace;
            match app.request(ListGoals { workspace: workspace.clone() }).await? {
                goals if json => goals.iter().try_for_each(output::json)?,
                goals if goals.is_empty() => output::notice(&format!(
                    "workspace {workspace} has no goals yet; `agentos run --plan` makes one"
                )),
                goals => {
                    let rows =
                        goals.into_iter().map(|Goal { id, status, updated, spec, .. }| {
                            let title = text::one_line(&spec.text, MAX_RESULT_CHARS);
                            [id.to_string(), status.to_string(), text::local_time(updated), title]
                        });
                    Stdout.write(&text::table(rows, Stdout.width()));
                }
            }
        }
        GoalsCommand::Show { id } => match app.request(ReadGoal(id)).await? {
            goal if json => output::json(&goal)?,
            goal => print(&goal),
        },
        GoalsCommand::Cancel { id } => match app.request(CancelGoal(id)).await? {
            goal if json => output::json(&goal)?,
            goal => Stdout.println(PLAIN, &format!("goal {} is cancelled", goal.id)),
        },
        GoalsCommand::Resume { id, model, interactive } => {
            return resume(app, id, model, interactive).await;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Resumes a goal in its own folder and thread, wherever this is run from.
async fn resume(
    app: &mut App,
    id: GoalId,
    model: Option<String>,
    interactive: bool,
) -> CommandResult {
    let goal = app.request(ReadGoal(id.clone())).await?;
    // Now, and not after waiting for the very turn that is working on it.
    goal.check_resumable()?;
    let flags = CallFlags { interactive: interactive || goal.spec.interactive, dry_run: false };
    let text = goal.resume_message();
    let GoalSpec { workspace, thread, folder, .. } = goal.spec;
    let location = app.request(ResolveLocation { folder, named: true }).await?;
    let options = app.call_options(&location, flags, false);
    let read = ReadThread { workspace: workspace.clone(), thread: thread.clone() };
    let is_gone = app.request(read).await.is_err_and(|failure| failure.code == Code::NOT_FOUND);
    let choice = AgentChoice { agent: None, model };
    let target = MessageTarget { workspace, thread: (!is_gone).then_some(thread), choice };
    send_and_print(app, Conversation::new(target, options), text, TurnMode::Resume(id), false).await
}

fn print(Goal { id, status, updated, spec, plans, error }: &Goal) {
    let GoalSpec { text, agent, thread, folder, dry_run, .. } = spec;
    let kind = if *dry_run { " (dry run)" } else { "" };
    Stdout.println(BOLD, &format!("goal {id}: {status}{kind}"));
    let folder = folder.display();
    let time = text::local_time(*updated);
    Stdout.println(DIM, &format!("{agent} in {folder}, thread {thread}, {time}"));
    Stdout.println(PLAIN, text);
    for (plan, number) in plans.iter().zip(1..) {
        Stdout.println(BOLD, &format!("\nPlan {number}"));
        print_plan(plan);
    }
    if let Some(error) = error {
        Stdout.println(RED, &format!("\nStopped: {error}"));
    }
}

fn print_plan(Plan { steps, rejected, results, running, verdict, .. }: &Plan) {
    for (index, Step { tool, arguments, .. }) in steps.iter().enumerate() {
        let step = Stdout.paint(PLAIN, &format!("{}. {tool} {arguments}", index + 1));
        match results.get(index).map(|result| &result.outcome) {
            None if *running && index == results.len() => Stdout.line(&format!("→ {step}")),
            None => Stdout.line(&format!("· {step}")),
            Some(Ok(result)) => {
                Stdout.line(&format!("{} {step}", Stdout.paint(GREEN, "✓")));
                Stdout
                    .println(DIM, &format!("  {}", text::one_line(&result.text, MAX_RESULT_CHARS)));
            }
            Some(Err(failure)) => {
                Stdout.line(&format!("{} {step}", Stdout.paint(RED, "✗")));
                Stdout.line(&calls::reason(Stdout, failure));
            }
        }
    }
    rejected.iter().for_each(|reason| Stdout.println(YELLOW, &format!("Rejected: {reason}")));
    if let Some(verdict) = verdict {
        let word = if verdict.met { "Met" } else { "Not met" };
        Stdout.println(PLAIN, &format!("{word}: {}", verdict.text));
    }
}
