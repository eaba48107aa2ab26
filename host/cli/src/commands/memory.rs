//! `agentos memory`.

use std::process::ExitCode;

use agentos_protocol::memory::{QueryMemory, RunRecord};
use agentos_runtime::ServiceLevel;

use super::CommandResult;
use crate::{
    app::App,
    arguments::MemoryCommand,
    output::{self, BOLD, PLAIN, Stream::Stdout},
    render::text,
};

pub(super) async fn run(
    app: &mut App,
    MemoryCommand::Query { text, limit }: MemoryCommand,
) -> CommandResult {
    app.start(ServiceLevel::Workspace).await?;
    let workspace = app.location().await?.workspace;
    let query =
        QueryMemory { workspace: workspace.clone(), text: text.join(" "), limit: limit.get() };
    match app.request(query).await? {
        runs if app.globals.json => runs.iter().try_for_each(output::json)?,
        runs if runs.is_empty() => {
            output::notice(&format!("no run in workspace {workspace} matches"))
        }
        runs => runs.iter().for_each(print),
    }
    Ok(ExitCode::SUCCESS)
}

fn print(run: &RunRecord) {
    let RunRecord { time, agent, thread, folder, goal_id, .. } = run;
    let goal = goal_id.as_ref().map(|id| format!(", goal {id}")).unwrap_or_default();
    let time = text::local_time(*time);
    Stdout.println(BOLD, &format!("{time}  {agent} in {folder} (thread {thread}{goal})"));
    Stdout.println(PLAIN, &text::indented(&run.to_string()));
}
