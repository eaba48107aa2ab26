//! From a file's bytes to something that is ready to instantiate.

use std::sync::Arc;

use agentos_protocol::{Code, Failure, limits::Limits};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasmparser::{Import, Parser, Payload, TypeRef, Validator, WasmFeatures};
use wasmtime::{
    Module,
    component::{Component, ComponentExportIndex, InstancePre},
};

use crate::{
    Digest, Sandbox, assets,
    capabilities::preview1::{self, ModuleState},
    compiler,
    epoch_ticker::EpochTicker,
    module::START,
    packed_code,
    state::InstanceState,
    typed::{self, ExportedFunction},
};

const HANDLER: &str = "agentos:plugin/handler@1.0.0";
const LIFECYCLE: &str = "agentos:plugin/lifecycle@1.0.0";
const WORKER: &str = "agentos:plugin/worker@1.0.0";
const RUN: &str = "wasi:cli/run@0.2.0";
const HOW_TO_BUILD: &str =
    "A plugin is a component that exports functions, or a WASI program with a main function.";

/// The sort of guest that a file is, as its exports tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum World {
    /// Gets a fresh instance for each call.
    Function,
    /// Keeps one instance.
    Service,
    /// A plain WASI program.
    Program,
    /// Any other component. Its exported functions are its tools.
    Component,
}

/// Compiled and linked code. Its clones share it.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<LinkedProgram>);

pub(crate) struct LinkedProgram {
    pub(crate) code: LinkedCode,
    pub(crate) assets: Bytes,
    pub(crate) world: World,
    pub(crate) limits: Limits,
    pub(crate) ticker: Arc<EpochTicker>,
}

pub(crate) enum LinkedCode {
    Component(LinkedComponent),
    Module(wasmtime::InstancePre<ModuleState>),
}

pub(crate) struct LinkedComponent {
    pub(crate) instance_pre: InstancePre<InstanceState>,
    /// The function that most instances are made for, looked up once.
    pub(crate) main: Option<ComponentExportIndex>,
    pub(crate) worker: Option<ComponentExportIndex>,
    /// The exports of a component that has no main function.
    pub(crate) functions: Vec<ExportedFunction>,
}

pub(crate) enum Compiled {
    Component(Component),
    Module(Module),
}

impl Program {
    /// Returns the world that the program's exports tell, whatever a manifest says.
    pub fn world(&self) -> World {
        self.0.world
    }

    /// Returns whether the program's code could make a request at all, granted or not.
    pub fn imports_http(&self) -> bool {
        let LinkedCode::Component(linked) = &self.0.code else { return false };
        linked.imports("wasi:http/")
    }
}

impl LinkedComponent {
    pub(crate) fn imports(&self, prefix: &str) -> bool {
        let component = self.instance_pre.component();
        let kind = component.component_type();
        kind.imports(component.engine()).any(|(name, _)| name.starts_with(prefix))
    }

    pub(crate) fn handler(&self, function: &str) -> Option<ComponentExportIndex> {
        export(self.instance_pre.component(), HANDLER, function)
    }

    pub(crate) fn lifecycle(&self, function: &str) -> Option<ComponentExportIndex> {
        export(self.instance_pre.component(), LIFECYCLE, function)
    }
}

fn export(component: &Component, interface: &str, function: &str) -> Option<ComponentExportIndex> {
    component.get_export_index(Some(&component.get_export_index(None, interface)?), function)
}

impl Sandbox {
    /// Returns the program with this digest, if it has been compiled before or the running
    /// program's own file has its code.
    pub fn cached(&self, digest: Digest) -> Option<Program> {
        let load = || self.cache.load(digest, &self.engine);
        let (compiled, assets) = load().or_else(|| {
            self.cache.store(digest, packed_code::find(digest)?);
            load()
        })?;
        self.link(&compiled, assets.into()).ok()
    }

    /// Compiles a file, or loads it from the cache. A failure's message says what is wrong with
    /// "it".
    pub fn compile(&self, bytes: &[u8], digest: Digest) -> Result<Program, Failure> {
        check_outline(bytes)?;
        let lock = self.cache.lock(digest);
        let program = self.cached(digest).map(Ok).unwrap_or_else(|| {
            let is_component = Parser::is_component(bytes);
            let program = match assets::split(bytes).filter(|_| is_component) {
                Some((code, assets)) => self.compile_shared(code, assets, digest)?,
                None => {
                    let compiled = self.compiler.compile(bytes).map_err(|it| explain(it, bytes))?;
                    let program = self.load(&compiled, is_component, &[])?;
                    self.cache.store(digest, &compiled[..]);
                    program
                }
            };
            // Mapped from its file, only the code that runs takes memory.
            Ok(self.cached(digest).unwrap_or(program))
        });
        self.cache.unlock(digest, lock);
        program
    }

    fn compile_shared(
        &self,
        code: &[u8],
        assets: &[u8],
        digest: Digest,
    ) -> Result<Program, Failure> {
        let code_digest = Digest::of(code);
        self.cache.link_to_shared(digest, code_digest, assets);
        if let Some(program) = self.cached(digest) {
            return Ok(program);
        }
        let compiled = self.compiler.compile(code).map_err(|it| explain(it, code))?;
        let program = self.load(&compiled, true, assets)?;
        self.cache.store_shared(code_digest, &compiled);
        self.cache.link_to_shared(digest, code_digest, assets);
        Ok(program)
    }

