//! Holds a project's plugins and grants to the project's folder.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_home::project::PROJECT_FILE;
use agentos_protocol::{Failure, PluginName};

use crate::{Grants, Plugin, Registry};

/// Makes paths that start from the project's folder start from one `depth` levels below it. They
/// stay relative, since an absolute grant would follow the links that a repository has.
fn rebased(mut grants: Grants, depth: usize) -> Grants {
    let up: PathBuf = std::iter::repeat_n("..", depth).collect();
    for path in grants.read.iter_mut().chain(&mut grants.write).filter(|it| !it.starts_with("~")) {
        *path = up.join(&*path);
    }
    grants
}

impl Registry {
    /// Works like [`Self::runnable`], with the grants that hold for a call in this working folder.
    pub fn runnable_in(&self, name: &PluginName, folder: &Path) -> Result<Arc<Plugin>, Failure> {
        let plugin = self.runnable(name)?;
        let Some(project) = self.home.project() else { return Ok(plugin) };
        let depth = folder.strip_prefix(&project.accepted.root).map(|it| it.components().count());
        let mut grants = plugin.config.grants.clone();
        if self.home.project_of(name).is_some() {
            project.check_folder(folder)?;
            grants = rebased(grants, depth.unwrap_or_default());
        } else if let Some((added, depth)) = self.project_grants(name).zip(depth.ok()) {
            grants.add(&rebased(added, depth));
        }
        Ok(if grants == plugin.config.grants { plugin } else { plugin.with_grants(grants).into() })
    }

    /// Returns what the project in force adds to the grants of one of the user's own plugins.
    pub fn project_grants(&self, name: &PluginName) -> Option<Grants> {
        let project = self.home.project()?;
        let grants = project.accepted.grants.get(name).filter(|_| project.check().is_ok())?;
        serde_json::from_value(grants.clone()).ok()
    }

    /// Fails for a project's plugin, whose build only the project's files may choose.
    pub fn check_not_declared(&self, name: &PluginName) -> Result<(), Failure> {
        let Some(project) = self.home.project_of(name) else { return Ok(()) };
        let file = project.accepted.root.join(PROJECT_FILE);
        Err(Failure::denied(format!("{} chooses the build of {name}", file.display())).hint(
            "Change its `source` there, or follow its tag with: agentos project accept --update",
        ))
    }
}
