//! `agentos run`.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use agentos_protocol::{
    Failure,
    agent::{Answer, TurnMode},
};
use agentos_runtime::ServiceLevel;

use super::{Outcome, conversation::Conversation, print_dry_run};
use crate::{
    arguments::{ConversationFlags, PlanFlags, USAGE},
    follow::{Replies, View},
    host::Host,
    input,
    output::{
        self, DIM, PLAIN,
        Stream::{Stderr, Stdout},
    },
    render::models,
};

const GO_ON: &str = "Go on from where you stopped.";

pub(super) async fn run(
    host: &mut Host,
    goal: Option<String>,
    plan: PlanFlags,
    flags: ConversationFlags,
) -> Outcome {
    let stdin_has_answers = flags.calls.interactive && goal.is_some() && !Stderr.is_terminal();
    let stdin_is_data = !io::stdin().is_terminal() && !stdin_has_answers;
    let piped = if stdin_is_data { input::piped_text()? } else { String::new() };
    let (goal, approach) = (goal.unwrap_or_default(), plan.approach());
    let goes_on = (flags.resume || flags.thread.is_some()) && approach == TurnMode::Converse;
    let text =
        message(&goal, &piped).or_else(|usage| goes_on.then(|| GO_ON.into()).ok_or(usage))?;

    host.start(ServiceLevel::Tools).await?;
    let conversation = Conversation::open(host, flags, stdin_is_data).await?;
    see_through(host, conversation, text, approach).await
}

/// Sends one message, and prints what comes of it.
pub(super) async fn see_through(
    host: &mut Host,
    mut conversation: Conversation,
    text: String,
    approach: TurnMode,
) -> Outcome {
    let (json, only_plan) = (host.globals.json, approach == TurnMode::PlanOnly);
    // A program gets the answer alone: no remarks on the way, and no attempt that was retried.
    let streams = Stdout.is_terminal() && !json && approach == TurnMode::Converse;
    let replies = if streams { Replies::Streamed } else { Replies::Held };
    let is_dry_run = conversation.options.dry_run.is_some();
    let mut view = View::of_turn(replies).hiding_diffs(json || is_dry_run);
    let outcome = conversation.send(host, text, approach, &mut view).await;

    if json {
        conversation.print_json(host, &outcome, None).await?;
        return outcome.map(|_| ExitCode::SUCCESS);
    }
    if let (Ok(answer), Replies::Held) = (&outcome, replies) {
        print(answer);
        if let Some(goal) = view.goal.filter(|_| only_plan && !is_dry_run) {
            Stderr.say(DIM, &format!("Nothing was run. To run it: agentos goals resume {goal}"));
        }
    }
    if conversation.address.thread.is_some()
        && let Some(changes) = conversation.staged(host).await?
    {
        print_dry_run(&changes);
    }
    outcome.map(|_| ExitCode::SUCCESS)
}

/// Each under its agent's name, if there are several.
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
