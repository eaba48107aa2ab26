//! WASI as other people's programs use it. wasmtime's own implementation is the reference.

mod calls;
mod metadata;
mod toolchains;

use std::path::Path;

use serde_json::json;
use wasmtime::{Engine, Linker, Module, Store};
use wasmtime_wasi::{
    FsPerms, I32Exit, WasiCtx, p1,
    p2::pipe::{MemoryInputPipe, MemoryOutputPipe},
};

use crate::support::{Called, World, fixture, module_fixture};

/// Returns a world in which `syscalls_run` may write everywhere, for each form of the program.
fn worlds(entries: &[&str]) -> [World; 2] {
    [module_fixture("syscalls"), fixture("syscalls")].map(|wasm| {
        let world = World::with_files(entries);
        install(&world, &wasm);
        world
    })
}

fn install(world: &World, wasm: &Path) {
    world.run(&["plugins", "install", wasm.to_str().unwrap(), "--allow-write", "."]).ok();
}

/// Makes the calls in `script`, which `;` separates.
fn run(world: &World, script: &str) -> Called {
    let lines: Vec<_> = script.split(';').map(str::trim).collect();
    world.call_tool("syscalls_run", json!({"stdin": lines.join("\n")}))
}

/// Each line is a call, ` -> ` and its answer.
#[track_caller]
fn assert_answers(world: &World, expected: &str) {
    let lines: Vec<_> = expected.split(';').map(str::trim).collect();
    let script: Vec<_> = lines.iter().map(|line| line.split(" -> ").next().unwrap()).collect();
    assert_eq!(run(world, &script.join(";")).text().lines().collect::<Vec<_>>(), lines);
}

/// A module under wasmtime's own WASI.
struct Reference(Module);

impl Reference {
    fn new(wasm: &Path) -> Self {
        Self(Module::new(&Engine::default(), std::fs::read(wasm).unwrap()).unwrap())
    }

    /// Returns the standard output of a run that succeeds, with `folder` as its root.
    fn run(&self, folder: &Path, argv: &[&str], stdin: &str) -> String {
        let stdout = MemoryOutputPipe::new(usize::MAX);
        let mut wasi = WasiCtx::builder();
        wasi.args(argv).stdin(MemoryInputPipe::new(stdin.to_owned())).stdout(stdout.clone());
        wasi.preopened_dir(folder, "/", FsPerms::ReadWrite).unwrap();
        let mut store = Store::new(self.0.engine(), wasi.build_p1());
        let mut linker = Linker::new(self.0.engine());
        p1::add_to_linker_sync(&mut linker, |wasi| wasi).unwrap();
        let instance = linker.instantiate(&mut store, &self.0).unwrap();
        let start = instance.get_typed_func::<(), ()>(&mut store, "_start").unwrap();
        if let Err(error) = start.call(&mut store, ()) {
            assert!(matches!(error.downcast_ref(), Some(I32Exit(0))), "{error:?}");
        }
        String::from_utf8(stdout.contents().into()).unwrap()
    }
}
