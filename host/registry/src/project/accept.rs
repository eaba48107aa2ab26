//! Installs a project that the user has accepted, and takes one away again.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_home::project::{Fingerprint, LOCK_FILE, PROJECT_FILE, Project, nearest_root};
use agentos_oci::{Reference, Repository, SCHEME, is_version};
use agentos_protocol::{Code, Failure, PluginName};

use super::{
    LockMode, ProjectPlugin, ProjectReview,
    lock::{LockFile, LockedPlugin},
};
use crate::{
    BuildChanges, Candidate, Installation, Plugin, PluginConfig, Registry,
    oci::{DEFAULT_TAG, block_on, tag_moved},
};

/// A project's plugins, fetched and checked. Nothing is stored yet.
pub struct ProjectCandidate {
    /// What accepting it would do to the plugins of its earlier acceptance.
    pub changes: Vec<(PluginName, PluginChange)>,
    project: Project,
    candidates: Vec<Candidate>,
    lock: LockFile,
}

/// What becomes of a plugin that the project has brought before.
pub enum PluginChange {
    /// It gets another build from the same source.
    Updated(BuildChanges),
    /// Its source is another, so its secrets are deleted and its data is set aside.
    Displaced,
    /// The project no longer has it, so its secrets are deleted.
    Removed,
    /// The user has removed it or changed its config, and gets what the project declares again.
    Restored,
}

impl Registry {
    /// Fetches and checks every plugin. The user must have accepted the files that name the sources.
    pub fn examine_project(&self, review: &ProjectReview) -> Result<ProjectCandidate, Failure> {
        let project = Project::proposed(&self.home, review.acceptance.clone())?;
        let scoped = self.in_project(project.clone());
        let mut lock = LockFile::default();
        let mut candidates = Vec::new();
        let mut changes = Vec::new();
        for (name, plugin) in &review.plugins {
            let old = scoped.get(name).ok();
            let candidate = scoped.examine_declared(name, plugin, review, old.as_deref())?;
            if plugin.is_remote() {
                let digest = candidate.pin.as_ref().map(|pin| pin.digest);
                let source = plugin.source().into();
                let locked = LockedPlugin { source, digest, sha256: candidate.digest() };
                lock.plugins.insert(name.clone(), locked);
            }
            let found = changes_to(old.as_deref(), &candidate, plugin, review.has_accepted_files());
            changes.extend(found.into_iter().map(|change| (name.clone(), change)));
            candidates.push(candidate);
        }
        let earlier = Project::load(&self.home, &review.acceptance.root)?;
        let earlier = earlier.into_iter().flat_map(|it| it.accepted.plugins);
        let removed = earlier.filter(|name| !review.plugins.contains_key(name));
        changes.extend(removed.map(|name| (name, PluginChange::Removed)));
        Ok(ProjectCandidate { changes, project, candidates, lock })
    }

    /// Stores the acceptance, the plugins and the lock file. Returns the project's plugins.
    pub fn accept_project(
        &self,
        review: &ProjectReview,
        ProjectCandidate { mut project, candidates, lock, .. }: ProjectCandidate,
    ) -> Result<Vec<Arc<Plugin>>, Failure> {
        let root = &review.acceptance.root;
        let scoped = self.in_project(project.clone());
        if review.mode != LockMode::Locked && review.lock.as_ref() != Some(&lock) {
            let written = Fingerprint::of_bytes(lock.write(&root.join(LOCK_FILE))?.as_bytes());
            project.accepted.files.insert(LOCK_FILE.into(), Some(written));
        }
        let installed = candidates.iter().map(|candidate| scoped.install(candidate));
        let installed = installed.collect::<Result<_, _>>()?;
        if let Some(earlier) = Project::load(&self.home, root)? {
            self.remove_plugins_of(earlier, |name| !review.plugins.contains_key(name))?;
        }
        project.save().map(|()| installed)
    }

    /// Withdraws the acceptance of the project that `folder` is in, and removes its plugins with
    /// their grants and secrets. Returns the project's folder.
    pub fn forget_project(&self, folder: &Path) -> Result<PathBuf, Failure> {
        let root = nearest_root(&self.home, folder);
        let project = root.map(|root| Project::load(&self.home, &root)).transpose()?.flatten();
        let project = project
            .ok_or_else(|| Failure::new(Code::NOT_FOUND, "you have accepted no project here"))?;
        self.remove_plugins_of(project.clone(), |_| true)?;
        project.delete().map(|()| project.accepted.root)
    }

