//! `agentos tasks`.

use std::process::ExitCode;

use agentos_protocol::Failure;
use agentos_runtime::ServiceLevel;
use serde_json::{Value, json};

use super::{CommandResult, tool_data};
use crate::{
    app::App,
    arguments::{TaskFields, TasksCommand},
    output::{self, Stream::Stdout},
    render::personal,
};

pub(super) async fn run(app: &mut App, command: Option<TasksCommand>) -> CommandResult {
    app.start(ServiceLevel::Tools).await?;
    match command.unwrap_or(TasksCommand::List { when: None, agent: None }) {
        TasksCommand::List { when, agent } => {
            let if_empty = match (&when, &agent) {
                (None, None) => "no task is open. To add one: agentos tasks add TITLE",
                _ => "there are no such tasks",
            };
            list(app, json!({"when": when, "agent": agent}), if_empty).await?
        }
        TasksCommand::Search { words } => {
            list(app, json!({"when": "all", "query": words.join(" ")}), "no task matches").await?
        }
        TasksCommand::Add { title, fields: TaskFields { due, repeat, agent } } => {
            let task =
                json!({"title": title.join(" "), "due": due, "repeat": repeat, "agent": agent});
            change(app, "tasks_create", task).await?
        }
        TasksCommand::Edit { id, title, fields: TaskFields { due, repeat, agent } } => {
            let task =
                json!({"id": id, "title": title, "due": due, "repeat": repeat, "agent": agent});
            change(app, "tasks_update", task).await?
        }
        TasksCommand::Complete { task } => {
            let task = task.join(" ");
            let task =
                task.parse::<u32>().map_or_else(|_| json!({"title": task}), |id| json!({"id": id}));
            let task = tool_data::change(app, "tasks_complete", task).await?;
            if task["status"] != "done" && !app.globals.json {
                output::notice(&format!("to end it: agentos tasks delete {}", task["id"]));
            }
        }
        TasksCommand::Delete { id } => change(app, "tasks_delete", json!({"id": id})).await?,
        TasksCommand::Run { id } => change(app, "tasks_run", json!({"id": id})).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(app: &mut App, arguments: Value, if_empty: &str) -> Result<(), Failure> {
    let listing = tool_data::list(app, "tasks_list", arguments, usize::MAX).await?;
    listing.print(app, if_empty, |tasks| personal::task_table(Stdout, tasks))?;
    tool_data::warnings(&listing.last_page).for_each(output::notice);
    Ok(())
}

async fn change(app: &mut App, tool: &str, arguments: Value) -> Result<(), Failure> {
    let task = tool_data::change(app, tool, arguments).await?;
    tool_data::warnings(&task).filter(|_| !app.globals.json).for_each(output::notice);
    Ok(())
}
