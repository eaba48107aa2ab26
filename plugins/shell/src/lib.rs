//! The `shell` plugin. The host asks the user about each command that no granted prefix covers.

mod argv;
mod output;

use std::time::Duration;

use agentos_sdk::{
    Error, Output, Result,
    commands::{self, Command},
    tool,
};

use crate::output::CommandResult;

const DEFAULT_TIMEOUT_SECONDS: u64 = 600;
const MAX_TIMEOUT_SECONDS: u64 = 24 * 60 * 60;

/// Run a shell command, such as the project's tests. Gives its exit status and its last output.
#[tool(external)]
fn run(
    command: String,
    /// A subfolder to run it in.
    folder: Option<String>,
    /// Default 600.
    timeout_seconds: Option<u64>,
) -> Result<Output<CommandResult>> {
    let invalid = |cause: &str| Error::new(cause).with_code("invalid-arguments");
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
    let command = Command::new(argv::parse(&command))
        .folder(folder.unwrap_or_default())
        .timeout(Duration::from_secs(timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS)));
    let output = commands::run(command.stream())?;
    Ok(output::render(output.status, &output.stdout, &output.stderr))
}

agentos_sdk::plugin! { tools: [run], commands: ["*"] }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_timeout_is_refused_in_plain_words() {
        let error = run("true".into(), None, Some(u64::MAX)).unwrap_err();
        assert_eq!(error.to_string(), "timeout_seconds must be at most 86400, a day");
    }
}
