//! Removing a plugin, and making sure that whatever next has its name inherits nothing.

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_home::yaml;
use agentos_protocol::{Failure, PluginName};
use agentos_storage::files::{self, PathContext};

use crate::{PluginConfig, Registry, plugin_folder::PluginFolder};

const ARCHIVED_DATA_PREFIX: &str = "data-until-";

impl Registry {
    /// Gives the folder that its data and settings were kept in, if it had any.
    pub fn remove(&self, name: &PluginName, purge: bool) -> Result<Option<PathBuf>, Failure> {
        let folder = self.folder(name);
        let _lock = folder.lock()?;
        if folder.wasm()?.is_none() && !(purge && folder.path.exists()) {
            return Err(folder.not_installed());
        }
        let config = self.uninstall(&folder)?;
        let is_old_data = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(ARCHIVED_DATA_PREFIX))
        };
        let worth_keeping = !config.settings.is_empty()
            || !files::entries(&folder.data())?.is_empty()
            || folder.broken_config().exists()
            || files::entries(&folder.path)?.iter().any(is_old_data);
        if purge || !worth_keeping {
            return remove_tree(&folder.path).map(|()| None);
        }
        Ok(Some(folder.path))
    }

    /// Takes away a plugin's grants, then its code, timers and secrets. Gives the config that is left.
    pub(crate) fn uninstall(&self, folder: &PluginFolder) -> Result<PluginConfig, Failure> {
        let PluginConfig { source, signer, settings, .. } = self.config_even_if_broken(folder)?;
        let config =
            PluginConfig { source, signer, settings, removed: true, ..PluginConfig::default() };
        yaml::write(&folder.config(), &config)?;
        for path in folder.wasm()?.into_iter().chain([folder.manifest()]) {
            files::remove(&path)?;
        }
        self.delete_state(folder).map(|()| config)
    }

    /// A mistake in the file must not stop anyone from stopping the plugin.
    pub(crate) fn config_even_if_broken(
        &self,
        folder: &PluginFolder,
    ) -> Result<PluginConfig, Failure> {
        PluginConfig::read(&folder.config()).or_else(|problem| {
            let aside = folder.broken_config();
            fs::copy(folder.config(), &aside).path_context("copy", &folder.config())?;
            (self.report)(
                problem
                    .hint(format!(
                        "It is kept as {}, and none of it counts any more.",
                        aside.display()
                    ))
                    .message,
            );
            let signer = folder.pins().into_iter().next().and_then(|pin| pin.signer);
            Ok(PluginConfig { signer, ..PluginConfig::default() })
        })
    }

    /// Returns the config for the file that is there now. One that took the place of a removed or
    /// an installed plugin comes from who knows where, so it starts afresh. Call it with the
    /// plugin's lock.
    pub(crate) fn config_for_found_file(
        &self,
        folder: &PluginFolder,
    ) -> Result<PluginConfig, Failure> {
        let wasm = folder.required_wasm()?;
        if !folder.config().exists() {
            self.delete_state(folder)?;
            files::write_new(&folder.config(), b"enabled: true\n")?;
        }
        let config = PluginConfig::read(&folder.config())?;
        // With a signer, the file is refused instead.
        let is_unguarded = config.source.is_some() && config.signer.is_none();
        let displaced = config.removed || (is_unguarded && wasm != folder.installed());
        if !displaced {
            return Ok(config);
        }
        self.delete_state(folder)?;
        self.archive_data(folder)?;
        yaml::write(&folder.config(), &PluginConfig::default()).map(|()| PluginConfig::default())
    }

    /// Deletes the builds, cache, origins, timers, undelivered events and secrets that go with a name.
    fn delete_state(&self, folder: &PluginFolder) -> Result<(), Failure> {
        folder.indexed().inspect(|build| self.evict_compiled(build.digest));
        remove_tree(&folder.builds())?;
        files::remove(&folder.settings_failure())?;
        files::remove(&folder.pins_file())?;
        remove_tree(&self.cache_of(&folder.name))?;
        remove_tree(&self.home.call_origins(&folder.name))?;
        remove_tree(&self.home.pending_events().join(self.home.plugin_key(&folder.name)))?;
        self.remove_secrets_of(&folder.name)
    }

    pub(crate) fn archive_data(&self, folder: &PluginFolder) -> Result<(), Failure> {
        if files::entries(&folder.data())?.is_empty() {
            return Ok(());
        }
        let aside = folder
            .path
            .join(format!("{ARCHIVED_DATA_PREFIX}{}", jiff::Timestamp::now().as_millisecond()));
        fs::rename(folder.data(), &aside).path_context("move", &folder.data())?;
        (self.report)(format!(
            "the data of the earlier {} is now in {}",
            folder.name,
            aside.display()
        ));
        Ok(())
    }

    /// Returns a plugin's cache folder. Several homes may share one cache, so the name includes
    /// which home it is.
    pub fn cache_of(&self, plugin: &PluginName) -> PathBuf {
        let home = agentos_sandbox::Digest::of(self.home.root().as_os_str().as_encoded_bytes());
        let plugin = self.home.plugin_key(plugin);
        self.home.cache().join("plugins").join(format!("{plugin}-{}", &home.to_string()[..16]))
    }
}

fn remove_tree(path: &Path) -> Result<(), Failure> {
    files::if_present(fs::remove_dir_all(path)).path_context("remove", path).map(drop)
}
