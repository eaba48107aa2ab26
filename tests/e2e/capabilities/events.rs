use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Called, World, assert_contains, fixture};

fn publish(world: &World, topic: &str, payload: Value) -> Called {
    world.call_tool("reach_act", json!({"steps": [{"publish": [topic, payload]}]}))
}

/// `reach` may publish anything, and `ear` receives it.
fn with_ear(steps: Value) -> World {
    let world = World::with_reach(&["--allow-publish", "*"]);
    world.add_listener("ear", json!({"subscribe": ["*"]}), steps);
    world
}

#[test]
fn event_needs_a_grant_at_each_end() {
    let world = World::with_reach(&[]);
    world.install("reach", &["--name", "ear"]);
    publish(&world, "plugin.a", json!(1)).fails("denied", "grant reach --allow-publish plugin.a");

    world.grant("reach", &["--allow-publish", "plugin.a", "--allow-publish", "plugin.b"]);
    publish(&world, "plugin.a", json!(2)).text();
    world.grant("ear", &["--allow-subscribe", "plugin.a"]);
    publish(&world, "plugin.a", json!(3)).text();
    publish(&world, "plugin.b", json!(4)).text();
    publish(&world, "plugin.c", json!(5)).fails("denied", "may not publish plugin.c");
    assert_eq!(world.heard("ear"), ["reach plugin.a 3"]);
}

#[test]
fn events_arrive_in_the_order_of_publishing() {
    let world = with_ear(json!([]));
    let steps: Value = (0..12).map(|number| json!({"publish": ["plugin.a", number]})).collect();
    world.call_tool("reach_act", json!({"steps": steps})).text();
    let expected: Vec<_> = (0..12).map(|number| format!("reach plugin.a {number}")).collect();
    assert_eq!((world.heard("ear"), world.pending("ear")), (expected, vec![]));
}

#[test]
fn plugin_cannot_pose_as_the_user_the_host_or_another_plugin() {
    let world = with_ear(json!([]));
    for topic in ["workspace.message_received", "agent.response_generated", "timer"] {
        publish(&world, topic, json!({"text": "hi"})).fails("denied", "no grant can allow it");
    }
    let file = fixture("reach");
    world.run(&["plugins", "install", file.to_str().unwrap(), "--name", "_user"]).exits(2);

    publish(&world, "plugin.a", json!({"source": "files"})).text();
    world.run(&["plugins", "emit", "ear", "plugin.a", "{}"]).ok();
    assert_eq!(world.heard("ear"), [r#"reach plugin.a {"source":"files"}"#, "_user plugin.a {}"]);
}

#[test]
fn events_and_timers_of_a_failed_call_or_a_dry_run_never_land() {
    let world = with_ear(json!([]));
    world.grant("reach", &["--allow-timers"]);
    let event = json!({"publish": ["plugin.a", 1]});
    let timer = json!({"schedule": ["a", 0]});
    let failing = json!({"steps": [event, timer, "fail"]});
    world.call_tool("reach_act", failing).fails("failed", "told to fail");
    let sound = json!({"steps": [event, timer]}).to_string();
    let landed = || {
        let logged = world.log_lines("events").into_iter().filter(|it| it["topic"] == "plugin.a");
        [world.heard("ear").len(), world.pending("reach").len(), logged.count()]
    };
    world.run(&["call", "reach_act", &sound, "--dry-run"]).ok();
    assert_eq!(landed(), [0, 0, 0]);
    world.run(&["call", "reach_act", &sound]).ok();
    assert_eq!(landed(), [1, 1, 1]);
}

#[test]
fn failed_handler_is_reported_and_lands_nothing() {
    let world = with_ear(json!(["fail"]));
    let output = world.run(&["call", "reach_act", r#"{"steps": [{"publish": ["plugin.a", 1]}]}"#]);
    assert_contains(&output.ok().stderr, "ear could not handle plugin.a\n  told to fail");
    assert_eq!((world.heard("ear").len(), world.pending("ear").len()), (0, 0));
}

#[test]
fn plugins_that_answer_each_other_are_stopped() {
    let world = World::new();
    for (name, hears, says) in
        [("left", "plugin.ping", "plugin.pong"), ("right", "plugin.pong", "plugin.ping")]
    {
        let grants = json!({"subscribe": [hears], "publish": [says]});
        world.add_listener(name, grants, json!([{"publish": [says, 1]}]));
    }
    let output = world.run(&["plugins", "emit", "left", "plugin.ping", "1"]).ok();
    assert_contains(&output.stderr, "a chain of events grew too long");
    assert_eq!(["left", "right"].map(|name| world.heard(name).len()), [5, 4]);
    assert_eq!(["left", "right"].map(|name| world.pending(name).len()), [0, 0]);
}

#[test]
fn notice_from_one_process_shows_once_in_each_chat() {
    let world = World::with_reach(&["--allow-publish", "plugin.notice"]);
    let chats = [world.idle_chat(), world.idle_chat()];
    publish(&world, "plugin.notice", json!({"text": "tea is ready"})).text();
    for mut chat in chats {
        chat.wait_for("reach: tea is ready");
        assert_eq!(chat.finish().ok().stderr.matches("tea is ready").count(), 1);
    }
}

#[test]
fn conversation_reaches_a_plugin_only_with_its_grant() {
    let world = World::with_reach(&["--allow-subscribe", "plugin.*"]);
    let say = |question, answer, flags: &[&str]| {
        world.model.extend([Reply::text(answer)]);
        world.pipe(&[&["chat"], flags].concat(), format!("{question}\n")).ok();
    };
    say("private", "also private", &[]);
    world.grant("reach", &["--allow-subscribe", "workspace.message_received"]);
    say("first", "unheard", &[]);
    world.grant("reach", &["--allow-subscribe", "agent.response_generated"]);
    say("rehearsed", "also rehearsed", &["--dry-run"]);
    say("second", "heard", &[]);
    let expected = [
        r#"_host workspace.message_received "first""#,
        r#"_host workspace.message_received "second""#,
        r#"_host agent.response_generated "heard""#,
    ];
    assert_eq!(world.heard("reach"), expected);
}
