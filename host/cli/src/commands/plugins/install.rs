//! `agentos plugins install`.

use std::process::ExitCode;

use agentos_devkit::{PYTHON_PLUGIN, build_python_plugin};
use agentos_protocol::{Failure, PluginName};
use agentos_registry::{
    BuildChanges, Candidate, Grants, Installation, Plugin, requested_permissions, warnings,
};
use tokio::task::block_in_place;

use super::{report, show};
use crate::{
    app::App,
    arguments::InstallFlags,
    commands::CommandResult,
    input::LineReader,
    output::{self, Stream::Stderr},
};

pub(super) async fn run(app: &App, flags: InstallFlags) -> CommandResult {
    let InstallFlags {
        source,
        sha256,
        name,
        manifest,
        exports,
        replace,
        update,
        read_only,
        signer,
        grants,
    } = flags;
    // The bare name is always ours. A file of that name is `./python`.
    let is_python = source == PYTHON_PLUGIN;
    let source = if is_python { built_python(app).await? } else { source };
    let request = Installation {
        source,
        sha256,
        name,
        manifest,
        exports,
        signer: signer.load()?,
        replace: replace || update,
        update,
        read_only,
        grants: grants.into(),
    };
    let registry = app.registry()?;
    output::status("checking and compiling");
    let mut candidate = block_in_place(|| registry.examine(&request))?;
    let name = candidate.name.clone();
    let answers = LineReader::for_answers(false, false).filter(|_| !app.globals.yes);
    if let Some((answers, earlier)) = answers.as_ref().zip(candidate.earlier_source.as_ref()) {
        output::notice(&format!(
            "{name} is installed from {earlier}, and this looks like another version"
        ));
        if keeps_state(&name, answers).await? {
            candidate = block_in_place(|| registry.examine_as_update(&request, candidate))?;
        }
    }
    // As with `files`, replacing it does not bring back a grant that the user has revoked.
    if is_python && (candidate.displaces || !registry.names()?.contains(&name)) {
        candidate.grant(&Grants {
            write: vec![".".into()],
            calls: vec!["*".into()],
            ..Grants::default()
        });
    }
    show::describe(
        Stderr,
        &name,
        &candidate.manifest,
        candidate.digest(),
        &candidate.config.grants,
    );
    show::provenance(Stderr, candidate.pin.as_ref(), &candidate.config);
    if let Some(old) = block_in_place(|| registry.get(&name))
        .ok()
        .filter(|old| old.digest != candidate.digest() && !candidate.displaces)
    {
        show::changes(
            &name,
            &BuildChanges::between(&old.manifest, &candidate.manifest, &candidate.config.grants),
        );
    }
    show::unused_grants(&candidate.manifest, &candidate.config.grants);
    show::project_grants(&registry, &name);
    if candidate.displaces {
        output::notice(&format!(
            "it comes from another source than the earlier {name}, so it inherits no grants, secrets or data\n  A new version of a plugin keeps them when it is installed with --update."
        ));
    }
    // With nobody to ask, it gets just what the flags name, which is safe to do unasked.
    if let Some(answers) = answers {
        confirm(&mut candidate, &answers).await?;
    }
    let plugin = block_in_place(|| registry.install(&candidate))?;
    report(&registry, &name, &format!("Installed {name}"), app.globals.json)?;
    missing_grants(&plugin);
    Ok(ExitCode::SUCCESS)
}

/// Neither answer is safe to assume, so anything else stops the install.
async fn keeps_state(name: &PluginName, answers: &LineReader) -> Result<bool, Failure> {
    let prompt = "Keep its grants, settings, secrets and data? [y]es, [n]o: ";
    match answers.answer(prompt).await?.unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => Err(Failure::denied(format!("{name} stays as it is")).hint("Answer y or n.")),
    }
}

async fn built_python(app: &App) -> Result<String, Failure> {
    let announce = || {
        output::notice(
            "building python from source. It downloads its tools, and takes a minute or two",
        );
    };
    Ok(build_python_plugin(app.home.cache(), announce).await?.display().to_string())
}

pub(super) fn missing_grants(plugin: &Plugin) {
    let name = &plugin.name;
    let missing = requested_permissions(&plugin.manifest, &plugin.config.grants)
        .into_iter()
        .filter(|permission| !permission.granted);
    let missing: Vec<_> = missing.map(|permission| permission.flags).collect();
    if !missing.is_empty() {
        output::notice(&format!(
            "to allow the rest: agentos plugins grant {name} {}",
            missing.join(" ")
        ));
    }
}

async fn confirm(candidate: &mut Candidate, answers: &LineReader) -> Result<(), Failure> {
    let offered = candidate.missing_grants();
    if offered.is_empty() && warnings(&candidate.manifest).is_empty() {
        return Ok(());
    }
    let grant = if offered.is_empty() { "" } else { ", yes and [g]rant the rest" };
    let prompt = format!("Install it? [y]es{grant}, [N]o: ");
    match answers.answer(&prompt).await?.unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => {}
        "g" | "grant" => candidate.grant(&offered),
        _ => return Err(Failure::denied(format!("{} was not installed", candidate.name))),
    }
    Ok(())
}
