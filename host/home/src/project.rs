//! The projects that the user has accepted.
//!
//! A process never acts on an `agentos.yaml`. It acts on the copy of it that was stored in the home
//! when the user accepted it, and only while the project's files are as they were then.

mod fingerprint;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use agentos_protocol::{AgentName, Failure, PluginName};
use agentos_storage::files::{self, FileStamp, PathContext};
pub use fingerprint::Fingerprint;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Home, config::McpServer};

/// The name of a project's file.
pub const PROJECT_FILE: &str = "agentos.yaml";
/// The name of the file beside it that pins what is downloaded.
pub const LOCK_FILE: &str = "agentos.lock";
const ID_DIGITS: usize = 16;

/// All that the user agreed to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Acceptance {
    /// The real path of the project's folder.
    pub root: PathBuf,
    /// The files that the project rests on, relative to `root`. `None` is one that was not there.
    pub files: BTreeMap<PathBuf, Option<Fingerprint>>,
    /// The plugins that the project brings, which are stored apart from the user's own.
    pub plugins: BTreeSet<PluginName>,
    /// What the project adds to the grants of the user's own plugins.
    pub grants: BTreeMap<PluginName, Value>,
    /// The YAML of each agent.
    pub agents: BTreeMap<AgentName, String>,
    /// The MCP servers.
    pub mcp_servers: BTreeMap<String, McpServer>,
}

impl Acceptance {
    /// Returns the files that `later` read with other contents.
    pub fn differences(&self, later: &Self) -> Vec<PathBuf> {
        let hash = |file: &Option<Fingerprint>| file.as_ref().map(|it| it.sha256().to_owned());
        let changed = self.files.iter().filter(|(path, accepted)| {
            later.files.get(*path).is_some_and(|now| hash(now) != hash(accepted))
        });
        changed.map(|(path, _)| path.clone()).collect()
    }

    /// Returns the files on the disk that differ from what was accepted.
    fn changed_files(&self) -> Vec<PathBuf> {
        let changed = self.files.iter().filter(|(path, accepted)| {
            !Fingerprint::still_holds(accepted.as_ref(), &self.root.join(path))
        });
        changed.map(|(path, _)| path.clone()).collect()
    }
}

/// An accepted project, as it stood when this process started.
///
/// One that has changed still hides the user's plugins, agents and servers of the same names.
/// Otherwise an edit would swap a narrow one for a wide one.
#[derive(Clone, Debug)]
pub struct Project {
    /// What the user agreed to.
    pub accepted: Acceptance,
    pub(crate) id: String,
    record: PathBuf,
    stamp: Option<FileStamp>,
    changed: Vec<PathBuf>,
}

fn id_of(root: &Path) -> String {
    Fingerprint::of_bytes(root.as_os_str().as_encoded_bytes()).sha256()[..ID_DIGITS].into()
}

fn record_of(home: &Home, root: &Path) -> PathBuf {
    home.projects().join(format!("{}.json", id_of(root)))
}

impl Project {
    /// Returns the project that was accepted in exactly this folder.
    pub fn load(home: &Home, root: &Path) -> Result<Option<Self>, Failure> {
        let record = record_of(home, root);
        let stamp = FileStamp::of(&record)?;
        let Some(json) = files::if_present(fs::read(&record)).path_context("read", &record)? else {
            return Ok(None);
        };
        let accepted: Acceptance = serde_json::from_slice(&json).map_err(|error| {
            Failure::failed(format!("{} is damaged: {error}", record.display()))
                .hint("Delete it, and then: agentos project accept")
        })?;
        let changed = accepted.changed_files();
        let project = Self { accepted, id: id_of(root), record, stamp, changed };
        Ok(Some(project).filter(|project| project.accepted.root == root))
    }

    /// Returns a project as it would be once accepted, and stores nothing.
    pub fn proposed(home: &Home, accepted: Acceptance) -> Result<Self, Failure> {
        let record = record_of(home, &accepted.root);
        let stamp = FileStamp::of(&record)?;
        Ok(Self { id: id_of(&accepted.root), accepted, record, stamp, changed: Vec::new() })
    }

