//! Where a plugin's files are.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use agentos_protocol::{Code, Failure, PluginName};
use agentos_storage::{Lock, files};

use crate::Registry;

const WASM_FILE: &str = "plugin.wasm";

#[derive(Clone, Debug)]
pub(crate) struct PluginFolder {
    pub(crate) name: PluginName,
    pub(crate) path: PathBuf,
}

impl PluginFolder {
    pub(crate) fn config(&self) -> PathBuf {
        self.path.join("config.yaml")
    }

    pub(crate) fn broken_config(&self) -> PathBuf {
        self.path.join("config.broken.yaml")
    }

    pub(crate) fn data(&self) -> PathBuf {
        self.path.join("data")
    }

    pub(crate) fn builds(&self) -> PathBuf {
        self.path.join("builds")
    }

    /// Returns the manifest of a plain WASI program.
    pub(crate) fn manifest(&self) -> PathBuf {
        self.path.join("manifest.json")
    }

    /// Returns where `install` puts the plugin's file.
    pub(crate) fn installed(&self) -> PathBuf {
        self.path.join(WASM_FILE)
    }

    /// Returns the installed file, or else one that was dropped beside the folder.
    pub(crate) fn wasm(&self) -> Result<Option<PathBuf>, Failure> {
        if self.installed().exists() {
            return Ok(Some(self.installed()));
        }
        self.drop_in_file()
    }

    fn drop_in_file(&self) -> Result<Option<PathBuf>, Failure> {
        // A dropped file is the user's own, and never a project's.
        if !self.path.ends_with(self.name.as_str()) {
            return Ok(None);
        }
        let beside = files::entries(self.path.parent().unwrap_or(&self.path))?;
        Ok(beside.into_iter().find(|path| drop_in_name(path).as_ref() == Some(&self.name)))
    }

    /// Takes the lock that is held while the plugin's files change. It is outside the folder, which
    /// may be deleted.
    pub(crate) fn lock(&self) -> Result<Lock, Failure> {
        Lock::acquire(&self.path.with_file_name(".locks").join(self.name.as_str()))
    }

    pub(crate) fn required_wasm(&self) -> Result<PathBuf, Failure> {
        self.wasm()?.ok_or_else(|| self.not_installed())
    }

    pub(crate) fn not_installed(&self) -> Failure {
        Failure::new(Code::NOT_FOUND, format!("no plugin is called {}", self.name))
            .hint("To see what is installed: agentos plugins list")
    }
}

/// Returns a plugin's name from a file's: Cargo's `word_count.wasm` is `word-count`.
pub(crate) fn name_from_file(path: &Path) -> Option<PluginName> {
    let stem = path.file_stem()?.to_str().filter(|stem| !stem.starts_with('.'))?;
    stem.to_lowercase().replace(['_', ' ', '.'], "-").parse().ok()
}

fn drop_in_name(path: &Path) -> Option<PluginName> {
    path.extension().filter(|extension| extension.eq_ignore_ascii_case("wasm"))?;
    name_from_file(path).filter(|_| path.is_file())
}

impl Registry {
    pub(crate) fn folder(&self, name: &PluginName) -> PluginFolder {
        PluginFolder {
            name: name.clone(),
            path: self.home.plugins().join(self.home.plugin_key(name)),
        }
    }

    /// Returns a line for each `.wasm` in the plugins folder that is not in use, saying why.
    pub fn ignored_files(&self) -> Result<Vec<String>, Failure> {
        let mut notes = Vec::new();
        for path in files::entries(&self.home.plugins())? {
            let hidden =
                path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            let why = match drop_in_name(&path) {
                Some(name) if self.folder(&name).wasm()?.as_ref() == Some(&path) => continue,
                Some(name) => format!(
                    "a plugin is already called {name}\n  To replace it: agentos plugins install FILE --replace"
                ),
                None if hidden || path.extension().is_none_or(|it| it != "wasm") => continue,
                None => "its name cannot be a plugin's\n  Use letters, digits and '-'.".into(),
            };
            notes.push(format!("{} is ignored, because {why}", path.display()));
        }
        Ok(notes)
    }

    /// Returns every plugin that has a file, working or not.
    pub fn names(&self) -> Result<BTreeSet<PluginName>, Failure> {
        let installed = |path: &Path| {
            self.home.plugin_of_folder(path).filter(|_| path.join(WASM_FILE).exists())
        };
        let entries = files::entries(&self.home.plugins())?;
        Ok(entries
            .iter()
            .filter_map(|path| installed(path).or_else(|| drop_in_name(path)))
            .collect())
    }
}
