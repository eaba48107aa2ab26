//! Commands that a model chooses and reads the output of. They run confined, and may go on in the
//! background. For a command whose output your own code parses, use [`crate::commands`].

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Result, host};

/// A command for [`run`].
#[derive(Clone, Debug, Default, Serialize)]
pub struct Command {
    /// The program and its arguments. `sh -c TEXT` is run by bash where there is one.
    pub argv: Vec<String>,
    /// The part of the working folder in which it starts.
    pub folder: Option<PathBuf>,
    /// After this long, it is killed and its changes are dropped.
    #[serde(rename = "timeout_seconds", serialize_with = "seconds")]
    pub timeout: Option<Duration>,
    /// Shows the user its output as it comes.
    pub stream: bool,
    /// Runs it with all the user's rights, which takes the effect `external` and their consent.
    pub outside: bool,
    /// Returns after its first output, with a [`Reply::job`].
    pub background: bool,
}

/// What to do with a command in the background, for [`job`].
#[derive(Clone, Debug, Default, Serialize)]
pub struct JobRequest {
    /// The job's number.
    pub id: u32,
    /// Text for its standard input. An empty one closes that.
    pub input: Option<String>,
    /// Ends it, which makes its changes this call's.
    pub stop: bool,
    /// How long to wait if there is no new output.
    #[serde(rename = "wait_seconds", serialize_with = "seconds")]
    pub wait: Option<Duration>,
}

/// What a command has printed, without colours or progress bars, and how it ended.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// The exit status, or `None` for a job that is still running.
    pub status: Option<i32>,
    /// The last 64 KiB of standard output that no earlier reply had.
    pub stdout: String,
    /// The same of standard error.
    pub stderr: String,
    /// The two texts are not all that was printed.
    pub truncated: bool,
    /// The file with the whole output, relative to the plugin's cache folder. There is one if the
    /// plugin asks for a cache and the output is 4 KiB or more.
    pub log: Option<String>,
    /// The number of a command in the background.
    pub job: Option<u32>,
    /// What the sandbox refused, stopped or discarded, and how to go on.
    pub notes: Vec<String>,
}

fn seconds<S: serde::Serializer>(
    time: &Option<Duration>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    time.map(|time| time.as_secs_f64()).serialize(serializer)
}

/// Runs a command. A status other than 0 is not an error.
pub fn run(command: &Command) -> Result<Reply> {
    host::from_json("the reply", host::shell(&host::to_json("the command", command)?)?)
}

/// Acts on a command in the background, and returns its new output.
pub fn job(request: &JobRequest) -> Result<Reply> {
    host::from_json("the reply", host::job(&host::to_json("the request", request)?)?)
}
