//! The runtime inside the test's own process, for tests that make thousands of calls.

use std::path::{Path, PathBuf};

use agentos_bus::Bus;
use agentos_protocol::{
    CallId, Failure, Request, ToolName,
    tool::{CallOptions, Caller, RunBatch, ToolCall, ToolResult},
};
use agentos_runtime::ServiceLevel;
use serde_json::Value;
use tokio::runtime::Runtime;

pub(crate) fn shared_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

pub(crate) fn batch(folder: &Path, calls: &[(&str, Value)]) -> RunBatch {
    let call = |(tool, arguments): &(&str, Value)| ToolCall {
        id: CallId::random(),
        tool: ToolName::new(*tool),
        arguments: arguments.clone(),
    };
    let options = CallOptions::in_folder(folder.into());
    RunBatch { calls: calls.iter().map(call).collect(), caller: Caller::default(), options }
}

pub(crate) struct Hosted {
    pub(crate) bus: Bus,
    pub(crate) runtime: Runtime,
    _services: agentos_runtime::Runtime,
}

impl Hosted {
    pub(crate) fn start(home: &Path, cache: &Path, level: ServiceLevel) -> Self {
        let runtime = Runtime::new().unwrap();
        let builder = agentos_runtime::Runtime::builder().home(home).cache(cache).level(level);
        let services = runtime.block_on(builder.bundled_plugins().start()).unwrap();
        Self { bus: services.bus().clone(), runtime, _services: services }
    }

    pub(crate) fn request<R: Request>(&self, request: R) -> Result<R::Reply, Failure> {
        self.runtime.block_on(self.bus.context().request(request))
    }

    pub(crate) fn run(&self, folder: &Path, calls: &[(&str, Value)]) -> Vec<ToolResult> {
        self.request(batch(folder, calls)).unwrap()
    }
}

/// Another build of a plugin, made by changing the six digits after `build-` in it.
pub(crate) fn with_marker(wasm: &[u8], number: u32) -> Vec<u8> {
    let start = wasm.windows(12).position(|bytes| bytes == b"build-000000").unwrap();
    [&wasm[..start], format!("build-{number:06}").as_bytes(), &wasm[start + 12..]].concat()
}
