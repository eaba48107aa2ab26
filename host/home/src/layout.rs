//! Where things are in a home, and how a new one is made.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_protocol::{Failure, PluginName, ThreadId, WorkspaceName};
use agentos_storage::files::{self, PathContext};
use etcetera::BaseStrategy;

use crate::{
    config::{Config, McpServer},
    project::{self, Project},
};

const CONFIG_FILE: &str = "config.yaml";

/// The name and the file of each agent that a new home has.
pub const STARTER_AGENTS: [(&str, &str); 3] = [
    ("assistant", include_str!("../../../data/agents/assistant.yaml")),
    ("coordinator", include_str!("../../../data/agents/coordinator.yaml")),
    ("researcher", include_str!("../../../data/agents/researcher.yaml")),
];

/// An open home. Its paths are absolute, with no links in them.
#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
    cache: PathBuf,
    config: Arc<Config>,
    project: Option<Arc<Project>>,
    user_folder: Option<PathBuf>,
}

impl Home {
    /// Opens the home that `AGENTOS_HOME` and `AGENTOS_CACHE` name, or the platform's.
    pub fn from_environment() -> Result<Self, Failure> {
        let named = |variable| env::var_os(variable).filter(|path| !path.is_empty());
        let root = match named("AGENTOS_HOME") {
            Some(root) => PathBuf::from(root),
            None => etcetera::base_strategy::choose_native_strategy()
                .map_err(|error| Failure::failed(error).hint("Set AGENTOS_HOME to a folder."))?
                .data_dir()
                .join("agentos"),
        };
        let cache = named("AGENTOS_CACHE").map_or_else(|| root.join("cache"), PathBuf::from);
        let user_folder = env::home_dir().and_then(|folder| folder.canonicalize().ok());
        Ok(Self { user_folder, ..Self::open(&root, &cache)? })
    }

    /// Opens a home, creating it on first use.
    pub fn open(root: &Path, cache: &Path) -> Result<Self, Failure> {
        let root = private_folder(root)
            .map_err(|failure| failure.hint("Set AGENTOS_HOME to a folder that you can write."))?;
        // Before anything is written, so that a home of a newer format is left as it is.
        let config = root
            .join(CONFIG_FILE)
            .exists()
            .then(|| Config::load(&root.join(CONFIG_FILE)))
            .transpose()?;
        // Someone who brings a config.yaml of their own needs the starter agents all the same.
        if config.is_none() || !root.join("agents").exists() {
            for (name, contents) in STARTER_AGENTS {
                files::write_new(&root.join(format!("agents/{name}.yaml")), contents.as_bytes())?;
            }
            // Last, since it marks the home as complete.
            files::write_new(&root.join(CONFIG_FILE), include_bytes!("../../../data/config.yaml"))?;
        }
        let config = Arc::new(config.map_or_else(|| Config::load(&root.join(CONFIG_FILE)), Ok)?);
        let cache = private_folder(cache)
            .map_err(|failure| failure.hint("Set AGENTOS_CACHE to a folder that you can write."))?;
        Ok(Self { root, cache, config, project: None, user_folder: None })
    }

    /// Returns the home as it is seen from `folder`: with the accepted project that it is in, if any.
    pub fn seen_from(self, folder: &Path) -> Result<Self, Failure> {
        Ok(match project::enclosing(&self, folder)? {
            Some(project) => self.with_project(project),
            None => self,
        })
    }

    /// Returns the home with a project's plugins, agents and servers in front of the user's own.
    #[must_use]
    pub fn with_project(mut self, project: Project) -> Self {
        for (name, server) in &project.accepted.mcp_servers {
            let mut server = server.clone();
            let folder = server.cwd.take().unwrap_or_default();
            server.cwd = Some(match folder.starts_with(['~', '$']) {
                true => folder,
                false => project.accepted.root.join(folder).display().to_string(),
            });
            Arc::make_mut(&mut self.config).mcp_servers.insert(name.clone(), server);
        }
        Self { project: Some(project.into()), ..self }
    }

    /// Returns the home with these MCP servers in place of its own and its project's.
    #[must_use]
    pub fn with_only_servers(mut self, servers: BTreeMap<String, McpServer>) -> Self {
        Arc::make_mut(&mut self.config).mcp_servers = servers;
        Self { project: None, ..self }
    }

    /// Returns the project that this process was started in. It may have changed since it was accepted.
    pub fn project(&self) -> Option<&Project> {
        self.project.as_deref()
    }

    /// Returns the project, if it brings this plugin.
    pub fn project_of(&self, plugin: &PluginName) -> Option<&Project> {
        self.project().filter(|project| project.accepted.plugins.contains(plugin))
    }

    /// Returns the name of a plugin's folders. A project's plugin has `@` and the project's id after
    /// its name, so that it shares nothing with another of that name.
    pub fn plugin_key(&self, plugin: &PluginName) -> String {
        self.project_of(plugin)
            .map_or_else(|| plugin.to_string(), |it| format!("{plugin}@{}", it.id))
    }

    /// Returns the plugin that a folder is named for, unless this process does not see that plugin.
    pub fn plugin_of_folder(&self, folder: &Path) -> Option<PluginName> {
        let key = folder.file_name()?.to_str()?;
        key.split('@').next()?.parse().ok().filter(|name| self.plugin_key(name) == key)
    }

