//! One module for each command. Each starts the services that it needs, and no others.

mod acp;
mod agent;
mod calls;
mod chat;
mod conversation;
mod doctor;
mod exec;
mod goals;
mod history;
mod inbox;
mod mcp;
mod mcp_servers;
mod memory;
mod models;
mod monitor;
mod notes;
mod plugins;
mod project;
mod recordings;
mod run;
mod secrets;
mod serve;
mod shell;
mod skills;
mod tasks;
mod thread;
mod tool_data;
mod tool_help;
mod tools;
mod voice;
mod workspace;

use std::process::ExitCode;

use agentos_protocol::{Failure, change::FileChange, history::Undo};
use agentos_runtime::ServiceLevel;

use crate::{
    app::App,
    arguments::{Command, McpFlags},
    output::{self, Stream::Stdout},
    render::diff,
};

pub(crate) use doctor::report_no_home;
pub(crate) use shell::completions;
pub(crate) use tool_help::call_help;

/// A command that has already reported its failure returns a status rather than an error.
pub(crate) type CommandResult = Result<ExitCode, Failure>;

pub(crate) async fn run(command: Command, app: &mut App) -> CommandResult {
    project::mention(&command, app);
    match command {
        Command::Chat { flags, voice } => chat::run(app, flags, voice).await,
        Command::Voice(command) => voice::run(app, command).await,
        Command::Run(arguments) => run::run(app, *arguments).await,
        Command::Call { tool, help: true, .. } => {
            tool_help::print(app, &tool.unwrap_or_default()).await
        }
        Command::Call { tool, arguments, record, flags, .. } => {
            calls::call(app, tool.unwrap_or_default(), &arguments, record, flags).await
        }
        Command::Batch { file, explain, flags } => calls::batch(app, &file, explain, flags).await,
        Command::Exec { command, allow_net, flags } => {
            exec::run(app, &command, allow_net, flags).await
        }
        Command::Undo { id, force, dry_run } => {
            app.start(ServiceLevel::Tools).await?;
            let folder = app.location().await?.folder;
            let approvals = app.approvals(false, false);
            history::undo(app, Undo { folder, id, force, shown: None, dry_run, approvals }).await?;
            Ok(ExitCode::SUCCESS)
        }
        Command::History => {
            app.start(ServiceLevel::Tools).await?;
            let folder = app.location().await?.folder;
            history::list(app, folder).await.map(|()| ExitCode::SUCCESS)
        }
        Command::Inbox { all } => inbox::show(app, all).map(|()| ExitCode::SUCCESS),
        Command::Tasks { command } => tasks::run(app, command).await,
        Command::Notes { command } => notes::run(app, command).await,
        Command::Tools => {
            app.start(ServiceLevel::Tools).await?;
            tools::list(app, None).await.map(|()| ExitCode::SUCCESS)
        }
        Command::Acp(flags) => acp::run(app, flags).await,
        Command::Agent(command) => agent::run(app, command).await,
        Command::Goals(command) => goals::run(app, command).await,
        Command::Memory(command) => memory::run(app, command).await,
        Command::Mcp(McpFlags { command: Some(command), .. }) => {
            mcp_servers::run(app, command).await
        }
        Command::Mcp(flags) => mcp::run(app, flags).await,
        Command::Serve(flags) => serve::run(app, flags).await,
        Command::Monitor => monitor::run(app).await,
        Command::Doctor => doctor::run(app).await,
        Command::Completions { shell } => shell::completions(shell),
        Command::Pack { output } => pack(&output),
        Command::ShellInit { shell } => shell::init(shell),
        Command::Suggest { wish: prompt, shell, model } => {
            shell::suggest(app, prompt, shell, model).await
        }
        Command::Plugins(command) => plugins::run(app, command).await,
        Command::Skills(command) => skills::run(app, command).await,
        Command::Project(command) => project::run(app, command).await,
        Command::Models(command) => models::run(app, command).await,
        Command::Secrets(command) => tokio::task::block_in_place(|| secrets::run(app, command)),
        Command::Workspace(command) => workspace::run(app, command).await,
        Command::Thread(command) => thread::run(app, command).await,
    }
}

fn exit_code(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Prints a diff: in colour for a person, and byte for byte for a program.
fn print_diff(changes: &[FileChange]) {
    if changes.is_empty() {
        return;
    }
    output::end_line();
    if Stdout.is_terminal() {
        Stdout.write(&diff::full(Stdout, changes));
    } else {
        Stdout.write(&diff::patch(changes));
    }
}

fn print_dry_run(changes: &[FileChange]) {
    print_diff(changes);
    output::notice(match changes {
        [] => "this was a dry run, and it would change no files",
        _ => "this was a dry run, so nothing was changed",
    });
}

pub(crate) fn pack(output: &std::path::Path) -> CommandResult {
    agentos_runtime::pack_executable(output).map(|()| ExitCode::SUCCESS)
}
