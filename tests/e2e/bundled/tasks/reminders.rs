use std::{fs, time::SystemTime};

use serde_json::json;

use super::{call, file, timers, write_by_hand};
use crate::support::{World, assert_contains};

const MISSED: &str = "# Mine\n- [ ] Tea\n  - due: 2020-01-01 09:00\n";
/// The name of this machine's zone follows.
const LATE: &str = "tasks: Reminder (late, was due Wed 1 Jan 2020 09:00 ";

#[test]
fn reminder_that_fell_due_while_nothing_ran_fires_once_and_listing_changes_nothing() {
    let world = World::new();
    let text = format!("{MISSED}- [ ] Pills\n  - due: 2020-01-01 09:00\n  - repeat: daily\n");
    write_by_hand(&world, &text);
    assert_contains(&call(&world, "list", json!({"when": "overdue"})), "id 1: \"Tea\"");
    assert_eq!((world.read(file(&world)), timers(&world)), (text, 0));

    let mut chat = world.idle_chat();
    chat.wait_for("\"Pills\"");
    let said = chat.finish().ok().stderr;
    assert!(said.lines().any(|line| line.contains(LATE) && line.contains("\"Tea\"")), "{said}");

    let mut chat = world.idle_chat();
    let created = call(&world, "create", json!({"title": "Last", "due": "in 1 second"}));
    assert!(!created.contains("Warning"), "{created}");
    chat.wait_for("\"Last\"");
    chat.finish().ok();
    assert_eq!(world.run(&["inbox"]).ok().stdout.matches("Reminder").count(), 3);
    assert_contains(&world.read(file(&world)), "# Mine\n- [ ] Tea\n");
}

#[test]
fn setting_a_reminder_warns_when_nothing_runs() {
    let world = World::new();
    let created = call(&world, "create", json!({"title": "Tea", "repeat": "daily"}));
    assert_contains(&created, "nothing is running to fire it");
    let moved = call(&world, "update", json!({"id": 1, "due": "friday"}));
    assert_contains(&moved, "nothing is running to fire it");
}

#[test]
fn timer_of_a_task_that_was_moved_by_hand_fires_nothing() {
    let world = World::new();
    call(&world, "create", json!({"title": "Tea", "due": "2020-01-01 09:00"}));
    let moved = world.read(file(&world)).replace("2020-01-01", "2099-01-01");
    write_by_hand(&world, &moved);
    world.run(&["plugins", "emit", "tasks", "timer", r#"{"id": "due"}"#]).ok();
    assert_eq!((world.run(&["inbox"]).ok().stdout.as_str(), world.read(file(&world))), ("", moved));
}

#[test]
fn tomorrow_in_the_file_counts_from_when_it_was_saved() {
    let world = World::new();
    write_by_hand(&world, "- [ ] Tea\n  - due: tomorrow\n");
    let saved = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1_577_880_000);
    fs::File::open(file(&world)).unwrap().set_modified(saved).unwrap();
    assert_contains(&call(&world, "list", json!({})), "due Thu 2 Jan 2020 09:00");
}

#[test]
fn reminder_outlives_the_folder_where_it_was_set() {
    let world = World::with_files(&["gone/"]);
    world.run(&["-C", "gone", "call", "tasks_create", "title=Tea", "due=2020-01-01 09:00"]).ok();
    fs::remove_dir_all(world.folder.join("gone")).unwrap();
    world.idle_chat().wait_for(LATE);
}

#[test]
fn reminder_waits_for_a_damaged_file_to_be_mended() {
    let world = World::new();
    call(&world, "create", json!({"title": "Tea", "due": "2020-01-01 09:00"}));
    let whole = world.read(file(&world));
    let damaged = format!("{whole}<<<<<<< HEAD\n");
    write_by_hand(&world, &damaged);
    let mut chat = world.idle_chat();
    chat.wait_for("A reminder is held up by plugins/tasks/data/tasks.md, line 8");
    assert_eq!(world.read(file(&world)), damaged);

    write_by_hand(&world, whole);
    chat.wait_for(LATE);
    let shown = chat.finish().ok().stderr;
    assert!(shown.matches("line 8").count() <= 2 && !shown.contains("could not handle"), "{shown}");
}
