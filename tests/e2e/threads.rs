//! Workspaces and threads.

use std::fs;

use serde_json::json;

use crate::support::{World, assert_contains};

#[test]
fn switch_is_remembered_and_each_workspace_has_its_own_threads() {
    let world = World::new();
    assert_eq!(world.run(&["workspace", "list"]).ok().stdout, "*  default\n");
    let id = world.run(&["thread", "create", "First steps"]).ok().stdout;
    world.run(&["workspace", "create", "novel"]).ok();
    world.run(&["workspace", "switch", "novel"]).ok();
    let expected = [
        json!({"name": "default", "folder": null, "current": false}),
        json!({"name": "novel", "folder": null, "current": true}),
    ];
    assert_eq!(world.run(&["workspace", "list", "--json"]).ok().json(), expected);
    assert_eq!(world.run(&["thread", "list"]).ok().stdout, "");
    world.run(&["thread", "show", id.trim()]).fails("workspace novel has no thread");
    world.run(&["workspace", "switch", "default"]).ok();
    assert_contains(&world.run(&["thread", "list"]).ok().stdout, "First steps");
}

#[test]
fn wrong_workspace_names_the_fix() {
    let world = World::new();
    world.run(&["workspace", "create", "novel"]).ok();
    world.run(&["workspace", "create", "novel"]).fails("already exists");
    world.run(&["workspace", "switch", "novle"]).fails("Did you mean novel?");
    world.run(&["workspace", "create", "../out"]).exits(2);
    world.run(&["workspace", "create", "lost", "--folder", "nowhere"]).fails("nowhere");
    world.run(&["workspace", "switch", "novel"]).ok();
    fs::remove_dir_all(world.home.join("workspaces/novel")).unwrap();
    world.run(&["thread", "list"]).fails("agentos workspace switch default");
    world.run(&["workspace", "switch", "default"]).ok();
}

#[test]
fn closed_pipe_is_no_error() {
    let world = World::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = world.command(&["workspace", "list"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn pinned_folder_is_the_working_folder_unless_another_is_named() {
    let world = World::new();
    world.write("note.txt", "here");
    world.write("novel/note.txt", "pinned");
    world.run(&["workspace", "create", "novel", "--folder", "novel"]).ok();
    world.run(&["workspace", "switch", "novel"]).ok();
    assert_eq!(world.run(&["call", "files_read", "path=note.txt"]).ok().stdout, "pinned");
    assert_eq!(world.run(&["call", "files_read", "path=note.txt", "-C", "."]).ok().stdout, "here");
    fs::remove_dir_all(world.folder.join("novel")).unwrap();
    world.run(&["call", "files_read", "path=note.txt"]).fails("Workspace novel pins it");
}

#[test]
fn damaged_thread_is_named_and_hides_no_other() {
    let world = World::new();
    world.run(&["thread", "create", "Whole"]).ok();
    world.write(world.home.join("workspaces/default/threads/broken.jsonl"), "{oops\n");
    assert_contains(&world.run(&["thread", "list"]).ok().stdout, "Whole");
    world.run(&["thread", "show", "broken"]).fails("broken.jsonl, line 1");
}

#[test]
fn switching_workspace_is_published() {
    let world = World::new();
    world.run(&["workspace", "create", "site"]).ok();
    world.run(&["workspace", "switch", "absent"]).fails("there is no workspace");
    world.run(&["workspace", "switch", "site"]).ok();
    let mut events = world.log_lines("events");
    events.retain(|event| event["topic"] == "cli.workspace_switched");
    let names: Vec<_> = events.iter().map(|event| &event["payload"]["workspace"]).collect();
    assert_eq!(names, ["site"]);
}
