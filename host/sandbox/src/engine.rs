//! The wasmtime engine, tuned for a fresh instance per call.

use std::{path::Path, sync::Arc};

use agentos_protocol::{Failure, limits::Limits};
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails, component::Linker,
};

use crate::{
    capabilities, compile_cache::CompileCache, compiler::Compiler, epoch_ticker::EpochTicker,
    state::InstanceState,
};

/// Room for service plugins and manifests beside the calls that run at once.
const SPARE_INSTANCES: u32 = 32;
/// How many document converters run at once, each beside the call that waits for it.
pub(crate) const MAX_CONVERSIONS: u32 = 8;
/// How many workers run at once, for all calls. ripgrep also finds that more threads gain nothing.
pub(crate) const MAX_WORKERS: u32 = 12;
/// A Python component has about twenty core instances, one memory and a few tables.
const MAX_CORE_INSTANCES_PER_COMPONENT: u32 = 64;
const MAX_MEMORIES_PER_COMPONENT: u32 = 4;
const MAX_TABLES_PER_COMPONENT: u32 = 8;
/// On average. Each reserves writable address space, which counts against `ulimit -d`.
const POOLED_TABLES_PER_COMPONENT: u32 = 4;
const MAX_TABLE_ELEMENTS: usize = 200_000;
/// It grows with the functions that a table refers to, and a C++ program may have 100,000.
const MAX_INSTANCE_METADATA_BYTES: usize = 16 << 20;
/// Dirty pages up to this much are reset by copying, which costs less than faulting them in again.
const KEEP_RESIDENT_BYTES: usize = 2 << 20;
/// Enough to show where a trap came from, and cheap to collect.
const MAX_BACKTRACE_FRAMES: usize = 20;

/// Compiles programs, and sets the limits that their calls run under.
pub struct Sandbox {
    pub(crate) engine: Engine,
    pub(crate) compiler: Compiler,
    pub(crate) linker: Linker<InstanceState>,
    pub(crate) cache: CompileCache,
    pub(crate) limits: Limits,
    pub(crate) ticker: Arc<EpochTicker>,
}

impl Sandbox {
    /// Starts the engine, with compiled code kept under `cache`. `parallel` is how many calls may
    /// run at once.
    pub fn new(cache: &Path, limits: Limits, parallel: usize) -> Result<Self, Failure> {
        let broken = |error| Failure::failed(format!("cannot start the sandbox: {error:#}"));
        agentos_os::files::allow_more_open();
        // Each may be waiting for a tool that it has called.
        let calls = parallel as u32 * 2;
        let mut pooled = config(None);
        pooled.allocation_strategy(pool(calls + SPARE_INSTANCES + MAX_CONVERSIONS + MAX_WORKERS));
        // The pool reserves much address space, which `ulimit -v` or a small machine may refuse.
        let small = Some(limits.memory_mib);
        let (engine, memory_mib) = Engine::new(&pooled)
            .map(|engine| (engine, None))
            .or_else(|_| Engine::new(&config(small)).map(|engine| (engine, small)))
            .map_err(broken)?;
        let compiler = Compiler::new(cache, memory_mib, limits.compile_seconds);
        let linker = capabilities::link(&engine).map_err(broken)?;
        let cache = CompileCache::new(cache, &engine);
        let ticker = EpochTicker::new(&engine);
        Ok(Self { engine, compiler, linker, cache, limits, ticker })
    }
}

/// Returns the settings that decide what code an engine can load. With `memory_mib`, it reserves
/// for each memory only that much, at the price of explicit bounds checks.
pub(crate) fn config(memory_mib: Option<u32>) -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .wasm_exceptions(true)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .wasm_backtrace_max_frames(MAX_BACKTRACE_FRAMES.try_into().ok())
        // Only native debuggers use it, and registering it is much of the time to load a plugin.
        .native_unwind_info(false);
    if let Some(memory_mib) = memory_mib {
        let bytes = u64::from(memory_mib) << 20;
        config.memory_reservation(bytes).memory_reservation_for_growth(0);
        config.gc_heap_reservation(bytes).gc_heap_reservation_for_growth(0);
    }
    config
}

fn pool(instances: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(instances)
        .total_stacks(instances)
        .total_gc_heaps(instances)
        .max_core_instance_size(MAX_INSTANCE_METADATA_BYTES)
        .max_component_instance_size(MAX_INSTANCE_METADATA_BYTES)
        .total_core_instances(instances * MAX_CORE_INSTANCES_PER_COMPONENT)
        .total_memories(instances * MAX_MEMORIES_PER_COMPONENT)
        .total_tables(instances * POOLED_TABLES_PER_COMPONENT)
        .max_core_instances_per_component(MAX_CORE_INSTANCES_PER_COMPONENT)
        .max_memories_per_component(MAX_MEMORIES_PER_COMPONENT)
        .max_memories_per_module(MAX_MEMORIES_PER_COMPONENT)
        .max_tables_per_component(MAX_TABLES_PER_COMPONENT)
        .max_tables_per_module(MAX_TABLES_PER_COMPONENT)
        .table_elements(MAX_TABLE_ELEMENTS);
    // Without the scan, every resident page would be copied after each call, dirty or not.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto)
            .linear_memory_keep_resident(KEEP_RESIDENT_BYTES)
            .table_keep_resident(KEEP_RESIDENT_BYTES);
    }
    pool
}
