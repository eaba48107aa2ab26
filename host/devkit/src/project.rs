//! A folder that holds a plugin's source.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_bus::blocking;
use agentos_protocol::{Code, Failure, PluginName};
use agentos_registry::Registry;
use agentos_storage::{
    Lock,
    files::{self, PathContext},
};
use agentos_text as text;
use serde_json::Value;

use crate::{Language, embedded, template, toolchain};

/// What a build favours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BuildProfile {
    /// The speed of a call.
    Release,
    /// The time from an edit to the next call.
    Quick,
}

/// A plugin's source, which builds to one `.wasm` file.
#[derive(Clone, Debug)]
pub struct Project {
    /// The project's absolute path.
    pub folder: PathBuf,
    /// The language that the folder's project file belongs to.
    pub language: Language,
}

impl Project {
    /// Makes the folder `name` in `parent`, with a working tool and its test.
    pub fn create(parent: &Path, name: &PluginName, language: Language) -> Result<Self, Failure> {
        let folder = parent.join(name.as_str());
        if !files::entries(&folder).is_ok_and(|entries| entries.is_empty()) {
            return Err(Failure::new(Code::CONFLICT, format!("{name} already exists here"))
                .hint("Choose another name, or move it away."));
        }
        for (path, contents) in template::files(name, language) {
            embedded::write(&folder.join(path), contents.as_bytes())?;
        }
        let project = Self::open(&folder)?;
        project.refresh_sdk()?;
        Ok(project)
    }

    /// Fails unless the folder has the project file of some language.
    pub fn open(folder: &Path) -> Result<Self, Failure> {
        let real = fs::canonicalize(folder).path_context("open", folder)?;
        let mut found =
            Language::ALL.into_iter().filter(|it| real.join(it.project_file()).is_file());
        // Tools leave project files of their own about, so the SDK already in use settles a tie.
        let in_use = found.clone().find(|it| real.join(format!(".agentos/sdk/{it}")).is_dir());
        let language = in_use.or_else(|| found.next()).ok_or_else(|| {
            Failure::failed(format!("{} is not a plugin project", real.display()))
                .hint("It has no Cargo.toml, pyproject.toml or package.json.")
                .hint("To start one: agentos plugins new NAME --lang rust|python|js")
        })?;
        Ok(Self { folder: real, language })
    }

    /// Fails, with the command that installs it, if something that a build needs is missing.
    pub async fn check_toolchain(&self) -> Result<(), Failure> {
        toolchain::check(self).await
    }

    /// Gives the path of `NAME.wasm`, which a failed build leaves as it was. The compiler writes
    /// to standard error as it goes. `cache` is the AgentOS cache.
    pub async fn build(&self, cache: &Path) -> Result<PathBuf, Failure> {
        self.build_with(cache, None).await
    }

    /// With a `registry` to check it, Python gets a quick build. Where that does not load, a full one
    /// either works or explains why not.
    pub(crate) async fn build_with(
        &self,
        cache: &Path,
        registry: Option<Arc<Registry>>,
    ) -> Result<PathBuf, Failure> {
        self.check_toolchain().await?;
        let project = self.clone();
        let _lock = blocking(move || project.refresh_sdk()).await?;
        let staged = self.agentos_folder().join("staged.wasm");
        let toolchains = cache.join("toolchains");
        files::remove(&staged)?;
        let mut is_built = false;
        if let Some(registry) = registry.filter(|_| self.language == Language::Python) {
            toolchain::compile(self, &staged, &toolchains, BuildProfile::Quick).await?;
            let file = staged.clone();
            is_built = blocking(move || registry.check_file(&file)).await.is_ok();
        }
        if !is_built {
            toolchain::compile(self, &staged, &toolchains, BuildProfile::Release).await?;
        }
        let built = self.folder.join(format!("{}.wasm", self.name()?));
        fs::rename(&staged, &built).path_context("write", &built)?;
        Ok(built)
    }

    /// Returns the folder that is ours to write, and that Git ignores.
    pub(crate) fn agentos_folder(&self) -> PathBuf {
        self.folder.join(".agentos")
    }

    /// The lock keeps a second build from changing `.agentos/` under the first.
    fn refresh_sdk(&self) -> Result<Lock, Failure> {
        let agentos_folder = self.agentos_folder();
        embedded::write(&agentos_folder.join(".gitignore"), b"*\n")?;
        let lock = Lock::acquire(&agentos_folder.join("lock"))?;
        embedded::refresh("wit", &agentos_folder)?;
        embedded::refresh(&format!("sdk/{}", self.language), &agentos_folder)?;
        Ok(lock)
    }

    fn name(&self) -> Result<String, Failure> {
        let contents = text::read(&self.folder.join(self.language.project_file()))?;
        let folder = || self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(declared_name(self.language, &contents).map_or_else(folder, |name| name.to_string()))
    }
}

/// Finds the project's name. That only names a file, and the folder's name will do, so TOML is not
/// worth a parser.
fn declared_name(language: Language, contents: &str) -> Option<PluginName> {
    let name = if language == Language::JavaScript {
        let package: Value = serde_json::from_str(contents).ok()?;
        package["name"].as_str()?.rsplit('/').next()?.to_owned()
    } else {
        let lines = contents.lines().map(str::trim);
        let table = lines.skip_while(|line| !matches!(*line, "[package]" | "[project]")).skip(1);
        let mut pairs =
            table.take_while(|it| !it.starts_with('[')).filter_map(|it| it.split_once('='));
        pairs.find(|(key, _)| key.trim() == "name")?.1.split(['"', '\'']).nth(1)?.to_owned()
    };
    name.replace('_', "-").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn name_comes_from_the_project_file_and_is_never_a_path() {
        for (language, contents, expected) in [
            (Language::Rust, "[lib]\nname = \"a\"\n[package]\nname = \"b_c\" # d", Some("b-c")),
            (Language::Python, "[project]\nname='a'", Some("a")),
            (Language::Python, "[project]\n[tool.other]\nname = 'a'", None),
            (Language::Python, "[project]\nname = '../a'", None),
            (Language::JavaScript, r#"{"name": "@scope/a"}"#, Some("a")),
            (Language::JavaScript, "[", None),
        ] {
            let name = declared_name(language, contents);
            assert_eq!(name.as_ref().map(PluginName::as_str), expected, "{contents}");
        }
    }
}
