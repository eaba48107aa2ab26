//! The `git` plugin: status, diff and log, through the user's own git.
//!
//! It runs unasked, and git runs outside the sandbox. So `repository` keeps git from running or
//! changing anything, and `visibility` leaves out what the sandbox would have hidden.

mod diff;
mod log;
mod repository;
mod revision;
mod status;
mod visibility;

agentos_sdk::plugin! {
    tools: [status::status, diff::diff, log::log],
    files: read,
    commands: ["git --no-pager --no-optional-locks -c core.fsmonitor= -c core.hooksPath=/dev/null"],
}
