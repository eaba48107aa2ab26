//! What a call may use up: the `limits` section of the config.

use std::time::Duration;

use serde::Deserialize;

/// Bounds for one call, except where one says otherwise.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// With all that the call waits for, except approval. A plugin's config can replace it.
    pub call_seconds: f64,
    /// All its memories and tables together.
    pub memory_mib: u32,
    /// Its open files, streams and other WASI resources.
    pub handles: u32,
    /// Its result, standard output and error, logs and events together.
    pub output_kib: u32,
    /// What it sends, and what it receives.
    pub http_mib: u32,
    /// What it writes, or what a whole dry run does.
    pub staged_mib: u32,
    /// Bounds the whole undo journal, not a call.
    pub undo_mib: u32,
    /// Bounds each plugin's data folder.
    pub data_mib: u32,
    /// Bounds each plugin's cache folder.
    pub cache_mib: u32,
    /// Bounds the time to compile one plugin.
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
            data_mib: 1024,
            cache_mib: 1024,
            compile_seconds: 300.0,
        }
    }
}

impl Limits {
    /// `call_seconds`, or for ever if no duration can hold that.
    pub fn call_time(&self) -> Duration {
        Duration::try_from_secs_f64(self.call_seconds).unwrap_or(Duration::MAX)
    }
}
