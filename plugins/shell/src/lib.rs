//! The `shell` plugin. The host confines each command, and asks the user about one that is to run outside.

mod argv;
mod log;
mod output;

use std::time::Duration;

use agentos_sdk::{
    Error, Output, Result,
    shell::{self, Command, JobRequest},
    tool,
};

use crate::output::CommandResult;

const DEFAULT_TIMEOUT_SECONDS: u64 = 600;
const MAX_TIMEOUT_SECONDS: u64 = 24 * 60 * 60;
const DEFAULT_WAIT_SECONDS: u64 = 1;

fn invalid(cause: &str) -> Error {
    Error::new(cause).with_code("invalid-arguments")
}

/// Run a bash command, such as tests, a formatter or git, in a sandbox where it can be undone. Gives its exit status and its last output.
#[tool(external, on_demand)]
fn run(
    command: String,
    /// A subfolder to run it in.
    folder: Option<String>,
    /// Default 600.
    timeout_seconds: Option<u64>,
    /// Keep it running, as a server or a watcher. See shell_job.
    background: Option<bool>,
    /// Ask the user to run it outside the sandbox. Only after a denial.
    outside: Option<bool>,
) -> Result<Output<CommandResult>> {
    if command.trim().is_empty() {
        return Err(invalid("the command is empty"));
    }
    if timeout_seconds == Some(0) {
        return Err(invalid("timeout_seconds must be at least 1"));
    }
    if timeout_seconds > Some(MAX_TIMEOUT_SECONDS) {
        return Err(invalid(&format!(
            "timeout_seconds must be at most {MAX_TIMEOUT_SECONDS}, a day"
        )));
    }
    let background = background.unwrap_or_default();
    let default_seconds = if background { MAX_TIMEOUT_SECONDS } else { DEFAULT_TIMEOUT_SECONDS };
    let reply = shell::run(&Command {
        argv: argv::parse(&command),
        folder: folder.map(Into::into),
        timeout: Some(Duration::from_secs(timeout_seconds.unwrap_or(default_seconds))),
        stream: true,
        outside: outside.unwrap_or_default(),
        background,
    })?;
    Ok(output::render(reply))
}

/// Read a background command's new output, send it input, or stop it. Its changes to files land when it ends.
#[tool]
fn job(
    id: u32,
    /// A line to send it. An empty one closes its input.
    input: Option<String>,
    stop: Option<bool>,
    /// How long to wait for output. Default 1.
    wait_seconds: Option<u64>,
) -> Result<Output<CommandResult>> {
    let ended =
        |line: String| if line.is_empty() || line.ends_with('\n') { line } else { line + "\n" };
    let wait = wait_seconds.unwrap_or(DEFAULT_WAIT_SECONDS).min(DEFAULT_TIMEOUT_SECONDS);
    let request = JobRequest {
        id,
        input: input.map(ended),
        stop: stop.unwrap_or_default(),
        wait: Some(Duration::from_secs(wait)),
    };
    Ok(output::render(shell::job(&request)?))
}

agentos_sdk::plugin! {
    tools: [run, job, log::output],
    files: write,
    cache: true,
    net: ["*"],
    commands: ["*"],
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_timeout_is_refused_in_plain_words() {
        let error = run("true".into(), None, Some(u64::MAX), None, None).unwrap_err();
        assert_eq!(error.to_string(), "timeout_seconds must be at most 86400, a day");
    }
}
