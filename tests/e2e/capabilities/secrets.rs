use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::support::{Web, World, assert_contains, fixture};

const VALUE: &str = "open/sesame";

fn with_secret(name: &str, web: &Web) -> World {
    let world = World::with_reach(&["--allow-net", &web.host]);
    set(&world, name, web);
    world
}

fn set(world: &World, name: &str, web: &Web) {
    let arguments = ["secrets", "set", name, "--plugin", "reach", "--origin", &web.url("")];
    world.pipe(&arguments, format!("{VALUE}\n")).ok();
}

#[test]
fn secret_is_stored_privately_and_listed_without_its_value() {
    let web = Web::start();
    let world = with_secret("BEARER", &web);
    let mode = fs::metadata(world.home.join("secrets")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let listed = json!({"name": "BEARER", "plugin": "reach", "origin": web.url("")});
    assert_eq!(world.run(&["secrets", "list", "--json"]).ok().json(), [listed]);
}

#[test]
fn each_placement_reaches_the_server_and_never_the_guest() {
    let web = Web::start();
    let world = World::with_reach(&["--allow-net", &web.host]);
    for (name, place, sent) in [
        ("BEARER", "authorization: Bearer ", VALUE),
        ("HEADER", "x-key: ", VALUE),
        ("QUERY", "/?page=2&key=", "open%2Fsesame"),
        ("BASIC", "authorization: Basic ", "bWU6b3Blbi9zZXNhbWU="),
    ] {
        set(&world, name, &web);
        let arguments = json!({"url": web.url("/?page=2"), "reversed": true});
        let seen: String = world.call_tool("reach_fetch", arguments).text().chars().rev().collect();
        assert_contains(&web.requests().pop().unwrap(), &format!("{place}{sent}"));
        assert_contains(&seen, &format!("{place}[secret]"));
        world.run(&["secrets", "remove", name]).ok();
    }
}

#[test]
fn secret_is_not_sent_for_another_plugin() {
    let web = Web::start();
    let world = with_secret("BEARER", &web);
    world.install("reach", &["--name", "other", "--allow-net", &web.host]);
    world.call_tool("other_fetch", json!({"url": web.url("/")})).text();
    assert!(!web.requests()[0].contains("authorization"), "{:?}", web.requests());
}

#[test]
fn secret_does_not_follow_a_redirect_to_another_origin() {
    let web = Web::start();
    let other = Web::start();
    let world = with_secret("BEARER", &web);
    set(&world, "HEADER", &web);
    set(&world, "QUERY", &web);
    world.grant("reach", &["--allow-net", &other.host]);
    let url = web.url(&format!("/redirect/307/{}", other.url("/end")));
    world.call_tool("reach_fetch", json!({"url": url})).text();
    assert_eq!(web.requests()[0].matches("sesame").count(), 3);
    assert_eq!(other.requests()[0].matches("sesame").count(), 0, "{:?}", other.requests());
}

#[test]
fn secret_is_masked_in_results_logs_events_and_the_audit_trail() {
    let world = with_secret("BEARER", &Web::start());
    world.grant("reach", &["--allow-publish", "plugin.a", "--allow-subscribe", "plugin.a"]);
    world.grant("reach", &["--allow-command", "echo", "--allow-tool", "run"]);

    let steps = json!({"steps": [{"log": VALUE}, {"publish": ["plugin.a", {VALUE: VALUE}]}]});
    let logged = world.run(&["call", "reach_act", &steps.to_string()]).ok();
    assert_contains(&logged.stderr, "reach_act warn: [secret]");
    assert_eq!(world.heard("reach"), [r#"reach plugin.a {"[secret]":"[secret]"}"#]);
    let run = |argv| world.call_tool("reach_run", json!({"argv": argv}));
    assert_eq!(run(["echo", VALUE]).text(), "0 [secret]\n");
    run(["absent", VALUE]).fails("denied", "may not run `absent [secret]`");
    world.write("key.txt", VALUE);
    assert_contains(world.call_tool("files_read", json!({"path": "key.txt"})).text(), "[secret]");

    let log = |name| Value::from(world.log_lines(name)).to_string();
    for record in [log("audit"), log("events"), world.run(&["history"]).ok().stdout] {
        assert!(record.contains("[secret]") && !record.contains(VALUE), "{record}");
    }
}

#[test]
fn missing_secret_names_the_command_that_sets_it() {
    const DECLARED: &[u8] = b"127.0.0.1:65535";
    let web = Web::start();
    let world = World::new();
    let mut build = fs::read(fixture("reach")).unwrap();
    let place = build.windows(DECLARED.len()).position(|bytes| bytes == DECLARED).unwrap();
    build[place..][..DECLARED.len()].copy_from_slice(web.host.as_bytes());
    world.write("reach.wasm", build);
    world.run(&["plugins", "install", "reach.wasm", "--allow-net", &web.host]).ok();

    let fetch = || world.call_tool("reach_fetch", json!({"url": web.url("/")}));
    fetch().fails("missing-secret", "agentos secrets set UNSET --plugin reach");
    assert_eq!(web.requests().len(), 0);
    world.pipe(&["secrets", "set", "UNSET", "--plugin", "reach"], VALUE).ok();
    assert_contains(fetch().text(), "authorization: Bearer [secret]");
    // No other run has this build, so it would only fill the shared cache.
    world.run(&["plugins", "remove", "reach"]).ok();
}
