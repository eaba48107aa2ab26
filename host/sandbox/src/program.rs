//! From a file's bytes to something that is ready to instantiate.

use std::{borrow::Cow, sync::Arc};

use agentos_protocol::{Failure, limits::Limits};
use serde::{Deserialize, Serialize};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wasmtime::component::{Component, ComponentExportIndex, InstancePre};

use crate::{Digest, Sandbox, compiler, epoch_ticker::EpochTicker, state::InstanceState};

const HANDLER: &str = "agentos:plugin/handler@1.0.0";
const LIFECYCLE: &str = "agentos:plugin/lifecycle@1.0.0";
const RUN: &str = "wasi:cli/run@0.2.0";
const HOW_TO_BUILD: &str = "A plugin is a component that exports agentos:plugin/handler@1.0.0, \
                            or a WASI program with a main function.";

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
}

/// Compiled and linked code. Its clones share it.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<LinkedComponent>);

pub(crate) struct LinkedComponent {
    pub(crate) instance_pre: InstancePre<InstanceState>,
    pub(crate) world: World,
    pub(crate) limits: Limits,
    pub(crate) ticker: Arc<EpochTicker>,
    /// The function that most instances are made for, looked up once.
    pub(crate) main: ComponentExportIndex,
}

impl Program {
    /// Returns the world that the program's exports tell, whatever a manifest says.
    pub fn world(&self) -> World {
        self.0.world
    }

    /// Returns whether the program's code could make a request at all, granted or not.
    pub fn imports_http(&self) -> bool {
        let component = self.0.instance_pre.component();
        let kind = component.component_type();
        kind.imports(component.engine()).any(|(name, _)| name.starts_with("wasi:http/"))
    }
}

impl LinkedComponent {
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
    /// Returns the program with this digest, if it has been compiled before.
    pub fn cached(&self, digest: Digest) -> Option<Program> {
        self.link(&self.cache.load(digest, &self.engine)?).ok()
    }

    /// Compiles a file, or loads it from the cache. A failure's message says what is wrong with
    /// "it".
    pub fn compile(&self, bytes: &[u8], digest: Digest) -> Result<Program, Failure> {
        let component = as_component(bytes)?;
        let lock = self.cache.lock(digest);
        let program = self.cached(digest).map(Ok).unwrap_or_else(|| {
            let compiled = self.compiler.compile(&component)?;
            // SAFETY: these bytes have just come from this build's own compiler.
            #[allow(unsafe_code)]
            let component = unsafe { Component::deserialize(&self.engine, &compiled) };
            let component = component.map_err(|error| compiler::invalid(format!("{error:#}")))?;
            let program = self.link(&component)?;
            self.cache.store(digest, &compiled);
            // Mapped from its file, only the code that runs takes memory.
            Ok(self.cached(digest).unwrap_or(program))
        });
        self.cache.unlock(digest, lock);
        program
    }

    /// Frees the disk space of a build that has been replaced.
    pub fn evict_compiled(&self, digest: Digest) {
        self.cache.remove(digest);
    }

    fn link(&self, component: &Component) -> Result<Program, Failure> {
        let (world, main) = match export(component, HANDLER, "call-tool") {
            Some(main) if export(component, LIFECYCLE, "start").is_some() => (World::Service, main),
            Some(main) => (World::Function, main),
            None => (
                World::Program,
                export(component, RUN, "run").ok_or_else(|| self.wrong_world(component))?,
            ),
        };
        let instance_pre = self.linker.instantiate_pre(component).map_err(|error| {
            Failure::failed(format!("it needs something that AgentOS does not provide: {error:#}"))
                .hint("Plugins can import WASI 0.2 and agentos:plugin@1.0.0.")
        })?;
        let ticker = self.ticker.clone();
        Ok(Program(Arc::new(LinkedComponent {
            instance_pre,
            world,
            limits: self.limits,
            ticker,
            main,
        })))
    }

    fn wrong_world(&self, component: &Component) -> Failure {
        let kind = component.component_type();
        let exports: Vec<_> = kind.exports(&self.engine).map(|(name, _)| name).take(5).collect();
        let exports = if exports.is_empty() { "nothing".into() } else { exports.join(", ") };
        Failure::failed(format!("it is a component of another world, which exports {exports}"))
            .hint(HOW_TO_BUILD)
    }
}

/// Checks the file's outline, which is quick, and wraps a preview 1 program as a component.
fn as_component(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Failure> {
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
        if let Payload::ExportSection(exports) = payload {
            has_start |= exports.into_iter().flatten().any(|export| export.name == "_start");
        }
    }
    if Parser::is_component(bytes) {
        return Ok(bytes.into());
    }
    if !has_start {
        return Err(Failure::failed("it is a core module with no main function").hint(HOW_TO_BUILD));
    }
    let adapted = wit_component::ComponentEncoder::default()
        .module(bytes)
        .and_then(|it| {
            it.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER)
        })
        .and_then(|mut encoder| encoder.encode());
    adapted.map(Cow::Owned).map_err(|error| {
        Failure::failed(format!("it is a core module, but not a WASI preview 1 program: {error:#}"))
            .hint(HOW_TO_BUILD)
    })
}
