//! `agentos agent`.

use std::{path::PathBuf, process::ExitCode};

use agentos_protocol::{
    Failure,
    agent_files::{AgentListing, AgentProfile, AgentStatus, ListAgents, LoadAgent, RemoveAgent},
    policy::AgentGrants,
};
use agentos_runtime::ServiceLevel;

use super::CommandResult;
use crate::{
    app::App,
    arguments::AgentCommand,
    output::{self, BOLD, PLAIN, Stream::Stdout},
    render::text::{self, comma_list},
};

pub(super) async fn run(app: &mut App, command: AgentCommand) -> CommandResult {
    app.start(ServiceLevel::Workspace).await?;
    let json = app.globals.json;
    let show = |status: &AgentListing| {
        if json {
            return output::json(status);
        }
        print(status);
        Ok(())
    };
    match command {
        AgentCommand::Load { source, name, replace } => {
            show(&app.request(LoadAgent { source, name, replace }).await?)?;
        }
        AgentCommand::Remove { name } => match app.request(RemoveAgent(name.clone())).await? {
            file if json => {
                output::json(&serde_json::json!({"name": name, "removed": file.to_string_lossy()}))?
            }
            file => Stdout.println(PLAIN, &format!("removed {}", file.display())),
        },
        AgentCommand::Status { name: None } => list(app).await?,
        AgentCommand::Status { name } => {
            app.request(ListAgents(name)).await?.iter().try_for_each(show)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn list(app: &mut App) -> Result<(), Failure> {
    let agents = app.request(ListAgents(None)).await?;
    if app.globals.json {
        return agents.iter().try_for_each(output::json);
    }
    let rows = agents.iter().map(|AgentListing { name, status, profile, .. }| {
        let about = profile.as_ref().map(|it| it.description.clone()).unwrap_or_default();
        [name.to_string(), status_label(*status).to_owned(), about]
    });
    Stdout.write(&text::table(rows, Stdout.width()));
    agents.iter().filter_map(|it| it.problem.as_deref()).for_each(output::notice);
    Ok(())
}

fn status_label(status: AgentStatus) -> &'static str {
    match status {
        AgentStatus::Ready => "ready",
        AgentStatus::Stale => "stale",
        AgentStatus::Broken => "broken",
        AgentStatus::Draft => "draft",
    }
}

/// Prints all of an agent's file, since this is how a person reads a draft.
fn print(AgentListing { name, status, file, problem, profile }: &AgentListing) {
    Stdout.println(
        BOLD,
        &match status {
            AgentStatus::Stale => {
                format!("{name} is stale: its file is broken, and this version answers")
            }
            AgentStatus::Draft => {
                format!("{name} is a draft. To accept it: agentos agent load {name}")
            }
            _ => format!("{name} is {}", status_label(*status)),
        },
    );
    let rows = profile.iter().flat_map(profile_rows).chain([("file", file.display().to_string())]);
    Stdout.write(&text::table(rows.map(|(key, value)| [key.to_owned(), value]), None));
    if let Some(profile) = profile {
        Stdout.println(PLAIN, &format!("instructions\n{}", text::indented(&profile.instructions)));
    }
    problem.iter().for_each(|problem| output::notice(problem));
}

fn profile_rows(profile: &AgentProfile) -> [(&'static str, String); 7] {
    let grants = |AgentGrants { read, write, net, commands }: &AgentGrants| {
        let paths =
            |paths: &[PathBuf]| comma_list(&Vec::from_iter(paths.iter().map(|it| it.display())));
        format!(
            "read {}; write {}; net {}; commands {}",
            paths(read),
            paths(write),
            comma_list(net),
            comma_list(commands)
        )
    };
    let limits = [
        Some(format!("{} steps", profile.max_steps)),
        profile.max_tokens.map(|tokens| format!("{tokens} tokens")),
        profile.max_seconds.map(|seconds| format!("{seconds} seconds")),
        Some(format!("{} handoffs", profile.max_handoffs)),
    ];
    [
        ("description", profile.description.clone()),
        ("model", profile.model.clone().unwrap_or("the default".into())),
        ("tools", profile.tools.as_deref().map_or("all".into(), comma_list)),
        ("grants", profile.grants.as_ref().map_or("all that each plugin has".into(), grants)),
        ("handoffs", comma_list(&profile.handoffs)),
        ("workers", comma_list(&profile.workers)),
        ("limits", comma_list(&Vec::from_iter(limits.into_iter().flatten()))),
    ]
}
