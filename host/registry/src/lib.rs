//! Installed plugins: their builds, grants, secrets and reloading.
//!
//! The files are the truth. Every look-up compares their stamps with what is loaded, so no process
//! runs on a grant that another has revoked, and the watcher only makes reloads happen sooner.
//! Most functions block, and those that compile must run where a sandbox call may.

mod build_changes;
mod builds;
mod bundled;
mod change_notices;
mod config;
mod converters;
mod download;
#[cfg(test)]
mod fuzzing;
mod grants;
mod install;
mod load;
mod manage;
mod manifest;
mod oci;
mod permission_summary;
mod pins;
mod plugin;
mod plugin_folder;
mod project;
mod remove;
mod replay;
mod requested_permissions;
mod rollback;
mod secrets;
mod settings;
mod status;
mod updates;
mod versioned_names;
mod watch;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use agentos_home::{Home, project::Project};
use agentos_protocol::{Erased, Failure, PluginName};
use agentos_sandbox::{Converter, Program, Sandbox};
use parking_lot::Mutex;

pub use agentos_oci::{Signer, SignerOptions};
pub use agentos_sandbox::{
    Digest, World, distrusted_cache, enable_compiler_process, pack_executable,
};
pub use build_changes::BuildChanges;
pub use bundled::{Bundle, Bundled};
pub use config::PluginConfig;
pub use converters::BundledConverter;
pub use grants::Grants;
pub use install::{Candidate, Installation};
pub use pins::Pin;
pub use plugin::{Plugin, granted_folders};
pub use project::{LockMode, PluginChange, ProjectCandidate, ProjectPlugin, ProjectReview};
pub use requested_permissions::{
    RequestedPermission, requested_permissions, unrequested_grants, warnings,
};
pub use status::PluginStatus;
pub use updates::Update;
pub use watch::Watcher;

/// A home's plugins, each loaded when it is first wanted.
pub struct Registry {
    home: Home,
    bundle: Bundle,
    converters: Mutex<HashMap<Converter, Program>>,
    report: Arc<dyn Fn(String) + Send + Sync>,
    /// Started only when something has to be compiled or run.
    sandbox: Erased<OnceLock<Result<Sandbox, Failure>>>,
    loaded: Mutex<HashMap<PluginName, Arc<Mutex<load::LoadState>>>>,
    watched: AtomicBool,
    progress: OnceLock<fn(Option<&str>)>,
}

impl Registry {
    /// Puts new and upgraded bundled plugins in the home. `report` is told of reloads and bad builds.
    pub fn open(
        home: &Home,
        bundle: Bundle,
        report: impl Fn(String) + Send + Sync + 'static,
    ) -> Result<Self, Failure> {
        let registry = Self {
            home: home.clone(),
            bundle,
            converters: Mutex::default(),
            report: Arc::new(report),
            sandbox: Erased::default(),
            loaded: Mutex::default(),
            watched: AtomicBool::new(false),
            progress: OnceLock::new(),
        };
        registry.install_bundled()?;
        Ok(registry)
    }

    /// Returns the same home's plugins as they are seen from inside a project.
    fn in_project(&self, project: Project) -> Self {
        Self {
            home: self.home.clone().with_project(project),
            bundle: self.bundle,
            converters: Mutex::default(),
            report: self.report.clone(),
            sandbox: Erased::default(),
            loaded: Mutex::default(),
            watched: AtomicBool::new(false),
            progress: self.progress.clone(),
        }
    }

    /// Sets the progress callback. `show` gets a line when a plugin starts to compile, and `None`
    /// when it has.
    pub fn on_progress(&self, show: fn(Option<&str>)) {
        self.progress.get_or_init(|| show);
    }

    fn show_progress(&self, line: Option<&str>) {
        self.progress.get().into_iter().for_each(|show| show(line));
    }

    fn sandbox(&self) -> Result<&Sandbox, Failure> {
        let config = self.home.config();
        let start = || Sandbox::new(self.home.cache(), config.limits, config.max_parallel());
        self.sandbox.get_or_init(start).as_ref().map_err(Failure::clone)
    }
}
