//! `agentos exec`: one call of the shell tool, with the person's own streams.

use std::{io::IsTerminal, process::ExitCode};

use agentos_protocol::{
    CallId, Code, Failure, ToolName,
    host_rule::HostRule,
    tool::{Allowances, AttachedStreams, CallOptions, ToolCall},
};
use agentos_runtime::{ServiceLevel, Session};
use agentos_text::quote;
use serde::Deserialize;
use serde_json::json;

use super::{CommandResult, calls::JsonLine, print_dry_run};
use crate::{app::App, arguments::CallFlags, follow::EventView, output, relay::Relay};

/// As a shell reports a command that Ctrl-C ended.
const INTERRUPTED_STATUS: u8 = 130;

/// The part of the tool's data that is left to show.
#[derive(Deserialize)]
struct Outcome {
    exit_code: u8,
    stderr: String,
    #[serde(default)]
    warnings: Vec<String>,
}

pub(super) async fn run(
    app: &mut App,
    words: &[String],
    hosts: Vec<HostRule>,
    flags: CallFlags,
) -> CommandResult {
    app.start(ServiceLevel::Tools).await?;
    let location = app.location().await?;
    output::stop_status();
    let context = app.scope();
    let is_at_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let relay = is_at_terminal.then(|| Relay::start(context.clone())).transpose()?;
    let attached = Some(AttachedStreams { terminal: relay.as_ref().map(Relay::device) });
    // With no terminal to answer at, a script's answers can only come on standard input.
    let stdin_is_data = output::Stream::Stderr.is_terminal();
    let options = CallOptions {
        attached,
        allowed: Allowances { hosts, ..Allowances::default() },
        ..app.call_options(&location, flags, stdin_is_data)
    };

    let command = command_line(words);
    let call = ToolCall {
        id: CallId::random(),
        tool: ToolName::new("shell_run"),
        arguments: json!({"command": command}),
    };
    let json = app.globals.json;
    let mut view = EventView::attached(relay).hiding_diffs(json || flags.dry_run);
    let results = app.batch(&context, vec![call], options.clone(), &mut view).await;
    drop(view);
    let result = results?.pop().ok_or_else(|| Failure::failed("no result came"))?;
    if json {
        output::json(&JsonLine::new(&result, flags.dry_run))?;
    }
    let output = match result.outcome {
        Err(failure) if failure.code == Code::CANCELLED => {
            output::error(&failure);
            return Ok(ExitCode::from(INTERRUPTED_STATUS));
        }
        outcome => outcome?,
    };
    let data = output.data.clone().ok_or_else(|| Failure::failed(output.text()))?;
    let Outcome { exit_code, stderr, warnings } =
        serde_json::from_value(data).map_err(Failure::failed)?;
    let remarks = [stderr].into_iter().chain(warnings).filter(|it| !it.is_empty() && !json);
    remarks.for_each(|remark| output::notice(remark.trim_end()));
    if flags.dry_run && !json {
        print_dry_run(&app.in_session(options, Session::changes).await?);
    }
    Ok(ExitCode::from(exit_code))
}

/// Returns a line from which the tool gets these words back, with no shell left between the
/// terminal and the program. It hands any line with a backslash or a line break to one.
fn command_line(words: &[String]) -> String {
    let quoted = |word: &String| match word.contains('\'') {
        true => format!("'{}'", word.replace('\'', r#"'"'"'"#)),
        false => quote(word),
    };
    let line = words.iter().map(quoted).collect::<Vec<_>>().join(" ");
    if line.contains(['\n', '\r']) { format!("exec {line}") } else { line }
}
