//! An agent's `grants` narrow those of its plugins, and never add to them.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Web, World, assert_contains};

/// What an agent with these grants gets back for each call.
fn results(world: &World, grants: &str, calls: &[(&str, Value)]) -> Vec<String> {
    world.define_agent("narrow", &format!("instructions: Work.\ngrants: {grants}\n"));
    let reply = calls.iter().fold(Reply::text(""), |it, call| it.and_call(call.0, call.1.clone()));
    world.model.extend([reply, Reply::text("Done.")]);
    assert_eq!(world.run(&["run", "Go", "--agent", "narrow", "--yes"]).stdout, "Done.\n");
    world.model.requests().pop().unwrap().results().into_iter().map(String::from).collect()
}

fn denied(results: &[String]) -> Vec<bool> {
    results.iter().map(|result| result.starts_with("Error (denied)")).collect()
}

#[test]
fn folders_are_narrowed_and_never_widened() {
    let world = World::new();
    ["docs/a.txt", "private/b.txt", "../outside.txt"].iter().for_each(|it| world.write(it, "text"));
    std::os::unix::fs::symlink("../private/b.txt", world.folder.join("docs/link")).unwrap();
    let read = |path| ("files_read", json!({"path": path}));
    let write = |path| ("files_write", json!({"path": path, "content": "new"}));
    let calls = [
        read("docs/a.txt"),
        write("drafts/new.txt"),
        write("docs/a.txt"),
        read("private/b.txt"),
        read("docs/link"),
        read("../outside.txt"),
    ];
    let found = results(&world, "{read: [docs, ../outside.txt], write: [drafts]}", &calls);
    assert_eq!(denied(&found), [false, false, true, true, true, true], "{found:?}");
    assert_contains(
        &found[2],
        "The agent narrow is granted: drafts\n  To allow it, add it to `grants.write`",
    );
    assert_eq!([world.read("docs/a.txt"), world.read("drafts/new.txt")], ["text", "new"]);

    // The key with nothing under it grants nothing.
    assert_eq!(denied(&results(&world, "", &calls[..2])), [true, true]);
}

#[test]
fn hosts_and_commands_are_narrowed_whatever_is_approved() {
    let allowed = Web::start();
    let other = Web::start();
    let world = World::with_reach(&["--allow-net", &allowed.host, "--allow-net", &other.host]);
    world.grant("reach", &["--allow-command", "echo", "--allow-command", "sh -c"]);
    let fetch = |url| ("reach_fetch", json!({"url": url}));
    let calls = [
        fetch(allowed.url("/")),
        ("reach_run", json!({"argv": ["echo", "hello"]})),
        fetch(other.url("/")),
        fetch(allowed.url(&format!("/redirect/302/{}", other.url("/")))),
        ("reach_run", json!({"argv": ["sh", "-c", ": > ran"]})),
        ("shell_run", json!({"command": "touch ran"})),
    ];
    let found =
        results(&world, &format!("{{net: ['{}'], commands: [echo]}}", allowed.host), &calls);
    assert_eq!(denied(&found), [false, false, true, true, true, true], "{found:?}");
    assert_contains(&found[4], "`grants.commands`");
    assert_eq!((other.requests().len(), world.exists("ran")), (0, false));
}

#[test]
fn agent_started_for_a_task_keeps_its_creators_grants() {
    let world = World::new();
    let task = json!({"title": "Write the report", "agent": "assistant"});
    results(&world, "{read: [.]}", &[("tasks_create", task)]);
    world.model.extend([super::write("report.txt", "x"), Reply::text("Refused.")]);
    world.run(&["call", "tasks_run", "id=1", "--yes"]).ok();
    assert_contains(world.model.requests()[3].results()[0], "The agent narrow is granted: nothing");
    assert!(!world.exists("report.txt"));
}
