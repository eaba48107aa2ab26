//! `workspaces/NAME/metadata.yaml`, and which workspace is the current one.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use agentos_home::{Home, yaml};
use agentos_protocol::{
    Code, Failure, WorkspaceName,
    thread_actions::ThreadRef,
    workspace::{Location, WorkspaceInfo},
};
use agentos_storage::{
    Lock,
    files::{self, PathContext},
};
use agentos_text as text;
use serde::{Deserialize, Serialize};

use crate::threads::{ThreadFile, ThreadRepository};

const DEFAULT: &str = "default";
/// No workspace can have these names, since they hold a dot.
const CURRENT: &str = "current.txt";
const CREATION_LOCK: &str = ".lock";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Metadata {
    folder: Option<PathBuf>,
}

pub(crate) struct WorkspaceRepository {
    home: Home,
    root: PathBuf,
}

impl WorkspaceRepository {
    pub(crate) fn new(home: &Home) -> Self {
        Self { home: home.clone(), root: home.workspaces() }
    }

    pub(crate) fn threads(&self, workspace: &WorkspaceName) -> ThreadRepository {
        ThreadRepository::new(self.home.clone(), workspace.clone())
    }

    pub(crate) fn find(&self, target: ThreadRef) -> Result<ThreadFile, Failure> {
        self.threads(&target.workspace).find(target.thread)
    }

    pub(crate) fn create(
        &self,
        name: WorkspaceName,
        folder: Option<PathBuf>,
    ) -> Result<WorkspaceInfo, Failure> {
        let folder = folder.as_deref().map(real_folder).transpose()?;
        if !self.write_new(&name, &Metadata { folder })? {
            return Err(Failure::new(Code::CONFLICT, format!("workspace {name} already exists"))
                .hint(format!("To use it: agentos workspace switch {name}")));
        }
        self.describe(name, &self.current()?)
    }

    pub(crate) fn list(&self) -> Result<Vec<WorkspaceInfo>, Failure> {
        let current = self.current()?;
        self.names()?.into_iter().map(|name| self.describe(name, &current)).collect()
    }

    pub(crate) fn switch(&self, name: WorkspaceName) -> Result<WorkspaceInfo, Failure> {
        let names = self.names()?;
        if !names.contains(&name) {
            let hint = match text::closest(name.as_str(), names.iter().map(|it| it.as_str())) {
                Some(likely) => format!("Did you mean {likely}?"),
                None => format!("To create it: agentos workspace create {name}"),
            };
            let problem = format!("there is no workspace {name}");
            return Err(Failure::new(Code::NOT_FOUND, problem).hint(hint));
        }
        let workspace = self.describe(name.clone(), &name)?;
        files::write(&self.root.join(CURRENT), format!("{name}\n").as_bytes())?;
        Ok(workspace)
    }

    pub(crate) fn locate(&self, folder: &Path, named: bool) -> Result<Location, Failure> {
        let workspace = self.current()?;
        let folder = match self.pinned_folder(&workspace)?.filter(|_| !named) {
            Some(pinned) => real_folder(&pinned).map_err(|failure| {
                let file = self.metadata_file(&workspace);
                failure
                    .hint(format!("Workspace {workspace} pins it, in {}.", file.display()))
                    .hint("Mend that file, switch workspace, or name a folder with -C.")
            })?,
            None => real_folder(folder)?,
        };
        Ok(Location { workspace, folder })
    }

    /// Returns the current workspace. A remembered workspace that has gone is an error: falling
    /// back to another could point tools at the wrong folder.
    fn current(&self) -> Result<WorkspaceName, Failure> {
        let path = self.root.join(CURRENT);
        let name = if path.exists() { text::read(&path)? } else { DEFAULT.to_owned() };
        match name.trim().parse::<WorkspaceName>() {
            Ok(name) if name.as_str() == DEFAULT => self.default_workspace(),
            Ok(name) if self.metadata_file(&name).exists() => Ok(name),
            _ => Err(Failure::failed(format!("the current workspace, {}, is gone", name.trim()))
                .hint(format!("Choose another: agentos workspace switch {DEFAULT}"))),
        }
    }

    fn default_workspace(&self) -> Result<WorkspaceName, Failure> {
        let name = DEFAULT.parse()?;
        if !self.metadata_file(&name).exists() {
            self.write_new(&name, &Metadata::default())?;
        }
        Ok(name)
    }

    fn write_new(&self, name: &WorkspaceName, metadata: &Metadata) -> Result<bool, Failure> {
        let _lock = Lock::acquire(&self.root.join(CREATION_LOCK))?;
        let path = self.metadata_file(name);
        if path.exists() {
            return Ok(false);
        }
        yaml::write(&path, metadata).map(|()| true)
    }

    fn names(&self) -> Result<Vec<WorkspaceName>, Failure> {
        self.default_workspace()?;
        let entries = files::entries(&self.root)?;
        let names = entries.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok());
        Ok(names.filter(|name| self.metadata_file(name).exists()).collect())
    }

    fn describe(
        &self,
        name: WorkspaceName,
        current: &WorkspaceName,
    ) -> Result<WorkspaceInfo, Failure> {
        Ok(WorkspaceInfo { folder: self.pinned_folder(&name)?, current: name == *current, name })
    }

    fn pinned_folder(&self, name: &WorkspaceName) -> Result<Option<PathBuf>, Failure> {
        let path = self.metadata_file(name);
        let Some(folder) = yaml::read::<Option<Metadata>>(&path)?.unwrap_or_default().folder else {
            return Ok(None);
        };
        match (folder.strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => Ok(Some(home.join(rest))),
            _ if folder.is_absolute() => Ok(Some(folder)),
            _ => Err(Failure::failed(format!("{}: `folder` is relative", path.display()))
                .hint("Start it with / or ~/.")),
        }
    }

    fn metadata_file(&self, name: &WorkspaceName) -> PathBuf {
        self.root.join(name.as_str()).join("metadata.yaml")
    }
}

fn real_folder(path: &Path) -> Result<PathBuf, Failure> {
    let folder = fs::canonicalize(path).path_context("work in", path)?;
    if !folder.is_dir() {
        return Err(Failure::failed(format!("cannot work in {}: not a folder", path.display())));
    }
    Ok(folder)
}
