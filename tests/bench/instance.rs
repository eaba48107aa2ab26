//! A fresh instance and one call, against the same on wasmtime's default set-up.

use std::{sync::Arc, time::Duration};

use agentos_overlay::{Overlay, PathRules, PathSet, Permissions, Quota};
use agentos_protocol::{limits::Limits, tool::text_of};
use agentos_sandbox::{
    CallContext, Digest, FileSystem, GuestExport, Mounts, NoCapabilities, SCRATCH, Sandbox,
};

use crate::{Finding, guest, medians, scratch, stock, timed};

const CALLS: u32 = 200;
const ARGUMENTS: &str = r#"{"text":"hello"}"#;

/// With its limits, its clock and an overlay, as every real call has.
fn sandbox(wasm: &[u8]) -> impl Fn() -> String {
    let folder = scratch("instance");
    let sandbox = Sandbox::new(&folder, Limits::default(), 5).unwrap();
    let program = sandbox.compile(wasm, Digest::of(wasm)).unwrap();
    let rules = Arc::new(PathRules::new(&[], &[], Vec::new()).unwrap());
    let mut rights =
        Permissions::new(rules, PathSet { read: vec![folder.clone()], write: Vec::new() }, false);
    rights.set_scratch(SCRATCH.into());
    let [data, cache, knowledge] = ["data", "cache", "knowledge"].map(|name| folder.join(name));
    let mounts = Mounts {
        has_tmp: false,
        host_paths: Vec::new(),
        folder: folder.clone(),
        data,
        cache,
        knowledge,
    };
    move || {
        let overlay = Overlay::new(rights.clone(), Quota::new(1 << 20, folder.clone()));
        let call = CallContext {
            files: Some(FileSystem { overlay, mounts: mounts.clone() }),
            host: Arc::new(NoCapabilities),
            cancellation: Default::default(),
            time: Duration::from_secs(30),
        };
        let outcome =
            program.instance().call(GuestExport::Tool { name: "echo", arguments: ARGUMENTS }, call);
        text_of(&outcome.result.unwrap())
    }
}

/// `wasm` has a tool `echo`.
pub(crate) fn compare(what: &str, wasm: &[u8], target: Option<f64>) -> Finding {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _inside = runtime.enter();
    let ours = sandbox(wasm);
    let theirs = stock::echo(wasm, ARGUMENTS.into());
    let each = |call: &dyn Fn() -> String| {
        timed(|| (0..CALLS).for_each(|_| assert_eq!(call(), "hello"))) / CALLS
    };
    let [ours, default] = medians(15, || [each(&ours), each(&theirs)]);
    Finding { what: what.into(), ours, baseline: ("wasmtime's default set-up", default), target }
}

pub(crate) fn measure() -> Vec<Finding> {
    vec![compare("A fresh instance and one call", &guest("steady"), Some(0.5))]
}
