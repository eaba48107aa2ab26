//! What is left when a plugin is removed, replaced or granted less.

use std::fs;

use agentos_home::Home;
use agentos_registry::{Installation, Registry};
use serde_json::json;

use super::inspect;
use crate::support::{Web, World, assert_contains, batch_of, fixture, hosted};

/// `steady`, with a grant, data and a secret.
fn established() -> World {
    let world = World::new();
    world.install("steady", &["--allow-write", "."]);
    world.write(world.home.join("plugins/steady/data/notes"), "mine");
    let secret = json!({"plugin": "steady", "name": "KEY", "origin": "https://api.test", "value": "hunter2"});
    world.write(world.home.join("secrets"), json!([secret]).to_string());
    world
}

/// Whether it has the grant, the data and the secret.
fn holds(world: &World) -> [bool; 3] {
    let granted = inspect(world, "steady")["grants"] != json!({});
    let secrets = world.run(&["secrets", "list"]).ok().stdout;
    [granted, world.home.join("plugins/steady/data/notes").exists(), !secrets.is_empty()]
}

fn drop_in(world: &World) {
    fs::copy(fixture("steady"), world.home.join("plugins/steady.wasm")).unwrap();
}

#[test]
fn own_source_keeps_all_and_another_inherits_nothing_and_destroys_nothing() {
    let world = established();
    world.run(&["plugins", "install", fixture("steady").to_str().unwrap()]).fails("Add --replace");
    world.install("steady", &["--replace"]);
    assert_eq!(holds(&world), [true; 3]);

    fs::copy(fixture("steady"), world.folder.join("lookalike.wasm")).unwrap();
    let output = world.run(&["plugins", "install", "lookalike.wasm", "--replace"]).ok();
    assert_eq!(holds(&world), [false; 3]);
    world.run(&["plugins", "remove", "steady"]).ok();
    let aside = output.stderr.lines().find_map(|line| line.split_once("is now in ")).unwrap().1;
    assert_eq!(world.read(format!("{aside}/notes")), "mine");
}

#[test]
fn remove_keeps_data_for_the_same_source_unless_purged() {
    let world = established();
    world.run(&["plugins", "remove", "steady"]).ok();
    world.install("steady", &[]);
    assert_eq!(holds(&world), [false, true, false]);
    world.run(&["plugins", "remove", "steady", "--purge"]).ok();
    assert!(!world.home.join("plugins/steady").exists());
}

#[test]
fn dropped_file_inherits_nothing_however_the_plugin_before_it_went() {
    let departures: [fn(&World); 3] = [
        |world| drop(world.run(&["plugins", "remove", "steady"]).ok()),
        |world| fs::remove_file(world.home.join("plugins/steady/plugin.wasm")).unwrap(),
        |world| fs::remove_dir_all(world.home.join("plugins/steady")).unwrap(),
    ];
    for depart in departures {
        let world = established();
        depart(&world);
        drop_in(&world);
        assert_eq!(holds(&world), [false; 3]);
    }
}

#[test]
fn dropped_file_does_not_displace_an_installed_plugin() {
    let world = established();
    drop_in(&world);
    assert_contains(&world.run(&["plugins", "list"]).ok().stderr, "steady.wasm is ignored");
    assert_eq!(holds(&world), [true; 3]);
}

#[test]
fn plugin_with_a_broken_config_can_still_be_stopped() {
    for command in ["disable", "revoke", "remove"] {
        let world = established();
        world.write(world.home.join("plugins/steady/config.yaml"), "grants: [");
        world.run(&["plugins", "grant", "steady", "--allow-models"]).fails("config.yaml, line");
        world.run(&["plugins", command, "steady"]).ok();
        assert_eq!(world.read(world.home.join("plugins/steady/config.broken.yaml")), "grants: [");
        world.run(&["call", "steady_append", "path=a", "line=x", "millis=0"]).exits(1);
    }
}

#[test]
fn revoking_stops_the_calls_that_are_running_or_queued() {
    let world = World::new();
    let web = Web::start();
    world.install("gated", &["--allow-write", ".", "--allow-net", &web.host]);
    let append = ("gated_append", json!({"path": "a", "line": "x", "gate": web.url("/gate")}));
    let mut batch = world.spawn(&["batch", "-"]);
    batch.send(batch_of(&vec![append; 5]));
    batch.close_input();
    web.wait_for_request();
    world.run(&["plugins", "revoke", "gated"]).ok();
    web.open_gate();
    assert_eq!(batch.finish().exits(1).stderr.matches("gated lost a grant").count(), 5);
    assert!(!world.exists("a"));
}

#[test]
fn grant_that_is_revoked_while_an_install_waits_stays_revoked() {
    let world = established();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _inside = runtime.enter();
    let registry = Registry::open(
        &Home::open(&world.home, &hosted::shared_cache()).unwrap(),
        Default::default(),
        drop,
    )
    .unwrap();
    let source = fixture("steady").display().to_string();
    let candidate = registry
        .examine(&Installation { source, replace: true, ..Installation::default() })
        .unwrap();
    world.run(&["plugins", "revoke", "steady"]).ok();
    assert!(registry.install(&candidate).unwrap().config.grants.is_empty());
}