    /// Returns the folder with what the user has accepted of each project.
    pub fn projects(&self) -> PathBuf {
        self.root.join("projects")
    }

    /// Returns the config as it was when the home was opened. Later edits are not seen.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Returns the folder that holds everything else, except perhaps the cache.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the cache folder, which holds only what can be deleted at any time.
    pub fn cache(&self) -> &Path {
        &self.cache
    }

    /// Returns the folder of the layers that take confined commands' writes to toolchains' caches.
    pub fn command_caches(&self) -> PathBuf {
        self.cache.join("commands/caches")
    }

    /// Returns the folder of the indexes that say where each tree has hidden names.
    pub fn hidden_indexes(&self) -> PathBuf {
        self.cache.join("commands/hidden")
    }

    /// Returns the file with the last reason that the user was given for commands not being confined.
    pub fn confinement_notice(&self) -> PathBuf {
        self.undo().join("unconfined")
    }

    /// Returns the path of `config.yaml`, for editing or to name in a message.
    pub fn config_file(&self) -> PathBuf {
        self.root.join(CONFIG_FILE)
    }

    /// Returns the folder with a YAML file for each agent, and the drafts.
    pub fn agents(&self) -> PathBuf {
        self.root.join("agents")
    }

    /// Returns the folder of the skills that were added, in which each has a folder.
    pub fn skills(&self) -> PathBuf {
        self.root.join("skills")
    }

    /// Returns `~`, if this is the user's own home. A program's home takes nothing from there.
    pub fn user_folder(&self) -> Option<&Path> {
        self.user_folder.as_deref()
    }

    /// Returns the real paths that no tool may reach. People link parts of the home into their
    /// dotfiles, so those are among them.
    pub fn reserved_paths(&self) -> Vec<PathBuf> {
        let linked = [self.plugins(), self.agents(), self.config_file()].into_iter();
        let linked =
            linked.filter(|path| path.is_symlink()).filter_map(|path| path.canonicalize().ok());
        linked.chain([self.root.clone(), self.cache.clone()]).collect()
    }

    /// Returns the folder of goals, with their plans and results.
    pub fn goals(&self) -> PathBuf {
        self.root.join("goals")
    }

    /// Returns the folder of past runs, with a file for each workspace.
    pub fn memory(&self) -> PathBuf {
        self.root.join("memory")
    }

    /// Returns the folder of workspaces, in which each has a folder of threads.
    pub fn workspaces(&self) -> PathBuf {
        self.root.join("workspaces")
    }

    /// Returns the folder of a workspace's threads.
    pub fn threads(&self, workspace: &WorkspaceName) -> PathBuf {
        self.workspaces().join(workspace.as_str()).join("threads")
    }

    /// Returns the empty file that is there while a thread's changes are reviewed.
    pub fn review_marker(&self, workspace: &WorkspaceName, thread: &ThreadId) -> PathBuf {
        self.threads(workspace).join(format!("{thread}.review"))
    }

    /// Returns the folder of plugins, in which each has a folder with its code, config and data.
    pub fn plugins(&self) -> PathBuf {
        self.root.join("plugins")
    }

    /// Returns the folder of the person's notes, which plugins can be granted.
    pub fn knowledge(&self) -> PathBuf {
        self.root.join("knowledge")
    }

    /// Returns the folder of enrolled voices' profiles.
    pub fn speakers(&self) -> PathBuf {
        self.root.join("speakers")
    }

    /// Returns the folder that [`crate::inbox`] keeps its items in.
    pub fn inbox(&self) -> PathBuf {
        self.root.join("inbox")
    }

    /// Returns the folder of the journal, through which every commit goes.
    pub fn undo(&self) -> PathBuf {
        self.root.join("undo")
    }

    /// Returns the folder of the audit trail, which is a
    /// [`agentos_storage::rotating_log::RotatingLog`].
    pub fn audit(&self) -> PathBuf {
        self.root.join("audit")
    }

    /// Returns the folder of the event log, and of plugins' timers and undelivered events.
    pub fn events(&self) -> PathBuf {
        self.root.join("events")
    }

    /// Returns the folder in which each plugin's timers and undelivered events wait, in a folder of
    /// its own.
    pub fn pending_events(&self) -> PathBuf {
        self.events().join("pending")
    }

    /// Returns the folder that records each place that a plugin which starts agents was called
    /// from.
    pub fn call_origins(&self, plugin: &PluginName) -> PathBuf {
        self.events().join("origins").join(self.plugin_key(plugin))
    }

    /// Returns the file that [`crate::secrets`] reads and writes.
    pub fn secrets(&self) -> PathBuf {
        self.root.join("secrets")
    }

    /// Returns the file with the token that the clients of `serve` must show.
    pub fn token(&self) -> PathBuf {
        self.root.join("token")
    }

    /// Returns the file of answers to whether a cloud key that was found may be used.
    pub fn cloud_answers(&self) -> PathBuf {
        self.root.join("cloud.yaml")
    }

    /// Returns the file of answers to whether a model may be downloaded.
    pub fn download_answers(&self) -> PathBuf {
        self.root.join("downloads.yaml")
    }

    /// Returns the file of lines that were typed in chats, for the editor to recall.
    pub fn chat_history(&self) -> PathBuf {
        self.root.join("chat-history.txt")
    }
}

fn private_folder(path: &Path) -> Result<PathBuf, Failure> {
    files::create_folder(path)?;
    fs::canonicalize(path).path_context("open", path)
}
