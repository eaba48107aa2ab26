//! Native commands, with no shell. Only an `external` tool can run one that is not confined.

use std::{path::PathBuf, time::Duration};

use serde::Serialize;

use crate::{Result, host};

/// A command with options. A list of words converts to one.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Command {
    argv: Vec<String>,
    folder: Option<PathBuf>,
    timeout_seconds: Option<f64>,
    stream: bool,
    confined: bool,
    #[serde(skip)]
    stdin: Vec<u8>,
}

impl Command {
    /// Creates a command from a program and its arguments.
    pub fn new(words: impl IntoIterator<Item: Into<String>>) -> Self {
        let argv = words.into_iter().map(Into::into).collect();
        Self {
            argv,
            folder: None,
            timeout_seconds: None,
            stream: false,
            confined: false,
            stdin: Vec::new(),
        }
    }

    /// Starts the command in this part of the working folder.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Sets the command's standard input, which is otherwise empty.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    /// Shows the user the command's output as it comes.
    pub fn stream(self) -> Self {
        Self { stream: true, ..self }
    }

    /// Runs the command in a sandbox. It has the call's own files, and its changes are the call's.
    pub fn confined(self) -> Self {
        Self { confined: true, ..self }
    }

    /// Kills the command and its children after this long. The call's own time limit applies too.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout_seconds: Some(timeout.as_secs_f64()), ..self }
    }
}

impl<T: IntoIterator<Item: Into<String>>> From<T> for Command {
    fn from(words: T) -> Self {
        Self::new(words)
    }
}

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The exit status, or 128 plus the signal that ended the command.
    pub status: i32,
    /// The last MiB of standard output.
    pub stdout: Vec<u8>,
    /// The last MiB of standard error.
    pub stderr: Vec<u8>,
}

/// Runs a command to its end. A status other than 0 is not an error.
pub fn run(command: impl Into<Command>) -> Result<Output> {
    let command = command.into();
    host::run(&host::to_json("the command", &command)?, &command.stdin)
}
