//! `agentos doctor`. It downloads nothing, and sends no text to a model.

use std::{fs, path::Path};

use agentos_devkit::{Language, missing_compiler};
use agentos_os::files::PermissionsExt;
use agentos_protocol::{
    Failure, Id,
    agent_files::ListAgents,
    event_queue::CheckTimers,
    history::ListUnfinished,
    model::{ListModels, ListedModel, ResolveModel},
    tool::{ApprovalPolicy, CheckConfinement, CheckServers},
    voice::CheckPrograms,
};
use agentos_registry::{Registry, distrusted_cache};
use agentos_runtime::ServiceLevel;
use agentos_storage::files;
use agentos_text::count;
use agentos_text::quote;
use serde_json::json;
use tokio::task::block_in_place;

use super::{CommandResult, exit_code};
use crate::{
    app::App,
    follow::EventView,
    output::{self, GREEN, PLAIN, RED, Stream::Stdout, YELLOW},
    render::text,
};

/// Prints each finding as it comes, since some checks are slow.
struct Report {
    json: bool,
    failed: bool,
}

#[derive(Clone, Copy)]
enum Severity {
    Ok,
    Note,
    Failed,
}

impl Report {
    fn print(&self, severity: Severity, check: &str, text: &str) {
        let (status, colour) = match severity {
            Severity::Ok => ("ok", GREEN),
            Severity::Note => ("note", YELLOW),
            Severity::Failed => ("failed", RED),
        };
        if self.json {
            let line = json!({"check": check, "status": status, "text": text});
            return output::json(&line).unwrap_or_else(|failure| output::error(&failure));
        }
        let text = format!("{check}: {}", text.replace('\n', "\n     "));
        let status = Stdout.paint(colour.bold(), &format!("{status:<6}"));
        Stdout.line(&format!("{status} {}", Stdout.paint(PLAIN, &text)));
    }

    fn check(&mut self, check: &str, outcome: Result<String, Failure>) {
        self.failed |= outcome.is_err();
        match outcome {
            Ok(text) => self.print(Severity::Ok, check, &text),
            Err(failure) => self.print(Severity::Failed, check, &failure.message),
        }
    }

    /// Reports a finding about something that only some people need.
    fn note(&self, check: &str, text: &str) {
        self.print(Severity::Note, check, text);
    }
}

pub(crate) fn report_no_home(failure: Failure, json: bool) -> CommandResult {
    Report { json, failed: false }.check("home", Err(failure));
    Ok(exit_code(false))
}

pub(super) async fn run(app: &mut App) -> CommandResult {
    let mut report = Report { json: app.globals.json, failed: false };
    report.check("home", check_writable(app.home.root()));
    report.check("cache", check_writable(app.home.cache()));
    if let Some(folder) = distrusted_cache(app.home.cache()) {
        let text = format!(
            "{} is a link or is not yours alone, so every start compiles its plugins again\n  \
             Delete it, and a private one is made.",
            folder.display()
        );
        report.note("cache", &text);
    }
    let secrets = agentos_home::secrets::read(&app.home);
    let private = check_private(&app.home.secrets()).and(check_private(&app.home.token()));
    report.check("secrets", private.and(secrets).map(|all| format!("{} stored", all.len())));
    match app.quiet_registry() {
        Ok(registry) => block_in_place(|| plugins(&registry, &mut report))?,
        Err(failure) => report.check("plugins", Err(failure)),
    }
    if let Err(failure) = app.start(ServiceLevel::Tools).await {
        report.check("services", Err(failure));
        return Ok(exit_code(false));
    }
    let folder = app.location().await.map(|location| location.folder);
    report.check("folder", folder.clone().map(|folder| folder.display().to_string()));
    if let Ok(folder) = folder {
        match app.request(CheckConfinement { folder }).await {
            Ok(()) => report.check("commands", Ok("they run confined, and can be undone".into())),
            Err(failure) => report.note("commands", &failure.message),
        }
    }
    match app
        .follow(ListUnfinished, &mut EventView::silent())
        .await
        .unwrap_or_else(|failure| vec![failure])
    {
        unfinished if unfinished.is_empty() => {
            report.check("journal", Ok("no commit is unfinished".into()))
        }
        unfinished => unfinished.into_iter().for_each(|it| report.check("journal", Err(it))),
    }
    agents(app, &mut report).await?;
    models(app, &mut report).await?;
    output::status("starting the MCP servers");
    for (name, tools) in app.follow(CheckServers, &mut EventView::silent()).await? {
        report.check(&format!("MCP server {name}"), tools.map(|it| count(it, "tool")));
    }
    match app.request(CheckTimers).await? {
        true => report.check("reminders", Ok("a chat or a server is running to fire them".into())),
        false => report.note(
            "reminders",
            "nothing is running to fire them\n  For a service that does: agentos serve --print-service",
        ),
    }
    app.runtime.add_voice().await?;
    for program in app.request(CheckPrograms).await? {
        match program {
            Err(missing) => report.note("voice", &missing.message),
            found => report.check("voice", found),
        }
    }
    for language in [Language::Rust, Language::Python, Language::JavaScript] {
        if let Some((program, install)) = missing_compiler(language) {
            let text =
                format!("writing them in {language} needs {program}\n  To install it: {install}");
            report.note("plugins", &text);
        }
    }
    Ok(exit_code(!report.failed))
}

