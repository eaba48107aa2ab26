//! `/rewind`.

use agentos_mock_model::Reply;
use serde_json::json;

use crate::support::{World, assert_contains};

/// Returns a thread in which the messages One, Two and Three each wrote `a.txt` and a file of their own.
fn three_turns() -> (World, String) {
    let world = World::with_script(["One", "Two", "Three"].into_iter().flat_map(|word| {
        let shared = Reply::call("files_write", json!({"path": "a.txt", "content": word}));
        [shared.and_call("files_write", json!({"path": word, "content": word})), Reply::text(word)]
    }));
    let lines = world.pipe(&["chat", "--json"], "One\nTwo\nThree\n").ok().json();
    (world, lines[0]["thread"].as_str().unwrap().to_owned())
}

fn files(world: &World) -> (String, [bool; 3]) {
    (world.read("a.txt"), ["One", "Two", "Three"].map(|name| world.exists(name)))
}

#[test]
fn rewind_takes_back_messages_and_files_and_keeps_a_copy() {
    let (world, thread) = three_turns();
    world.write("mine.txt", "by hand");
    world.model.extend([Reply::text("Other.")]);
    world.pipe(&["chat", "--thread", &thread], "/rewind 2\nAnother\n").ok();
    assert_eq!(files(&world), ("One".into(), [true, false, false]));
    assert_eq!(world.read("mine.txt"), "by hand");
    assert_eq!(world.model.requests().pop().unwrap().texts("user"), ["One", "Another"]);
    let copies = world.run(&["thread", "search", "Three", "--json"]).ok().json();
    assert_eq!(Vec::from_iter(copies.iter().map(|it| &it["title"])), ["One (before a rewind)"]);
    world.pipe(&["chat", "--thread", &thread], "/rewind 3\n").fails("has no message 3");
    let deleted = world.run(&["thread", "delete", &thread, "--yes"]).ok();
    assert_contains(
        &deleted.stderr,
        &format!("thread delete {}", copies[0]["id"].as_str().unwrap()),
    );
}

#[test]
fn fork_changes_neither_the_files_nor_the_thread() {
    let (world, thread) = three_turns();
    let before = world.run(&["thread", "show", &thread, "--json"]).ok().stdout;
    world.model.extend([Reply::text("Other.")]);
    world.pipe(&["chat", "--thread", &thread], "/rewind 2 fork\nAnother\n").ok();
    assert_eq!(files(&world), ("Three".into(), [true; 3]));
    let request = world.model.requests().pop().unwrap();
    assert_eq!(
        request.texts("user"),
        ["One", "[Files may have been changed since the last message above.]\n\nAnother"]
    );
    assert_eq!(world.run(&["thread", "show", &thread, "--json"]).ok().stdout, before);
}

#[test]
fn undos_made_since_are_taken_back_too() {
    let (world, thread) = three_turns();
    world.pipe(&["chat", "--thread", &thread], "/undo\n/undo\n/rewind 3\n").ok();
    assert_eq!(files(&world), ("Two".into(), [true, true, false]));
}

#[test]
fn edit_that_is_in_the_way_leaves_the_thread_and_every_file_as_they_were() {
    let (world, thread) = three_turns();
    world.write("Two", "edited by hand");
    let before = world.snapshot();
    let output =
        world.pipe(&["chat", "--thread", &thread], "/rewind 1\n").fails("nothing was rewound");
    assert_contains(&output.stderr, "fork the thread");
    assert_eq!(world.snapshot(), before);
    assert_contains(&world.run(&["thread", "show", &thread]).ok().stdout, "[you] Three");

    world.write("Two", "Two");
    world.pipe(&["chat", "--thread", &thread], "/rewind 1\n").ok();
    assert!(!world.exists("a.txt") && !world.exists("One") && !world.exists("Three"));
}

#[test]
fn turn_with_no_record_of_its_changes_is_not_passed_off_as_rewound() {
    let (world, thread) = three_turns();
    let file = world.thread_file();
    let text = world.read(&file);
    let is_old =
        |line: &&str| !line.contains(r#""type":"changed""#) && !line.contains(r#""type":"usage""#);
    world.write(
        &file,
        text.lines().filter(is_old).map(|line| format!("{line}\n")).collect::<String>(),
    );
    world.pipe(&["chat", "--thread", &thread], "/rewind 2\n").fails("has no record of the files");
    assert_eq!(files(&world), ("Three".into(), [true; 3]));
}
