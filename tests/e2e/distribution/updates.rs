//! Installing from a registry, and going on to later builds.

use std::fs;

use serde_json::{Value, json};

use super::{build_in_use, inspect, mock_registry::MockRegistry, publish, write_build};
use crate::support::{Pty, World, assert_contains, fixture};

fn installed(tag: &str) -> (World, MockRegistry) {
    let world = World::new();
    let registry = MockRegistry::start();
    publish(&world, &registry.address(tag), 0);
    world.run(&["plugins", "install", &registry.address(tag), "--allow-read", "."]).ok();
    (world, registry)
}

#[test]
fn update_shows_the_changes_waits_for_a_yes_and_gains_no_grant() {
    let (world, registry) = installed(":0.9.0");
    let wider = fixture("reach");
    for tag in [":0.10.0", ":1.0.0-rc.1"] {
        world.run(&["plugins", "publish", wider.to_str().unwrap(), &registry.address(tag)]).ok();
    }
    let outdated = world.run(&["plugins", "outdated", "--json"]).ok().json();
    assert_eq!(outdated[0]["available"]["tag"], "0.10.0");

    let shown = world.run(&["plugins", "update"]).fails("add --yes").stderr;
    assert_contains(&shown, "+ tool steady_fetch: external");
    assert_contains(&shown, "- tool steady_echo");
    assert_contains(&shown, "+ asks (not granted) to use your models");
    assert_eq!(build_in_use(&world), 0);

    world.run(&["plugins", "update", "--yes"]).ok();
    let updated = inspect(&world, "steady");
    assert_eq!((&updated["tag"], &updated["grants"]), (&json!("0.10.0"), &json!({"read": ["."]})));
    assert_eq!(world.run(&["plugins", "outdated", "--json"]).ok().stdout, "");
    world.run(&["plugins", "rollback", "steady"]).ok();
    assert_eq!(inspect(&world, "steady")["tag"], "0.9.0");
}

#[test]
fn moved_version_is_refused_until_its_digest_is_named_and_latest_is_followed() {
    let (world, registry) = installed(":1.0.0");
    let address = registry.address(":1.0.0");
    write_build(&world, "other.wasm", 1);
    world.run(&["plugins", "publish", "other.wasm", &address]).fails("already another build");
    let digest = publish(&world, &address, 1);
    world.run(&["plugins", "install", &address, "--replace"]).fails("the tag 1.0.0 has moved");
    world.run(&["plugins", "update", "--yes"]).fails("the tag 1.0.0 has moved");
    assert_eq!(build_in_use(&world), 0);
    world.run(&["plugins", "install", &format!("{address}@{digest}"), "--replace"]).ok();
    assert_eq!(build_in_use(&world), 1);

    let (world, registry) = installed(":latest");
    publish(&world, &registry.address(":latest"), 1);
    world.run(&["plugins", "update", "steady", "--yes"]).ok();
    assert_eq!(build_in_use(&world), 1);
}

#[test]
fn bad_artifact_is_refused_with_the_cause_and_the_installed_build_stays() {
    let (world, registry) = installed(":1.0.0");
    let digest = publish(&world, &registry.address(":2.0.0"), 1);
    let refused = |suffix: &str, cause| {
        world.run(&["plugins", "install", &registry.address(suffix), "--replace"]).fails(cause);
    };
    refused(":3.0.0", "Its tags are: 1.0.0, 2.0.0");
    registry.state().cuts_downloads = true;
    refused(":2.0.0", "the download of the layer was cut short");
    registry.state().cuts_downloads = false;

    let route = format!("manifests/{digest}");
    let manifest: Value = serde_json::from_slice(&registry.state().stored[&route]).unwrap();
    let layer = format!("blobs/{}", manifest["layers"][0]["digest"].as_str().unwrap());
    registry.state().stored.get_mut(&layer).unwrap()[100] ^= 1;
    refused(":2.0.0", "the layer has been changed");
    registry.state().stored.get_mut(&route).unwrap().push(b' ');
    refused(&format!("@{digest}"), "the manifest has been changed");

    for (key, value, cause) in [
        ("size", json!(1u64 << 40), "over the limit of 128 MiB"),
        ("mediaType", json!("text/plain"), "not a WebAssembly artifact"),
    ] {
        let mut manifest = manifest.clone();
        manifest["layers"][0][key] = value;
        let bytes = manifest.to_string().into_bytes();
        let digest = format!("sha256:{}", agentos_registry::Digest::of(&bytes));
        registry.state().stored.insert(format!("manifests/{digest}"), bytes);
        refused(&format!("@{digest}"), cause);
    }
    assert_eq!(build_in_use(&world), 0);
}

#[test]
fn next_version_of_a_file_keeps_grants_and_secrets_only_if_the_person_says_so() {
    for (answer, keeps) in [(Some("y\n"), true), (Some("n\n"), false), (None, true)] {
        let world = World::new();
        fs::copy(fixture("steady"), world.folder.join("tickets-0.1.0.wasm")).unwrap();
        write_build(&world, "tickets-0.1.1.wasm", 1);
        world.run(&["plugins", "install", "tickets-0.1.0.wasm", "--allow-write", "."]).ok();
        let secret = json!({"plugin": "steady", "name": "KEY", "origin": "https://api.test", "value": "hunter2"});
        world.write(world.home.join("secrets"), json!([secret]).to_string());
        let install = ["plugins", "install", "tickets-0.1.1.wasm"];
        if let Some(answer) = answer {
            let mut terminal =
                Pty::start(world.command(&[&install[..], &["--replace"]].concat()), "");
            terminal.wait_for("Keep its grants, settings, secrets and data? [y]es, [n]o: ");
            terminal.type_text(answer);
            if !keeps {
                terminal.wait_for("Install it?");
                terminal.type_text("y\n");
            }
            assert_eq!(terminal.finish(), Some(0));
        } else {
            world.run(&[&install[..], &["--update"]].concat()).ok();
        }
        assert_eq!(build_in_use(&world), 1);
        assert_eq!(inspect(&world, "steady")["grants"] == json!({"write": ["."]}), keeps);
        assert_eq!(world.run(&["secrets", "list"]).ok().stdout.contains("KEY"), keeps);
    }
}
