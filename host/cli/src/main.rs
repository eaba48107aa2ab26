//! The `agentos` binary. It wires the services together, parses and renders, and decides nothing.

mod app;
mod arguments;
mod attachment;
mod commands;
mod follow;
mod input;
mod keyboard;
mod output;
mod relay;
mod render;
mod signals;

use std::process::ExitCode;

use agentos_home::secrets;
use agentos_protocol::{Code, Failure};
use agentos_runtime::traces::otlp;
use clap::{CommandFactory, FromArgMatches};
use tracing_subscriber::{EnvFilter, fmt::format::FmtSpan};

use crate::{
    app::App,
    arguments::{Arguments, Command, USAGE},
    commands::CommandResult,
};

fn main() -> ExitCode {
    agentos_runtime::enable_helper_processes();
    let matches = Arguments::command().get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    start_tracing();
    match run(arguments, arguments::command_path(&matches))
        .and_then(|status| output::check_stdout().map(|()| status))
    {
        Ok(status) => status,
        Err(failure) => {
            output::error(&failure);
            if failure.code == USAGE { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
    }
}

/// Each span is printed as it closes, with how long it took.
fn start_tracing() {
    if std::env::var_os(EnvFilter::DEFAULT_ENV).is_some() {
        let lines = tracing_subscriber::fmt().with_env_filter(EnvFilter::from_default_env());
        lines.with_span_events(FmtSpan::CLOSE).with_writer(std::io::stderr).init();
    }
}

fn run(Arguments { mut globals, command }: Arguments, name: String) -> CommandResult {
    globals.json |= matches!(&command, Command::Run(run) if run.events);
    // Packagers run the first two, which must not make them a home.
    match &command {
        Command::Completions { shell } => return commands::completions(*shell),
        Command::Pack { output } => return commands::pack(output),
        Command::Call { tool: None, .. } => return commands::call_help(),
        _ => {}
    }
    agentos_os::memory::limit_arenas();
    // Services only pass messages: guests and file work have threads of their own.
    // `mcp` streams no replies, and a second worker would only be woken for each request.
    let workers = if matches!(command, Command::Mcp(_)) { 1 } else { 2 };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .build()
        .map_err(|error| Failure::failed(format!("cannot start: {error}")))?;
    let outcome = runtime.block_on(async {
        let json = globals.json;
        let mut app = match App::open(globals, name) {
            Err(failure) if matches!(command, Command::Doctor) && failure.code != Code::DENIED => {
                return commands::report_no_home(failure, json);
            }
            opened => opened?,
        };
        let home = app.home.clone();
        otlp::start(Box::new(move || secrets::mask(&home)), output::notice);
        let outcome = commands::run(command, &mut app).await;
        app.stop().await;
        outcome
    });
    // The calls of a server's clients may still be running, and this waits only for their commits.
    agentos_os::shutdown::prepare();
    runtime.shutdown_background();
    otlp::flush();
    outcome
}
