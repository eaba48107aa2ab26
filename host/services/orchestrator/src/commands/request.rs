//! What a guest asks of `commands`.

use std::{
    path::{Component, Path, PathBuf},
    time::Duration,
};

use agentos_protocol::Failure;
use serde::Deserialize;

use crate::plugin_tool::{invalid, parse};

/// A server has usually printed its first line by then.
const FIRST_LOOK_SECONDS: f64 = 1.0;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CommandRequest {
    pub(super) argv: Vec<String>,
    /// Once it is parsed, a path in the working folder.
    #[serde(default)]
    pub(super) folder: Option<PathBuf>,
    #[serde(default)]
    timeout_seconds: Option<f64>,
    #[serde(default)]
    pub(super) stream: bool,
    /// Only for `run`. `shell` confines a command unless it has `outside`.
    #[serde(default)]
    pub(super) confined: bool,
    #[serde(default)]
    pub(super) outside: bool,
    #[serde(default)]
    pub(super) background: bool,
}

impl CommandRequest {
    pub(super) fn for_run(json: &str, working_folder: &Path) -> Result<Self, Failure> {
        let command = Self::for_shell(json, working_folder)?;
        if command.outside || command.background {
            return Err(invalid("`outside` and `background` are for `commands.shell`"));
        }
        Ok(command)
    }

    pub(super) fn for_shell(json: &str, working_folder: &Path) -> Result<Self, Failure> {
        let mut command: Self = parse("request", json)?;
        if command.argv.is_empty() {
            return Err(invalid("argv is empty"));
        }
        // To the guest, the working folder is `/`.
        let given = command.folder.take().unwrap_or_default();
        let inside =
            given.strip_prefix(working_folder).or(given.strip_prefix("/")).unwrap_or(&given);
        let named = working_folder.join(inside);
        // A folder that only a dry run has cannot be looked up.
        let folder = named.canonicalize().unwrap_or(named);
        if !folder.starts_with(working_folder)
            || folder.components().any(|it| it == Component::ParentDir)
        {
            return Err(Failure::denied("a command must start inside the working folder"));
        }
        command.timeout()?;
        Ok(Self { folder: Some(folder), ..command })
    }

    pub(super) fn program(&self) -> &Path {
        Path::new(&self.argv[0])
    }

    pub(super) fn timeout(&self) -> Result<Option<Duration>, Failure> {
        self.timeout_seconds.map(Duration::try_from_secs_f64).transpose().map_err(invalid)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct JobRequest {
    pub(super) id: u32,
    /// Text for its standard input. An empty one closes that.
    pub(super) input: Option<String>,
    pub(super) stop: bool,
    wait_seconds: Option<f64>,
}

impl JobRequest {
    pub(super) fn parse(json: &str) -> Result<Self, Failure> {
        parse("request", json)
    }

    pub(super) fn first_look(id: u32) -> Self {
        Self { id, wait_seconds: Some(FIRST_LOOK_SECONDS), ..Self::default() }
    }

    /// Returns how long to wait for new output.
    pub(super) fn wait(&self) -> Result<Duration, Failure> {
        Duration::try_from_secs_f64(self.wait_seconds.unwrap_or_default()).map_err(invalid)
    }
}