    fn remove_plugins_of(
        &self,
        project: Project,
        is_unwanted: impl Fn(&PluginName) -> bool,
    ) -> Result<(), Failure> {
        let mut names = project.accepted.plugins.clone();
        let scoped = self.in_project(project);
        let installed = scoped.names()?;
        names.retain(|name| is_unwanted(name) && installed.contains(name));
        names.iter().try_for_each(|name| scoped.remove(name, false).map(drop))
    }

    fn examine_declared(
        &self,
        name: &PluginName,
        plugin: &ProjectPlugin,
        review: &ProjectReview,
        old: Option<&Plugin>,
    ) -> Result<Candidate, Failure> {
        if self.is_bundled(name) {
            return Err(Failure::denied(format!(
                "a project cannot replace the bundled plugin {name}"
            ))
            .hint(format!("Give it another name in {PROJECT_FILE}, or leave out its `source`.")));
        }
        let root = &review.acceptance.root;
        let source = match plugin.source() {
            source if source.starts_with(SCHEME) => pinned(name, plugin, review).map_err(|it| {
                Failure::new(it.code.clone(), format!("cannot install {source}: {it}"))
            })?,
            source if plugin.is_remote() => source.into(),
            source => root.join(source).display().to_string(),
        };
        let request = Installation {
            source,
            sha256: plugin.sha256,
            name: Some(name.clone()),
            manifest: plugin.manifest.as_ref().map(|(path, _)| root.join(path)),
            exports: plugin.config.exports.clone().unwrap_or_default(),
            signer: plugin.config.signer.clone(),
            replace: true,
            ..Installation::default()
        };
        let mut candidate = self.examine_for_project(&request)?;
        let has_only_moved = old.is_some_and(|old| old.digest == candidate.digest());
        if candidate.earlier_source.is_some() || (candidate.displaces && has_only_moved) {
            candidate = self.examine_as_update(&request, candidate)?;
        }
        if plugin.manifest.as_ref().is_some_and(|it| candidate.own_manifest.as_ref() != Some(&it.1))
        {
            let problem = format!("the manifest of {name} changed while you were reviewing it");
            return Err(Failure::new(Code::CONFLICT, problem).hint("Run this again."));
        }
        candidate.declare(&plugin.config);
        Ok(candidate)
    }
}

fn changes_to(
    old: Option<&Plugin>,
    candidate: &Candidate,
    declared: &ProjectPlugin,
    has_accepted_files: bool,
) -> Vec<PluginChange> {
    let build = old.and_then(|old| match candidate.displaces {
        true => Some(PluginChange::Displaced),
        false if old.digest == candidate.digest() => None,
        false => {
            let grants = &declared.config.grants;
            let changes = BuildChanges::between(&old.manifest, &candidate.manifest, grants);
            Some(PluginChange::Updated(changes))
        }
    });
    let is_as_declared = old.is_some_and(|old| {
        let PluginConfig { source, signer, .. } = old.config.clone();
        old.config == PluginConfig { source, signer, ..declared.config.clone() }
    });
    let config = (has_accepted_files && !is_as_declared).then_some(PluginChange::Restored);
    build.into_iter().chain(config).collect()
}

/// Returns a plugin's address with a digest: its own, the lock file's, or what its tag has now.
fn pinned(
    name: &PluginName,
    plugin: &ProjectPlugin,
    review: &ProjectReview,
) -> Result<String, Failure> {
    let mut reference: Reference = plugin.source().parse()?;
    if reference.digest.is_some() {
        return Ok(reference.to_string());
    }
    let tag = reference.tag.get_or_insert_with(|| DEFAULT_TAG.into()).clone();
    let digest = match plugin.digest {
        Some(digest) => digest,
        None => block_on(Repository::new(&reference)?.resolve(&tag))?,
    };
    let locked = review.lock.as_ref().and_then(|lock| lock.plugins.get(name));
    let earlier = locked.filter(|it| it.source == plugin.source()).and_then(|it| it.digest);
    if let Some(earlier) = earlier.filter(|earlier| is_version(&tag) && *earlier != digest) {
        return Err(tag_moved(&reference.repository(), &tag, earlier, digest));
    }
    reference.digest = Some(digest);
    Ok(reference.to_string())
}
