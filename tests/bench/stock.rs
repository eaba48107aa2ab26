//! The baseline: wasmtime and its own WASI, set up as their documentation shows.

use wasmtime::{
    Engine, Store,
    component::{Component, Linker, ResourceTable, types::ComponentItem},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{
    Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

use self::bindings::agentos::plugin::types::Content;

mod bindings {
    wasmtime::component::bindgen!({path: "../../wit", world: "function-plugin"});
}

#[derive(Default)]
struct State {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    hooks: NoNetwork,
    table: ResourceTable,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, hooks: &mut self.hooks, table: &mut self.table }
    }
}

#[derive(Default)]
struct NoNetwork;

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

impl WasiHttpHooks for NoNetwork {
    fn send_request(
        &mut self,
        _: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        Box::new(async { Err(Error::HttpRequestDenied) })
    }
}

/// Gives a function that makes one call in a fresh instance. Compiling and linking are done once.
pub(crate) fn echo(wasm: &[u8], arguments: String) -> impl Fn() -> String + use<> {
    let engine = Engine::default();
    let component = Component::new(&engine, wasm).unwrap();
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker).unwrap();
    wasmtime_wasi_http::p2::add_only_http_to_linker_sync(&mut linker).unwrap();
    // They must be linked, though `echo` calls none of them.
    for (interface, item) in component.component_type().imports(&engine) {
        let ComponentItem::ComponentInstance(exports) = item.ty else { continue };
        if interface.starts_with("agentos:") {
            let mut instance = linker.instance(interface).unwrap();
            for (name, item) in exports.exports(&engine) {
                if matches!(item.ty, ComponentItem::ComponentFunc(_)) {
                    instance
                        .func_new(name, |_, _, _, _| wasmtime::bail!("echo used an import"))
                        .unwrap();
                }
            }
        }
    }
    move || {
        let mut store = Store::new(&engine, State::default());
        let plugin =
            bindings::FunctionPlugin::instantiate(&mut store, &component, &linker).unwrap();
        let result = plugin.agentos_plugin_handler().call_call_tool(&mut store, "echo", &arguments);
        let Some(Content::Text(text)) = result.unwrap().unwrap().pop() else { panic!("no text") };
        text
    }
}
