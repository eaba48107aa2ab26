//! `agentos models`.

use std::process::ExitCode;

use agentos_home::config;
use agentos_protocol::{
    Failure,
    model::{ListModels, ListedModel, PullModel, ResolveModel},
};
use agentos_runtime::ServiceLevel;

use super::CommandResult;
use crate::{
    app::App,
    arguments::ModelsCommand,
    output::{self, PLAIN, Stream::Stdout},
    render::{models::data_destination, text},
};

pub(super) async fn run(app: &mut App, command: ModelsCommand) -> CommandResult {
    app.start(ServiceLevel::Models).await?;
    let json = app.globals.json;
    match command {
        ModelsCommand::List { provider } => {
            let chosen = app.home.config().model.clone();
            list(app, provider, chosen.as_deref()).await?;
        }
        ModelsCommand::Pull { model } => match app.request(PullModel { model }).await? {
            pulled if json => output::json(&pulled)?,
            pulled => {
                Stdout.println(PLAIN, &format!("{} is ready ({})", pulled.model, pulled.note))
            }
        },
        ModelsCommand::Use { model } => {
            let approvals = app.approvals(false, false);
            let info = app.request(ResolveModel { model: Some(model), approvals }).await?;
            config::set_model(&app.home, &info.model)?;
            if json {
                output::json(&info)?;
            } else {
                let destination = data_destination(info.remote.as_deref());
                Stdout.println(
                    PLAIN,
                    &format!("{} is now the default model; {destination}", info.model),
                );
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints the models, with a mark on `chosen`.
pub(super) async fn list(
    app: &mut App,
    provider: Option<String>,
    chosen: Option<&str>,
) -> Result<(), Failure> {
    let models = app.request(ListModels { provider }).await?;
    if app.globals.json {
        return models.iter().try_for_each(output::json);
    }
    let rows = models.into_iter().map(|ListedModel { model, remote, note, .. }| {
        let mark = if chosen == Some(&model) { "*" } else { "" };
        [mark.to_owned(), model, remote.unwrap_or_else(|| "this machine".to_owned()), note]
    });
    Stdout.write(&text::table(rows, None));
    Ok(())
}
