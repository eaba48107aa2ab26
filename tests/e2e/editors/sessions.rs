//! Sessions as threads, and how turns and the process end.

use std::fs;

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::{
    client::{Editor, texts},
    write,
};
use crate::support::{World, assert_contains};

#[test]
fn sessions_and_the_command_line_share_threads() {
    let replies = [write("a.txt", "a\n"), Reply::text("One."), Reply::text("Two.")];
    let world = World::with_script(replies);
    let session = world.run(&["run", "First", "--json"]).ok().json()[0]["thread"].clone();
    let mut editor = Editor::start(&world);
    let mut list =
        |cwd| editor.call("session/list", json!({"cwd": cwd})).result()["sessions"].clone();
    assert_eq!(list(world.folder.parent().unwrap()), json!([]));
    let listed = list(&world.folder);
    assert_eq!([&listed[0]["sessionId"], &listed[0]["title"]], [&session, &json!("First")]);

    let loaded = editor.load(&session, &world.folder);
    assert_eq!(loaded.of_kind("user_message_chunk")[0]["content"]["text"], "First");
    assert_contains(&texts(&loaded.calls()[0]), "+++ b/a.txt\n@@ -0,0 +1 @@\n+a\n");
    assert_eq!(loaded.text(), "One.");
    assert_eq!(editor.prompt(&session, "Second").text(), "Two.");

    world.model.extend([Reply::text("Three.")]);
    world.run(&["run", "Third", "--thread", session.as_str().unwrap()]).ok();
    assert_contains(&world.model.requests()[3].texts("assistant").concat(), "One.Two.");
    assert_contains(&editor.prompt(&session, "/compact").text(), "A summary.");

    editor.open(&world.folder);
    editor.agent.finish().ok();
    assert_eq!(world.run(&["thread", "list", "--json"]).ok().json().len(), 1);
}

#[test]
fn one_session_works_in_its_own_folder_while_another_waits_and_is_cancelled() {
    let replies = [Reply::text("Thinking").then_hang(), write("b.txt", "b"), Reply::text("Done.")];
    let world = World::with_script(replies);
    let elsewhere = world.folder.with_file_name("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    let mut editor = Editor::start(&world);
    let slow = editor.open(&world.folder);
    let quick = editor.open(&elsewhere);
    let waiting = editor.begin(&slow, "Take your time");
    editor.next(|it| it["params"]["update"]["sessionUpdate"] == "agent_message_chunk");
    assert_contains(editor.prompt(&slow, "And this").error(), "still answering");
    assert_contains(editor.set_mode(&slow, "dry-run").error(), "during a turn");
    assert_eq!(editor.prompt(&quick, "Write it").result()["stopReason"], "end_turn");
    assert_eq!([world.exists("b.txt"), world.exists(elsewhere.join("b.txt"))], [false, true]);

    world.model.extend([Reply::text("Back.")]);
    editor.cancel(&slow);
    let next = editor.begin(&slow, "Again");
    assert_eq!(editor.reply(waiting).result()["stopReason"], "cancelled");
    assert_eq!(editor.reply(next).text(), "Back.");
}

/// Returns an editor with a question open, its session, the prompt's id and the question.
fn asked(world: &World) -> (Editor, Value, u64, Value) {
    world.model.extend([write("a.txt", "a")]);
    let mut editor = Editor::start(world);
    let session = editor.open(&world.folder);
    editor.set_mode(&session, "review").result();
    let prompt = editor.begin(&session, "Write it");
    let question = editor.question();
    (editor, session, prompt, question)
}

#[test]
fn cancel_withdraws_the_question_and_a_late_yes_changes_nothing() {
    let world = World::new();
    let (mut editor, session, prompt, question) = asked(&world);
    editor.cancel(&session);
    let withdrawn = editor.next(|it| it["method"] == "$/cancel_request");
    assert_eq!(withdrawn["params"]["requestId"], question["id"]);
    editor.choose(&question, "once");
    let turn = editor.reply(prompt);
    assert_eq!([&turn.result()["stopReason"], &turn.calls()[0]["status"]], ["cancelled", "failed"]);

    let (mut editor, _, prompt, question) = asked(&world);
    editor.write(json!({"id": question["id"], "result": {"outcome": {"outcome": "cancelled"}}}));
    assert_eq!(editor.reply(prompt).result()["stopReason"], "cancelled");
    assert_eq!((world.exists("a.txt"), world.model.requests().len()), (false, 2));
}

#[test]
fn closed_input_or_a_signal_ends_the_turn_in_its_thread_and_then_the_process() {
    for is_signal in [false, true] {
        let world = World::new();
        let (mut editor, session, prompt, _) = asked(&world);
        if is_signal {
            editor.agent.interrupt();
        } else {
            editor.agent.close_input();
        }
        assert_eq!(editor.reply(prompt).result()["stopReason"], "cancelled");
        assert!(editor.agent.finish().ok().json().iter().all(|it| it["jsonrpc"] == "2.0"));
        assert!(!world.exists("a.txt"));
        let loaded = Editor::start(&world).load(&session, &world.folder);
        assert_eq!(loaded.text(), "```\ncancelled\n```");
        assert_eq!(loaded.calls()[0]["status"], "failed");
    }
}

#[test]
fn session_is_told_of_a_project_that_is_not_in_use() {
    let world = World::with_script([Reply::text("Hi."), Reply::text("Hi.")]);
    world.write("sub/agentos.yaml", "{}");
    let mut editor = Editor::start(&world);
    let folder = world.folder.join("sub");
    let session = editor.open(&folder);
    assert_contains(&editor.prompt(&session, "Hi").text(), "you have not accepted it");
    world.run(&["-C", "sub", "project", "accept", "--yes"]).ok();
    let session = editor.open(&folder);
    assert_contains(&editor.prompt(&session, "Hi").text(), "started agentos elsewhere");
}
