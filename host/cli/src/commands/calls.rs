//! `agentos call` and `agentos batch`.

mod parse;

use std::{path::Path, time::Instant};

use agentos_protocol::{
    CallId, Failure, ToolName,
    history::DryRunChanges,
    tool::{Caller, ListTools, RunBatch, ToolCall, ToolOutput, ToolResult},
};
use agentos_runtime::ServiceLevel;
use agentos_text as text;
use serde::Serialize;
use serde_json::Value;

use super::{Outcome, print_dry_run, status};
use crate::{
    arguments::CallFlags,
    follow::View,
    host::Host,
    input,
    output::{
        self, PLAIN,
        Stream::{Stderr, Stdout},
    },
    render::{diff, explain},
};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Call,
    Batch { explain: bool, from_stdin: bool },
}

pub(super) async fn call(
    host: &mut Host,
    tool: String,
    arguments: &[String],
    flags: CallFlags,
) -> Outcome {
    let arguments = parse::arguments(arguments)?;
    let call = ToolCall { id: CallId::random(), tool: ToolName::new(tool), arguments };
    run(host, vec![call], flags, Form::Call).await
}

pub(super) async fn batch(
    host: &mut Host,
    file: &Path,
    explain: bool,
    flags: CallFlags,
) -> Outcome {
    let from_stdin = file == Path::new("-");
    let calls = if from_stdin {
        parse::batch(&text::decode(&input::piped()?, "standard input")?, "standard input")?
    } else {
        parse::batch(&text::read(file)?, &file.display().to_string())?
    };
    run(host, calls, flags, Form::Batch { explain, from_stdin }).await
}

async fn run(host: &mut Host, calls: Vec<ToolCall>, flags: CallFlags, form: Form) -> Outcome {
    host.start(ServiceLevel::Tools).await?;
    let (place, json) = (host.place().await?, host.globals.json);
    let options =
        host.call_options(&place, flags, matches!(form, Form::Batch { from_stdin: true, .. }));
    let dry_run = options.dry_run;
    let explained = matches!(form, Form::Batch { explain: true, .. }).then(|| calls.clone());
    if explained.is_some() {
        // Loading plugins is no part of the schedule, so it is done before the clock starts.
        host.request(ListTools::default()).await?;
    }

    let mut view = View::default().hiding_diffs(json || flags.dry_run);
    let started = Instant::now();
    let results =
        host.follow(RunBatch { calls, caller: Caller::default(), options }, &mut view).await?;
    let wall_time = started.elapsed();

    for (index, result) in results.iter().enumerate() {
        match &result.outcome {
            _ if json => output::json(&JsonLine::new(result, flags.dry_run))?,
            Ok(output) => Stdout.exact(&output.text()),
            Err(failure) if form == Form::Call => output::error(failure),
            Err(failure) => {
                let message = format!("call {} ({}): {failure}", index + 1, result.tool);
                output::error(&Failure::failed(message));
            }
        }
        if form != Form::Call || Stdout.is_terminal() {
            output::end_line();
        }
    }
    if let Some(dry_run) = dry_run.filter(|_| !json) {
        print_dry_run(&host.request(DryRunChanges { dry_run, folder: place.folder }).await?);
    }
    if let Some(calls) = explained {
        Stderr.say(PLAIN, &explain::schedule(&view.phases, &calls, &results, wall_time));
    }
    Ok(status(results.iter().all(|result| result.outcome.is_ok())))
}

#[derive(Serialize)]
struct JsonLine<'a> {
    tool: &'a ToolName,
    ok: bool,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl<'a> JsonLine<'a> {
    fn new(ToolResult { tool, outcome, changes, .. }: &'a ToolResult, dry_run: bool) -> Self {
        Self {
            tool,
            ok: outcome.is_ok(),
            text: outcome.as_ref().map_or_else(|failure| failure.message.clone(), ToolOutput::text),
            data: outcome.as_ref().ok().and_then(|output| output.data.as_ref()),
            error: outcome.as_ref().err(),
            diff: dry_run.then(|| diff::patch(changes)),
        }
    }
}
