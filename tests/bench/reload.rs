//! From a new `.wasm` on disk to the end of the first call on it, in a running host.

use std::{fs, time::Duration};

use agentos_runtime::ServiceLevel;
use serde_json::json;
use wasmtime::{Config, Engine, component::Component};

use crate::{
    Finding, guest, home_with_steady,
    hosted::{Hosted, with_marker},
    medians, scratch, timed,
};

const ALLOWANCE: Duration = Duration::from_millis(150);

pub(crate) fn measure() -> Vec<Finding> {
    let home = home_with_steady("reload-home");
    let host = Hosted::start(&home, &home.join("cache"), ServiceLevel::LongRunning);
    let folder = scratch("reload");
    // Interruption checks are part of the code that is compiled, so the baseline has them too.
    let engine = Engine::new(Config::new().epoch_interruption(true)).unwrap();
    let steady = guest("steady");
    // `files` has no marker, so a custom section carries one.
    let files = [&guest("files")[..], b"\0\x0d\x0cbuild-000000"].concat();
    let mut number = 0;
    let mut finding = |name: &str, wasm: &[u8], call| {
        let [ours, compile] = medians(7, || {
            number += 1;
            let build = with_marker(wasm, number);
            fs::write(home.join(format!("plugins/{name}/plugin.wasm")), &build).unwrap();
            let first_call = timed(|| {
                host.run(&folder, std::slice::from_ref(&call))[0].outcome.as_ref().unwrap().text()
            });
            assert!(
                fs::read(home.join(format!("plugins/{name}/builds/current.wasm"))).unwrap()
                    == build
            );
            [first_call, timed(|| Component::new(&engine, &build).unwrap())]
        });
        let what =
            format!("Reloading {name} ({} KiB), which compiles in {compile:.1?}", wasm.len() >> 10);
        Finding {
            what,
            ours,
            baseline: ("that plus 150 ms", compile + ALLOWANCE),
            target: Some(1.0),
        }
    };
    vec![
        finding("steady", &steady, ("steady_about", json!({}))),
        finding("files", &files, ("files_list", json!({"path": "."}))),
    ]
}
