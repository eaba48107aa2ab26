//! Sharing plugins: registries, signatures, updates and the project file.

mod logins;
mod mock_registry;
mod peers;
mod project;
mod signers;
mod updates;

use std::fs;

use serde_json::{Value, json};

use crate::support::{World, fixture, with_marker};

/// Writes a build of `steady` that answers with this number.
fn write_build(world: &World, file: &str, number: u32) {
    let wasm = fs::read(fixture("steady")).unwrap();
    world.write(file, with_marker(&wasm, number));
}

/// Publishes a build of `steady`, and returns its digest.
#[track_caller]
fn publish(world: &World, address: &str, number: u32) -> String {
    write_build(world, "../outgoing.wasm", number);
    let arguments = ["plugins", "publish", "../outgoing.wasm", address, "--replace", "--json"];
    world.run(&arguments).ok().json()[0]["digest"].as_str().unwrap().into()
}

/// Returns the number of the build of `steady` that answers.
#[track_caller]
fn build_in_use(world: &World) -> u32 {
    world.call_tool("steady_about", json!({})).text()["build-".len()..][..6].parse().unwrap()
}

#[track_caller]
fn inspect(world: &World, name: &str) -> Value {
    world.run(&["plugins", "inspect", name, "--json"]).ok().json().remove(0)
}
