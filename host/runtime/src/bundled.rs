//! The plugins and converters that the build script compiled into this crate.

use agentos_registry::{Bundle, Bundled, BundledConverter};

pub(crate) static BUNDLE: Bundle = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

/// Writes a copy of the running program that has the bundled plugins compiled, so that no first call
/// waits for the compiler.
pub fn pack_executable(output: &std::path::Path) -> Result<(), agentos_protocol::Failure> {
    let plugins = BUNDLE.plugins.iter().map(|it| it.wasm);
    let all: Vec<_> = plugins.chain(BUNDLE.converters.iter().map(|it| it.wasm)).collect();
    agentos_registry::pack_executable(&all, output)
}