    fn load(&self, compiled: &[u8], is_component: bool, assets: &[u8]) -> Result<Program, Failure> {
        // SAFETY: these bytes are from this build's own compiler, just now.
        #[allow(unsafe_code)]
        let loaded = unsafe {
            match is_component {
                true => Component::deserialize(&self.engine, compiled).map(Compiled::Component),
                false => Module::deserialize(&self.engine, compiled).map(Compiled::Module),
            }
        };
        let loaded = loaded.map_err(|error| compiler::invalid(format!("{error:#}")))?;
        self.link(&loaded, Bytes::copy_from_slice(assets))
    }

    /// Frees the disk space of a build that has been replaced.
    pub fn evict_compiled(&self, digest: Digest) {
        self.cache.remove(digest);
    }

    fn link(&self, compiled: &Compiled, assets: Bytes) -> Result<Program, Failure> {
        let (world, code) = match compiled {
            Compiled::Component(component) => self.link_component(component)?,
            Compiled::Module(module) => (World::Program, self.link_module(module)?),
        };
        let ticker = self.ticker.clone();
        Ok(Program(Arc::new(LinkedProgram { code, assets, world, limits: self.limits, ticker })))
    }

    fn link_module(&self, module: &Module) -> Result<LinkedCode, Failure> {
        let linked = preview1::link(&self.engine).and_then(|it| it.instantiate_pre(module));
        linked.map(LinkedCode::Module).map_err(|error| {
            let problem = "it is a core module, but not a WASI preview 1 program";
            Failure::failed(format!("{problem}: {error:#}")).hint(HOW_TO_BUILD)
        })
    }

    fn link_component(&self, component: &Component) -> Result<(World, LinkedCode), Failure> {
        let (world, main) =
            match (export(component, HANDLER, "call-tool"), export(component, RUN, "run")) {
                (main @ Some(_), _) if export(component, LIFECYCLE, "start").is_some() => {
                    (World::Service, main)
                }
                (main @ Some(_), _) => (World::Function, main),
                (None, main @ Some(_)) => (World::Program, main),
                (None, None) => (World::Component, None),
            };
        let functions =
            if main.is_none() { typed::exported_functions(component) } else { Vec::new() };
        if main.is_none() && functions.is_empty() {
            return Err(
                Failure::failed("it is a component that exports no function").hint(HOW_TO_BUILD)
            );
        }
        let instance_pre = self.linker.instantiate_pre(component).map_err(|error| {
            let lacking = typed::foreign_imports(component);
            let cause = if lacking.is_empty() { format!("{error:#}") } else { lacking.join(", ") };
            Failure::failed(format!("it needs something that AgentOS does not provide: {cause}"))
                .hint("Plugins can import WASI 0.2, with wasi:http and wasi:config, and agentos:plugin@1.0.0.")
        })?;
        let worker = export(component, WORKER, "work");
        Ok((
            world,
            LinkedCode::Component(LinkedComponent { instance_pre, main, worker, functions }),
        ))
    }
}

/// Checks the file's outline, which is quick.
fn check_outline(bytes: &[u8]) -> Result<(), Failure> {
    if !bytes.starts_with(b"\0asm") {
        let what = if bytes.is_empty() { "empty" } else { "not a WebAssembly file" };
        return Err(Failure::failed(format!("it is {what}")).hint(HOW_TO_BUILD));
    }
    let mut has_start = false;
    for payload in Parser::new(0).parse_all(bytes) {
        let payload = payload.map_err(|error| {
            Failure::failed(format!("it is truncated or damaged: {error}"))
                .hint("Copy, download or build it again.")
        })?;
        let is_shared = |import: Import<'_>| matches!(import.ty, TypeRef::Memory(it) if it.shared);
        let has_shared_memory = match payload {
            Payload::ExportSection(exports) => {
                has_start |= exports.into_iter().flatten().any(|export| export.name == START);
                false
            }
            Payload::MemorySection(memories) => memories.into_iter().flatten().any(|it| it.shared),
            Payload::ImportSection(imports) => imports.into_imports().flatten().any(is_shared),
            _ => false,
        };
        if has_shared_memory {
            return Err(Failure::failed("it uses threads, and a call has only one")
                .hint("Build it for wasm32-wasip1, not wasm32-wasip1-threads."));
        }
    }
    if !has_start && !Parser::is_component(bytes) {
        return Err(Failure::failed("it is a core module with no main function").hint(HOW_TO_BUILD));
    }
    Ok(())
}

/// Adds the fix if the file could not be compiled for a feature that a compiler's flag turns off.
fn explain(failure: Failure, bytes: &[u8]) -> Failure {
    if failure.code != Code::FAILED {
        return failure;
    }
    let is_valid = |features| Validator::new_with_features(features).validate_all(bytes).is_ok();
    let needs = |feature| !is_valid(WasmFeatures::all() - feature) && is_valid(WasmFeatures::all());
    match needs(WasmFeatures::LEGACY_EXCEPTIONS) {
        true => failure.hint(
            "It uses the legacy form of exceptions. Build it with -mllvm -wasm-use-legacy-eh=false, \
             or convert it with wasm-opt --translate-to-exnref.",
        ),
        false => failure,
    }
}
