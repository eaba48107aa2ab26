//! `agentos tasks`.

use super::write_by_hand;
use crate::support::{World, assert_contains};

#[test]
fn task_is_added_listed_changed_completed_found_and_deleted() {
    let world = World::new();
    let run = |arguments: &[&str]| world.run(&[&["tasks"], arguments].concat());
    let added = run(&["add", "Call", "the", "café", "--due", "2090-01-02 10:00"]).ok();
    assert_eq!(added.stdout, "Added task 1: Call the café, due Mon 2 Jan 2090 10:00\n");
    assert_contains(&added.stderr, "nothing is running to fire it");
    assert_eq!(run(&["add", "Sweep", "--json"]).ok().json()[0]["id"], 2);
    run(&["edit", "1", "--due", "none"]).ok();
    assert_eq!(run(&[]).ok().stdout, "1  open  Call the café\n2  open  Sweep\n");

    assert_eq!(run(&["done", "café"]).ok().stdout, "Completed task 1: Call the café\n");
    assert_eq!(run(&["search", "CAFE"]).ok().stdout, "1  done  Call the café\n");
    assert_eq!(run(&["delete", "2"]).ok().stdout, "Deleted task 2: Sweep\n");
    assert_contains(&run(&["list"]).ok().stderr, "no task is open");
    run(&["complete", "7"]).fails("7");
    run(&["add", "Sweep", "--due", "whenever"]).fails("whenever");
    run(&["list", "soon"]).exits(2);
}

#[test]
fn list_has_every_page() {
    let world = World::new();
    let tasks: String = (0..600).map(|it| format!("- [ ] Water plant number {it}\n")).collect();
    write_by_hand(&world, tasks);
    assert_eq!(world.run(&["tasks", "list", "--json"]).ok().json().len(), 600);
}
