//! `@path`, and reading outside the working folder.

use std::os::unix::fs::symlink;

use agentos_mock_model::Reply;
use serde_json::json;

use crate::{
    models::images::picture,
    support::{Pty, World, assert_contains},
};

fn read(path: &str) -> Reply {
    Reply::call("files_read", json!({"path": path}))
}

#[test]
fn mentions_attach_text_folders_and_pictures_and_stay_in_the_thread() {
    let world = World::with_script(["One.", "Two."].map(Reply::text));
    world.write("notes", "Plant tulips");
    world.write("src/deep.rs", "");
    world.write("a b.png", picture(3, 2));
    let output = world
        .pipe(
            &["chat", "--model", "openai/mock"],
            "@notes and @src, with @\"a b.png\" for @nobody.txt\nMore\n",
        )
        .ok();
    assert_contains(&output.stderr, "@nobody.txt is no file here");
    for request in world.model.requests() {
        let said = request.texts("user")[0];
        assert_contains(said, "<file path=\"notes\">\nPlant tulips\n</file>");
        assert_contains(said, "deep.rs");
        assert_eq!(request.images().len(), 1);
    }
}

#[test]
fn hidden_file_is_not_attached_and_a_script_reaches_no_other_folder() {
    let world = World::new();
    world.write(".env", "KEY=1");
    world.write("../diary.txt", "Dear diary");
    world.pipe(&["chat"], "See @.env\n").fails("hidden pattern");
    world.pipe(&["chat", "--yes"], "See @../diary.txt\n").fails("--allow-read");
    world.run(&["run", "See", "--attach", ".env"]).fails("hidden pattern");
    assert_eq!(world.model.requests().len(), 0);

    world.model.extend([read("../diary.txt"), Reply::text("Refused.")]);
    world.run(&["run", "See", "--attach", "../diary.txt"]).exits(1);
    let request = &world.model.requests()[1];
    assert_contains(request.texts("user")[0], "Dear diary");
    assert_contains(request.results()[0], "may not read");
}

#[test]
fn read_outside_asks_and_each_answer_covers_what_it_says() {
    let world = World::with_script([
        read("../papers/a.txt"),
        read("link"),
        read("../papers/a.txt"),
        read("../papers/.env"),
        read("../papers/b.txt"),
        Reply::text("Done."),
        read("../papers/b.txt"),
        Reply::text("Again."),
    ]);
    for name in ["a.txt", "b.txt", ".env"] {
        world.write(format!("../papers/{name}"), format!("In {name}"));
    }
    symlink("../papers/b.txt", world.folder.join("link")).unwrap();
    let mut chat = Pty::start(world.command(&["chat"]), "Read\n");
    let mut answer = |about: &str, answer: &str| {
        chat.wait_for(&format!("papers/{about}, which is outside the working folder"));
        chat.wait_for("Allow it?");
        chat.type_text(answer);
    };
    answer("a.txt", "n\n");
    answer("b.txt", "y\n");
    answer("a.txt", "t\n/new\nRead\n");
    answer("b.txt", "a\n/exit\n");
    assert_eq!(chat.finish(), Some(0));

    let request = &world.model.requests()[5];
    let expected = ["did not approve", "In b.txt", "In a.txt", "hidden pattern", "In b.txt"];
    request.results().iter().zip(expected).for_each(|(result, text)| assert_contains(result, text));
    assert_contains(
        world.call_tool("files_read", json!({"path": "../papers/a.txt"})).text(),
        "In a.txt",
    );
    world.call_tool("files_list", json!({"path": ".."})).fails("denied", "--allow-read");
}

#[test]
fn no_answer_opens_what_an_agent_or_a_plugin_is_kept_from() {
    let world =
        World::with_script([read("../a.txt"), read("/proc/self/environ"), Reply::text("No.")]);
    world.write("../a.txt", "Private");
    world.define_agent("local", "instructions: Read.\ngrants: {read: [.]}\n");
    let flags = ["run", "Read", "--agent", "local", "--interactive", "--allow-read", ".."];
    assert!(!world.pipe(&flags, "y\ny\n").ok().stderr.contains("Allow it?"));
    assert_contains(world.model.requests()[1].results()[0], "The agent local is granted");

    let call = |path: &str| world.pipe(&["call", "files_read", path, "--interactive"], "y\n");
    assert_contains(&call("path=../a.txt").ok().stdout, "Private");
    call("path=/proc/self/environ").fails("may not read");
    world.run(&["call", "files_read", "path=../a.txt", "--yes"]).fails("--allow-read");
    world.run(&["plugins", "revoke", "files", "--allow-write", "."]).ok();
    call("path=../a.txt").fails("It is granted: nothing");
}
