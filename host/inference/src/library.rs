//! From a model's name to its files: those that `local_models` names, or a download in the cache.

mod checksum;
mod download;
mod hub;
mod names;
mod shelf;

use std::{collections::BTreeMap, path::PathBuf};

use agentos_home::Home;
use agentos_protocol::{Code, Failure};
use agentos_text::size;

use hub::Hub;
use names::{KNOWN, Published};
use shelf::Shelf;

pub use download::Download;

/// Making one reads nothing.
#[derive(Clone)]
pub struct Library {
    root: PathBuf,
    configured: BTreeMap<String, PathBuf>,
    address: Option<String>,
    token: Option<String>,
}

/// A local model, which need not be on this machine yet.
#[derive(Debug, PartialEq)]
pub struct Entry {
    /// Without `local/`.
    pub name: String,
    /// It needs no download.
    pub stored: bool,
    /// For a person who is choosing.
    pub note: String,
}

impl Library {
    /// `environment` gives `HOME`, `HF_ENDPOINT` and `HF_TOKEN`.
    pub fn new(home: &Home, environment: &BTreeMap<String, String>) -> Self {
        let variable = |name| {
            let value = environment.get(name).map(|value| value.trim());
            value.filter(|value| !value.is_empty()).map(str::to_owned)
        };
        let absolute = |path: &PathBuf| match (path.strip_prefix("~"), variable("HOME")) {
            (Ok(rest), Some(user)) => PathBuf::from(user).join(rest),
            _ => home.root().join(path),
        };
        let configured = home.config().local_models.iter();
        Self {
            root: home.cache().join("models"),
            configured: configured.map(|(name, path)| (name.clone(), absolute(path))).collect(),
            address: variable("HF_ENDPOINT"),
            token: variable("HF_TOKEN"),
        }
    }

    /// The built-in names, then the configured ones, then any other downloads.
    pub fn list(&self) -> Vec<Entry> {
        let known = KNOWN.iter().filter(|[short, ..]| !self.configured.contains_key(*short));
        let mut others = Shelf::names(&self.root);
        others.retain(|name| KNOWN.iter().all(|[_, long, _]| long != name));
        others.sort();
        let names =
            known.map(|[short, ..]| *short).chain(self.configured.keys().map(String::as_str));
        let names = names.chain(others.iter().map(String::as_str));
        names.filter_map(|name| self.entry(name).ok()).collect()
    }

    /// Whether `local_models` has this name, whether or not its file is there.
    pub fn is_configured(&self, name: &str) -> bool {
        self.configured.contains_key(name)
    }

    /// Looks only at the disk. It fails for a name that can stand for no model.
    pub fn entry(&self, name: &str) -> Result<Entry, Failure> {
        let entry = |stored, note| Ok(Entry { name: name.to_owned(), stored, note });
        if let Some(path) = self.configured.get(name) {
            let missing = if path.exists() { "" } else { "missing: " };
            return entry(path.exists(), format!("{missing}{}", path.display()));
        }
        let stored = Shelf::new(&self.root, &self.published(name)?).size();
        let state = stored.map_or("not downloaded".to_owned(), size);
        match KNOWN.iter().find(|[short, ..]| *short == name) {
            Some([.., purpose]) => entry(stored.is_some(), format!("{state}; {purpose}")),
            None => entry(stored.is_some(), state),
        }
    }

    /// The model's file or folder, or `None` if it has to be downloaded.
    pub async fn open(&self, name: &str) -> Result<Option<PathBuf>, Failure> {
        match self.configured.get(name) {
            Some(path) if path.exists() => Ok(Some(path.clone())),
            Some(path) => {
                let problem = format!("local/{name} is {}, which is not there", path.display());
                Err(Failure::new(Code::NOT_FOUND, problem)
                    .hint("Correct `local_models` in config.yaml."))
            }
            None => {
                let (shelf, name) =
                    (Shelf::new(&self.root, &self.published(name)?), name.to_owned());
                blocking(move || shelf.open(&name)).await
            }
        }
    }

    /// Asks the hub what the model consists of.
    pub async fn find(&self, name: &str) -> Result<Download, Failure> {
        if let Some(path) = self.configured.get(name) {
            let problem = format!("local/{name} is {}, so it has no download", path.display());
            return Err(Failure::failed(problem).hint("`local_models` in config.yaml says so."));
        }
        let published = self.published(name)?;
        let (this, repository) = (self.clone(), published.repository.clone());
        let hub =
            blocking(move || Hub::new(this.address.as_deref(), this.token, repository)).await?;
        let mut files = Vec::new();
        for (file, needed) in published.files() {
            match hub.describe(file).await {
                Ok(expected) => files.push(expected),
                // Some mirrors refuse a file that they do not have.
                Err(failure)
                    if !needed && [Code::NOT_FOUND, Code::DENIED].contains(&failure.code) => {}
                Err(Failure { code, message }) => {
                    return Err(Failure::new(
                        code,
                        format!("cannot download local/{name}: {message}"),
                    ));
                }
            }
        }
        Ok(Download { hub, shelf: Shelf::new(&self.root, &published), files })
    }

    fn published(&self, name: &str) -> Result<Published, Failure> {
        Published::parse(name, self.configured.keys().map(String::as_str))
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(Failure::failed)?
}
