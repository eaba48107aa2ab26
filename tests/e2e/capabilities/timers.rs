use serde_json::{Value, json};

use crate::support::{Web, World};

const HOUR: u64 = 3_600_000;
const RUNG: &str = r#"_host timer {"id":"tea"}"#;

fn act(world: &World, steps: Value) {
    world.call_tool("reach_act", json!({"steps": steps})).text();
}

/// The timer's handler asks the server for `path`, and then shows a notice.
fn with_alarm(web: &Web, path: &str) -> World {
    let world = World::new();
    let grants = json!({"timers": true, "publish": ["plugin.notice"], "net": [web.host]});
    let steps = json!([{"get": web.url(path)}, {"publish": ["plugin.notice", "ring"]}]);
    world.add_listener("reach", grants, steps);
    world
}

#[test]
fn timer_needs_its_grant() {
    let world = World::with_reach(&[]);
    let schedule = || world.call_tool("reach_act", json!({"steps": [{"schedule": ["tea", HOUR]}]}));
    schedule().fails("denied", "agentos plugins grant reach --allow-timers");
    assert_eq!(world.pending("reach").len(), 0);
    world.grant("reach", &["--allow-timers"]);
    schedule().text();
    assert_eq!(world.pending("reach").len(), 1);
}

#[test]
fn undo_takes_back_setting_a_timer_and_cancelling_it() {
    let world = World::with_reach(&["--allow-timers"]);
    act(&world, json!([{"schedule": ["tea", HOUR]}]));
    let timer = world.pending("reach").remove(0);
    let set = world.read(&timer);
    act(&world, json!([{"cancel": "tea"}]));
    assert!(!world.exists(&timer));

    world.run(&["undo"]).ok();
    assert_eq!(world.read(&timer), set);
    world.run(&["undo"]).ok();
    assert!(!world.exists(&timer));
}

#[test]
fn timer_that_fell_due_while_nothing_ran_fires_once() {
    let web = Web::start();
    let world = with_alarm(&web, "/");
    act(&world, json!([{"schedule": ["tea", 0]}, {"schedule": ["moved", 0]}]));
    act(&world, json!([{"schedule": ["moved", HOUR]}]));
    assert_eq!(web.requests().len(), 0, "a one-shot command fires no timer");

    let mut chat = world.idle_chat();
    chat.wait_for("reach: ring");
    chat.finish().ok();
    world.idle_chat().finish().ok();
    assert_eq!((world.heard("reach"), world.pending("reach").len()), (vec![RUNG.into()], 1));
}

#[test]
fn timer_lands_once_with_three_processes_and_its_first_handler_killed() {
    let web = Web::start();
    let world = with_alarm(&web, "/hang-once");
    let doomed = world.idle_chat();
    act(&world, json!([{"schedule": ["tea", 0]}]));
    web.wait_for_request();
    let mut survivors = [world.idle_chat(), world.idle_chat()];
    doomed.kill();

    survivors.iter_mut().for_each(|chat| chat.wait_for("reach: ring"));
    for chat in survivors {
        assert_eq!(chat.finish().ok().stderr.matches("reach: ring").count(), 1);
    }
    assert_eq!((world.heard("reach"), world.pending("reach")), (vec![RUNG.into()], vec![]));
    assert_eq!(web.requests().len(), 2);
}

#[test]
fn timer_whose_handler_fails_is_tried_again() {
    let web = Web::start();
    let world = with_alarm(&web, "/");
    world.run(&["plugins", "revoke", "reach", "--allow-net", &web.host]).ok();
    act(&world, json!([{"schedule": ["tea", 0]}]));

    let mut chat = world.idle_chat();
    chat.wait_for("reach could not handle timer");
    world.grant("reach", &["--allow-net", &web.host]);
    chat.wait_for("reach: ring");
    assert_eq!(world.heard("reach"), [RUNG]);
}
