//! Runs WebAssembly components and WASI modules within limits and permissions.
//!
//! A call blocks its thread, and file operations are plain system calls on that thread, so give
//! each call a thread of its own inside a Tokio runtime. Whatever else a guest waits for is a
//! future, which is dropped when the call's time is up or it is cancelled.

mod assets;
mod call;
mod capabilities;
mod compile_cache;
mod compiler;
mod converter;
mod deadline;
mod engine;
mod epoch_ticker;
#[cfg(test)]
#[path = "../../../tests/fuzz/driver.rs"]
mod fuzz_driver;
mod incremental;
mod instance;
mod limits;
mod module;
mod mounts;
mod outcome;
mod packed_code;
mod program;
mod state;
mod typed;
mod workers;

pub use call::{
    CallContext, CallOutcome, CommandOutput, FailureCause, FileSystem, GuestExport, Host,
    NoCapabilities, ProgramInput,
};
pub use compile_cache::{Digest, distrusted_cache};
pub use compiler::enable_compiler_process;
pub use converter::Converter;
pub use deadline::Deadline;
pub use engine::Sandbox;
pub use instance::Instance;
pub use mounts::{Mounts, SCRATCH, SCRATCH_IN_GUEST};
pub use packed_code::pack_executable;
pub use program::{Program, World};
