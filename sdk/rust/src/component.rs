//! Exports a plugin as the `function-plugin` world, and `lifecycle` and `worker` beside it.

use std::panic;

use self::bindings::{agentos::plugin::types, exports::agentos::plugin::handler};
use crate::{
    Error,
    parallel::{self, IsWorker},
    plugin::Plugin,
    return_value::Content,
    service::{IsService, Service, with_state},
};

#[allow(unsafe_code)]
#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/plugin.wit",
        world: "function-plugin",
        pub_export_macro: true,
    });
}

#[allow(unsafe_code)]
#[doc(hidden)]
pub mod lifecycle {
    wit_bindgen::generate!({
        path: "../../wit/plugin.wit",
        inline: "package agentos:sdk; world service { export agentos:plugin/lifecycle@1.0.0; }",
        world: "agentos:sdk/service",
        with: {
            "agentos:plugin/types@1.0.0": crate::component::bindings::agentos::plugin::types,
            "agentos:plugin/lifecycle@1.0.0": generate,
        },
        pub_export_macro: true,
        export_macro_name: "export_lifecycle",
    });
}

#[allow(unsafe_code)]
#[doc(hidden)]
pub mod worker {
    wit_bindgen::generate!({
        path: "../../wit/plugin.wit",
        inline: "package agentos:sdk-worker; world parallel { export agentos:plugin/worker@1.0.0; }",
        world: "agentos:sdk-worker/parallel",
        with: {
            "agentos:plugin/types@1.0.0": crate::component::bindings::agentos::plugin::types,
            "agentos:plugin/worker@1.0.0": generate,
        },
        pub_export_macro: true,
        export_macro_name: "export_worker",
    });
}

#[doc(hidden)]
pub trait IsPlugin {
    const PLUGIN: &'static Plugin;
}

impl<T: IsPlugin> handler::Guest for T {
    fn describe() -> String {
        report_panics();
        T::PLUGIN.manifest().to_string()
    }

    fn call_tool(name: String, arguments: String) -> Result<Vec<types::Content>, types::Failure> {
        report_panics();
        Ok(T::PLUGIN.call(&name, &arguments).map_err(failure)?.into_iter().map(content).collect())
    }

    fn on_event(event: String) -> Result<(), types::Failure> {
        report_panics();
        T::PLUGIN.handle(&event).map_err(failure)
    }
}

impl<S: IsService> lifecycle::exports::agentos::plugin::lifecycle::Guest for S {
    fn start() -> Result<(), types::Failure> {
        report_panics();
        S::STATE.set(Some(<S as Service>::start().map_err(failure)?));
        Ok(())
    }

    fn stop() {
        S::STATE.take().into_iter().for_each(Service::stop);
    }

    fn health() -> Result<(), types::Failure> {
        with_state(|state: &mut S| Service::health(state)).map_err(failure)
    }
}

impl<W: IsWorker> worker::exports::agentos::plugin::worker::Guest for W {
    fn work(task: String) -> Result<String, types::Failure> {
        report_panics();
        parallel::work::<W>(&task).map_err(failure)
    }
}

/// The host shows the end of stderr with a trap. The standard hook would end it with advice about
/// `RUST_BACKTRACE`, which does nothing in a sandbox.
fn report_panics() {
    panic::set_hook(Box::new(|panic| {
        let location =
            panic.location().map(|location| format!(" at {location}")).unwrap_or_default();
        let report =
            format!("panicked{location}: {}", panic.payload_as_str().unwrap_or("no message"));
        eprintln!("{report}");
    }));
}

fn content(content: Content) -> types::Content {
    match content {
        Content::Text(text) => types::Content::Text(text),
        Content::Data(json) => types::Content::Data(json),
        Content::Media(media) => {
            types::Content::Media(types::Media { mime_type: media.mime_type, bytes: media.bytes })
        }
    }
}

fn failure(error: Error) -> types::Failure {
    types::Failure { code: error.code().to_owned(), message: error.to_string() }
}
