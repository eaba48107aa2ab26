//! `config.yaml`.

mod edit;
mod providers;
mod servers;
mod voice;

use std::{
    collections::BTreeMap,
    num::NonZero,
    path::{Path, PathBuf},
    time::Duration,
};

use agentos_protocol::Failure;
use serde::Deserialize;

pub use edit::set_model;
pub use providers::*;
pub use servers::McpServer;
pub use voice::Voice;

use crate::{text, yaml};

/// The version of every file format in the home.
const FORMAT: u32 = 1;

/// The home's settings, every one of which may be left out.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    format: Option<u32>,
    /// `PROVIDER/NAME`, for agents that name no model.
    pub model: Option<String>,
    /// `PROVIDER/NAME`, for when an agent's model cannot be reached.
    pub fallback_model: Option<String>,
    /// `PROVIDER/NAME`, for embeddings.
    pub embedding_model: Option<String>,
    /// By the name that comes before the `/` in a model's.
    #[serde(deserialize_with = "providers::entries")]
    pub providers: BTreeMap<String, Provider>,
    /// The file or folder that `local/NAME` stands for.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub local_models: BTreeMap<String, PathBuf>,
    /// A program and its arguments, to be given each new item of the inbox.
    pub notify_command: Option<Vec<String>>,
    /// Other programs whose tools are offered beside the plugins', by name.
    #[serde(rename = "mcpServers", alias = "mcp_servers")]
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// Each is a command's words, such as `serve` or `plugins install`.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub disabled_commands: Vec<String>,
    /// As it was written. [`Self::max_parallel()`] fills in the default.
    pub max_parallel: Option<NonZero<u16>>,
    /// What a call may use up.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub limits: Limits,
    /// What no grant opens.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub files: FileRules,
    /// Listening and speaking.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub voice: Voice,
}

/// Name patterns that add to the built-in ones. One that starts with `!` makes an exception.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FileRules {
    /// Names that no tool can see.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub hidden: Vec<String>,
    /// Names that no tool can change.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub read_only: Vec<String>,
}

/// Bounds for one call, except where one says otherwise.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// With all that the call waits for, except approval. A plugin's config can replace it.
    pub call_seconds: f64,
    /// All its memories and tables together.
    pub memory_mib: u32,
    /// Its open files, streams and other WASI resources.
    pub handles: u32,
    /// Its result, standard output and error, logs and events together.
    pub output_kib: u32,
    /// What it sends, and what it receives.
    pub http_mib: u32,
    /// What it writes, or what a whole dry run does.
    pub staged_mib: u32,
    /// Bounds the whole undo journal, not a call.
    pub undo_mib: u32,
    /// Bounds each plugin's data folder.
    pub data_mib: u32,
    /// Bounds each plugin's cache folder.
    pub cache_mib: u32,
    /// Bounds the time to compile one plugin.
    pub compile_seconds: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            call_seconds: 30.0,
            memory_mib: 512,
            handles: 512,
            output_kib: 4096,
            http_mib: 32,
            staged_mib: 1024,
            undo_mib: 256,
            data_mib: 1024,
            cache_mib: 1024,
            compile_seconds: 300.0,
        }
    }
}

impl Limits {
    /// `call_seconds`, or for ever if no duration can hold that.
    pub fn call_time(&self) -> Duration {
        Duration::try_from_secs_f64(self.call_seconds).unwrap_or(Duration::MAX)
    }
}

impl Config {
    /// How many calls one process runs at once, and how many workers one agent does.
    pub fn max_parallel(&self) -> usize {
        self.max_parallel.map_or(5, |count| count.get().into())
    }

    pub(crate) fn load(path: &Path) -> Result<Self, Failure> {
        /// Read alone first, since a newer format has keys that this release would refuse.
        #[derive(Deserialize)]
        struct Version {
            format: Option<u32>,
        }

        let text = text::read(path)?;
        let version: Option<Version> = yaml::parse(&text, path)?;
        if let Some(format) = version.and_then(|file| file.format).filter(|it| *it > FORMAT) {
            let problem = format!("{} has format {format}", path.display());
            return Err(Failure::failed(format!(
                "{problem}, and this release reads up to {FORMAT}"
            ))
            .hint("Upgrade agentos, or set AGENTOS_HOME to another folder."));
        }
        let config: Self = yaml::parse::<Option<Self>>(&text, path)?.unwrap_or_default();
        let Limits { call_seconds, compile_seconds, .. } = config.limits;
        for (key, seconds) in [("call_seconds", call_seconds), ("compile_seconds", compile_seconds)]
        {
            if seconds.is_nan() || seconds <= 0.0 {
                let problem = format!("{}: limits.{key} must be above 0", path.display());
                return Err(Failure::failed(problem));
            }
        }
        if !(0.0..=1.0).contains(&config.voice.threshold) {
            let problem = format!("{}: voice.threshold must be from 0 to 1", path.display());
            return Err(Failure::failed(problem));
        }
        Ok(config)
    }
}
