//! `agentos call` and `agentos batch`.

mod parse;

use std::{path::Path, time::Instant};

use agentos_devkit::check_replaceable;
use agentos_protocol::{
    Failure, ToolName,
    recording::RecordCall,
    tool::{ListTools, ToolCall, ToolResult},
};
use agentos_runtime::{ServiceLevel, Session};
use agentos_text as text;
use serde::Serialize;
use serde_json::Value;

use super::{CommandResult, exit_code, print_dry_run, recordings};
use crate::{
    app::App,
    arguments::{CallFlags, RecordFlags},
    follow::EventView,
    input,
    output::{
        self, PLAIN,
        Stream::{Stderr, Stdout},
    },
    render::{diff, explain},
};

#[derive(Clone, Copy, PartialEq)]
enum CallMode<'a> {
    Call { record: &'a RecordFlags },
    Batch { explain: bool, from_stdin: bool },
}

pub(super) async fn call(
    app: &mut App,
    tool: String,
    arguments: &[String],
    record: RecordFlags,
    flags: CallFlags,
) -> CommandResult {
    let arguments = parse::arguments(arguments)?;
    let call = ToolCall::new(tool, arguments);
    record.file.as_deref().map(check_replaceable).transpose()?;
    run(app, vec![call], flags, CallMode::Call { record: &record }).await
}

pub(super) async fn batch(
    app: &mut App,
    file: &Path,
    explain: bool,
    flags: CallFlags,
) -> CommandResult {
    let from_stdin = file == Path::new("-");
    let calls = if from_stdin {
        parse::batch(&text::decode(&input::piped()?, "standard input")?, "standard input")?
    } else {
        parse::batch(&text::read(file)?, &file.display().to_string())?
    };
    run(app, calls, flags, CallMode::Batch { explain, from_stdin }).await
}

async fn run(
    app: &mut App,
    calls: Vec<ToolCall>,
    flags: CallFlags,
    mode: CallMode<'_>,
) -> CommandResult {
    app.start(ServiceLevel::Tools).await?;
    let location = app.location().await?;
    let json = app.globals.json;
    let options = app.call_options(
        &location,
        flags,
        matches!(mode, CallMode::Batch { from_stdin: true, .. }),
    );
    let explained = matches!(mode, CallMode::Batch { explain: true, .. }).then(|| calls.clone());
    if explained.is_some() {
        // Loading plugins is no part of the schedule, so it is done before the clock starts.
        app.request(ListTools::default()).await?;
    }

    let mut view = EventView::default().hiding_diffs(json || flags.dry_run);
    let started = Instant::now();
    let mut recorded = None;
    let results = match (mode, &calls[..]) {
        (CallMode::Call { record: RecordFlags { file: Some(file), unmasked } }, [call]) => {
            let unmasked = unmasked.clone();
            let request = RecordCall { call: call.clone(), options: options.clone(), unmasked };
            let (result, recording) = app.follow(request, &mut view).await?;
            recorded = Some((file, recording));
            vec![result]
        }
        _ => app.batch(&app.scope(), calls, options.clone(), &mut view).await?,
    };
    let is_single = matches!(mode, CallMode::Call { .. });
    let wall_time = started.elapsed();

    for (index, result) in results.iter().enumerate() {
        match &result.outcome {
            _ if json => output::json(&JsonLine::new(result, flags.dry_run))?,
            Ok(output) => Stdout.write_verbatim(&output.text()),
            Err(failure) if is_single => output::error(failure),
            Err(failure) => {
                let message = format!("call {} ({}): {failure}", index + 1, result.tool);
                output::error(&Failure::failed(message));
            }
        }
        if !is_single || Stdout.is_terminal() {
            output::end_line();
        }
    }
    if flags.dry_run && !json {
        print_dry_run(&app.in_session(options, Session::changes).await?);
    }
    if let Some(calls) = explained {
        Stderr.println(PLAIN, &explain::schedule(&view.phases, &calls, &results, wall_time));
    }
    if let Some((file, recording)) = recorded {
        recordings::save(app, file, recording).await?;
    }
    Ok(exit_code(results.iter().all(|result| result.outcome.is_ok())))
}

#[derive(Serialize)]
pub(super) struct JsonLine<'a> {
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
    pub(super) fn new(result: &'a ToolResult, dry_run: bool) -> Self {
        let ToolResult { tool, outcome, changes, .. } = result;
        Self {
            tool,
            ok: outcome.is_ok(),
            text: result.text(),
            data: outcome.as_ref().ok().and_then(|output| output.data.as_ref()),
            error: outcome.as_ref().err(),
            diff: dry_run.then(|| diff::patch(changes)),
        }
    }
}
