//! Going back to the build before this one, or from a bad file to the last good one.

use std::{path::PathBuf, sync::Arc};

use agentos_protocol::{Code, Failure, PluginName};
use agentos_sandbox::Digest;
use agentos_storage::files;
use serde_json::Value;

use crate::{
    Plugin, Registry, builds::read_plugin, load::effective_manifest, plugin_folder::PluginFolder,
    status::describe,
};

impl PluginFolder {
    pub(crate) fn rollback_target(&self, has_problem: bool) -> PathBuf {
        if has_problem { self.current_build() } else { self.previous_build() }
    }

    fn read_rollback_target(&self, has_problem: bool) -> Result<Vec<u8>, Failure> {
        let build = self.rollback_target(has_problem);
        if !build.exists() {
            let message = format!("{} has no earlier build to go back to", self.name);
            return Err(Failure::new(Code::NOT_FOUND, message));
        }
        read_plugin(&build)
    }
}

impl Registry {
    /// Returns the plugin's entry in `plugins list --json` as a rollback would leave it.
    pub fn preview_rollback(&self, name: &PluginName) -> Result<Value, Failure> {
        let (plugin, problem) = self.refresh(name, false)?;
        let folder = self.folder(name);
        let (build, _) = self.validate(&folder.read_rollback_target(problem.is_some())?)?;
        folder.check_signed(&plugin.config, build.digest)?;
        let manifest = effective_manifest(&build, &folder, &plugin.config)?;
        Ok(describe(name, &manifest, &plugin.config, build.digest, build.world))
    }

    /// Rolls back, unless that would restore another build than `expected`.
    pub fn roll_back(
        &self,
        name: &PluginName,
        expected: Option<Digest>,
    ) -> Result<Arc<Plugin>, Failure> {
        let (plugin, problem) = self.refresh(name, false)?;
        if problem.is_none() {
            self.check_not_declared(name)?;
        }
        let folder = self.folder(name);
        let lock = folder.lock()?;
        let wasm = folder.required_wasm()?;
        let bytes = folder.read_rollback_target(problem.is_some())?;
        if expected.is_some_and(|expected| expected != Digest::of(&bytes)) {
            return Err(other_build(name));
        }
        folder.check_signed(&plugin.config, Digest::of(&bytes))?;
        files::write(&wasm, &bytes)?;
        drop(lock);
        self.reload(name)
    }

    /// Fails unless the build in use is the one that a person was shown.
    pub fn check_build(&self, name: &PluginName, expected: Digest) -> Result<(), Failure> {
        if self.get(name)?.digest == expected { Ok(()) } else { Err(other_build(name)) }
    }
}

fn other_build(name: &PluginName) -> Failure {
    Failure::new(Code::CONFLICT, format!("{name} has had another build since it was shown"))
        .hint("Nothing was changed. Look at it again.")
}
