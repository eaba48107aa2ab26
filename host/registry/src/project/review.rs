//! Reads a project for a person to look at. It runs nothing, sends nothing and stores nothing.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use agentos_home::{
    Home,
    project::{Acceptance, LOCK_FILE, PROJECT_FILE, Project, nearest_root},
    yaml,
};
use agentos_oci::{ContentDigest, Reference, SCHEME};
use agentos_protocol::{AgentName, Code, Failure, PluginName};
use agentos_sandbox::Digest;
use serde_json::Value;

use super::{
    file::{PluginEntry, ProjectFile},
    local_files::LocalFiles,
    lock::{LockFile, LockMode},
};
use crate::{Grants, PluginConfig};

/// All that accepting a project would bring.
pub struct ProjectReview {
    /// What would be stored.
    pub acceptance: Acceptance,
    /// The plugins that the project brings.
    pub plugins: BTreeMap<PluginName, ProjectPlugin>,
    /// What it adds to the grants of the user's own plugins.
    pub grants: BTreeMap<PluginName, Grants>,
    /// The files that have changed since it was accepted. `None` if it never was.
    pub changed: Option<Vec<PathBuf>>,
    /// The user's own plugins, agents and servers that it hides, each as its kind and its name.
    pub hidden: Vec<(&'static str, String)>,
    pub(super) lock: Option<LockFile>,
    pub(super) mode: LockMode,
}

/// A plugin that a project brings.
pub struct ProjectPlugin {
    /// The config that it gets, with the source as the file spells it.
    pub config: PluginConfig,
    /// The digest of its file. `None` if the lock file does not have it yet.
    pub sha256: Option<Digest>,
    pub(super) digest: Option<ContentDigest>,
    /// The path and the text of a plain program's manifest.
    pub(super) manifest: Option<(PathBuf, String)>,
}

impl ProjectPlugin {
    /// Returns the source as the file spells it.
    pub fn source(&self) -> &str {
        self.config.source.as_deref().unwrap_or_default()
    }

    pub(super) fn is_remote(&self) -> bool {
        self.source().contains("://")
    }
}

fn in_entry(key: String) -> impl Fn(Failure) -> Failure {
    move |failure| Failure::new(failure.code.clone(), format!("{PROJECT_FILE}, {key}: {failure}"))
}

impl ProjectReview {
    /// Reads the project that `folder` is in.
    pub fn read(home: &Home, folder: &Path, mode: LockMode) -> Result<Self, Failure> {
        let root = nearest_root(home, folder).ok_or_else(|| {
            Failure::new(Code::NOT_FOUND, format!("there is no {PROJECT_FILE} here or above"))
                .hint("Write one in the repository's top folder, or name its folder with -C.")
        })?;
        let mut files = LocalFiles { root: &root, seen: BTreeMap::new() };
        let path = Path::new(PROJECT_FILE);
        if !root.join(path).exists() {
            let problem = format!("the project in {} has lost its {PROJECT_FILE}", root.display());
            return Err(Failure::new(Code::NOT_FOUND, problem)
                .hint("Restore the file, as by switching back to its branch.")
                .hint("Or run `agentos project forget`, which deletes its plugins' secrets."));
        }
        let file = ProjectFile::parse(&files.read(path)?, path)?;
        let mut review = Self {
            acceptance: Acceptance { root: root.clone(), ..Acceptance::default() },
            plugins: BTreeMap::new(),
            grants: BTreeMap::new(),
            changed: None,
            hidden: Vec::new(),
            lock: read_lock(&mut files)?,
            mode,
        };
        for (name, entry) in file.plugins {
            let added = review.add_plugin(&name, entry.unwrap_or_default(), &mut files);
            added.map_err(in_entry(format!("plugins.{name}")))?;
        }
        for (name, entry) in file.agents {
            let text = agent_text(&name, &entry, &mut files);
            let text = text.map_err(in_entry(format!("agents.{name}")))?;
            review.acceptance.agents.insert(name, text);
        }
        for (name, server) in &file.mcp_servers {
            let checked = match server.command.is_some() != server.url.is_some() {
                true => files.note_command(server),
                false => Err(Failure::failed("it must have either `command` or `url`")),
            };
            checked.map_err(in_entry(format!("mcpServers.{name}")))?;
        }
        for path in &file.watch {
            files.locate(path).and_then(|_| files.note(path)).map_err(in_entry("watch".into()))?;
        }
        review.acceptance.mcp_servers = file.mcp_servers;
        review.acceptance.files = files.seen;
        // Against the bytes that were read, since the disk may have changed again since.
        let earlier = Project::load(home, &root)?;
        review.changed = earlier.map(|it| it.accepted.differences(&review.acceptance));
        review.hidden = hidden_names(home, &review.acceptance)?;
        review.check_locked().map(|()| review)
    }

