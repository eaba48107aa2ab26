//! Runs a WASI preview 1 module.

use wasmtime::{InstancePre, Store};
use wasmtime_wasi::I32Exit;

use crate::capabilities::preview1::ModuleState;

/// The function that a WASI program starts in.
pub(crate) const START: &str = "_start";

/// Runs the module to its end. The error is its exit status, or why it was stopped.
pub(crate) async fn run(
    module: &InstancePre<ModuleState>,
    store: &mut Store<ModuleState>,
) -> wasmtime::Error {
    let ended = async {
        let instance = module.instantiate_async(&mut *store).await?;
        instance.get_typed_func::<(), ()>(&mut *store, START)?.call_async(&mut *store, ()).await
    };
    ended.await.err().unwrap_or_else(|| I32Exit(0).into())
}
