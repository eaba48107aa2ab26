//! `agentos run`.

use std::{
    io::{self, IsTerminal},
    path::Path,
    process::ExitCode,
};

use agentos_protocol::{
    Code, Failure,
    agent::{Answer, TurnMode},
    tool::ApprovalPolicy,
    turn_settings::{AgentFile, TurnSettings},
};
use agentos_runtime::ServiceLevel;
use serde_json::{Value, json};

use super::{
    CommandResult,
    conversation::{Conversation, TurnJson},
    print_dry_run,
};
use crate::{
    app::App,
    arguments::{OneRunFlags, RunArguments, USAGE},
    attachment,
    follow::{EventView, ReplyMode},
    input::{self, LineReader},
    output::{
        self, DIM, PLAIN,
        Stream::{Stderr, Stdout},
    },
    render::models,
};

const CONTINUE_PROMPT: &str = "Go on from where you stopped.";
/// For a file whose own name is no agent's name, such as a pipe's.
const UNNAMED_AGENT: &str = "agent";

pub(super) async fn run(app: &mut App, arguments: RunArguments) -> CommandResult {
    let events = arguments.events;
    match prepare(app, arguments).await {
        Ok((conversation, text, mode)) => {
            send_and_print(app, conversation, text, mode, events).await
        }
        Err(failure) if app.globals.json => {
            print_json(&TurnJson::never_sent(&failure), events).and(Err(failure))
        }
        Err(failure) => Err(failure),
    }
}

async fn prepare(
    app: &mut App,
    arguments: RunArguments,
) -> Result<(Conversation, String, TurnMode), Failure> {
    let RunArguments { goal, attach, plan, flags, once, .. } = arguments;
    let settings = settings(&once)?;
    let stdin_has_answers = flags.calls.interactive && goal.is_some() && !Stderr.is_terminal();
    let stdin_is_data = !io::stdin().is_terminal() && !stdin_has_answers;
    let mut attachments = Vec::new();
    let mut documents = Vec::new();
    for path in attach {
        match attachment::read_image(&path)? {
            Some(image) => attachments.push(image),
            None => documents.push(std::path::absolute(path).map_err(Failure::failed)?),
        }
    }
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
    conversation.options.allowed = once.allowances();
    conversation.settings = settings;
    conversation.attachments = attachments;
    conversation.attach(app, &documents, true).await?;
    Ok((conversation, text, mode))
}

fn settings(flags: &OneRunFlags) -> Result<TurnSettings, Failure> {
    let named = |tools: &Vec<String>| {
        tools.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
    };
    Ok(TurnSettings {
        agent_file: flags.agent_file.as_deref().map(read_agent).transpose()?,
        instructions: flags.instructions.clone().filter(|text| !text.trim().is_empty()),
        tools: flags.tools.as_ref().map(named),
        budget: flags.budget(),
        schema: flags.schema.as_deref().map(read_schema).transpose()?,
        is_ephemeral: flags.no_thread,
        confirms_plan: false,
    })
}

fn read_agent(path: &Path) -> Result<AgentFile, Failure> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.parse().or_else(|_| UNNAMED_AGENT.parse())?;
    Ok(AgentFile { name, path: path.into(), text: agentos_text::read(path)? })
}

fn read_schema(given: &str) -> Result<Value, Failure> {
    let (text, source) = match given.trim_start().starts_with('{') {
        true => (given.to_owned(), "--schema"),
        false => (agentos_text::read(Path::new(given))?, given),
    };
    serde_json::from_str(&text).map_err(|error| {
        let cause = agentos_text::json::describe_error(&error);
        Failure::new(Code::INVALID_ARGUMENTS, format!("{source} is not valid JSON: {cause}"))
            .hint(r#"Give a JSON Schema, such as {"type": "object", "required": ["total"]}."#)
    })
}

/// Sends one message, and prints what comes of it.
pub(super) async fn send_and_print(
    app: &mut App,
    mut conversation: Conversation,
    text: String,
    mode: TurnMode,
    events: bool,
) -> CommandResult {
    let json = app.globals.json;
    let plan_only = mode == TurnMode::PlanOnly;
    conversation.settings.confirms_plan = conversation.options.approvals == ApprovalPolicy::Ask
        && app.answers().is_some_and(LineReader::is_terminal);
    // A program gets the answer alone: no remarks on the way, and no attempt that was retried.
    let is_prose = mode == TurnMode::Converse && conversation.settings.schema.is_none();
    let streams = Stdout.is_terminal() && !json && is_prose;
    let replies = if streams { ReplyMode::Streamed } else { ReplyMode::Buffered };
    let is_dry_run = conversation.options.dry_run.is_some();
    let mut view =
        EventView::of_turn(replies).hiding_diffs(json || is_dry_run).printing_events(events);
    let outcome = conversation.send(app, text, mode, &mut view).await;

    if json {
        print_json(&conversation.to_json(app, &outcome, &view, None).await?, events)?;
    } else {
        if let (Ok(answer), ReplyMode::Buffered) = (&outcome, replies) {
            print(answer);
            if let Some(goal) = view.goal.as_ref().filter(|_| plan_only && !is_dry_run) {
                let advice = format!("Nothing was run. To run it: agentos goals resume {goal}");
                Stderr.println(DIM, &advice);
            }
        }
        if view.model.is_some()
            && let Some(changes) = conversation.staged(app).await?
        {
            print_dry_run(&changes);
        }
    }
    outcome.and(view.report.check_approvals()).map(|()| ExitCode::SUCCESS)
}

fn print_json(result: &TurnJson<'_>, events: bool) -> Result<(), Failure> {
    match events {
        true => output::json(&json!({"topic": "run.ended", "payload": result})),
        false => output::json(result),
    }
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
