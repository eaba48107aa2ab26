//! What a person can do to an installed plugin.

use std::{fs::File, sync::Arc, time::SystemTime};

use agentos_home::yaml;
use agentos_protocol::{Code, Failure, PluginName, ToolName};
use agentos_storage::files::{self, PathContext};
use serde_json::{Value, json};

use crate::{Grants, Plugin, PluginConfig, Registry, builds::read_plugin};

/// A plugin's state, which can include both a version in use and a problem.
pub struct PluginStatus {
    /// The plugin's name, which is known even when nothing of it can be loaded.
    pub name: PluginName,
    /// The version in use, if there is one.
    pub plugin: Option<Arc<Plugin>>,
    /// The fault in the plugin's files.
    pub problem: Option<Failure>,
}

impl PluginStatus {
    /// Returns the plugin's entry in `plugins list --json`.
    pub fn to_json(&self) -> Value {
        let Self { name, plugin, problem } = self;
        let problem = problem.as_ref().map(|problem| &problem.message);
        let Some(plugin) = plugin else {
            return json!({"name": name, "enabled": false, "problem": problem});
        };
        let manifest = &plugin.manifest;
        let config = &plugin.config;
        let tools: Vec<_> =
            manifest.tools.iter().map(|tool| ToolName::join(name, &tool.name)).collect();
        json!({
            "name": name,
            "version": manifest.version,
            "kind": plugin.world,
            "enabled": config.enabled,
            "source": config.source,
            "sha256": plugin.digest,
            "tools": tools,
            "grants": config.grants,
            "manifest": manifest,
            "problem": problem,
        })
    }
}

impl Registry {
    /// Returns a plugin's status, after loading it if its files have changed. Any failure becomes
    /// the `problem`.
    pub fn status(&self, name: &PluginName) -> PluginStatus {
        let (plugin, problem) = match self.refresh(name, false) {
            Ok((plugin, problem)) => (Some(plugin), problem),
            Err(problem) => (None, Some(problem)),
        };
        PluginStatus { name: name.clone(), plugin, problem }
    }

    /// Enables or disables a plugin. Disabling works even if its config cannot be read.
    pub fn set_enabled(&self, name: &PluginName, enabled: bool) -> Result<(), Failure> {
        self.edit(name, !enabled, |config| {
            config.enabled = enabled;
            Ok(())
        })
    }

    /// Adds to a plugin's grants, whether or not its manifest asks for them.
    pub fn grant(&self, name: &PluginName, grants: Grants) -> Result<(), Failure> {
        self.edit(name, false, |config| {
            grants.normalized(name).map(|grants| config.grants.add(&grants))
        })
    }

    /// Revokes these grants, or with `None` all of them. Naming something that is not granted is an
    /// error, since the person would otherwise believe it gone while a wider grant still covers it.
    pub fn revoke(&self, name: &PluginName, grants: Option<Grants>) -> Result<(), Failure> {
        self.edit(name, grants.is_none(), |config| {
            let held = config.grants.clone().normalized(name)?;
            let less = grants.unwrap_or_else(|| held.clone()).normalized(name)?;
            let mut unheld = less.clone();
            unheld.remove(&Grants { read: Vec::new(), ..held.clone() });
            unheld.read.retain(|path| !held.read.contains(path) && !held.write.contains(path));
            if !unheld.is_empty() {
                let held = if held.is_empty() { "nothing".into() } else { held.flags().join(" ") };
                let message = format!("{name} does not have {}", unheld.flags().join(" "));
                return Err(Failure::new(Code::NOT_FOUND, message).hint(format!("It has: {held}")));
            }
            config.grants = held;
            config.grants.remove(&less);
            Ok(())
        })
    }

    /// Loads the plugin's files again, here and in every running process. A service starts afresh.
    pub fn reload(&self, name: &PluginName) -> Result<Arc<Plugin>, Failure> {
        let folder = self.folder(name);
        let wasm = folder.required_wasm()?;
        File::open(&wasm)
            .and_then(|file| file.set_modified(SystemTime::now()))
            .path_context("reload", &wasm)?;
        let (plugin, problem) = self.refresh(name, false)?;
        problem.map_or(Ok(plugin), Err)
    }

    /// Goes back to the build before this one, or from a bad file to the last good one.
    pub fn roll_back(&self, name: &PluginName) -> Result<Arc<Plugin>, Failure> {
        let (_, problem) = self.refresh(name, false)?;
        let folder = self.folder(name);
        let lock = folder.lock()?;
        let wasm = folder.required_wasm()?;
        let build =
            if problem.is_some() { folder.current_build() } else { folder.previous_build() };
        if !build.exists() {
            return Err(Failure::new(
                Code::NOT_FOUND,
                format!("{name} has no earlier build to go back to"),
            ));
        }
        files::write(&wasm, &read_plugin(&build)?)?;
        drop(lock);
        self.reload(name)
    }

    /// Changes a plugin's config under its lock. With `stops_it`, a config that cannot be read is
    /// replaced instead of being in the way.
    fn edit(
        &self,
        name: &PluginName,
        stops_it: bool,
        change: impl FnOnce(&mut PluginConfig) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let folder = self.folder(name);
        let _lock = folder.lock()?;
        folder.required_wasm()?;
        let mut config = match self.config_for_found_file(&folder) {
            Err(_) if stops_it => self.config_even_if_broken(&folder)?,
            config => config?,
        };
        change(&mut config)?;
        yaml::write(&folder.config(), &config)
    }
}
