//! A plan's independent steps run at once, and land in order.

use serde_json::{Value, json};

use super::{plan, verdict};
use crate::support::{Web, World, assert_contains};

/// Returns a world whose plan starts with a step that no simulation gets past, so that each later
/// step runs only once.
fn planned(web: &Web, steps: &[(&str, Value)]) -> World {
    let world = World::with_reach(&["--allow-net", &web.host, "--allow-tool", "fetch"]);
    world.install("gated", &["--allow-write", ".", "--allow-net", &web.host]);
    world.define_agent("assistant", "instructions: Work.\ntools: [gated, reach_fetch]");
    let post = ("reach_fetch", json!({"url": web.url("/"), "method": "POST"}));
    world.model.extend([plan(&[&[post], steps].concat())]);
    world
}

fn append(web: &Web, gate: &str, path: &str, line: &str) -> (&'static str, Value) {
    ("gated_append", json!({"path": path, "line": line, "gate": web.url(gate)}))
}

#[test]
fn independent_steps_overlap_and_one_that_needs_a_result_or_a_file_waits() {
    let web = Web::start();
    let read = ("gated_read", json!({"path": "a", "gate": web.url("/")}));
    let [a, b, c] = ["a", "b", "c"].map(|name| append(&web, "/gate", name, name));
    let world = planned(&web, &[a, b, c, read, append(&web, "/", "d", "{{step5}}")]);
    world.model.extend([verdict(true, "Done.")]);
    let mut running = world.spawn(&["run", "Go", "--plan"]);
    running.close_input();
    // Steps that ran one by one would never all be at the gate.
    web.wait_for_requests(4);
    web.open_gate();
    running.finish().ok();
    assert_eq!(["a", "b", "c", "d"].map(|name| world.read(name)), ["a\n", "b\n", "c\n", "a\n\n"]);
    assert_eq!(world.latest_goal()["plans"][0]["results"].as_array().unwrap().len(), 6);
}

#[test]
fn step_that_ends_first_does_not_land_if_an_earlier_one_fails() {
    let web = Web::start();
    let failing = ("gated_read", json!({"path": "absent", "gate": web.url("/gate")}));
    let post = ("reach_fetch", json!({"url": web.url("/"), "method": "POST"}));
    let world = planned(
        &web,
        &[append(&web, "/", "before", "x"), failing, append(&web, "/", "after", "x"), post],
    );
    world.model.extend([plan(&[]), verdict(true, "Gave up.")]);
    let mut running = world.spawn(&["run", "Go", "--plan"]);
    running.close_input();
    web.wait_for_requests(4);
    web.open_gate();
    running.finish().ok();
    assert_eq!(
        (world.exists("before"), world.exists("after"), web.requests().len()),
        (true, false, 4)
    );
    let goal = world.latest_goal();
    let results = goal["plans"][0]["results"].as_array().unwrap();
    assert_eq!(Vec::from_iter(results.iter().map(|it| &it["ok"])), [true, true, false]);
    assert_contains(results[2]["error"]["message"].as_str().unwrap(), "No such file");
}
