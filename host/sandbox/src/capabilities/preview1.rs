//! WASI preview 1 for core modules, on the current call's overlay.
//!
//! The usual adapter to WASI 0.2 keeps its state in the guest's memory, in pages that Go's and
//! AssemblyScript's allocators take for their own. These functions keep nothing there. Where the
//! specification is silent, they answer as wasmtime does.

mod descriptors;
mod directory;
mod functions;
mod io;
mod memory;
mod poll;
mod translate;

use std::time::Instant;

use agentos_protocol::limits::Limits;
use wasmtime::{Engine, Linker};
use wasmtime_wasi::p1::{types::Error, wasi_snapshot_preview1};

use self::descriptors::Descriptors;
use crate::{ProgramInput, limits::MemoryLimiter, state::SharedCallState};

type Result<T> = std::result::Result<T, Error>;

/// What a module's process would hold.
struct Process {
    argv: Vec<String>,
    /// Each variable as `NAME=value`.
    environment: Vec<String>,
    stdin: bytes::Bytes,
    descriptors: Descriptors,
    /// The zero of the monotonic clock.
    started: Instant,
}

/// The store's data for a module.
pub(crate) struct ModuleState {
    pub(crate) memory: MemoryLimiter,
    call_state: SharedCallState,
    process: Process,
}

impl ModuleState {
    pub(crate) fn new(limits: &Limits, call_state: &SharedCallState, input: &ProgramInput) -> Self {
        let variables = input.environment.iter().map(|(name, value)| format!("{name}={value}"));
        let process = Process {
            argv: input.argv.clone(),
            environment: variables.collect(),
            stdin: input.stdin.clone(),
            descriptors: Descriptors::new(limits.handles as usize),
            started: Instant::now(),
        };
        Self { memory: MemoryLimiter::new(limits), call_state: call_state.clone(), process }
    }
}

pub(crate) fn link(engine: &Engine) -> wasmtime::Result<Linker<ModuleState>> {
    let mut linker = Linker::new(engine);
    wasi_snapshot_preview1::add_to_linker(&mut linker, |state| state)?;
    Ok(linker)
}
