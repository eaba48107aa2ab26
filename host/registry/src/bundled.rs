//! The plugins inside the binary. They are copied into the home and are ordinary plugins from then on.

use std::{collections::BTreeMap, fs, path::Path};

use agentos_protocol::Failure;
use agentos_sandbox::{Digest, World};
use agentos_storage::files::{self, PathContext};

use crate::{BundledConverter, PluginConfig, Registry, builds::Build, plugin_folder::PluginFolder};

const SHELL: &str = "shell";
/// Marks a home whose shell has been given the working folder, which the user may revoke again.
const SHELL_MARK: &str = "shell:confined";

/// The WebAssembly that is built into the binary.
#[derive(Clone, Copy, Default)]
pub struct Bundle {
    /// The plugins that a new home starts with.
    pub plugins: &'static [Bundled],
    /// The programs behind the `documents` import.
    pub converters: &'static [BundledConverter],
}

/// A plugin that is built into the binary.
pub struct Bundled {
    /// The plugin's name, which must be a valid one.
    pub name: &'static str,
    /// The contents of the plugin's file.
    pub wasm: &'static [u8],
    /// The SHA-256 of `wasm`, in lower-case hexadecimal. A new one is what sets off an upgrade.
    pub sha256: &'static str,
    /// The plugin's first `config.yaml`.
    pub config: &'static str,
    /// JSON with what compiling the plugin would tell, so that listing its tools compiles nothing.
    pub description: &'static str,
}

impl Registry {
    /// Indexes the bundled plugins and compiles the services among them, without starting any.
    /// One that the user has replaced, disabled or misconfigured is left for its first use.
    pub fn prepare_bundled(&self) -> Result<(), Failure> {
        for bundled in self.bundle.plugins {
            let folder = self.folder(&bundled.name.parse()?);
            let file = folder.wasm()?.and_then(|wasm| fs::read(wasm).ok());
            let is_wanted = file.is_some_and(|bytes| bytes == bundled.wasm)
                && PluginConfig::read(&folder.config()).is_ok_and(|it| it.enabled && !it.removed);
            if is_wanted && self.get(&folder.name)?.world == World::Service {
                self.runnable(&folder.name)?;
            }
        }
        Ok(())
    }

    /// Comparing a file with the bundled ones takes a fraction of the time to hash it.
    pub(crate) fn digest_of(&self, bytes: &[u8]) -> Digest {
        let bundled = self.bundle.plugins.iter().find(|bundled| bundled.wasm == bytes);
        let known = bundled.and_then(|bundled| bundled.sha256.to_owned().try_into().ok());
        known.unwrap_or_else(|| Digest::of(bytes))
    }

    /// Returns `None` unless these are the bytes of a bundled plugin.
    pub(crate) fn bundled_build(&self, bytes: &[u8]) -> Option<Build> {
        let bundled = self.bundle.plugins.iter().find(|bundled| bundled.wasm == bytes)?;
        let mut build: serde_json::Value = serde_json::from_str(bundled.description).ok()?;
        build.as_object_mut()?.insert("digest".into(), bundled.sha256.into());
        serde_json::from_value(build).ok()
    }

    /// A plugin that the user has removed or replaced is left so. One that they left is upgraded.
    pub(crate) fn install_bundled(&self) -> Result<(), Failure> {
        let path = self.home.plugins().join(".bundled.json");
        let read = || -> Result<BTreeMap<String, String>, Failure> {
            let json = files::if_present(fs::read(&path)).path_context("read", &path)?;
            Ok(json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default())
        };
        let seeded = read()?;
        for bundled in self
            .bundle
            .plugins
            .iter()
            .filter(|it| seeded.get(it.name).is_none_or(|old| old != it.sha256))
        {
            // The user's own, even where a project has taken the name.
            let path_of_own = self.home.plugins().join(bundled.name);
            let folder = PluginFolder { name: bundled.name.parse()?, path: path_of_own };
            let _lock = folder.lock()?;
            let mut seeded = read()?;
            let present = folder
                .wasm()?
                .map(|wasm| fs::read(&wasm).path_context("read", &wasm))
                .transpose()?;
            let ours = match (seeded.insert(bundled.name.into(), bundled.sha256.into()), present) {
                (None, None) => {
                    files::write_new(&folder.config(), bundled.config.as_bytes())?
                        || fs::read(folder.config())
                            .is_ok_and(|config| config == bundled.config.as_bytes())
                }
                (Some(old), Some(present)) => {
                    Digest::of(&present).to_string() == old && old != bundled.sha256
                }
                _ => false,
            };
            let is_first_confined =
                bundled.name == SHELL && seeded.insert(SHELL_MARK.into(), "yes".into()).is_none();
            if ours && is_first_confined {
                grant_working_folder(&folder.config())?;
            }
            if ours {
                files::write(&folder.installed(), bundled.wasm)?;
            }
            files::write(&path, &serde_json::to_vec(&seeded).map_err(Failure::failed)?)?;
        }
        Ok(())
    }
}

/// A shell that was installed before commands were confined has no grant for files. One that may
/// run only the commands that it lists is left so, and so is a config that cannot be read.
fn grant_working_folder(file: &Path) -> Result<(), Failure> {
    let Ok(mut config) = PluginConfig::read(file) else { return Ok(()) };
    if !config.grants.asking || !config.grants.write.is_empty() {
        return Ok(());
    }
    config.grants.write.push(".".into());
    agentos_home::yaml::write(file, &config)
}
