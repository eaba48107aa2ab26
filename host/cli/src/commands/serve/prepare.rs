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

use crate::host::Host;

/// Set for the child only. It is no part of the interface.
const ROLE: &str = "AGENTOS_INTERNAL_PREPARE";

/// In the child, does the work and gives its exit status.
pub(super) fn if_child(host: &Host) -> Option<ExitCode> {
    env::var_os(ROLE)?;
    // The server meets the same failure, and reports it.
    let prepared = block_in_place(|| host.registry()?.prepare_bundled());
    Some(if prepared.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Whatever the child leaves undone, the server does itself when it needs it. Dropping this
/// kills the child.
pub(super) async fn in_child(host: &Host) {
    if distrusted_cache(host.home.cache()).is_some() {
        return;
    }
    let Ok(program) = env::current_exe() else { return };
    let mut command = Command::new(program);
    command.arg("serve").env(ROLE, "1").stdin(Stdio::null()).stdout(Stdio::null());
    command.env("AGENTOS_HOME", host.home.root()).env("AGENTOS_CACHE", host.home.cache());
    command.kill_on_drop(true).status().await.ok();
}
