//! `agentos thread`.

mod stored_events;
mod transcript;

use std::process::ExitCode;

use agentos_protocol::{
    Code, Failure,
    thread_actions::{DeleteThread, OutlineThread, RenameThread, SearchThreads, ThreadRef},
    workspace::{AssignThread, CreateThread, LatestThread, ListThreads, ReadThread, ThreadInfo},
};
use agentos_runtime::ServiceLevel;

use super::CommandResult;
use crate::{
    app::App,
    arguments::ThreadCommand,
    output::{self, DIM, PLAIN, Stream::Stdout},
    render::text,
};

pub(super) async fn run(app: &mut App, command: ThreadCommand) -> CommandResult {
    app.start(ServiceLevel::Workspace).await?;
    let location = app.location().await?;
    let json = app.globals.json;
    let workspace = location.workspace.clone();
    match command {
        ThreadCommand::Create { title } => {
            let thread = app.request(CreateThread { location, title }).await?;
            if json { output::json(&thread)? } else { Stdout.println(PLAIN, thread.id.as_str()) }
        }
        ThreadCommand::List => match app.request(ListThreads { workspace }).await? {
            threads if json => threads.iter().try_for_each(output::json)?,
            threads if threads.is_empty() => {
                output::notice(&format!("workspace {} has no threads yet", location.workspace));
            }
            threads => {
                let rows = threads
                    .into_iter()
                    .map(|it| [it.id.to_string(), text::local_time(it.updated), it.title]);
                Stdout.write(&text::table(rows, Stdout.width()));
            }
        },
        ThreadCommand::Search { terms } => {
            let found = app.request(SearchThreads { workspace, terms }).await?;
            if found.is_empty() && !json {
                output::notice(&format!("no thread in workspace {} has that", location.workspace));
            }
            for it in found {
                if json {
                    output::json(&it)?;
                    continue;
                }
                let heading = [
                    it.thread.id.to_string(),
                    text::local_time(it.thread.updated),
                    it.thread.title,
                ];
                Stdout.write(&text::table([heading], Stdout.width()));
                let room = Stdout.width().map_or(usize::MAX, |width| width.saturating_sub(2));
                Stdout.println(DIM, &format!("  {}", text::one_line(&it.excerpt, room)));
            }
        }
        ThreadCommand::Rename { id, title } => {
            let target = ThreadRef { workspace, thread: id };
            let thread = app.request(RenameThread(target, title.join(" "))).await?;
            match json {
                true => output::json(&thread)?,
                false => Stdout.println(
                    PLAIN,
                    &format!("thread {} is now called {}", thread.id, thread.title),
                ),
            }
        }
        ThreadCommand::Delete { ids } => {
            app.approvals(false, false);
            for thread in ids.iter().cloned() {
                delete(app, ThreadRef { workspace: workspace.clone(), thread }).await?;
            }
            for ThreadInfo { id, source, .. } in app.request(ListThreads { workspace }).await? {
                if let Some(source) = source.filter(|it| ids.contains(it)) {
                    let fix = format!("To delete that too: agentos thread delete {id}");
                    output::notice(&format!(
                        "a fork or a rewind left messages of {source} in thread {id}\n  {fix}"
                    ));
                }
            }
        }
        ThreadCommand::Assign { id, agents } => {
            let request = AssignThread { workspace, thread: id.clone(), agents: agents.clone() };
            app.request(request).await?;
            if json {
                output::json(&serde_json::json!({"thread": id, "agents": agents}))?
            } else {
                Stdout.println(
                    PLAIN,
                    &format!("thread {id} is assigned to {}", text::comma_list(&agents)),
                )
            }
        }
        ThreadCommand::Show { id } => {
            let thread = match id {
                Some(id) => id,
                None => app.request(LatestThread { location }).await?,
            };
            let lines = app.request(ReadThread { workspace, thread }).await?;
            if json { lines.iter().try_for_each(output::json)? } else { transcript::print(lines) }
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn delete(app: &mut App, target: ThreadRef) -> Result<(), Failure> {
    let id = target.thread.clone();
    let title = match app.request(OutlineThread(target.clone())).await {
        Ok(it) => format!(" ({}, {})", it.thread.title, text::count(it.turns.len(), "message")),
        Err(failure) if failure.code == Code::NOT_FOUND => return Err(failure),
        // A damaged thread can be deleted too.
        Err(_) => String::new(),
    };
    match app.confirm(&format!("Delete thread {id}{title}? This cannot be undone.")).await {
        Some(true) => app.request(DeleteThread(target)).await?,
        Some(false) => return Err(Failure::denied(format!("thread {id} was not deleted"))),
        None => {
            let problem =
                format!("deleting thread {id} cannot be undone, and there is nobody to ask");
            return Err(Failure::denied(problem).hint("To delete it without being asked: --yes"));
        }
    }
    if app.globals.json {
        return output::json(&serde_json::json!({"thread": id, "deleted": true}));
    }
    Stdout.println(PLAIN, &format!("thread {id} is deleted"));
    Ok(())
}
