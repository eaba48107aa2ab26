//! What goes into a call, and what comes out.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use agentos_overlay::Overlay;
use agentos_protocol::{Failure, tool::Content};
use bytes::Bytes;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Converter, Deadline, Mounts, Program};

/// The guest export that a call runs.
#[derive(Clone, Copy, Debug)]
pub enum GuestExport<'a> {
    /// Asks for the manifest, which comes back as one text.
    Describe,
    /// Calls one of a plugin's tools.
    Tool {
        /// The tool's name, without the plugin's.
        name: &'a str,
        /// A JSON object, as text.
        arguments: &'a str,
    },
    /// Calls a function of a component that has typed exports.
    Typed {
        /// The tool's name, without the plugin's.
        name: &'a str,
        /// An object that matches the tool's schema.
        arguments: &'a Value,
        /// The component's environment.
        input: &'a ProgramInput,
    },
    /// Hands `on-event` this JSON.
    Event(&'a str),
    /// Hands a worker this JSON. Its own comes back as one text.
    Work(&'a str),
    /// Readies a service, before its first call.
    Start,
    /// Tells a service that its instance is about to go.
    Stop,
    /// Asks a service whether it is well.
    Health,
    /// Runs a plain program. The result is its standard output.
    Run(&'a ProgramInput),
}

/// What a plain program starts with.
#[derive(Clone, Debug, Default)]
pub struct ProgramInput {
    /// The arguments, starting with the program's own name.
    pub argv: Vec<String>,
    /// The environment variables, as names and values.
    pub environment: Vec<(String, String)>,
    /// The program's whole standard input.
    pub stdin: Bytes,
}

/// A call's file system.
pub struct FileSystem {
    /// The overlay, which checks each operation and stages the changes.
    pub overlay: Overlay,
    /// The real paths behind the guest's.
    pub mounts: Mounts,
}

/// The resources that a guest has for one call.
pub struct CallContext {
    /// The file system. With `None`, the guest can open nothing.
    pub files: Option<FileSystem>,
    /// Serves every import that is not about files.
    pub host: Arc<dyn Host>,
    /// Stops the guest even in the middle of a loop.
    pub cancellation: CancellationToken,
    /// The wall-clock timeout, which includes all that the guest waits for.
    pub time: Duration,
}

/// The outcome of a call. Nothing has been committed yet.
pub struct CallOutcome {
    /// The result, which is empty for an export that gives nothing back.
    pub result: Result<Vec<Content>, Failure>,
    /// The file system with what was staged, even after a failure.
    pub files: Option<FileSystem>,
    /// The cause of the failure. It means nothing after a success.
    pub cause: FailureCause,
    /// The guest returned by itself, so its instance is fit to use again.
    pub returned: bool,
}

/// The origin of a call's failure, so that the caller can name the tool and explain the fix.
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
    /// The guest failed after a refused look-up or read, which may be beside the point: interpreters and
    /// runtimes look for files unasked.
    FailedAfterRefusal(agentos_overlay::Error),
}

/// The exit status and output of a native command.
pub struct CommandOutput {
    /// The exit code, or 128 plus the signal that killed the command.
    pub status: i32,
    /// The standard output, or only its end if there was too much.
    pub stdout: Vec<u8>,
    /// The standard error, or only its end if there was too much.
    pub stderr: Vec<u8>,
}

/// The capabilities that a guest can reach beyond files. Each method checks its own grant, and the
/// default has none.
#[async_trait::async_trait]
pub trait Host: Send + Sync {
    /// Returns the JSON object that tells a guest where it runs, for whom and with what settings.
    fn context(&self) -> String {
        "{}".into()
    }

    /// Returns the names and values that `wasi:config` gives.
    fn config(&self) -> Result<Vec<(String, String)>, Failure> {
        Ok(Vec::new())
    }

    /// Reads the wall clock.
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    /// Logs a guest's message. The level is the guest's own word, and may be any.
    fn log(&self, _level: &str, _message: &str) {}

    /// Reports a guest's progress. The unit is the guest's to choose, and it may not know the
    /// total.
    fn progress(&self, _done: u64, _total: Option<u64>, _message: &str) {}

    /// Publishes an event with a JSON payload. The event goes out only when the call commits.
    fn publish(&self, _topic: &str, _payload: &str) -> Result<(), Failure> {
        Err(not_granted("publish events"))
    }

    /// Sets a timer, or with no time cancels it.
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

    /// Runs a native command. The request is JSON, with its `argv`. A confined command sees what
    /// `_files` has staged, and adds its changes to that.
    async fn run(
        &self,
        _request: &str,
        _stdin: Vec<u8>,
        _files: &mut Overlay,
    ) -> Result<CommandOutput, Failure> {
        Err(not_granted("run commands"))
    }

    /// Works like [`Self::run`], for a command whose output a model is to read. The reply is JSON.
    async fn shell(&self, _request: &str, _files: &mut Overlay) -> Result<String, Failure> {
        Err(not_granted("run commands"))
    }

    /// Reads from, writes to or stops a command that [`Self::shell`] left running.
    async fn job(&self, _request: &str, _files: &mut Overlay) -> Result<String, Failure> {
        Err(not_granted("run commands"))
    }

    /// Calls another tool on top of `_files`, which gains its changes. The arguments and the reply
    /// are JSON.
    async fn call_tool(
        &self,
        _name: &str,
        _arguments: &str,
        _files: &mut Overlay,
        _deadline: &Deadline,
    ) -> Result<String, Failure> {
        Err(not_granted("call tools"))
    }

    /// Returns the tools that [`Self::call_tool`] can call, as JSON.
    async fn available_tools(&self) -> Result<String, Failure> {
        Err(not_granted("call tools"))
    }

    /// Drops all that the call has staged apart from its files.
    fn roll_back(&self) {}

    /// Returns a document converter's code, which may have to be compiled first.
    async fn converter(&self, _converter: Converter) -> Result<Program, Failure> {
        Err(not_granted("convert documents"))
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
