//! What a call may use up: the `limits` section of the config.

use std::time::Duration;

use serde::Deserialize;

/// The limits on one call, except where a field says otherwise.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// A call's timeout, which counts every wait except for approval. A plugin's config can replace
    /// it.
    pub call_seconds: f64,
    /// The limit on a call's memories and tables together.
    pub memory_mib: u32,
    /// The limit on a call's open files, streams and other WASI resources.
    pub handles: u32,
    /// The limit on a call's result, standard output and error, logs and events together.
    pub output_kib: u32,
    /// The limit on what a call sends over HTTP, and on what it receives.
    pub http_mib: u32,
    /// The limit on what a call writes, or what a whole dry run does.
    pub staged_mib: u32,
    /// The limit on the whole undo journal, not on a call.
    pub undo_mib: u32,
    /// The limit on the replaced build output that is kept for undo.
    pub undo_output_mib: u32,
    /// The limit on a confined command's changes, its `/tmp` and its caches together.
    pub command_disk_mib: u32,
    /// The limit on a confined command's processes and threads.
    pub command_processes: u32,
    /// The limit on each plugin's data folder.
    pub data_mib: u32,
    /// The limit on each plugin's cache folder.
    pub cache_mib: u32,
    /// The timeout for compiling one plugin.
    pub compile_seconds: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            call_seconds: 30.0,
            memory_mib: 512,
            handles: 512,
            output_kib: 4096,
            http_mib: 32,
            staged_mib: 1024,
            undo_mib: 256,
            undo_output_mib: 2048,
            command_disk_mib: 32_768,
            command_processes: 4096,
            data_mib: 1024,
            cache_mib: 1024,
            compile_seconds: 300.0,
        }
    }
}

impl Limits {
    /// Returns `call_seconds` as a duration, or the longest one if none can hold that.
    pub fn call_time(&self) -> Duration {
        Duration::try_from_secs_f64(self.call_seconds).unwrap_or(Duration::MAX)
    }
}
