//! `agentos chat`, driven a line at a time.

mod attaching;
mod rewinding;
mod terminal;
mod thread_commands;

use agentos_mock_model::Reply;
use serde_json::json;

use crate::support::{Running, World, assert_contains};

fn write(content: &str) -> Reply {
    Reply::call("files_write", json!({"path": "a.txt", "content": content}))
}

#[test]
fn chat_remembers_until_a_new_thread_and_ends_at_exit() {
    let world = World::with_script(["One.", "Two.", "Three."].map(Reply::text));
    let input = "first\r\n\nsecond\n/new\n/model openai/mock\nthird\n/exit\nunsent\n";
    let output = world.pipe(&["chat"], input).ok();
    assert_eq!(output.stdout, "[assistant] One.\n[assistant] Two.\n[assistant] Three.\n");
    assert_contains(&output.stderr, "assistant · ollama/mock");
    let requests = world.model.requests();
    assert_eq!(requests[1].texts("user"), ["first", "second"]);
    assert_eq!(requests[2].texts("user"), ["third"]);
    assert_eq!(requests[2].path, "/v1/chat/completions");
}

#[test]
fn slash_commands_cost_no_tokens_and_leave_no_thread() {
    let world = World::new();
    let output = world.pipe(&["chat"], "/help\n/nonsense\n/tools\n/history\n/diff\n");
    let output = output.fails("there is no command /nonsense");
    assert_contains(&output.stderr, "/undo [ID]");
    assert_contains(&output.stdout, "files_grep");
    assert_eq!(world.model.requests().len(), 0);
    assert_eq!(world.run(&["thread", "list"]).ok().stdout, "");
}

#[test]
fn ctrl_c_stops_the_streaming_turn_but_not_the_chat() {
    for model in ["ollama/mock", "openai/mock"] {
        let world = World::with_script([Reply::text("Once upon").then_hang(), Reply::text("Hi.")]);
        let mut chat = world.spawn(&["chat", "--model", model]);
        chat.send("Tell a story\n");
        chat.wait_for("Once upon");
        chat.interrupt();
        chat.wait_for("stopped");
        chat.send("Just say hi\n");
        assert_eq!(chat.finish().ok().stdout, "[assistant] Once upon\n[assistant] Hi.\n");
        let expected = ["Once upon\n\n[This reply was stopped.]"];
        assert_eq!(world.model.requests()[1].texts("assistant"), expected);
    }
}

#[test]
fn long_diff_is_brief_until_asked_for_and_undo_tells_the_model() {
    let lines: String = (1..=100).map(|number| format!("line {number}\n")).collect();
    let world = World::with_script([write(&lines), Reply::text("Written."), Reply::text("Gone.")]);
    let output = world.pipe(&["chat"], "Write it\n/diff\n/undo\nIs it there?\n").ok();
    assert_contains(&output.stderr, "more lines");
    assert!(!output.stderr.contains("+line 100"));
    assert_contains(&output.stdout, "+line 100\n");
    assert!(!world.exists("a.txt"));
    assert_contains(world.model.requests()[2].texts("user")[1], "deleted a.txt");
}

#[test]
fn dry_run_lasts_the_whole_chat() {
    let read = Reply::call("files_read", json!({"path": "a.txt"}));
    let world = World::with_script([write("draft\n"), Reply::text("1"), read, Reply::text("2")]);
    let output = world.pipe(&["chat", "--dry-run"], "Write\nRead\n").ok();
    assert!(output.stdout.ends_with("+draft\n"), "{output:?}");
    let last = world.model.requests().pop().unwrap();
    assert_eq!(last.texts("user"), ["Write", "Read"]);
    assert_contains(last.results()[1], "draft");
    assert!(!world.exists("a.txt"));
}

#[test]
fn answers_and_messages_share_one_input() {
    let world = World::with_script([write("x"), Reply::text("1"), Reply::text("2")]);
    world.pipe(&["chat", "--interactive"], "Write\ny\nThanks\n").ok();
    assert_eq!(world.read("a.txt"), "x");
    assert_eq!(world.model.requests()[2].texts("user"), ["Write", "Thanks"]);
}

#[test]
fn markdown_is_rendered_only_with_colour() {
    let world = World::with_script(vec![Reply::text("- a **bold** move"); 2]);
    for (no_colour, expected) in [
        ("", "\x1b[1m\x1b[36m[assistant]\x1b[0m • a \x1b[1mbold\x1b[0m move\n"),
        ("1", "[assistant] - a **bold** move\n"),
    ] {
        let mut command = world.command(&["chat"]);
        command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_colour);
        let mut chat = Running::start(command);
        chat.send("Go\n");
        assert_eq!(chat.finish().ok().stdout, expected);
    }
}