    /// Returns whether the user has accepted exactly these files already.
    pub fn has_accepted_files(&self) -> bool {
        self.changed.as_ref().is_some_and(Vec::is_empty)
    }

    fn add_plugin(
        &mut self,
        name: &PluginName,
        mut entry: PluginEntry,
        files: &mut LocalFiles<'_>,
    ) -> Result<(), Failure> {
        let grants = std::mem::take(&mut entry.grants).normalized(name)?;
        let Some(source) = entry.source.clone() else {
            // Events are queued for a plugin wherever they happen, so no folder could bound these.
            if entry != PluginEntry::default() || grants.timers || !grants.subscribe.is_empty() {
                return Err(Failure::failed(
                    "with no `source` it can have only `grants`, and neither `subscribe` nor `timers`",
                )
                .hint("Give a `source`, so that the project has a copy of its own."));
            }
            let json = serde_json::to_value(&grants).map_err(Failure::failed)?;
            self.acceptance.grants.insert(name.clone(), json);
            self.grants.insert(name.clone(), grants);
            return Ok(());
        };
        if source.starts_with(SCHEME) {
            source.parse::<Reference>()?;
        } else if entry.signer.is_some() {
            return Err(Failure::failed("only an oci:// source can have a `signer`"));
        }
        let locked = self.lock.as_ref().and_then(|lock| lock.plugins.get(name));
        let locked = locked.filter(|it| it.source == source && self.mode != LockMode::Update);
        let sha256 = if source.contains("://") {
            locked.map(|it| it.sha256)
        } else {
            let hint = "A registry's address starts with oci://.";
            files.locate(source.as_ref()).map_err(|failure| failure.hint(hint))?;
            let noted = files.note(source.as_ref())?.map(|it| it.sha256().to_owned());
            Some(Digest::try_from(noted.unwrap_or_default()).map_err(Failure::failed)?)
        };
        let manifest = entry.manifest.map(|path| files.read(&path).map(|text| (path, text)));
        let manifest = manifest.transpose()?;
        let config = PluginConfig {
            source: Some(source),
            signer: entry.signer.map(|it| it.load(|path| files.read(path))).transpose()?,
            exports: entry.exports,
            read_only: entry.read_only,
            call_seconds: entry.call_seconds,
            grants,
            settings: entry.settings,
            ..PluginConfig::default()
        };
        let digest = locked.and_then(|it| it.digest);
        self.plugins.insert(name.clone(), ProjectPlugin { config, sha256, digest, manifest });
        self.acceptance.plugins.insert(name.clone());
        Ok(())
    }

    fn check_locked(&self) -> Result<(), Failure> {
        let unlocked = self.plugins.iter().find(|(_, plugin)| plugin.sha256.is_none());
        match unlocked.filter(|_| self.mode == LockMode::Locked) {
            Some((name, plugin)) => Err(Failure::new(
                Code::CONFLICT,
                format!("{LOCK_FILE} has no build of {name} from {}", plugin.source()),
            )
            .hint("Run `agentos project accept` without --locked, and commit the lock file.")),
            None => Ok(()),
        }
    }
}

fn hidden_names(home: &Home, project: &Acceptance) -> Result<Vec<(&'static str, String)>, Failure> {
    // `home` may have a project's servers among the user's.
    let own = Home::open(home.root(), home.cache())?;
    let plugins = project.plugins.iter().filter(|name| own.plugins().join(name.as_str()).exists());
    let agents =
        project.agents.keys().filter(|name| own.agents().join(format!("{name}.yaml")).exists());
    let servers =
        project.mcp_servers.keys().filter(|it| own.config().mcp_servers.contains_key(*it));
    let plugins = plugins.map(|name| ("plugin", name.to_string()));
    let agents = agents.map(|name| ("agent", name.to_string()));
    Ok(plugins.chain(agents).chain(servers.map(|name| ("MCP server", name.clone()))).collect())
}

fn read_lock(files: &mut LocalFiles<'_>) -> Result<Option<LockFile>, Failure> {
    let path = Path::new(LOCK_FILE);
    if !files.root.join(path).exists() {
        return files.note(path).map(|_| None);
    }
    let lock = files.read(path).and_then(|text| yaml::parse::<Option<LockFile>>(&text, path));
    let restore = "Restore it, or delete it to lock what each source has now.";
    lock.map(|it| Some(it.unwrap_or_default())).map_err(|failure| failure.hint(restore))
}

fn agent_text(
    name: &AgentName,
    entry: &Value,
    files: &mut LocalFiles<'_>,
) -> Result<String, Failure> {
    match entry {
        Value::String(path) => files.read(path.as_ref()),
        Value::Object(_) => yaml::render(entry, name.as_str().as_ref()),
        _ => Err(Failure::failed("expected an agent's keys, or the path of its file")),
    }
}
