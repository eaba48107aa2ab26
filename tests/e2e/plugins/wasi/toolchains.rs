//! Programs that other toolchains built.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;

use super::{Reference, install};
use crate::support::World;

const OWN_SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/peers");

fn peers() -> PathBuf {
    env::var_os("AGENTOS_TEST_PEERS")
        .expect("AGENTOS_TEST_PEERS is not set: run `make test-full`")
        .into()
}

fn go() -> Command {
    let mut go = Command::new(peers().join("tools/bin/go"));
    go.envs([
        ("GOOS", "wasip1"),
        ("GOARCH", "wasm"),
        ("GOTOOLCHAIN", "local"),
        ("GOPROXY", "off"),
        ("CGO_ENABLED", "0"),
    ]);
    go.env("GOCACHE", peers().join("go-cache"));
    go
}

/// Builds a file or a package, and installs it under its own name.
fn install_go(world: &World, source: &str) -> PathBuf {
    let wasm =
        world.folder.with_file_name(Path::new(source).file_stem().unwrap()).with_extension("wasm");
    assert!(go().args(["build", "-o"]).arg(&wasm).arg(source).status().unwrap().success());
    install(world, &wasm);
    wasm
}

#[test]
#[ignore = "needs Go: make test-full"]
fn go_program_built_for_preview_1_runs_as_a_tool() {
    let world =
        World::with_files(&["notes/", "notes/a.txt=one two three\n", "notes/id_rsa=secret words"]);
    install_go(&world, &format!("{OWN_SOURCES}/tally.go"));
    let result = world.call_tool("tally_run", json!({"args": ["notes"], "stdin": "four five"}));
    assert_eq!([result.text(), &world.read("tally.txt")], ["5 words\n"; 2]);
    world.call_tool("tally_run", json!({"args": ["absent"]})).fails("failed", "absent");
    world.run(&["undo"]).ok();
    assert!(!world.exists("tally.txt"));

    world.write("notes/a.txt", "word ".repeat(1_000_000));
    assert_eq!(world.call_tool("tally_run", json!({"args": ["notes"]})).text(), "1000000 words\n");
}

#[test]
#[ignore = "needs Go: make test-full"]
fn go_copy_is_right_at_a_hundred_sizes() {
    let world = World::new();
    install_go(&world, &format!("{OWN_SOURCES}/copy.go"));
    let mut random = fastrand::Rng::with_seed(1);
    // From 0 to 5 MB, and densest where the files are small.
    let files: Vec<Vec<u8>> = (0..100_u64)
        .map(|step| (0..step.pow(3) * 5_000_000 / 99_u64.pow(3)).map(|_| random.u8(..)).collect())
        .collect();
    for (index, bytes) in files.iter().enumerate() {
        world.write("from", bytes);
        world.call_tool("copy_run", json!({"args": ["from", "to"]})).text();
        assert!(
            fs::read(world.folder.join("to")).unwrap() == *bytes,
            "{index}: {} bytes",
            bytes.len()
        );
    }
    assert_eq!(fs::read_dir(&world.folder).unwrap().count(), 2);
}

/// Runs a program here and under wasmtime, in folders that are alike. Returns what it printed.
#[track_caller]
fn assert_same(worlds: &[World; 2], reference: &Reference, argv: &[&str], stdin: &str) -> String {
    let expected = reference.run(&worlds[1].folder, argv, stdin);
    let arguments = json!({"args": argv[1..], "stdin": stdin});
    let result = worlds[0].run_batch(&[(&format!("{}_run", argv[0]), arguments)]).remove(0);
    assert!(result.text() == expected, "{argv:?}: {:.300}", result.text());
    assert!(worlds[0].snapshot() == worlds[1].snapshot(), "{argv:?}");
    expected
}

#[test]
#[ignore = "needs Go: make test-full"]
fn gofmt_gives_what_it_gives_under_wasmtime() {
    let root = String::from_utf8(go().args(["env", "GOROOT"]).output().unwrap().stdout).unwrap();
    let large = fs::read_to_string(Path::new(root.trim()).join("src/net/http/server.go")).unwrap();
    let large = large.replace('\t', " ");
    let worlds = [(); 2].map(|()| World::with_files(&["src/", &format!("src/large.go={large}")]));
    let reference = Reference::new(&install_go(&worlds[0], "cmd/gofmt"));
    let small = assert_same(
        &worlds,
        &reference,
        &["gofmt"],
        "package main\nfunc  main( ){\nx:=1\n_=x\n}\n",
    );
    assert_eq!(small, "package main\n\nfunc main() {\n\tx := 1\n\t_ = x\n}\n");
    assert!(assert_same(&worlds, &reference, &["gofmt"], &large).contains("\n\treturn"));
    assert_eq!(
        assert_same(&worlds, &reference, &["gofmt", "-l", "-w", "src"], ""),
        "src/large.go\n"
    );
}

#[test]
#[ignore = "needs esbuild: make test-full"]
fn esbuild_gives_what_it_gives_under_wasmtime() {
    let packages = peers().join("clients/node_modules");
    let wasm = packages.join("@esbuild/wasi-preview1/esbuild.wasm");
    let worlds = [(); 2].map(|()| World::new());
    install(&worlds[0], &wasm);
    let reference = Reference::new(&wasm);
    let small = assert_same(
        &worlds,
        &reference,
        &["esbuild", "--loader=ts", "--minify"],
        "let a: number = 1 + 2",
    );
    assert_eq!(small, "let a=3;\n");
    let large = fs::read_to_string(packages.join("socket.io-client/dist/socket.io.js")).unwrap();
    assert!(assert_same(&worlds, &reference, &["esbuild", "--minify"], &large).len() > 10_000);
}
