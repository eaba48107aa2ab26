//! What a person can do to an installed plugin.

use std::{fs::File, sync::Arc, time::SystemTime};

use agentos_home::yaml;
use agentos_protocol::{Code, Failure, PluginName};
use agentos_storage::files::PathContext;

use crate::{Grants, Plugin, PluginConfig, Registry};

impl Registry {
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

    /// Changes a plugin's config under its lock. With `stops_it`, a config that cannot be read is
    /// replaced instead of being in the way.
    pub(crate) fn edit(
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
