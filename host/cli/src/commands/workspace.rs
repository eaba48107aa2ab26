//! `agentos workspace`.

use std::process::ExitCode;

use agentos_protocol::workspace::{
    CreateWorkspace, ListWorkspaces, SwitchWorkspace, WorkspaceInfo,
};
use agentos_runtime::ServiceLevel;

use super::CommandResult;
use crate::{
    app::App,
    arguments::WorkspaceCommand,
    output::{
        self, DIM, PLAIN,
        Stream::{Stderr, Stdout},
    },
    render::text,
};

pub(super) async fn run(app: &mut App, command: WorkspaceCommand) -> CommandResult {
    // Other processes learn of a switch from the event log.
    let is_switch = matches!(command, WorkspaceCommand::Switch { .. });
    app.start(if is_switch { ServiceLevel::Models } else { ServiceLevel::Workspace }).await?;
    let (verb, workspace) = match command {
        WorkspaceCommand::Create { name, pinned } => {
            ("Created", app.request(CreateWorkspace { name, folder: pinned }).await?)
        }
        WorkspaceCommand::Switch { name } => {
            ("Switched to", app.request(SwitchWorkspace { name }).await?)
        }
        WorkspaceCommand::List => return list(app).await,
    };
    if app.globals.json {
        return output::json(&workspace).map(|()| ExitCode::SUCCESS);
    }
    let WorkspaceInfo { name, folder, current } = workspace;
    let pinned = folder.map(|it| format!(", which works in {}", it.display())).unwrap_or_default();
    Stdout.println(PLAIN, &format!("{verb} workspace {name}{pinned}"));
    if !current {
        Stderr.println(DIM, &format!("To use it: agentos workspace switch {name}"));
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(app: &mut App) -> CommandResult {
    let workspaces = app.request(ListWorkspaces).await?;
    if app.globals.json {
        workspaces.iter().try_for_each(output::json)?;
    } else {
        let rows = workspaces.into_iter().map(|WorkspaceInfo { name, folder, current }| {
            let folder = folder.unwrap_or_default().display().to_string();
            [if current { "*" } else { "" }.to_owned(), name.to_string(), folder]
        });
        Stdout.write(&text::table(rows, None));
    }
    Ok(ExitCode::SUCCESS)
}
