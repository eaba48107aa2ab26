//! What goes into a call, and what comes out.

use std::{sync::Arc, time::Duration};

use agentos_overlay::Overlay;
use agentos_protocol::{Failure, tool::Content};
use bytes::Bytes;
use tokio_util::sync::CancellationToken;

use crate::Mounts;

/// Which of a guest's exports to run.
#[derive(Clone, Copy, Debug)]
pub enum GuestExport<'a> {
    /// The result is one text, the manifest.
    Describe,
    /// Calls one of a plugin's tools.
    Tool {
        /// Without the plugin's name.
        name: &'a str,
        /// A JSON object, as text.
        arguments: &'a str,
    },
    /// Hands `on-event` this JSON.
    Event(&'a str),
    /// Readies a service, before its first call.
    Start,
    /// Tells a service that its instance is about to go.
    Stop,
    /// Asks a service whether it is well.
    Health,
    /// Runs a plain program. The result is its standard output.
    Run {
        /// Starts with the program's own name.
        argv: &'a [String],
        /// All that it will get to read.
        stdin: &'a str,
    },
}

/// A call's file system.
pub struct FileSystem {
    /// Checks each operation, and stages the changes.
    pub overlay: Overlay,
    /// What the guest's paths stand for.
    pub mounts: Mounts,
}

/// What a guest is lent for one call.
pub struct CallContext {
    /// With `None`, it can open nothing.
    pub files: Option<FileSystem>,
    /// Serves every import that is not about files.
    pub host: Arc<dyn Host>,
    /// Stops the guest even in the middle of a loop.
    pub cancellation: CancellationToken,
    /// On the clock, with all that the guest waits for.
    pub time: Duration,
}

/// How a call ended. Nothing has been committed yet.
pub struct CallOutcome {
    /// Empty for an action that gives nothing back.
    pub result: Result<Vec<Content>, Failure>,
    /// Handed back with what was staged, even after a failure.
    pub files: Option<FileSystem>,
    /// What made the call fail. It means nothing after a success.
    pub cause: FailureCause,
    /// The guest returned by itself, so its instance is fit to use again.
    pub returned: bool,
}

/// Where a call's failure came from, so that the caller can name the tool and explain the fix.
#[derive(Debug)]
pub enum FailureCause {
    /// The guest returned the failure, or passed on one from a capability.
    Guest,
    /// The sandbox stopped the guest, or turned down its result. The message calls the guest "it".
    Stopped,
    /// The call ran past [`CallContext::time`]. The message says so, and gives no fix.
    TimedOut,
    /// The overlay refused a file operation, and the guest gave up.
    Refused(agentos_overlay::Error),
    /// The guest failed after a refused read, which may be beside the point: interpreters and
    /// runtimes look for files unasked.
    FailedAfterRefusal(agentos_overlay::Error),
}

/// What a native command left when it ended.
pub struct CommandOutput {
    /// Its exit code, or 128 plus the signal that killed it.
    pub status: i32,
    /// Only the end, if there was too much.
    pub stdout: Vec<u8>,
    /// Only the end, if there was too much.
    pub stderr: Vec<u8>,
}

/// What a guest can reach beyond files. Each method checks its own grant, and the default has none.
#[async_trait::async_trait]
pub trait Host: Send + Sync {
    /// The JSON object that tells a guest where it runs, for whom and with what settings.
    fn context(&self) -> String {
        "{}".into()
    }

    /// The level is the guest's own word, and may be any.
    fn log(&self, _level: &str, _message: &str) {}

    /// The unit is the guest's to choose, and it may not know the total.
    fn progress(&self, _done: u64, _total: Option<u64>, _message: &str) {}

    /// The payload is JSON. The event goes out only when the call commits.
    fn publish(&self, _topic: &str, _payload: &str) -> Result<(), Failure> {
        Err(not_granted("publish events"))
    }

    /// With no time, cancels it.
    fn set_timer(&self, _id: &str, _unix_millis: Option<u64>) -> Result<(), Failure> {
        Err(not_granted("set timers"))
    }

    /// Asks a model. The request and the reply are JSON.
    async fn complete(&self, _request: &str) -> Result<String, Failure> {
        Err(not_granted("use models"))
    }

    /// Turns texts into vectors. The request and the reply are JSON.
    async fn embed(&self, _request: &str) -> Result<String, Failure> {
        Err(not_granted("use models"))
    }

    /// Runs a native command, outside the sandbox. The request is JSON, with its `argv`.
    async fn run(&self, _request: &str, _stdin: Vec<u8>) -> Result<CommandOutput, Failure> {
        Err(not_granted("run commands"))
    }

    /// Makes an HTTP request. Both bodies are held whole.
    async fn fetch(
        &self,
        _request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, Failure> {
        Err(not_granted("use the network"))
    }
}

fn not_granted(action: &str) -> Failure {
    Failure::denied(format!("this call may not {action}"))
}

/// A host that refuses everything, and drops what is logged.
pub struct NoCapabilities;

impl Host for NoCapabilities {}
