//! What the host keeps for an instance, and for the call that it is running.

use std::{sync::Arc, time::Instant};

use agentos_protocol::{Failure, limits::Limits};
use bytes::Bytes;
use parking_lot::Mutex;
use wasmtime::{component::ResourceTable, format_err};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView, p2::pipe::MemoryInputPipe};
use wasmtime_wasi_http::WasiHttpCtx;

use crate::{
    FileSystem, Host, NoCapabilities, ProgramInput,
    capabilities::{clock::WallClock, http::HttpHooks, output::OutputPipe},
    deadline::Deadline,
    limits::{self, MemoryLimiter},
    program::LinkedProgram,
    workers::Workers,
};

const MAX_SKIPPED_NAMES: usize = 10;

pub(crate) struct InstanceState {
    pub(crate) table: ResourceTable,
    pub(crate) wasi: WasiCtx,
    pub(crate) http: WasiHttpCtx,
    pub(crate) http_hooks: HttpHooks,
    pub(crate) memory: MemoryLimiter,
    pub(crate) call_state: SharedCallState,
    pub(crate) assets: Bytes,
}

impl InstanceState {
    /// No socket that the guest opens can reach anything.
    pub(crate) fn new(
        program: &LinkedProgram,
        call_state: &SharedCallState,
        input: &ProgramInput,
    ) -> Self {
        let limits = &program.limits;
        let pipe = |stream| OutputPipe { call_state: call_state.clone(), stream };
        let mut table = ResourceTable::new();
        table.set_max_capacity(limits.handles as usize);
        let wasi = WasiCtx::builder()
            .args(&input.argv)
            .envs(&input.environment)
            .stdin(MemoryInputPipe::new(input.stdin.clone()))
            .stdout(pipe(Stream::Stdout))
            .stderr(pipe(Stream::Stderr))
            .wall_clock(WallClock(call_state.clone()))
            .max_random_size(1 << 20)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let http = WasiHttpCtx::new();
        let http_hooks = HttpHooks::new(limits, call_state);
        Self {
            table,
            wasi,
            http,
            http_hooks,
            memory: MemoryLimiter::new(limits),
            call_state: call_state.clone(),
            assets: program.assets.clone(),
        }
    }

    pub(crate) fn host(&self) -> Arc<dyn Host> {
        self.call_state.lock().host.clone()
    }

    pub(crate) fn deadline(&self) -> wasmtime::Result<Deadline> {
        self.call_state.lock().deadline.clone().ok_or_else(|| format_err!("no call is running"))
    }
}

impl WasiView for InstanceState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// Streams hold this too, so that one kept from an earlier call acts within the current one.
pub(crate) type SharedCallState = Arc<Mutex<CallState>>;

/// Something that the host would not or could not do for the guest.
pub(crate) enum HostError {
    File(agentos_overlay::Error),
    /// A refusal on a file that was already open. wasi-libc reports it as a plain I/O error, so the
    /// guest cannot say that it was denied.
    OpenFile(agentos_overlay::Error),
    Other(Failure),
}

#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

pub(crate) struct CallState {
    /// Counts the instance's calls.
    pub(crate) number: u64,
    pub(crate) files: Option<FileSystem>,
    pub(crate) host: Arc<dyn Host>,
    pub(crate) deadline: Option<Deadline>,
    /// `None` if the guest exports no worker, or is one.
    pub(crate) workers: Option<Workers>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
    pub(crate) last_progress: Option<Instant>,
    /// Names left out of listings because WASI cannot carry them.
    pub(crate) skipped: Vec<String>,
    pub(crate) last_error: Option<HostError>,
    /// The guest has not gone on to anything else since the setback.
    pub(crate) last_error_is_fresh: bool,
    output: usize,
    limits: Limits,
}

impl CallState {
    /// Returns the state between calls, with no files and no capabilities.
    pub(crate) fn idle(number: u64, limits: Limits) -> Self {
        Self {
            number,
            files: None,
            host: Arc::new(NoCapabilities),
            deadline: None,
            workers: None,
            stdout: Vec::new(),
            stderr: Vec::new(),
            last_progress: None,
            skipped: Vec::new(),
            last_error: None,
            last_error_is_fresh: false,
            output: 0,
            limits,
        }
    }

    pub(crate) fn record_error(&mut self, last_error: HostError) {
        self.last_error = Some(last_error);
        self.last_error_is_fresh = true;
    }

    pub(crate) fn note_skipped(&mut self, name: String) {
        if self.skipped.len() < MAX_SKIPPED_NAMES && !self.skipped.contains(&name) {
            self.skipped.push(name);
        }
    }

    pub(crate) fn print(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Failure> {
        self.charge(bytes.len())?;
        match stream {
            Stream::Stdout => self.stdout.extend_from_slice(bytes),
            Stream::Stderr => self.stderr.extend_from_slice(bytes),
        }
        Ok(())
    }

    /// Counts bytes against the one allowance for output, logs, events and the result.
    pub(crate) fn charge(&mut self, bytes: usize) -> Result<(), Failure> {
        let limit = u64::from(self.limits.output_kib) << 10;
        self.output = self.output.saturating_add(bytes);
        if self.output as u64 > limit {
            let amount = format!("{} of output", agentos_text::size(limit));
            return Err(limits::exceeded("it produced", &amount, "output_kib"));
        }
        Ok(())
    }
}
