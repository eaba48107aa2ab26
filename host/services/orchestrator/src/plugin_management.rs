//! Lists, installs and changes plugins for the server. The registry decides, as for the command line.

use std::sync::Arc;

use agentos_bus::{Context, blocking};
use agentos_protocol::{
    Code, Failure, PluginName,
    plugin::ListPlugins,
    plugin_management::{ChangePlugin, InstallOptions, InstallPlugin, PluginChange},
};
use agentos_registry::{Digest, Grants, Installation};
use serde_json::{Value, json};

use crate::{
    Orchestrator,
    plugin_tool::{Plugins, invalid},
};

pub(crate) async fn list(
    orchestrator: Arc<Orchestrator>,
    _: ListPlugins,
    _: Context,
) -> Result<Vec<Value>, Failure> {
    blocking(move || {
        let plugins = &orchestrator.plugins;
        Ok(plugins.registry.names()?.iter().map(|name| describe(plugins, name)).collect())
    })
    .await
}

pub(crate) async fn install(
    orchestrator: Arc<Orchestrator>,
    InstallPlugin { options, upload }: InstallPlugin,
    _: Context,
) -> Result<Value, Failure> {
    let InstallOptions { source, sha256, name, grants, replace, update, read_only, dry_run } =
        options;
    if sha256.is_none() && !dry_run {
        return Err(invalid("`sha256` is missing, so nobody can tell which file was meant")
            .hint("Look at the plugin with `dry_run`, and pass the `sha256` that it gives."));
    }
    let installation = Installation {
        source,
        sha256: parse_digest(sha256)?,
        name,
        manifest: None,
        exports: Vec::new(),
        signer: None,
        replace,
        update,
        read_only,
        grants: grants.map(parse_grants).transpose()?.unwrap_or_default(),
    };
    blocking(move || {
        let registry = &orchestrator.plugins.registry;
        let examined = match upload {
            Some(bytes) => registry.examine_upload(&installation, bytes),
            None => registry.examine(&installation),
        };
        // Examining changes nothing, so what it finds wrong is wrong with the request.
        let candidate =
            examined.map_err(|it| if it.code == Code::FAILED { invalid(it) } else { it })?;
        if dry_run {
            let mut preview = candidate.to_json();
            preview["replaces"] = registry.names()?.contains(&candidate.name).into();
            return Ok(preview);
        }
        registry.install(&candidate)?;
        Ok(describe(&orchestrator.plugins, &candidate.name))
    })
    .await
}

pub(crate) async fn change(
    orchestrator: Arc<Orchestrator>,
    ChangePlugin { name, change, sha256 }: ChangePlugin,
    _: Context,
) -> Result<Value, Failure> {
    let shown = parse_digest(sha256)?;
    blocking(move || {
        let registry = &orchestrator.plugins.registry;
        let check_build = || shown.map_or(Ok(()), |shown| registry.check_build(&name, shown));
        // Taking rights away is safe whichever build has them.
        match change {
            PluginChange::Disable => registry.set_enabled(&name, false),
            PluginChange::Revoke(grants) => registry.revoke(&name, Some(parse_grants(grants)?)),
            PluginChange::Enable => check_build().and_then(|()| registry.set_enabled(&name, true)),
            PluginChange::Grant(grants) => {
                check_build().and_then(|()| registry.grant(&name, parse_grants(grants)?))
            }
            PluginChange::PreviewRollback => return registry.preview_rollback(&name),
            PluginChange::RollBack => registry.roll_back(&name, shown).map(drop),
        }?;
        Ok(describe(&orchestrator.plugins, &name))
    })
    .await
}

fn describe(plugins: &Plugins, name: &PluginName) -> Value {
    let status = plugins.registry.status(name);
    let is_enabled = status.plugin.as_ref().is_some_and(|plugin| plugin.config.enabled);
    let stored = status.problem.as_ref().or(status.settings_problem.as_ref());
    let problem = stored
        .map(|problem| problem.message.clone())
        .or_else(|| plugins.health.problem(name).filter(|_| is_enabled));
    let mut plugin = status.to_json();
    plugin["health"] = json!(match problem {
        Some(_) => "failing",
        None if is_enabled => "ok",
        None => "disabled",
    });
    plugin["problem"] = json!(problem);
    plugin["reloads"] = json!(plugins.reloads.times(name));
    plugin
}

fn parse_grants(grants: Value) -> Result<Grants, Failure> {
    serde_json::from_value(grants).map_err(|error| invalid(format!("wrong `grants`: {error}")))
}

fn parse_digest(text: Option<String>) -> Result<Option<Digest>, Failure> {
    let wrong = |error| invalid(format!("wrong `sha256`: {error}"));
    text.map(Digest::try_from).transpose().map_err(wrong)
}
