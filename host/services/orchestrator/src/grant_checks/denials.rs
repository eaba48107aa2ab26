//! Puts the overlay's refusals in words: what, why, and how to allow it.

use std::path::{Path, PathBuf};

use agentos_overlay::{AccessMode, Error, Refusal};
use agentos_protocol::{Failure, PluginName, manifest::Access};
use agentos_registry::Grants;

use super::agent_policy;
use crate::{
    plugin_tool::{PluginCall, mounts::has_knowledge},
    request::RequestContext,
};

/// Returns the command that would add a grant.
pub(crate) fn how_to_allow(plugin: &PluginName, fill: impl FnOnce(&mut Grants)) -> String {
    let mut grants = Grants::default();
    fill(&mut grants);
    format!("To allow it: agentos plugins grant {plugin} {}", grants.flags().join(" "))
}

pub(crate) fn listed(items: impl Iterator<Item = String>) -> String {
    Some(items.collect::<Vec<_>>().join(", "))
        .filter(|list| !list.is_empty())
        .unwrap_or("nothing".into())
}

pub(crate) fn explain(
    request: &RequestContext,
    job: &PluginCall,
    error: &Error,
    need: Option<AccessMode>,
) -> Failure {
    let Error::Refused { path, refusal } = error else {
        return Failure::failed(format!("{} failed: {error}", job.call.tool));
    };
    if path.starts_with(&job.mounts.knowledge) && !has_knowledge(&job.plugin) {
        let fix = match job.plugin.manifest.capabilities.knowledge {
            true => how_to_allow(&job.plugin.name, |grants| grants.knowledge = true),
            false => "Its manifest does not ask for the knowledge folder.".to_owned(),
        };
        return Failure::denied(format!("{} may not use your notes", job.call.tool)).hint(fix);
    }
    let changes = refusal.is_for_change();
    let verb = match (refusal, need) {
        (Refusal::Link, _) => "create",
        _ if changes || need == Some(AccessMode::Write) => "change",
        (Refusal::NoReadGrant, _) | (_, Some(_)) => "read",
        _ => "touch",
    };
    let shown = shown(path, &job.mounts.folder);
    let failure =
        Failure::denied(format!("{} may not {verb} {}: {refusal}", job.call.tool, shown.display()));
    match refusal {
        Refusal::NoReadGrant | Refusal::NoWriteGrant => {
            let by_agent = agent_policy::why_not_path(request, path, changes);
            failure.hint(by_agent.unwrap_or_else(|| missing_grant(job, path, changes)))
        }
        Refusal::Hidden(_) => failure.hint(exception(path, "hidden")),
        Refusal::ReadOnly(_) => {
            failure.hint("To allow it, add an exception to files.read_only in config.yaml.")
        }
        Refusal::ReadEffect if job.plugin.config.read_only => {
            failure.hint("The plugin was installed with --read-only.")
        }
        Refusal::NotInArguments => {
            failure.hint("A tool that declares path arguments can touch only those.")
        }
        _ => failure,
    }
}

fn shown(path: &Path, folder: &Path) -> PathBuf {
    match path.strip_prefix(folder) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
        Ok(inside) => inside.into(),
        Err(_) => path.into(),
    }
}

fn exception(path: &Path, list: &str) -> String {
    let name = path.file_name().unwrap_or_default().display();
    format!("To allow it, add an exception such as \"!{name}\" to files.{list} in config.yaml.")
}

fn missing_grant(job: &PluginCall, path: &Path, writes: bool) -> String {
    let folder = &job.mounts.folder;
    let grant = job.rights.grant();
    if job.plugin.manifest.capabilities.files
        < Some(if writes { Access::Write } else { Access::Read })
    {
        return format!(
            "Its manifest does not ask to {} files, so no grant can allow it.",
            if writes { "change" } else { "read" }
        );
    }
    let held = grant.paths().skip(if writes { grant.read.len() } else { 0 });
    let granted = format!(
        "It is granted{}: {}",
        if writes && !grant.read.is_empty() { " for changes" } else { "" },
        listed(held.map(|path| shown(path, folder).display().to_string()))
    );
    if path.ends_with("..") {
        return format!(
            "{granted}\n  `..` cannot lead out of the working folder. Give the full path."
        );
    }
    let wanted = if path.starts_with(folder) { ".".into() } else { path.into() };
    let fix = how_to_allow(&job.plugin.name, |grants| {
        if writes { grants.write.push(wanted) } else { grants.read.push(wanted) }
    });
    format!("{granted}\n{fix}")
}
