//! `agentos run`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

use agentos_protocol::{
    Failure,
    agent::{Answer, TurnMode},
};
use agentos_runtime::ServiceLevel;

use super::{CommandResult, conversation::Conversation, print_dry_run};
use crate::{
    app::App,
    arguments::{ConversationFlags, PlanFlags, USAGE},
    attachment,
    follow::{EventView, ReplyMode},
    input,
    output::{
        self, DIM, PLAIN,
        Stream::{Stderr, Stdout},
    },
    render::models,
};

const CONTINUE_PROMPT: &str = "Go on from where you stopped.";

pub(super) async fn run(
    app: &mut App,
    goal: Option<String>,
    attach: Vec<PathBuf>,
    plan: PlanFlags,
    flags: ConversationFlags,
) -> CommandResult {
    let stdin_has_answers = flags.calls.interactive && goal.is_some() && !Stderr.is_terminal();
    let stdin_is_data = !io::stdin().is_terminal() && !stdin_has_answers;
    let mut attachments =
        attach.iter().map(|it| attachment::read(it)).collect::<Result<Vec<_>, _>>()?;
    let piped = match if stdin_is_data { input::piped()? } else { Vec::new() } {
        bytes if agentos_images::is_image(&bytes) => {
            attachments.push(attachment::fit(&bytes, "standard input")?);
            String::new()
        }
        bytes => input::as_text(&bytes)?,
    };
    let goal = goal.unwrap_or_default();
    let mode = plan.mode();
    let goes_on = (flags.resume || flags.thread.is_some()) && mode == TurnMode::Converse;
    let text = message(&goal, &piped)
        .or_else(|usage| goes_on.then(|| CONTINUE_PROMPT.into()).ok_or(usage))?;

    app.start(ServiceLevel::Tools).await?;
    let mut conversation = Conversation::open(app, flags, stdin_is_data).await?;
    conversation.attachments = attachments;
    send_and_print(app, conversation, text, mode).await
}

/// Sends one message, and prints what comes of it.
pub(super) async fn send_and_print(
    app: &mut App,
    mut conversation: Conversation,
    text: String,
    mode: TurnMode,
) -> CommandResult {
    let json = app.globals.json;
    let plan_only = mode == TurnMode::PlanOnly;
    // A program gets the answer alone: no remarks on the way, and no attempt that was retried.
    let streams = Stdout.is_terminal() && !json && mode == TurnMode::Converse;
    let replies = if streams { ReplyMode::Streamed } else { ReplyMode::Buffered };
    let is_dry_run = conversation.options.dry_run.is_some();
    let mut view = EventView::of_turn(replies).hiding_diffs(json || is_dry_run);
    let outcome = conversation.send(app, text, mode, &mut view).await;

    if json {
        conversation.print_json(app, &outcome, None).await?;
        return outcome.map(|_| ExitCode::SUCCESS);
    }
    if let (Ok(answer), ReplyMode::Buffered) = (&outcome, replies) {
        print(answer);
        if let Some(goal) = view.goal.filter(|_| plan_only && !is_dry_run) {
            Stderr
                .println(DIM, &format!("Nothing was run. To run it: agentos goals resume {goal}"));
        }
    }
    if conversation.target.thread.is_some()
        && let Some(changes) = conversation.staged(app).await?
    {
        print_dry_run(&changes);
    }
    outcome.map(|_| ExitCode::SUCCESS)
}

/// Prints the answers, each under its agent's name if there are several.
fn print(Answer { agent, text, earlier, .. }: &Answer) {
    for (agent, text) in earlier.iter().map(|it| (&it.agent, &it.text)).chain([(agent, text)]) {
        let text = text.trim_start_matches('\n');
        if !earlier.is_empty() {
            Stdout.write(&models::label(Stdout, agent, text));
        }
        Stdout.write(&Stdout.paint(PLAIN, text));
        output::end_line();
    }
}

fn message(goal: &str, piped: &str) -> Result<String, Failure> {
    match (goal.trim(), piped.trim()) {
        ("", "") => Err(Failure::new(USAGE, "there is no goal")
            .hint("Give one in quotes: agentos run \"summarise README.md\"")),
        // Data must not choose its own agent, as `@name` at a message's start would.
        ("", data) if data.starts_with('@') => Ok(format!("<input>\n{data}\n</input>")),
        (goal, "") | ("", goal) => Ok(goal.to_owned()),
        (goal, _) => Ok(format!("{goal}\n\n<input>\n{}\n</input>", piped.trim_end_matches('\n'))),
    }
}
