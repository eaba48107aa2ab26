//! The plugin's own tests cover dates and clock changes, on a clock that they set.

mod agents;
mod commands;
mod extraction;
mod reminders;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{World, assert_contains, batch_of};

fn file(world: &World) -> PathBuf {
    world.home.join("plugins/tasks/data/tasks.md")
}

/// Writes the tasks file as a person would, in a home that has been used.
fn write_by_hand(world: &World, text: impl AsRef<[u8]>) {
    world.run(&["plugins", "list"]).ok();
    world.write(file(world), text);
}

#[track_caller]
fn call(world: &World, tool: &str, arguments: Value) -> String {
    world.call_tool(&format!("tasks_{tool}"), arguments).text().to_owned()
}

fn timers(world: &World) -> usize {
    let is_timer =
        |path: &PathBuf| path.file_name().unwrap().to_string_lossy().starts_with("timer");
    world.pending("tasks").into_iter().filter(is_timer).count()
}

#[test]
fn task_is_created_changed_completed_and_deleted() {
    let world = World::new();
    assert_eq!(call(&world, "create", json!({"title": "Tea"})), "Created task 1: \"Tea\"");
    call(&world, "update", json!({"id": 1, "title": "Green tea", "due": "25 Dec 2099 2pm"}));
    assert_contains(
        &call(&world, "list", json!({"when": "upcoming"})),
        "id 1: \"Green tea\", due Fri 25 Dec 2099 14:00\n",
    );
    world
        .call_tool("tasks_update", json!({"id": 1, "due": "03/04"}))
        .fails("invalid-arguments", "3 April or 4 March?");

    call(&world, "complete", json!({"id": 1}));
    assert_eq!((call(&world, "list", json!({})).as_str(), timers(&world)), ("No tasks.", 0));
    call(&world, "delete", json!({"id": 1}));
    world.call_tool("tasks_complete", json!({"id": 1})).fails("not-found", "there is no task 1");
    world.run(&["undo"]).ok();
    assert_contains(&call(&world, "list", json!({"when": "done"})), "Green tea");
}

#[test]
fn due_time_is_in_the_users_zone() {
    let world = World::new();
    let mut command = world.command(&["call", "tasks_create", "title=Tea", "due=1 Jan 2099 2pm"]);
    assert!(command.env("TZ", "Asia/Tokyo").output().unwrap().status.success());
    assert_contains(&call(&world, "list", json!({})), "1 Jan 2099 14:00 Asia/Tokyo");
}

#[test]
fn undoing_a_creation_takes_back_its_timer_but_not_its_id() {
    let world = World::new();
    call(&world, "create", json!({"title": "Tea", "due": "tomorrow"}));
    assert_eq!(timers(&world), 1);
    world.run(&["undo"]).ok();
    assert_eq!((call(&world, "list", json!({})).as_str(), timers(&world)), ("No tasks.", 0));
    assert_eq!(call(&world, "create", json!({"title": "Cake"})), "Created task 2: \"Cake\"");
}

#[test]
fn eight_processes_that_each_create_25_tasks_leave_200() {
    let world = World::new();
    call(&world, "list", json!({}));
    let start = |process| {
        let create = |index| {
            ("tasks_create", json!({"title": format!("{process}-{index}"), "due": "tomorrow"}))
        };
        let mut running = world.spawn(&["batch", "-"]);
        running.send(batch_of(&(0..25).map(create).collect::<Vec<_>>()));
        running.close_input();
        running
    };
    for running in (0..8).map(start).collect::<Vec<_>>() {
        running.finish().ok();
    }
    let text = world.read(file(&world));
    let distinct = |start| {
        text.lines()
            .filter(|line| line.starts_with(start))
            .collect::<std::collections::BTreeSet<_>>()
            .len()
    };
    assert_eq!(
        [text.matches("- [ ] ").count(), distinct("- [ ] "), distinct("  - id: ")],
        [200; 3]
    );
}

#[test]
fn damaged_file_is_reported_by_each_tool_and_never_overwritten() {
    let world = World::new();
    let damaged = "- [ ] Tea\n  - id: 1\n  - deu: friday\n";
    write_by_hand(&world, damaged);
    let results = world.run_batch(&[
        ("tasks_create", json!({"title": "Cake"})),
        ("tasks_list", json!({})),
        ("tasks_update", json!({"id": 1, "title": "Cake"})),
        ("tasks_complete", json!({"id": 1})),
        ("tasks_delete", json!({"id": 1})),
        ("tasks_run", json!({"id": 1})),
    ]);
    for result in results {
        result.fails("failed", "plugins/tasks/data/tasks.md, line 3: there is no field `deu`");
    }
    assert_eq!(world.read(file(&world)), damaged);
}
