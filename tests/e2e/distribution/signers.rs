//! Once a plugin has a signer, no path leads around it. `peers` has cosign's own signatures.

use std::fs;

use agentos_protocol::plugin_management::InstallPlugin;
use agentos_registry::Digest;
use agentos_runtime::ServiceLevel;
use serde_json::{Value, json};

use super::{build_in_use, mock_registry::MockRegistry, publish, write_build};
use crate::support::{Hosted, World, assert_contains, hosted};

const SIGNER: &str = "steady must be signed by ann@example.com";

/// Build 1 is in use and counts as verified. Build 0 came before the signer.
fn with_signer(registry: &MockRegistry) -> World {
    let world = World::new();
    for number in [0, 1] {
        let address = registry.address(&format!(":1.0.{number}"));
        publish(&world, &address, number);
        world.run(&["plugins", "install", &address, "--replace"]).ok();
    }
    let folder = world.home.join("plugins/steady");
    let signer = json!({"identity": "ann@example.com", "issuer": "https://id.example.com"});
    let config = format!("{}signer: {signer}\n", world.read(folder.join("config.yaml")));
    world.write(folder.join("config.yaml"), config);
    world.run(&["call", "steady_about"]).fails(SIGNER);
    let mut pins: Value = serde_json::from_str(&world.read(folder.join("pins.json"))).unwrap();
    pins[0]["signer"] = signer;
    world.write(folder.join("pins.json"), pins.to_string());
    world
}

#[test]
fn unsigned_build_is_refused_on_every_path() {
    let registry = MockRegistry::start();
    let world = with_signer(&registry);
    write_build(&world, "unsigned.wasm", 2);
    let unsigned = fs::read(world.folder.join("unsigned.wasm")).unwrap();
    for flag in ["--replace", "--update"] {
        world.run(&["plugins", "install", "unsigned.wasm", flag]).fails(SIGNER);
    }
    publish(&world, &registry.address(":1.0.2"), 2);
    world.run(&["plugins", "update", "--yes"]).fails("it has no signature");
    world.run(&["plugins", "rollback", "steady"]).fails(SIGNER);

    let sha256 = Digest::of(&unsigned);
    let options =
        json!({"source": "steady.wasm", "sha256": sha256, "replace": true, "update": true});
    let upload = InstallPlugin {
        options: serde_json::from_value(options).unwrap(),
        upload: Some(unsigned.clone()),
    };
    let server = Hosted::start(&world.home, &hosted::shared_cache(), ServiceLevel::Tools);
    assert_contains(&server.request(upload).unwrap_err().message, SIGNER);
    assert_eq!(build_in_use(&world), 1);

    let installed = world.home.join("plugins/steady/plugin.wasm");
    world.write(&installed, &unsigned);
    assert_contains(&world.run(&["plugins", "list"]).ok().stderr, SIGNER);
    assert_eq!(build_in_use(&world), 1);
    fs::remove_file(installed).unwrap();
    world.write(world.home.join("plugins/steady.wasm"), &unsigned);
    assert_eq!(build_in_use(&world), 1);
}

#[test]
fn signer_outlasts_a_mistake_in_the_config() {
    let world = with_signer(&MockRegistry::start());
    let config = world.home.join("plugins/steady/config.yaml");
    world.write(&config, world.read(&config) + "call_seconds: ten\n");
    world.run(&["plugins", "disable", "steady"]).ok();
    write_build(&world, "unsigned.wasm", 2);
    world.run(&["plugins", "install", "unsigned.wasm", "--replace"]).fails(SIGNER);
}

#[test]
fn signer_that_cannot_be_used_is_refused_before_any_request() {
    let world = World::new();
    let registry = MockRegistry::start();
    world.write("cosign.key", "-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----\nAAAA\n-----END ENCRYPTED SIGSTORE PRIVATE KEY-----\n");
    let install = ["plugins", "install", &registry.address(":1.0.0")];
    world.run(&[&install[..], &["--key", "cosign.key"]].concat()).fails("not a public key");
    world.run(&[&install[..], &["--certificate-identity", "ann@example.com"]].concat()).exits(2);
    assert_eq!(registry.state().requests, 0);
}
