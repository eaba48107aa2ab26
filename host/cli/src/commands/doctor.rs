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
    tool::{ApprovalPolicy, CheckServers},
    voice::CheckPrograms,
};
use agentos_registry::{Registry, distrusted_cache, quote};
use agentos_runtime::ServiceLevel;
use agentos_storage::files;
use agentos_text::count;
use serde_json::json;
use tokio::task::block_in_place;

use super::{Outcome, status};
use crate::{
    follow::View,
    host::Host,
    output::{self, GREEN, PLAIN, RED, Stream::Stdout, YELLOW},
    render::text,
};

/// Prints each finding as it comes, since some checks are slow.
struct Report {
    json: bool,
    failed: bool,
}

impl Report {
    fn print(&self, status: &str, check: &str, text: &str) {
        if self.json {
            let line = json!({"check": check, "status": status, "text": text});
            return output::json(&line).unwrap_or_else(|failure| output::error(&failure));
        }
        let colour = match status {
            "ok" => GREEN,
            "note" => YELLOW,
            _ => RED,
        };
        let text = format!("{check}: {}", text.replace('\n', "\n     "));
        let status = Stdout.paint(colour.bold(), &format!("{status:<6}"));
        Stdout.line(&format!("{status} {}", Stdout.paint(PLAIN, &text)));
    }

    fn check(&mut self, check: &str, outcome: Result<String, Failure>) {
        self.failed |= outcome.is_err();
        match outcome {
            Ok(text) => self.print("ok", check, &text),
            Err(failure) => self.print("failed", check, &failure.message),
        }
    }

    /// For what only some people need.
    fn note(&self, check: &str, text: &str) {
        self.print("note", check, text);
    }
}

pub(crate) fn report_no_home(failure: Failure, json: bool) -> Outcome {
    Report { json, failed: false }.check("home", Err(failure));
    Ok(status(false))
}

pub(super) async fn run(host: &mut Host) -> Outcome {
    let mut report = Report { json: host.globals.json, failed: false };
    report.check("home", writable(host.home.root()));
    report.check("cache", writable(host.home.cache()));
    if let Some(folder) = distrusted_cache(host.home.cache()) {
        let text = format!(
            "{} is a link or is not yours alone, so every start compiles its plugins again\n  \
             Delete it, and a private one is made.",
            folder.display()
        );
        report.note("cache", &text);
    }
    let secrets = agentos_home::secrets::read(&host.home);
    let private = private(&host.home.secrets()).and(private(&host.home.token()));
    report.check("secrets", private.and(secrets).map(|all| format!("{} stored", all.len())));
    match host.quiet_registry() {
        Ok(registry) => block_in_place(|| plugins(&registry, &mut report))?,
        Err(failure) => report.check("plugins", Err(failure)),
    }
    if let Err(failure) = host.start(ServiceLevel::Tools).await {
        report.check("services", Err(failure));
        return Ok(status(false));
    }
    report.check("folder", host.place().await.map(|place| place.folder.display().to_string()));
    match host
        .follow(ListUnfinished, &mut View::silent())
        .await
        .unwrap_or_else(|failure| vec![failure])
    {
        unfinished if unfinished.is_empty() => {
            report.check("journal", Ok("no commit is unfinished".into()))
        }
        unfinished => unfinished.into_iter().for_each(|it| report.check("journal", Err(it))),
    }
    agents(host, &mut report).await?;
    models(host, &mut report).await?;
    output::status("starting the MCP servers");
    for (name, tools) in host.follow(CheckServers, &mut View::silent()).await? {
        report.check(&format!("MCP server {name}"), tools.map(|it| count(it, "tool")));
    }
    match host.request(CheckTimers).await? {
        true => report.check("reminders", Ok("a chat or a server is running to fire them".into())),
        false => report.note(
            "reminders",
            "nothing is running to fire them\n  For a service that does: agentos serve --print-service",
        ),
    }
    host.runtime.add_voice().await?;
    for program in host.request(CheckPrograms).await? {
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
    Ok(status(!report.failed))
}

fn writable(folder: &Path) -> Result<String, Failure> {
    let probe = folder.join(format!(".doctor-{}", Id::random()));
    files::write(&probe, b"probe").and_then(|()| files::remove(&probe))?;
    Ok(folder.display().to_string())
}

fn private(file: &Path) -> Result<(), Failure> {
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
        _ => report.check("plugins", Ok(text::listed(&working))),
    }
    Ok(())
}

async fn agents(host: &mut Host, report: &mut Report) -> Result<(), Failure> {
    let mut working = Vec::new();
    for agent in host.follow(ListAgents(None), &mut View::silent()).await? {
        let check = format!("agent {}", agent.name);
        match (&agent.problem, agent.check_usable()) {
            (Some(problem), _) => report.check(&check, Err(Failure::failed(problem))),
            (None, Err(draft)) => report.note(&check, &draft.message),
            (None, Ok(())) => working.push(agent.name),
        }
    }
    if !working.is_empty() {
        report.check("agents", Ok(text::listed(&working)));
    }
    Ok(())
}

async fn models(host: &mut Host, report: &mut Report) -> Result<(), Failure> {
    let listed = match host.request(ListModels { provider: None }).await {
        Ok(listed) => listed,
        Err(failure) => {
            report.check("models", Err(failure));
            return Ok(());
        }
    };
    let config = host.home.config().clone();
    if config.model.is_none() {
        let ready: Vec<_> = listed.iter().filter(|it| it.ready).map(|it| &it.model).collect();
        let hand = if ready.is_empty() { "nothing yet".into() } else { text::listed(&ready) };
        let text =
            format!("none is chosen, so a chat picks one or offers a download. At hand: {hand}");
        report.note("model", &format!("{text}\n  To choose: agentos models use PROVIDER/NAME"));
    }
    for (check, model) in [("model", config.model), ("fallback_model", config.fallback_model)] {
        if let Some(model) = model {
            report.check(check, model_status(host, model, &listed).await);
        }
    }
    Ok(())
}

/// Resolving a local model would download and load it.
async fn model_status(
    host: &mut Host,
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
    let found = host
        .request(ResolveModel { model: Some(model), approvals: ApprovalPolicy::Refuse })
        .await?;
    Ok(match found.remote {
        Some(remote) => format!("{}, at {remote}", found.model),
        None => format!("{}, on this machine", found.model),
    })
}
