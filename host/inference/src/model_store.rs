//! Resolves a model's name to its files: those that `local_models` names, or a download in the
//! cache.

mod cache_dir;
mod catalog;
mod checksum;
mod download;
mod hub;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use agentos_protocol::{Code, Failure};
use agentos_text::size;

use cache_dir::ModelCacheDir;
use catalog::{BUILTIN_MODELS, HubModel, WEIGHTS_FILE};
use hub::HubClient;

pub use download::Download;

/// Finds and downloads the files of local models. Creating a store reads nothing.
#[derive(Clone)]
pub struct ModelStore {
    root: PathBuf,
    configured: BTreeMap<String, PathBuf>,
    endpoint: Option<String>,
    token: Option<String>,
    /// The file in which Hugging Face's own tools keep the token.
    token_file: Option<PathBuf>,
}

/// A local model, which need not be on this machine yet.
#[derive(Debug, PartialEq)]
pub struct LocalModelEntry {
    /// The model's name, without `local/`.
    pub name: String,
    /// True if the model needs no download.
    pub stored: bool,
    /// A description to show in a list of models.
    pub note: String,
}

impl ModelStore {
    /// Creates a store that downloads into `cache`. Relative paths in `local_models` start at
    /// `base`. `environment` supplies `HOME` and the variables of Hugging Face's own tools.
    pub fn new(
        cache: &Path,
        base: &Path,
        local_models: &BTreeMap<String, PathBuf>,
        environment: &BTreeMap<String, String>,
    ) -> Self {
        let variable = |name| {
            let value = environment.get(name).map(|value| value.trim());
            value.filter(|value| !value.is_empty()).map(str::to_owned)
        };
        let absolute = |path: &PathBuf| match (path.strip_prefix("~"), variable("HOME")) {
            (Ok(rest), Some(user)) => PathBuf::from(user).join(rest),
            _ => base.join(path),
        };
        let under = |name, rest: &str| Some(absolute(&variable(name)?.into()).join(rest));
        let token_file = variable("HF_TOKEN_PATH")
            .map(|path| absolute(&path.into()))
            .or_else(|| under("HF_HOME", "token"))
            .or_else(|| under("XDG_CACHE_HOME", "huggingface/token"))
            .or_else(|| under("HOME", ".cache/huggingface/token"));
        let configured = local_models.iter();
        Self {
            root: cache.to_owned(),
            configured: configured.map(|(name, path)| (name.clone(), absolute(path))).collect(),
            endpoint: variable("HF_ENDPOINT"),
            token: variable("HF_TOKEN"),
            token_file,
        }
    }

    /// Lists the built-in names, then the configured ones, then any other downloads.
    pub fn list(&self) -> Vec<LocalModelEntry> {
        let known =
            BUILTIN_MODELS.iter().filter(|[short, ..]| !self.configured.contains_key(*short));
        let mut others = ModelCacheDir::names(&self.root);
        others.retain(|name| BUILTIN_MODELS.iter().all(|[_, long, _]| long != name));
        others.sort();
        let names =
            known.map(|[short, ..]| *short).chain(self.configured.keys().map(String::as_str));
        let names = names.chain(others.iter().map(String::as_str));
        names.filter_map(|name| self.entry(name).ok()).collect()
    }

    /// Returns whether `local_models` has this name, whether or not its file is there.
    pub fn is_configured(&self, name: &str) -> bool {
        self.configured.contains_key(name)
    }

    /// Describes a model from the disk alone. Fails for a name that cannot refer to a model.
    pub fn entry(&self, name: &str) -> Result<LocalModelEntry, Failure> {
        let entry = |stored, note| Ok(LocalModelEntry { name: name.to_owned(), stored, note });
        if let Some(path) = self.configured.get(name) {
            let missing = if path.exists() { "" } else { "missing: " };
            return entry(path.exists(), format!("{missing}{}", path.display()));
        }
        let stored = ModelCacheDir::new(&self.root, &self.hub_model(name)?).size();
        let state = stored.map_or("not downloaded".to_owned(), size);
        match BUILTIN_MODELS.iter().find(|[short, ..]| *short == name) {
            Some([.., purpose]) => entry(stored.is_some(), format!("{state}; {purpose}")),
            None => entry(stored.is_some(), state),
        }
    }

    /// Returns the model's file or folder, or `None` if it has to be downloaded.
    pub async fn open(&self, name: &str) -> Result<Option<PathBuf>, Failure> {
        match self.configured.get(name) {
            Some(path) if path.exists() => Ok(Some(path.clone())),
            Some(path) => {
                let problem = format!("local/{name} is {}, which is not there", path.display());
                Err(Failure::new(Code::NOT_FOUND, problem)
                    .hint("Correct `local_models` in config.yaml."))
            }
            None => {
                let cache_dir = ModelCacheDir::new(&self.root, &self.hub_model(name)?);
                let name = name.to_owned();
                blocking(move || cache_dir.open(&name)).await
            }
        }
    }

    /// Asks the hub for the model's files, with their sizes and checksums.
    pub async fn find(&self, name: &str) -> Result<Download, Failure> {
        if let Some(path) = self.configured.get(name) {
            let problem = format!("local/{name} is {}, so it has no download", path.display());
            return Err(Failure::failed(problem).hint("`local_models` in config.yaml says so."));
        }
        let hub_model = self.hub_model(name)?;
        let this = self.clone();
        let repository = hub_model.repository.clone();
        let hub =
            blocking(move || HubClient::new(this.endpoint.as_deref(), this.token(), repository))
                .await?;
        let mut files = Vec::new();
        for (file, needed) in hub_model.files() {
            let found = match hub.file_metadata(file).await {
                Err(failure) if file == WEIGHTS_FILE && is_missing(&failure) => {
                    hub.shards().await.map_err(|it| if is_missing(&it) { failure } else { it })
                }
                found => found.map(|expected| vec![expected]),
            };
            match found {
                Ok(expected) => files.extend(expected),
                Err(failure) if !needed && is_missing(&failure) => {}
                Err(Failure { code, message, .. }) => {
                    return Err(Failure::new(
                        code,
                        format!("cannot download local/{name}: {message}"),
                    ));
                }
            }
        }
        Ok(Download { hub, cache_dir: ModelCacheDir::new(&self.root, &hub_model), files })
    }

    fn token(&self) -> Option<String> {
        let stored = || agentos_text::read(self.token_file.as_ref()?).ok();
        let token = self.token.clone().or_else(stored)?;
        Some(token.trim().to_owned()).filter(|token| !token.is_empty())
    }

    fn hub_model(&self, name: &str) -> Result<HubModel, Failure> {
        HubModel::parse(name, self.configured.keys().map(String::as_str))
    }
}

/// Some mirrors refuse a file that they do not have.
fn is_missing(failure: &Failure) -> bool {
    [Code::NOT_FOUND, Code::DENIED].contains(&failure.code)
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(Failure::failed)?
}
