//! `agentos models`.

use std::process::ExitCode;

use agentos_home::config;
use agentos_protocol::{
    Failure,
    model::{ListModels, ListedModel, PullModel, ResolveModel},
};
use agentos_runtime::ServiceLevel;

use super::Outcome;
use crate::{
    arguments::ModelsCommand,
    host::Host,
    output::{self, PLAIN, Stream::Stdout},
    render::{models::whereabouts, text},
};

pub(super) async fn run(host: &mut Host, command: ModelsCommand) -> Outcome {
    host.start(ServiceLevel::Models).await?;
    let json = host.globals.json;
    match command {
        ModelsCommand::List { provider } => {
            let chosen = host.home.config().model.clone();
            list(host, provider, chosen.as_deref()).await?;
        }
        ModelsCommand::Pull { model } => match host.request(PullModel { model }).await? {
            pulled if json => output::json(&pulled)?,
            pulled => Stdout.say(PLAIN, &format!("{} is ready ({})", pulled.model, pulled.note)),
        },
        ModelsCommand::Use { model } => {
            let approvals = host.approvals(false, false);
            let info = host.request(ResolveModel { model: Some(model), approvals }).await?;
            config::set_model(&host.home, &info.model)?;
            if json {
                output::json(&info)?;
            } else {
                let place = whereabouts(info.remote.as_deref());
                Stdout.say(PLAIN, &format!("{} is now the default model; {place}", info.model));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// `chosen` gets a mark.
pub(super) async fn list(
    host: &mut Host,
    provider: Option<String>,
    chosen: Option<&str>,
) -> Result<(), Failure> {
    let models = host.request(ListModels { provider }).await?;
    if host.globals.json {
        return models.iter().try_for_each(output::json);
    }
    let rows = models.into_iter().map(|ListedModel { model, remote, note, .. }| {
        let mark = if chosen == Some(&model) { "*" } else { "" };
        [mark.to_owned(), model, remote.unwrap_or_else(|| "this machine".to_owned()), note]
    });
    Stdout.write(&text::table(rows, None));
    Ok(())
}
