//! The folders that a plugin has besides those that the user grants by path.

use std::path::PathBuf;

use agentos_overlay::{PathSet, Permissions};
use agentos_protocol::{Failure, manifest::Effect};
use agentos_registry::Plugin;
use agentos_sandbox::{FileSystem, Mounts, SCRATCH};
use agentos_storage::files::{self, PathContext};

use crate::request::RequestContext;

pub(crate) fn has_knowledge(plugin: &Plugin) -> bool {
    plugin.manifest.capabilities.knowledge && plugin.config.grants.knowledge
}

/// Creates the folders that the plugin may use, and follows their links.
pub(crate) fn prepare(request: &RequestContext, plugin: &Plugin) -> Result<Mounts, Failure> {
    let asked = &plugin.manifest.capabilities;
    let orchestrator = &request.orchestrator;
    let ready = |used: bool, path: PathBuf| match used {
        true => files::create_folder(&path)
            .and_then(|()| path.canonicalize().path_context("open", &path)),
        false => Ok(path),
    };
    Ok(Mounts {
        folder: request.options.folder.clone(),
        data: ready(asked.data, plugin.data.clone())?,
        cache: ready(asked.cache, orchestrator.plugins.registry.cache_of(&plugin.name))?,
        knowledge: ready(
            has_knowledge(plugin) || plugin.calls_tools(),
            orchestrator.home.knowledge(),
        )?,
        has_tmp: false,
        host_paths: Vec::new(),
    })
}

pub(crate) fn rights(
    request: &RequestContext,
    plugin: &Plugin,
    mounts: &Mounts,
    grant: PathSet,
    effect: Effect,
) -> Permissions {
    let mut rights =
        Permissions::new(request.orchestrator.plugins.rules.clone(), grant, effect != Effect::Read);
    rights.set_scratch(SCRATCH.into());
    if plugin.manifest.capabilities.data {
        rights.add_own(mounts.data.clone());
    }
    if plugin.manifest.capabilities.cache {
        rights.set_cache(mounts.cache.clone());
    }
    rights
}

/// Returns the files of one call.
pub(crate) fn files(request: &RequestContext, rights: Permissions, mounts: &Mounts) -> FileSystem {
    FileSystem { overlay: request.overlay(rights), mounts: mounts.clone() }
}