    /// Stores the acceptance, for the processes that start from now on.
    pub fn save(&self) -> Result<(), Failure> {
        let json = serde_json::to_vec_pretty(&self.accepted).map_err(Failure::failed)?;
        // An untouched file leaves running processes their project.
        if fs::read(&self.record).is_ok_and(|stored| stored == json) {
            return Ok(());
        }
        files::write(&self.record, &json)
    }

    /// Withdraws the acceptance, from running processes too.
    pub fn delete(&self) -> Result<(), Failure> {
        files::remove(&self.record)
    }

    pub(crate) fn secrets(&self) -> PathBuf {
        self.record.with_extension("secrets")
    }

    /// Fails unless the project is in force. It costs one `stat`.
    pub fn check(&self) -> Result<(), Failure> {
        self.check_against(&self.changed)
    }

    /// Works like [`Self::check`], with the files as they are now. It is for whatever is about to
    /// run one of them.
    pub fn check_files(&self) -> Result<(), Failure> {
        self.check().and_then(|()| self.check_against(&self.accepted.changed_files()))
    }

    fn check_against(&self, changed: &[PathBuf]) -> Result<(), Failure> {
        let root = self.accepted.root.display();
        if FileStamp::of(&self.record)? != self.stamp {
            return Err(Failure::denied(format!(
                "the project in {root} was accepted anew or forgotten after this process started"
            ))
            .hint("Start it again."));
        }
        if changed.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = changed.iter().map(|path| path.display().to_string()).collect();
        Err(Failure::denied(format!(
            "the project in {root} is not in use, because {} changed after you accepted it",
            names.join(", ")
        ))
        .hint("To review it: agentos project accept"))
    }

    /// Fails unless the project is in force for a call in this working folder.
    pub fn check_folder(&self, folder: &Path) -> Result<(), Failure> {
        self.check()?;
        if folder.starts_with(&self.accepted.root) {
            return Ok(());
        }
        let root = self.accepted.root.display();
        Err(Failure::denied(format!(
            "this tool belongs to the project in {root}, and the working folder is {}",
            folder.display()
        ))
        .hint(format!("To work there: agentos -C {root}")))
    }
}

/// Returns the nearest folder, from `folder` upwards, that has a project file or an acceptance.
pub fn nearest_root(home: &Home, folder: &Path) -> Option<PathBuf> {
    let is_root = |it: &&Path| it.join(PROJECT_FILE).exists() || record_of(home, it).exists();
    folder.canonicalize().ok()?.ancestors().find(is_root).map(Into::into)
}

/// Returns the nearest accepted project. A file that nobody accepted does not hide one above it.
pub(crate) fn enclosing(home: &Home, folder: &Path) -> Result<Option<Project>, Failure> {
    let Some(folder) = folder.canonicalize().ok().filter(|_| home.projects().exists()) else {
        return Ok(None);
    };
    folder.ancestors().find_map(|root| Project::load(home, root).transpose()).transpose()
}

/// Returns what to tell someone in `folder` about a project that is not in use.
pub fn notice(home: &Home, folder: &Path) -> Option<String> {
    let root = nearest_root(home, folder)?;
    match home.project().filter(|project| project.accepted.root == root) {
        Some(project) => project.check().err().map(|failure| failure.message),
        None => Some(format!(
            "{} is not in use, because you have not accepted it\n  To review it: agentos project accept",
            root.join(PROJECT_FILE).display()
        )),
    }
}

/// Returns the folders whose instructions and skills hold in `folder`: itself, and those above it up
/// to its repository's root.
pub fn governing_folders(folder: &Path) -> impl Iterator<Item = &Path> {
    let is_root = |it: &Path| [".git", ".hg", ".jj"].iter().any(|marker| it.join(marker).exists());
    folder.ancestors().take(folder.ancestors().position(is_root).unwrap_or(0) + 1)
}
