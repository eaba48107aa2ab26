//! `!command` in a chat, and what a script learns of a confined command.

use agentos_mock_model::Reply;
use serde_json::json;

use super::network::tunnel;
use crate::support::{Running, Web, World, assert_contains};

#[test]
fn typed_command_is_confined_whatever_is_granted_and_the_model_sees_it() {
    let world = World::with_script(["One.", "Two.", "Three."].map(Reply::text));
    world.write("../diary.txt", "Dear diary");
    world.run(&["plugins", "grant", "shell", "--allow-command", "*"]).ok();
    let mut chat = Running::start(world.with_path(&["chat"]));
    chat.send("Hi\n!seq 100 | tee made; cat ../diary.txt\nWhy?\n!echo private\n/new\nFresh\n");
    let output = chat.finish().fails("ended with status 1");
    assert_contains(&output.stderr, "\n50\n");
    assert!(!output.stderr.contains("Dear diary") && world.exists("made"));
    let request = &world.model.requests()[1];
    assert_contains(request.texts("user")[1], "$ seq 100");
    assert_contains(request.texts("user")[1], "\n100\n");

    assert_eq!(world.model.requests()[2].texts("user"), ["Fresh"]);

    let thread = &world.run(&["thread", "search", "Why?", "--json"]).ok().json()[0]["id"];
    world.pipe(&["chat", "--thread", thread.as_str().unwrap()], "/rewind 1\n").ok();
    assert!(!world.exists("made"));
}

#[test]
fn host_that_nobody_could_allow_fails_the_run_though_the_command_ends_well() {
    let web = Web::start();
    let fetch = tunnel(&web.host) + "; true";
    let world = World::new();
    for (flags, status) in [(vec![], 1), (vec!["--allow-net", &web.host], 0)] {
        world
            .model
            .extend([Reply::call("shell_run", json!({"command": fetch})), Reply::text("Done.")]);
        let command = world.with_path(&[&["run", "Fetch", "--json"], &flags[..]].concat());
        let result = Running::start(command).finish().exits(status).json().remove(0);
        assert_eq!(result["calls"][0]["success"], true);
        assert_eq!(result["refusals"].as_array().unwrap().len(), status as usize);
    }
    assert_eq!(web.requests().len(), 1);
}
