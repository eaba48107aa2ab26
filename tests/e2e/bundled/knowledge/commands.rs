//! `agentos notes`.

use agentos_mock_model::Reply;
use serde_json::json;

use super::notes;
use crate::support::{World, assert_contains};

#[test]
fn note_is_added_found_changed_forgotten_and_brought_back() {
    let world = World::new();
    let run = |arguments: &[&str]| world.run(&[&["notes"], arguments].concat());
    assert_contains(&run(&[]).ok().stderr, "agentos notes add");
    let added = run(&["add", "Allergic", "to", "peanuts"]).ok();
    assert_eq!([added.stdout, added.stderr], ["Remembered in facts.md: Allergic to peanuts\n", ""]);
    run(&["add", "No emoji", "--kind", "preference"]).ok();
    assert_eq!(run(&["search", "nut"]).ok().stdout, "facts.md (Facts): Allergic to peanuts\n");
    assert_eq!(
        run(&["list", "--kind", "preference", "--json"]).ok().json(),
        [json!({"path": "preferences.md", "heading": "Preferences", "text": "No emoji"})]
    );
    run(&["edit", "peanuts", "Allergic to cats"]).ok();
    assert_eq!(
        run(&["forget", "cats", "--json"]).ok().json(),
        [json!({"path": "facts.md", "text": "Allergic to cats"})]
    );
    run(&["forget", "cats"]).fails("no entry has the words");
    world.run(&["undo"]).ok();
    assert_eq!(run(&[]).ok().stdout.lines().count(), 2);
}

#[test]
fn list_has_every_note_and_no_escape_reaches_the_terminal() {
    let world = World::new();
    let entries: String = (0..900).map(|it| format!("- kiwi {it} \x1b[2J\n")).collect();
    world.write(notes(&world, "mine.md"), entries);
    let listed = world.run(&["notes", "list"]).ok().stdout;
    assert_eq!(listed.lines().count(), 900);
    assert!(listed.ends_with("mine.md: kiwi 899 \\x1b[2J\n"), "{listed}");
    let found = world.run(&["notes", "search", "kiw", "--limit", "25"]).ok();
    assert_eq!(found.stdout.lines().count(), 25);
    assert_contains(&found.stderr, "--limit");
}

#[test]
fn agents_new_task_and_note_show_as_sentences() {
    let calls =
        Reply::call("tasks_create", json!({"title": "Pay rent", "due": "2090-01-02 10:00"}))
            .and_call("knowledge_remember", json!({"text": "Rent is 900"}));
    let world = World::with_script([calls, Reply::text("Done.")]);
    let shown = world.run(&["run", "Go"]).ok().stderr;
    assert_contains(&shown, "\n  Added task 1: Pay rent, due Mon 2 Jan 2090 10:00\n");
    assert_contains(&shown, "\n  Remembered in facts.md: Rent is 900\n");
    assert!(!shown.contains("@@") && !shown.contains("timer"), "{shown}");
    assert_eq!(world.run(&["call", "tasks_create", "title=Sweep"]).ok().stderr, "");
}
