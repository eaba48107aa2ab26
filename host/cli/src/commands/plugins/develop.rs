//! `agentos plugins new`, `build`, `document` and `dev`.

use std::{path::Path, process::ExitCode};

use agentos_devkit::{Development, Language, Project, Report, add_doc_comments};
use agentos_protocol::{Failure, PluginName};
use agentos_registry::{Grants, Plugin};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::{install, show};
use crate::{
    app::App,
    commands::CommandResult,
    output::{
        self, DIM, GREEN, PLAIN,
        Stream::{Stderr, Stdout},
    },
    signals,
};

pub(super) async fn new(name: PluginName, language: Language, json: bool) -> CommandResult {
    let project = block_in_place(|| Project::create(Path::new("."), &name, language))?;
    let test = language.test_command();
    if json {
        let folder = project.folder.to_string_lossy();
        let language = language.to_string();
        output::json(&json!({"name": name, "folder": folder, "language": language, "test": test}))?;
    } else {
        Stdout.println(PLAIN, &format!("Created {name}/, with the tool {name}_echo"));
        Stdout.println(
            PLAIN,
            &format!("  To install it and rebuild on save: agentos plugins dev {name}"),
        );
        Stdout.println(PLAIN, &format!("  To run its test: cd {name} && {test}"));
    }
    if let Err(missing) = project.check_toolchain().await {
        output::notice(&missing.message);
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn build(app: &App, folder: &Path) -> CommandResult {
    let file = Project::open(folder)?.build(app.home.cache()).await?;
    // Better that its author hears of a bad manifest than whoever is sent the file.
    block_in_place(|| app.registry()?.check_file(&file)).map_err(|failure| {
        Failure::new(failure.code.clone(), format!("cannot install {}: {failure}", file.display()))
    })?;
    if app.globals.json {
        output::json(&json!({"file": file.to_string_lossy()}))?;
    } else {
        Stdout.println(PLAIN, &format!("Built {}", file.display()));
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn document(component: &Path, wit: &Path, json: bool) -> CommandResult {
    add_doc_comments(component, wit)?;
    if json {
        output::json(&json!({"file": component.to_string_lossy()}))?;
    } else {
        Stdout.println(PLAIN, &format!("Added the doc comments to {}", component.display()));
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn dev(app: &App, folder: &Path, grants: Grants, replace: bool) -> CommandResult {
    let stop = signals::stop()?;
    let project = Project::open(folder)?;
    let registry = block_in_place(|| app.registry())?.into();
    let development = Development { project, home: app.home.clone(), registry, grants, replace };
    let render = |report| match app.globals.json {
        true => output::json(&as_json(report)).unwrap_or_else(|failure| output::error(&failure)),
        false => print_report(report),
    };
    tokio::select! {
        // The compiler gets the same Ctrl-C, and its end is no failed build.
        biased;
        // Dropping the build kills the compiler.
        stopped = stop => stopped.map(|()| ExitCode::SUCCESS),
        Err(failure) = development.run(render) => Err(failure),
    }
}

fn as_json(report: Report) -> Value {
    match report {
        Report::Building => json!({"event": "building"}),
        Report::Installed { plugin, .. } => {
            json!({"event": "installed", "name": plugin.name, "sha256": plugin.digest})
        }
        Report::HandlerFailed(message) => json!({"event": "handler-failed", "message": message}),
        Report::BuildFailed(failure) => json!({"event": "build-failed", "error": failure}),
        Report::Logged { tool, level, message } => {
            json!({"event": "log", "tool": tool, "level": level, "message": message})
        }
        Report::CallFailed { tool, failure } => {
            json!({"event": "call-failed", "tool": tool, "error": failure})
        }
    }
}

fn print_report(report: Report) {
    match report {
        Report::Building => Stderr.println(DIM, "Building"),
        Report::Installed { plugin, previous } => installed(&plugin, previous.as_deref()),
        Report::HandlerFailed(message) => output::error(&Failure::failed(message)),
        Report::BuildFailed(failure) => {
            output::error(&failure.hint("Nothing was replaced. Save a file to try again."));
        }
        Report::Logged { tool, level, message } => {
            Stderr.println(
                PLAIN,
                &format!("{tool} {level}: {}", message.trim_end().replace('\n', "\n  ")),
            );
        }
        Report::CallFailed { tool, failure } => {
            output::error(&Failure::failed(format!(
                "{tool} ({}): {failure}",
                failure.code.as_str()
            )));
        }
    }
}

fn installed(plugin: &Plugin, previous: Option<&Plugin>) {
    let name = &plugin.name;
    let manifest = &plugin.manifest;
    let grants = &plugin.config.grants;
    if previous.is_none_or(|previous| previous.manifest != *manifest) {
        show::describe(Stderr, name, manifest, plugin.digest, grants);
        install::missing_grants(plugin);
    }
    if !plugin.config.enabled {
        output::notice(&format!("it is disabled. To use it: agentos plugins enable {name}"));
    }
    match previous {
        Some(_) => Stdout.println(GREEN, &format!("Reloaded {name}")),
        None => {
            Stdout.println(GREEN, &format!("Installed {name}"));
            Stderr
                .println(DIM, "Each save rebuilds it. Ctrl-C stops that, and leaves it installed.");
        }
    }
}
