//! One module for each command. Each starts the services that it needs, and no others.

mod agent;
mod calls;
mod chat;
mod conversation;
mod doctor;
mod goals;
mod history;
mod inbox;
mod mcp;
mod memory;
mod models;
mod monitor;
mod plugins;
mod run;
mod secrets;
mod serve;
mod shell;
mod thread;
mod tools;
mod voice;
mod workspace;

use std::process::ExitCode;

use agentos_protocol::{Failure, change::FileChange, history::Undo};
use agentos_runtime::ServiceLevel;

use crate::{
    arguments::Command,
    host::Host,
    output::{self, Stream::Stdout},
    render::diff,
};

pub(crate) use doctor::report_no_home;
pub(crate) use shell::completions;

/// A command that has already reported its failure returns a status rather than an error.
pub(crate) type Outcome = Result<ExitCode, Failure>;

pub(crate) async fn run(command: Command, host: &mut Host) -> Outcome {
    match command {
        Command::Chat { flags, voice } => chat::run(host, flags, voice).await,
        Command::Voice(command) => voice::run(host, command).await,
        Command::Run { goal, plan, flags } => run::run(host, goal, plan, flags).await,
        Command::Call { tool, arguments, flags } => {
            calls::call(host, tool, &arguments, flags).await
        }
        Command::Batch { file, explain, flags } => calls::batch(host, &file, explain, flags).await,
        Command::Undo { id, force, dry_run } => {
            host.start(ServiceLevel::Tools).await?;
            let folder = host.place().await?.folder;
            let approvals = host.approvals(false, false);
            history::undo(host, Undo { folder, id, force, shown: None, dry_run, approvals })
                .await?;
            Ok(ExitCode::SUCCESS)
        }
        Command::History => {
            host.start(ServiceLevel::Tools).await?;
            let folder = host.place().await?.folder;
            history::list(host, folder).await.map(|()| ExitCode::SUCCESS)
        }
        Command::Inbox { all } => inbox::show(host, all).map(|()| ExitCode::SUCCESS),
        Command::Tools => {
            host.start(ServiceLevel::Tools).await?;
            tools::list(host, None).await.map(|()| ExitCode::SUCCESS)
        }
        Command::Agent(command) => agent::run(host, command).await,
        Command::Goals(command) => goals::run(host, command).await,
        Command::Memory(command) => memory::run(host, command).await,
        Command::Mcp(flags) => mcp::run(host, flags).await,
        Command::Serve(flags) => serve::run(host, flags).await,
        Command::Monitor => monitor::run(host).await,
        Command::Doctor => doctor::run(host).await,
        Command::Completions { shell } => shell::completions(shell),
        Command::ShellInit { shell } => shell::init(shell),
        Command::Suggest { wish, shell, model } => shell::suggest(host, wish, shell, model).await,
        Command::Plugins(command) => plugins::run(host, command).await,
        Command::Models(command) => models::run(host, command).await,
        Command::Secrets(command) => tokio::task::block_in_place(|| secrets::run(host, command)),
        Command::Workspace(command) => workspace::run(host, command).await,
        Command::Thread(command) => thread::run(host, command).await,
    }
}

fn status(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// In colour for a person, and byte for byte for a program.
fn print_diff(changes: &[FileChange]) {
    if changes.is_empty() {
        return;
    }
    output::end_line();
    if Stdout.is_terminal() {
        Stdout.write(&diff::whole(Stdout, changes));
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
