//! Compiles a component or a module. Cranelift cannot be interrupted, so a time limit needs a process to end.

use std::{
    env,
    io::{self, Read, Write},
    path::PathBuf,
    process::{self, Child, Stdio},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use agentos_os::{
    files::{OsStrExt, OsStringExt},
    process::current_exe_command,
};
use agentos_protocol::{Code, Failure};
use serde::{Deserialize, Serialize};
use wasmtime::Engine;

use crate::{compile_cache::CompileCache, engine, incremental};

/// Holds the child's [`Compiler`]. It is no part of the interface.
const SETTINGS_VARIABLE: &str = "AGENTOS_INTERNAL_COMPILE";
const STATUS_INVALID: i32 = 65;
const STATUS_TIMEOUT: i32 = 124;

static HAS_PROCESS: AtomicBool = AtomicBool::new(false);

/// Lets compilation run in a child process. Call this first in `main`. In a process that was
/// started to compile, it does so and exits. A program that never calls it compiles in its own
/// process, with no time limit.
pub fn enable_compiler_process() {
    match env::var(SETTINGS_VARIABLE).map(|json| serde_json::from_str::<Compiler>(&json)) {
        Ok(Ok(compiler)) => process::exit(compiler.serve().unwrap_or(1)),
        _ => HAS_PROCESS.store(true, Relaxed),
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Compiler {
    /// The cache folder's path, as bytes.
    cache: Vec<u8>,
    /// See [`engine::config`].
    memory_mib: Option<u32>,
    max_seconds: f64,
}

impl Compiler {
    pub(crate) fn new(cache: &std::path::Path, memory_mib: Option<u32>, max_seconds: f64) -> Self {
        Self {
            cache: cache.as_os_str().as_bytes().into(),
            memory_mib,
            max_seconds: max_seconds.min(f64::MAX),
        }
    }

    /// Returns the compiled form. It fails with [`Code::UNAVAILABLE`] if the file is not to blame.
    pub(crate) fn compile(&self, wasm: &[u8]) -> Result<Vec<u8>, Failure> {
        let Some(child) = HAS_PROCESS.load(Relaxed).then(|| self.start().ok()).flatten() else {
            return self.compile_here(wasm).map_err(|error| invalid(format!("{error:#}")));
        };
        let stopped = |cause: &dyn std::fmt::Display| {
            Failure::new(Code::UNAVAILABLE, format!("its compiler was stopped: {cause}"))
        };
        let output = exchange(child, wasm).map_err(|error| stopped(&error))?;
        match output.status.code() {
            Some(0) => Ok(output.stdout),
            Some(STATUS_INVALID) => Err(invalid(String::from_utf8_lossy(&output.stdout))),
            Some(STATUS_TIMEOUT) => {
                let problem =
                    format!("it took more than {}s to compile, and was stopped", self.max_seconds);
                Err(Failure::new(Code::TIMEOUT, problem).hint(
                    "To allow more, raise limits.compile_seconds in config.yaml, then install or reload it.",
                ))
            }
            _ => Err(stopped(&output.status)),
        }
    }

    fn start(&self) -> io::Result<Child> {
        let mut command = current_exe_command()?;
        command.env(SETTINGS_VARIABLE, serde_json::to_string(self)?);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    }

    /// Runs the child's side, and returns its exit status.
    fn serve(&self) -> io::Result<i32> {
        let time = Duration::try_from_secs_f64(self.max_seconds).unwrap_or(Duration::MAX);
        thread::Builder::new().spawn(move || {
            thread::sleep(time);
            process::exit(STATUS_TIMEOUT)
        })?;
        let mut length = [0; size_of::<usize>()];
        io::stdin().read_exact(&mut length)?;
        let mut wasm = vec![0; usize::from_le_bytes(length)];
        io::stdin().read_exact(&mut wasm)?;
        // The input ends when the parent does, however that comes about.
        thread::Builder::new().spawn(|| {
            io::copy(&mut io::stdin(), &mut io::sink()).ok();
            process::exit(1)
        })?;
        let (output, status) = match self.compile_here(&wasm) {
            Ok(compiled) => (compiled, 0),
            Err(error) => (format!("{error:#}").into(), STATUS_INVALID),
        };
        io::stdout().write_all(&output)?;
        io::stdout().flush().map(|()| status)
    }

    fn compile_here(&self, wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
        let config = engine::config(self.memory_mib);
        let engine = Engine::new(&config)?;
        if wasm.len() <= incremental::THRESHOLD_BYTES {
            return precompile(&engine, wasm);
        }
        let cache = PathBuf::from(std::ffi::OsString::from_vec(self.cache.clone()));
        incremental::compile(wasm, config, &CompileCache::new(&cache, &engine))
    }
}

fn exchange(mut child: Child, wasm: &[u8]) -> io::Result<process::Output> {
    let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    // A child that has stopped reading says why in its status.
    input.write_all(&wasm.len().to_le_bytes()).and_then(|()| input.write_all(wasm)).ok();
    child.wait_with_output()
}

pub(crate) fn invalid(cause: impl std::fmt::Display) -> Failure {
    Failure::failed(format!("it cannot be compiled: {cause}"))
}

pub(crate) fn precompile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
    match wasmparser::Parser::is_component(wasm) {
        true => engine.precompile_component(wasm),
        false => engine.precompile_module(wasm),
    }
}
