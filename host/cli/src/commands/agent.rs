//! `agentos agent`.

use std::process::ExitCode;

use agentos_protocol::{
    Failure,
    agent_files::{AgentListing, AgentProfile, AgentStatus, ListAgents, LoadAgent, RemoveAgent},
    policy::AgentGrants,
};
use agentos_runtime::ServiceLevel;

use super::Outcome;
use crate::{
    arguments::AgentCommand,
    host::Host,
    output::{self, BOLD, PLAIN, Stream::Stdout},
    render::text::{self, listed},
};

pub(super) async fn run(host: &mut Host, command: AgentCommand) -> Outcome {
    host.start(ServiceLevel::Workspace).await?;
    let json = host.globals.json;
    let show = |status: &AgentListing| {
        if json {
            return output::json(status);
        }
        print(status);
        Ok(())
    };
    match command {
        AgentCommand::Load { source, name, replace } => {
            show(&host.request(LoadAgent { source, name, replace }).await?)?;
        }
        AgentCommand::Remove { name } => match host.request(RemoveAgent(name.clone())).await? {
            file if json => {
                output::json(&serde_json::json!({"name": name, "removed": file.to_string_lossy()}))?
            }
            file => Stdout.say(PLAIN, &format!("removed {}", file.display())),
        },
        AgentCommand::Status { name: None } => list(host).await?,
        AgentCommand::Status { name } => {
            host.request(ListAgents(name)).await?.iter().try_for_each(show)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn list(host: &mut Host) -> Result<(), Failure> {
    let agents = host.request(ListAgents(None)).await?;
    if host.globals.json {
        return agents.iter().try_for_each(output::json);
    }
    let rows = agents.iter().map(|AgentListing { name, status, profile, .. }| {
        let about = profile.as_ref().map(|it| it.description.clone()).unwrap_or_default();
        [name.to_string(), word(*status).to_owned(), about]
    });
    Stdout.write(&text::table(rows, Stdout.width()));
    agents.iter().filter_map(|it| it.problem.as_deref()).for_each(output::notice);
    Ok(())
}

fn word(status: AgentStatus) -> &'static str {
    match status {
        AgentStatus::Ready => "ready",
        AgentStatus::Stale => "stale",
        AgentStatus::Broken => "broken",
        AgentStatus::Draft => "draft",
    }
}

/// All of it, since this is how a person reads a draft.
fn print(AgentListing { name, status, file, problem, profile }: &AgentListing) {
    Stdout.say(
        BOLD,
        &match status {
            AgentStatus::Stale => {
                format!("{name} is stale: its file is broken, and this version answers")
            }
            AgentStatus::Draft => {
                format!("{name} is a draft. To accept it: agentos agent load {name}")
            }
            _ => format!("{name} is {}", word(*status)),
        },
    );
    let rows = profile.iter().flat_map(facts).chain([("file", file.display().to_string())]);
    Stdout.write(&text::table(rows.map(|(key, value)| [key.to_owned(), value]), None));
    if let Some(profile) = profile {
        Stdout.say(PLAIN, &format!("instructions\n{}", text::indented(&profile.instructions)));
    }
    problem.iter().for_each(|problem| output::notice(problem));
}

fn facts(profile: &AgentProfile) -> [(&'static str, String); 7] {
    let grants = |AgentGrants { read, write, net, commands }: &AgentGrants| {
        let [read, write] =
            [read, write].map(|paths| Vec::from_iter(paths.iter().map(|it| it.display())));
        let [read, write, net, commands] =
            [listed(&read), listed(&write), listed(net), listed(commands)];
        format!("read {read}; write {write}; net {net}; commands {commands}")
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
        ("tools", profile.tools.as_deref().map_or("all".into(), listed)),
        ("grants", profile.grants.as_ref().map_or("all that each plugin has".into(), grants)),
        ("handoffs", listed(&profile.handoffs)),
        ("workers", listed(&profile.workers)),
        ("limits", listed(&Vec::from_iter(limits.into_iter().flatten()))),
    ]
}
