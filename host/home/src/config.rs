//! `config.yaml`.

mod edit;
mod mcp_edit;
mod mcp_servers;
mod providers;
mod voice;

use std::{
    collections::BTreeMap,
    num::NonZero,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    sync::LazyLock,
    thread,
};

use agentos_protocol::{Failure, limits::Limits};
use agentos_text as text;
use serde::Deserialize;

use crate::yaml;

pub use edit::set_model;
pub use mcp_edit::{add_mcp_server, remove_mcp_server};
pub use mcp_servers::{McpGrants, McpOAuth, McpServer, OAuthGrant};
pub use providers::*;
pub use voice::Voice;

/// The version of every file format in the home.
const FORMAT_VERSION: u32 = 1;
/// Calls often wait for a server or a disk, so a small machine runs more than it has cores. Each slot
/// reserves address space at every start, so a large one runs fewer.
const DEFAULT_PARALLEL: RangeInclusive<usize> = 5..=64;

/// The home's settings, every one of which may be left out.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    format: Option<u32>,
    /// The default model as `PROVIDER/NAME`, for agents that name none.
    pub model: Option<String>,
    /// The `PROVIDER/NAME` to use when an agent's model cannot be reached.
    pub fallback_model: Option<String>,
    /// The `PROVIDER/NAME` to use for embeddings, or `none`.
    pub embedding_model: Option<String>,
    /// Model providers, by the name that comes before the `/` in a model's.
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
    /// The commands that are turned off, each as its words, such as `serve` or `plugins install`.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub disabled_commands: Vec<String>,
    /// The limit on parallel calls, as it was written. [`Self::max_parallel()`] fills in the
    /// default.
    pub max_parallel: Option<NonZero<u16>>,
    /// The limits on a call's resources.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub limits: Limits,
    /// Patterns for the files that no grant opens.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub files: FileRules,
    /// Settings for confined commands.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub commands: Commands,
    /// Settings for listening and speaking.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub voice: Voice,
}

/// Settings for confined commands.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Commands {
    /// More environment variables to pass on, by name or by a pattern with `*`.
    #[serde(deserialize_with = "crate::yaml::or_empty")]
    pub environment: Vec<String>,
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

impl Config {
    /// Returns how many calls one process runs at once, and how many workers one agent does.
    pub fn max_parallel(&self) -> usize {
        static FOR_THIS_MACHINE: LazyLock<usize> = LazyLock::new(|| {
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            cores.clamp(*DEFAULT_PARALLEL.start(), *DEFAULT_PARALLEL.end())
        });
        self.max_parallel.map_or_else(|| *FOR_THIS_MACHINE, |count| count.get().into())
    }

    pub(crate) fn load(path: &Path) -> Result<Self, Failure> {
        /// Read alone first, since a newer format has keys that this release would refuse.
        #[derive(Deserialize)]
        struct Version {
            format: Option<u32>,
        }

        let text = text::read(path)?;
        let version: Option<Version> = yaml::parse(&text, path)?;
        if let Some(format) = version.and_then(|file| file.format).filter(|it| *it > FORMAT_VERSION)
        {
            let problem = format!("{} has format {format}", path.display());
            return Err(Failure::failed(format!(
                "{problem}, and this release reads up to {FORMAT_VERSION}"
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
        let Limits { command_disk_mib, command_processes, .. } = config.limits;
        for (key, limit) in
            [("command_disk_mib", command_disk_mib), ("command_processes", command_processes)]
        {
            if limit == 0 {
                return Err(Failure::failed(format!(
                    "{}: limits.{key} must be above 0",
                    path.display()
                )));
            }
        }
        if let Some(name) = config
            .commands
            .environment
            .iter()
            .find(|it| it.is_empty() || it.contains(['=', ' ', ',', '$']))
        {
            let problem = format!(
                "{}: {name:?} in commands.environment is not a variable's name",
                path.display()
            );
            return Err(Failure::failed(problem).hint("List only names, as in [DATABASE_URL, \"MYAPP_*\"], and set their values in your shell."));
        }
        if !(0.0..=1.0).contains(&config.voice.threshold) {
            let problem = format!("{}: voice.threshold must be from 0 to 1", path.display());
            return Err(Failure::failed(problem));
        }
        Ok(config)
    }
}
