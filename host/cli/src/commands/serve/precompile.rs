//! Indexes the bundled plugins and compiles the services among them, in a process of its own.
//!
//! That work leaves about 35 MiB of fragmented heap and mapped code behind, which a server would
//! hold for as long as it runs.

use std::{
    env,
    process::{ExitCode, Stdio},
};

use agentos_registry::distrusted_cache;
use tokio::{process::Command, task::block_in_place};

use crate::app::App;

/// A variable that is set for the child only, and is no part of the interface.
const CHILD_VARIABLE: &str = "AGENTOS_INTERNAL_PREPARE";

/// In the child, does the work and returns its exit status.
pub(super) fn run_if_child(app: &App) -> Option<ExitCode> {
    env::var_os(CHILD_VARIABLE)?;
    // The server meets the same failure, and reports it.
    let prepared = block_in_place(|| app.registry()?.prepare_bundled());
    Some(if prepared.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Runs the child. Whatever the child leaves undone, the server does itself when it needs it.
/// Dropping this kills the child.
pub(super) async fn run_in_child(app: &App) {
    if distrusted_cache(app.home.cache()).is_some() {
        return;
    }
    let Ok(program) = env::current_exe() else { return };
    let mut command = Command::new(program);
    command.arg("serve").env(CHILD_VARIABLE, "1").stdin(Stdio::null()).stdout(Stdio::null());
    command.env("AGENTOS_HOME", app.home.root()).env("AGENTOS_CACHE", app.home.cache());
    command.kill_on_drop(true).status().await.ok();
}
