//! `agentos project`.

mod show;

use std::{path::Path, process::ExitCode};

use agentos_home::project::{self, PROJECT_FILE};
use agentos_protocol::{Code, Failure, agent_files::CheckAgent};
use agentos_registry::{LockMode, ProjectReview};
use agentos_runtime::ServiceLevel;
use serde_json::json;
use tokio::task::block_in_place;

use super::{CommandResult, plugins};
use crate::{
    app::App,
    arguments::{Command, ProjectCommand},
    output::{
        self, PLAIN,
        Stream::{Stderr, Stdout},
    },
};

/// Says that a project is not in use, before a command that would have used it.
pub(super) fn mention(command: &Command, app: &App) {
    let would_use = matches!(
        command,
        Command::Chat { .. }
            | Command::Run(_)
            | Command::Call { .. }
            | Command::Batch { .. }
            | Command::Tools
            | Command::Agent(_)
            | Command::Plugins(_)
            | Command::Mcp(_)
            | Command::Serve(_)
            | Command::Doctor
    );
    if would_use && let Some(notice) = project::notice(&app.home, Path::new(".")) {
        output::notice(&notice);
    }
}

pub(super) async fn run(app: &mut App, command: ProjectCommand) -> CommandResult {
    match command {
        ProjectCommand::Accept { locked: true, .. } => accept(app, LockMode::Locked).await?,
        ProjectCommand::Accept { update: true, .. } => accept(app, LockMode::Update).await?,
        ProjectCommand::Accept { .. } => accept(app, LockMode::Complete).await?,
        ProjectCommand::Show => {
            let review = read(app, LockMode::Complete).await?;
            if app.globals.json {
                output::json(&show::as_json(&review))?;
            } else {
                show::review(Stdout, &review)?;
            }
        }
        ProjectCommand::Forget => {
            let root = block_in_place(|| app.registry()?.forget_project(Path::new(".")))?;
            report(app, &root, false)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn read(app: &mut App, mode: LockMode) -> Result<ProjectReview, Failure> {
    let review = block_in_place(|| ProjectReview::read(&app.home, Path::new("."), mode))?;
    app.start(ServiceLevel::Workspace).await?;
    for (name, text) in &review.acceptance.agents {
        let source = format!("the agent {name} of {PROJECT_FILE}").into();
        app.request(CheckAgent { source, text: text.clone() }).await?;
    }
    Ok(review)
}

async fn accept(app: &mut App, mode: LockMode) -> Result<(), Failure> {
    let review = read(app, mode).await?;
    show::review(Stderr, &review)?;
    app.approvals(false, false);
    if !review.has_accepted_files() {
        confirm(app, "Accept all of this, for work in this folder?").await?;
    }
    output::status("fetching and compiling");
    let registry = app.registry()?;
    let candidate = block_in_place(|| registry.examine_project(&review))?;
    if !candidate.changes.is_empty() {
        candidate.changes.iter().for_each(|(name, change)| show::change(name, change));
        confirm(app, "Make these changes to its plugins?").await?;
    }
    for plugin in block_in_place(|| registry.accept_project(&review, candidate))? {
        let grants = &plugin.config.grants;
        plugins::show::describe(Stderr, &plugin.name, &plugin.manifest, plugin.digest, grants);
        plugins::show::unused_grants(&plugin.manifest, grants);
    }
    let installed = registry.names()?;
    for name in review.grants.keys().filter(|name| !installed.contains(name)) {
        output::notice(&format!("the project has grants for {name}, which you have not installed"));
    }
    report(app, &review.acceptance.root, true)
}

async fn confirm(app: &App, question: &str) -> Result<(), Failure> {
    match app.confirm(question).await {
        Some(true) => Ok(()),
        Some(false) => Err(Failure::denied("the project was not accepted")),
        None => {
            let problem = "the project was not accepted, since there is no terminal to ask at";
            Err(Failure::new(Code::APPROVAL_NEEDED, problem)
                .hint("If you trust all of the above, add --yes."))
        }
    }
}

fn report(app: &App, root: &Path, is_accepted: bool) -> Result<(), Failure> {
    if app.globals.json {
        return output::json(&json!({"root": root.to_string_lossy(), "accepted": is_accepted}));
    }
    let verb = if is_accepted { "Accepted" } else { "Forgot" };
    Stdout.println(PLAIN, &format!("{verb} the project in {}", root.display()));
    Ok(())
}