fn check_writable(folder: &Path) -> Result<String, Failure> {
    let probe = folder.join(format!(".doctor-{}", Id::random()));
    files::write(&probe, b"probe").and_then(|()| files::remove(&probe))?;
    Ok(folder.display().to_string())
}

fn check_private(file: &Path) -> Result<(), Failure> {
    const OTHERS: u32 = 0o077;
    match fs::metadata(file) {
        Ok(found) if found.permissions().mode() & OTHERS != 0 => {
            Err(Failure::failed(format!("others may read {}", file.display()))
                .hint(format!("To mend it: chmod 600 {}", quote(&file.to_string_lossy()))))
        }
        _ => Ok(()),
    }
}

/// Loads each one's code, which also shows that the sandbox can start here.
fn plugins(registry: &Registry, report: &mut Report) -> Result<(), Failure> {
    let mut working = Vec::new();
    for name in registry.names()? {
        output::status(&format!("loading {name}"));
        let status = registry.status(&name);
        if status.plugin.is_some_and(|plugin| !plugin.config.enabled) {
            continue;
        }
        match status.problem.or_else(|| registry.runnable(&name).err()) {
            Some(problem) => report.check(&format!("plugin {name}"), Err(problem)),
            None => working.push(name),
        }
    }
    registry.ignored_files()?.iter().for_each(|note| report.note("plugins", note));
    match working.as_slice() {
        [] => report.note("plugins", "none is in use"),
        _ => report.check("plugins", Ok(text::comma_list(&working))),
    }
    Ok(())
}

async fn agents(app: &mut App, report: &mut Report) -> Result<(), Failure> {
    let mut working = Vec::new();
    for agent in app.follow(ListAgents(None), &mut EventView::silent()).await? {
        let check = format!("agent {}", agent.name);
        match (&agent.problem, agent.check_usable()) {
            (Some(problem), _) => report.check(&check, Err(Failure::failed(problem))),
            (None, Err(draft)) => report.note(&check, &draft.message),
            (None, Ok(())) => working.push(agent.name),
        }
    }
    if !working.is_empty() {
        report.check("agents", Ok(text::comma_list(&working)));
    }
    Ok(())
}

async fn models(app: &mut App, report: &mut Report) -> Result<(), Failure> {
    let listed = match app.request(ListModels { provider: None }).await {
        Ok(listed) => listed,
        Err(failure) => {
            report.check("models", Err(failure));
            return Ok(());
        }
    };
    let config = app.home.config().clone();
    if config.model.is_none() {
        let ready: Vec<_> = listed.iter().filter(|it| it.ready).map(|it| &it.model).collect();
        let at_hand =
            if ready.is_empty() { "nothing yet".into() } else { text::comma_list(&ready) };
        let text = format!(
            "none is chosen, so a chat picks one or offers a download. Usable if their servers answer: {at_hand}"
        );
        report.note("model", &format!("{text}\n  To choose: agentos models use PROVIDER/NAME"));
    }
    for (check, model) in [("model", config.model), ("fallback_model", config.fallback_model)] {
        if let Some(model) = model {
            report.check(check, model_status(app, model, &listed).await);
        }
    }
    Ok(())
}

/// Checks a model. A local one is only looked up, since resolving a local model would download and
/// load it.
async fn model_status(
    app: &mut App,
    model: String,
    listed: &[ListedModel],
) -> Result<String, Failure> {
    if model.starts_with("local/") {
        let found = listed.iter().find(|it| it.model == model);
        return match found {
            Some(found) if found.ready => Ok(model),
            _ => Err(Failure::failed(format!("{model} is not on this machine"))
                .hint(format!("To get it: agentos models pull {}", quote(&model)))),
        };
    }
    let found =
        app.request(ResolveModel { model: Some(model), approvals: ApprovalPolicy::Refuse }).await?;
    Ok(match found.remote {
        Some(remote) => format!("{}, at {remote}", found.model),
        None => format!("{}, on this machine", found.model),
    })
}
