//! One version of a plugin. It never changes: a reload makes another, and running calls keep theirs.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use agentos_overlay::{PathSet, granted_path};
use agentos_protocol::{
    Erased, Failure, PluginName, ToolName,
    manifest::{Access, Effect, Manifest, Tool},
    plugin::{CONVERSATION_TOPICS, TIMER_TOPIC},
    policy::{names_tool, wildcard_matches},
};
use agentos_sandbox::{Digest, Program, World};
use agentos_storage::files::FileStamp;
use jsonschema::Validator;
use serde_json::Value;

use crate::{Grants, PluginConfig, plugin_folder::PluginFolder};

/// A build, with the config that it had when it was loaded.
pub struct Plugin {
    /// The name that the plugin is installed under, which need not be its manifest's.
    pub name: PluginName,
    /// Tells this build from any other.
    pub digest: Digest,
    /// Decides how long the plugin's instances live.
    pub world: World,
    /// The manifest in force, so after `read_only` has cut it down.
    pub manifest: Manifest,
    /// The config as it was read. An edit makes another version.
    pub config: PluginConfig,
    /// The real path of the plugin's data folder.
    pub data: PathBuf,
    /// The stamp of the config file, from just before that was read.
    pub(crate) config_stamp: Option<FileStamp>,
    /// Set before [`crate::Registry::runnable`] hands the plugin out.
    pub(crate) program: Erased<OnceLock<Program>>,
    /// One for each tool, in the manifest's order.
    validators: Arc<[Erased<Validators>]>,
    /// The version as it is stored, if this is that with a project's grants.
    stored: Option<Arc<Self>>,
}

/// A tool's schemas, each compiled when it is first used.
#[derive(Default)]
struct Validators {
    parameters: OnceLock<Result<Validator, Failure>>,
    output: OnceLock<Result<Validator, Failure>>,
}

fn compile_once<'a>(
    compiled: &'a OnceLock<Result<Validator, Failure>>,
    schema: &Value,
) -> Result<&'a Validator, Failure> {
    let compile = || jsonschema::validator_for(schema).map_err(Failure::failed);
    compiled.get_or_init(compile).as_ref().map_err(Failure::clone)
}

impl Plugin {
    pub(crate) fn new(
        folder: &PluginFolder,
        digest: Digest,
        world: World,
        manifest: Manifest,
        config: PluginConfig,
    ) -> Self {
        let validators = manifest.tools.iter().map(|_| Erased::default()).collect();
        Self {
            name: folder.name.clone(),
            digest,
            world,
            manifest,
            config,
            data: folder.data(),
            config_stamp: None,
            program: Erased::default(),
            validators,
            stored: None,
        }
    }

    /// Returns this version with other grants, for the calls in one folder.
    pub(crate) fn with_grants(self: Arc<Self>, grants: Grants) -> Self {
        Self {
            name: self.name.clone(),
            digest: self.digest,
            world: self.world,
            manifest: self.manifest.clone(),
            config: PluginConfig { grants, ..self.config.clone() },
            data: self.data.clone(),
            config_stamp: self.config_stamp,
            program: self.program.clone().into(),
            validators: self.validators.clone(),
            stored: Some(self),
        }
    }

    pub(crate) fn stored(&self) -> &Self {
        self.stored.as_deref().unwrap_or(self)
    }

    /// Returns whether both come from one load of the plugin, whatever a project grants either.
    pub fn is_same_version(&self, other: &Self) -> bool {
        std::ptr::eq(self.stored(), other.stored())
    }

    /// Fails unless this version has been through [`crate::Registry::runnable`].
    pub fn program(&self) -> Result<&Program, Failure> {
        self.program.get().ok_or_else(|| Failure::failed(format!("{} is not loaded", self.name)))
    }

    /// Returns the validator for the arguments of the tool at this position in the manifest.
    pub fn arguments_validator(&self, tool: usize) -> Result<&Validator, Failure> {
        compile_once(&self.validators[tool].parameters, &self.manifest.tools[tool].parameters)
    }

    /// Returns the validator for that tool's data, if it declares an output schema.
    pub fn output_validator(&self, tool: usize) -> Result<Option<&Validator>, Failure> {
        let schema = self.manifest.tools[tool].output.as_ref();
        schema.map(|schema| compile_once(&self.validators[tool].output, schema)).transpose()
    }

    /// Returns the folders that the plugin asks for and was granted, as real paths.
    pub fn folders(&self, working_folder: &Path) -> PathSet {
        let Grants { read, write, .. } = &self.config.grants;
        let PathSet { read, write } = granted_folders(read, write, working_folder);
        match self.manifest.capabilities.files {
            None => PathSet::default(),
            Some(Access::Read) => PathSet { read: [read, write].concat(), write: Vec::new() },
            Some(Access::Write) => PathSet { read, write },
        }
    }

    /// Returns the effect with which a call to `tool` starts, unless its arguments lower that.
    pub fn effect_of(&self, tool: &Tool) -> Effect {
        // No author has said which of a component's functions act outside, and most never do.
        let is_deferred = tool.on_demand
            && (self.world == World::Component || self.config.grants.approved.contains(&tool.name));
        if is_deferred { tool.effect.min(Effect::Write) } else { tool.effect }
    }

    /// Returns the effect of the plugin's handler for a topic, if it has one. The grant is not
    /// checked.
    pub fn handler(&self, topic: &str) -> Option<Effect> {
        let named =
            self.manifest.subscriptions.iter().find(|it| wildcard_matches(&it.topic, topic));
        let implied = topic == TIMER_TOPIC && self.manifest.capabilities.timers;
        named.map(|subscription| subscription.effect).or(implied.then_some(Effect::Write))
    }

    /// Returns whether the plugin's tools that give context are to be called.
    pub fn receives_messages(&self) -> bool {
        self.config.grants.subscribe.iter().any(|it| wildcard_matches(it, CONVERSATION_TOPICS[0]))
    }

    /// Returns whether the manifest asks to publish this topic, and whether that is granted.
    pub fn publishes(&self, topic: &str) -> [bool; 2] {
        [&self.manifest.capabilities.publish, &self.config.grants.publish]
            .map(|patterns| patterns.iter().any(|pattern| wildcard_matches(pattern, topic)))
    }

    /// Returns whether the plugin asks to call some tools, and is granted some.
    pub fn calls_tools(&self) -> bool {
        !self.manifest.capabilities.calls.is_empty() && !self.config.grants.calls.is_empty()
    }

    /// Returns whether the manifest asks to call this tool, and whether that is granted.
    pub fn calls(&self, tool: &ToolName) -> [bool; 2] {
        [&self.manifest.capabilities.calls, &self.config.grants.calls]
            .map(|entries| entries.iter().any(|entry| names_tool(entry, tool.as_str())))
    }

    /// Returns whether the plugin is to be given events of this topic.
    pub fn receives(&self, topic: &str) -> bool {
        let grants = &self.config.grants;
        let granted = match topic {
            TIMER_TOPIC => grants.timers,
            _ => grants.subscribe.iter().any(|granted| wildcard_matches(granted, topic)),
        };
        self.config.enabled && granted && self.handler(topic).is_some()
    }
}

/// Resolves grants for reading and for writing to real paths.
pub fn granted_folders(read: &[PathBuf], write: &[PathBuf], working_folder: &Path) -> PathSet {
    let real = |paths: &[PathBuf]| {
        paths.iter().filter_map(|path| granted_path(path, working_folder)).collect()
    };
    PathSet { read: real(read), write: real(write) }
}
