//! `agentos completions`, `agentos shell-init`, and `agentos suggest`, which its scripts call.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use agentos_protocol::{Failure, agent::SuggestCommand, model::ResolveModel, tool::ApprovalPolicy};
use agentos_runtime::ServiceLevel;
use clap::CommandFactory;

use super::Outcome;
use crate::{
    arguments::{Arguments, Shell, USAGE},
    host::Host,
    input,
    output::{
        self, DIM,
        Stream::{Stderr, Stdout},
    },
    render::models,
};

/// Its name, and its script.
fn facts(shell: Shell) -> (&'static str, &'static str) {
    match shell {
        Shell::Bash => ("bash", include_str!("shell/init.bash")),
        Shell::Zsh => ("zsh", include_str!("shell/init.zsh")),
        Shell::Fish => ("fish", include_str!("shell/init.fish")),
    }
}

pub(crate) fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "agentos", &mut script);
    Stdout.write(&String::from_utf8_lossy(&script));
    Ok(ExitCode::SUCCESS)
}

pub(super) fn init(shell: Shell) -> Outcome {
    Stdout.write(facts(shell).1);
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn suggest(
    host: &mut Host,
    wish: Option<String>,
    shell: Shell,
    model: Option<String>,
) -> Outcome {
    let wish = match wish {
        None if !io::stdin().is_terminal() => input::piped_text()?,
        given => given.unwrap_or_default(),
    };
    if wish.trim().is_empty() {
        return Err(Failure::new(USAGE, "there is no wish")
            .hint("Give one in quotes: agentos suggest \"the ten largest files here\""));
    }
    host.start(ServiceLevel::Models).await?;
    // The shell's line editor has the terminal, so no question could be answered.
    let approvals = if host.globals.yes { ApprovalPolicy::Approve } else { ApprovalPolicy::Refuse };
    let model = host.request(ResolveModel { model, approvals }).await?;
    if model.remote.is_some() {
        Stderr.say(
            DIM,
            &format!("{} · {}", model.model, models::whereabouts(model.remote.as_deref())),
        );
    }
    output::status("waiting for the model");
    let (wish, shell) = (wish.trim().to_owned(), facts(shell).0.to_owned());
    match host.request(SuggestCommand { prompt: wish, shell, model }).await? {
        command if host.globals.json => output::json(&serde_json::json!({"command": command}))?,
        command => Stdout.exact(&format!("{command}\n")),
    }
    Ok(ExitCode::SUCCESS)
}
