//! `agentos completions`, `agentos shell-init`, and `agentos suggest`, which its scripts call.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use agentos_protocol::{Failure, agent::SuggestCommand, model::ResolveModel, tool::ApprovalPolicy};
use agentos_runtime::ServiceLevel;
use clap::CommandFactory;

use super::CommandResult;
use crate::{
    app::App,
    arguments::{Arguments, Shell, USAGE},
    input,
    output::{
        self, DIM,
        Stream::{Stderr, Stdout},
    },
    render::models,
};

/// Returns the shell's name and its init script.
fn name_and_script(shell: Shell) -> (&'static str, &'static str) {
    match shell {
        Shell::Bash => ("bash", include_str!("shell/init.bash")),
        Shell::Zsh => ("zsh", include_str!("shell/init.zsh")),
        Shell::Fish => ("fish", include_str!("shell/init.fish")),
    }
}

pub(crate) fn completions(shell: clap_complete::Shell) -> CommandResult {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "agentos", &mut script);
    Stdout.write(&String::from_utf8_lossy(&script));
    Ok(ExitCode::SUCCESS)
}

pub(super) fn init(shell: Shell) -> CommandResult {
    Stdout.write(name_and_script(shell).1);
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn suggest(
    app: &mut App,
    prompt: Option<String>,
    shell: Shell,
    model: Option<String>,
) -> CommandResult {
    let prompt = match prompt {
        None if !io::stdin().is_terminal() => input::as_text(&input::piped()?)?,
        given => given.unwrap_or_default(),
    };
    if prompt.trim().is_empty() {
        return Err(Failure::new(USAGE, "there is no wish")
            .hint("Give one in quotes: agentos suggest \"the ten largest files here\""));
    }
    app.start(ServiceLevel::Models).await?;
    // The shell's line editor has the terminal, so no question could be answered.
    let approvals = if app.globals.yes { ApprovalPolicy::Approve } else { ApprovalPolicy::Refuse };
    let model = app.request(ResolveModel { model, approvals }).await?;
    if model.remote.is_some() {
        Stderr.println(
            DIM,
            &format!("{} · {}", model.model, models::data_destination(model.remote.as_deref())),
        );
    }
    output::status("waiting for the model");
    let prompt = prompt.trim().to_owned();
    let shell = name_and_script(shell).0.to_owned();
    match app.request(SuggestCommand { prompt, shell, model }).await? {
        command if app.globals.json => output::json(&serde_json::json!({"command": command}))?,
        command => Stdout.write_verbatim(&format!("{command}\n")),
    }
    Ok(ExitCode::SUCCESS)
}
