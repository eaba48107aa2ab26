//! A call's workers read what it could, and do nothing else.

use serde_json::json;

use crate::support::{Web, World};

fn world(web: &Web) -> World {
    let world = World::new();
    world.install("spread", &["--allow-write", ".", "--allow-net", &web.host]);
    world
}

#[test]
fn results_come_in_order_even_from_more_tasks_than_may_be_open() {
    let world = world(&Web::start());
    let names: Vec<_> = (0..600).map(|number| number.to_string()).collect();
    names.iter().for_each(|name| world.write(name, name));
    let tasks: Vec<_> = names.iter().map(|name| format!("read {name}")).collect();
    world.call_tool("spread_run", json!({"tasks": tasks})).text();
    assert_eq!(world.read("results.txt"), names.join(" "));
}

#[test]
fn worker_reads_what_its_call_has_staged_and_cannot_write_fetch_or_read_a_hidden_file() {
    let web = Web::start();
    let world = world(&web);
    world.write(".env", "key");
    world.write("../outside", "text");
    let get = format!("get {}", web.url("/"));
    let tasks = [
        "read staged.txt",
        "write new.txt",
        "write /.agentos/tmp/a",
        &get,
        "read .env",
        "read ../outside",
    ];
    world.call_tool("spread_run", json!({"tasks": tasks})).text();
    assert_eq!(world.read("results.txt"), "staged refused refused refused refused refused");
    assert_eq!((web.requests().len(), world.exists("new.txt")), (0, false));
}

#[test]
fn worker_that_crashes_or_never_ends_fails_its_call_and_nothing_lands() {
    let world = world(&Web::start());
    world.call_tool("spread_run", json!({"tasks": ["crash"]})).fails("trap", "no such task");
    world.configure("limits: {call_seconds: 1}");
    world.call_tool("spread_run", json!({"tasks": ["spin"]})).fails("timeout", "call_seconds");
    assert!(!world.exists("staged.txt"));
}

#[test]
fn call_runs_again_if_a_file_that_only_a_worker_read_has_changed() {
    let web = Web::start();
    let world = world(&web);
    world.write("input", "old");
    let arguments = json!({"tasks": ["read input"], "gate": web.url("/gate")});
    let running = world.spawn(&["call", "spread_run", &arguments.to_string()]);
    web.wait_for_request();
    world.write("input", "newer");
    web.open_gate();
    running.finish().ok();
    assert_eq!(world.read("results.txt"), "newer");
}
