//! Installing a build in a throwaway home, as a recording of one of its calls had it.

use std::path::{Component, PathBuf};

use agentos_protocol::{Code, Failure, PluginName, ToolName, recording::Recording};

use crate::{Grants, Installation, Registry};

impl Registry {
    /// Returns the request that would install this plugin's current build elsewhere, with no grants.
    pub fn copy_of(&self, name: &PluginName) -> Result<Installation, Failure> {
        let read_only = self.get(name)?.config.read_only;
        let folder = self.folder(name);
        Ok(Installation {
            source: folder.current_build().display().to_string(),
            manifest: Some(folder.manifest()).filter(|path| path.exists()),
            read_only,
            ..Installation::default()
        })
    }

    /// Returns whether every home has a plugin of this name.
    pub fn is_bundled(&self, name: &PluginName) -> bool {
        self.bundle.plugins.iter().any(|bundled| bundled.name == name.as_str())
    }

    /// Installs `build` with the recording's name, settings and folders. A replay answers for hosts,
    /// models and commands itself, so none of those is granted.
    pub fn install_for_replay(
        &self,
        build: Installation,
        recording: &Recording,
    ) -> Result<(), Failure> {
        let is_inside = |path: &&PathBuf| {
            path.components().all(|part| matches!(part, Component::CurDir | Component::Normal(_)))
                && !path.starts_with("~")
        };
        if let Some(path) = recording.read.iter().chain(&recording.write).find(|it| !is_inside(it))
        {
            return Err(Failure::failed(format!("it grants {}", path.display()))
                .hint("A recording's `read` and `write` must be inside the working folder."));
        }
        let grants = Grants {
            read: recording.read.clone(),
            write: recording.write.clone(),
            publish: vec!["*".into()],
            calls: vec!["*".into()],
            timers: true,
            knowledge: true,
            ..Grants::default()
        };
        let name = recording.plugin()?;
        let request = Installation { name: Some(name.clone()), replace: true, grants, ..build };
        let candidate = self.examine(&request)?;
        let mut tools = candidate.manifest.tools.iter();
        if !tools.any(|tool| ToolName::join(&name, &tool.name) == recording.tool) {
            let problem = format!("it is a call to {}, which this build lacks", recording.tool);
            return Err(Failure::new(Code::NOT_FOUND, problem).hint(
                "If the tool is gone, delete the recording. If it was renamed, edit `tool`.",
            ));
        }
        self.install(&candidate)?;
        self.edit(&name, false, |config| {
            config.settings.clone_from(&recording.settings);
            Ok(())
        })
    }
}
