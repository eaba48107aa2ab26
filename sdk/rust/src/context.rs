//! The call in progress: where it comes from, and how to report on it.
//!
//! A native test has no host, so there the context has only settings, and reports go to stderr.

use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result, host};

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Detail for the plugin's author.
    Debug,
    /// The normal course of the work.
    Info,
    /// Something is amiss, but the call goes on.
    Warn,
    /// Something failed.
    Error,
}

/// Returns an object with `workspace`, `thread`, `agent`, `speaker`, `time_zone`, `folders`,
/// `settings`, `timers_fire` and `origin`.
///
/// Hosts may add keys. One that is absent reads as null: `current()["settings"]["units"]`.
pub fn current() -> Value {
    serde_json::from_str(&host::current()).unwrap_or_else(|error| {
        log(Level::Error, format_args!("the host's context is not JSON: {error}"));
        Value::Null
    })
}

/// Returns the `settings` of the plugin's `config.yaml`, as a type marked [`#[data]`](crate::data).
///
/// An error has the code `invalid-settings`, by which the host knows that the plugin is failing.
pub fn settings<T: DeserializeOwned>() -> Result<T> {
    T::deserialize(&current()["settings"]).map_err(|error| {
        Error::new(format!("the plugin's settings are wrong: {error}"))
            .hint("They are under `settings` in its config.yaml.")
            .with_code("invalid-settings")
    })
}

/// Writes a line to the host's log. It is no part of the tool's result.
pub fn log(level: Level, message: impl Display) {
    let level = match level {
        Level::Debug => "debug",
        Level::Info => "info",
        Level::Warn => "warn",
        Level::Error => "error",
    };
    host::log(level, &message.to_string());
}

/// Tells the user how far a long call has come.
pub fn progress(done: u64, total: Option<u64>, message: impl Display) {
    host::progress(done, total, &message.to_string());
}
