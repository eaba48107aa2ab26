//! The `git` plugin: status, diff and log, through the user's own git.
//!
//! It runs unasked, and git runs confined only where the system allows that. So `repository` keeps
//! git from running or changing anything, and `visibility` leaves hidden files out of its history.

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
