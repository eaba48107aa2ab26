//! Checks the paths in a call's arguments before it runs. The overlay then checks each operation.

use std::path::{Path, PathBuf};

use agentos_lookalike::{is_indistinguishable, reveal};
use agentos_overlay::{
    AccessMode, Errno, Error, Kind, Locator, MAX_PATH_BYTES, MAX_PATH_DEPTH, PathSet,
    governed_folder,
};
use agentos_protocol::{
    Code, Failure,
    manifest::{Access, Effect, Tool},
};
use agentos_sandbox::Mounts;
use serde_json::Value;

use super::{denials, globs, outside_reads};
use crate::{plugin_tool::PluginCall, request::RequestContext};

/// Why a call runs alone in its batch: other calls' paths mean nothing until it has ended.
pub(crate) const MOVES_FOLDERS: &str = "it may move or delete a folder or link";

/// Confines a call to the paths in its arguments, and puts them in the guest's terms.
pub(crate) fn confine_to_arguments(
    request: &RequestContext,
    locator: &mut Locator,
    job: &mut PluginCall,
    tool: &Tool,
    arguments: &mut Value,
) -> Result<(), Failure> {
    let mut reach = PathSet::default();
    job.footprint.paths = PathSet::default();
    job.footprint.exclusive = None;
    for names in &tool.globs {
        globs::rebase(locator, &job.mounts, arguments, names);
    }
    for (name, access) in &tool.paths {
        let writes = *access == Access::Write && job.effect() != Effect::Read;
        let mut omitted = Value::from(".");
        let values = match arguments.get_mut(name) {
            None | Some(Value::Null) => std::slice::from_mut(&mut omitted),
            Some(Value::Array(values)) => values,
            Some(value) => std::slice::from_mut(value),
        };
        for value in values {
            *value = check_path(request, locator, job, &mut reach, name, value, writes)?.into();
        }
    }
    job.rights.narrow(reach);
    Ok(())
}

/// Checks one path against the call's rights, adds it to `reach`, and returns it as the guest sees it.
fn check_path(
    request: &RequestContext,
    locator: &mut Locator,
    job: &mut PluginCall,
    reach: &mut PathSet,
    name: &str,
    value: &Value,
    writes: bool,
) -> Result<String, Failure> {
    let wrong = |problem: &str| {
        Failure::new(
            Code::INVALID_ARGUMENTS,
            format!("wrong arguments for {}: `{name}` {problem}", job.call.tool),
        )
    };
    let given = value.as_str().ok_or_else(|| wrong("must be a path"))?;
    // An entry that an earlier argument names is not meant again, as when a name is made plain.
    let is_candidate = |path: &Path| {
        !reach.write.iter().any(|it| it == path) && job.rights.check(path, AccessMode::Stat).is_ok()
    };
    let found = locator.locate_lookalike(&job.mounts.folder, &on_host(given), is_candidate);
    let found = found.map_err(|error| match error {
            Error::Os(Errno::NAMETOOLONG) => wrong(&format!(
                "is over the limit of {MAX_PATH_DEPTH} parts, {MAX_PATH_BYTES} bytes, or 255 bytes in a name"
            )),
            error => wrong(&format!("cannot be followed: {error}")),
        })?;
    if !found.lookalikes.is_empty() {
        let names = found
            .lookalikes
            .iter()
            .map(|path| format!("\"{}\"", reveal(&job.mounts.to_guest(path).to_string_lossy())));
        return Err(wrong("does not exist, and several names look the same").hint(format!(
            "Give one of these JSON strings: {}",
            names.collect::<Vec<_>>().join(", ")
        )));
    }
    if let Some(typed) = found.typed.as_ref().filter(|_| writes)
        && !is_indistinguishable(&typed.to_string_lossy(), &found.entry.to_string_lossy())
    {
        let name = reveal(&job.mounts.to_guest(&found.entry).to_string_lossy());
        return Err(wrong(&format!("does not exist, and \"{name}\" looks much the same")).hint(
            "To change that, give it as this JSON string. For a new file, choose another name.",
        ));
    }
    let guest = job.mounts.to_guest(&found.entry).into_os_string().into_string();
    let mut guest = guest.map_err(|_| wrong("leads to a name that is not UTF-8"))?;
    // The slash says that it must be a folder. On a link it would mean the link's target.
    if given.ends_with('/') && found.kind != Some(Kind::Link) && guest != "." {
        guest.push('/');
    }
    let need = if writes { AccessMode::Write } else { AccessMode::Read };
    if !writes {
        // A link's target is where the text comes from, so the question names that.
        outside_reads::offer(request, job, &found.target);
        if job.outside_reads.last().is_some_and(|read| read.path == found.target) {
            found.links.iter().for_each(|link| job.rights.grant_read(link.clone()));
            job.rights.grant_read(found.entry.clone());
        }
    }
    job.rights
        .check(&found.entry, need)
        .map_err(|error| denials::explain(request, job, &error, Some(need)))?;

    let named = [found.entry, found.target];
    reach.read.extend(found.links.iter().cloned());
    job.footprint.paths.read.extend(found.links);
    if !writes {
        reach.read.extend(named.clone());
        job.footprint.paths.read.extend(named.into_iter().chain(found.missing));
        return Ok(guest);
    }
    if matches!(found.kind, Some(Kind::Folder | Kind::Link)) {
        job.footprint.exclusive = Some(MOVES_FOLDERS);
    }
    reach.write.extend(named.clone());
    // It may create missing parents, and other calls read the ignore files above their paths.
    let widened = |path: PathBuf| governed_folder(&path).map_or(path.clone(), PathBuf::from);
    job.footprint.paths.write.extend(named.into_iter().chain(found.missing).map(widened));
    Ok(guest)
}

pub(super) fn on_host(given: &str) -> PathBuf {
    match (Path::new(given).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => Mounts::to_host(Path::new(given)),
    }
}
