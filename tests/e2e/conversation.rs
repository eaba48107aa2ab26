//! `agentos run`: an agent at work on real files.

mod limits;
mod recovery;

use agentos_mock_model::Reply;
use serde_json::json;

use crate::support::{World, assert_contains};

pub(crate) const MODELS: [&str; 3] = ["ollama/mock", "openai/mock", "anthropic/mock"];

pub(crate) fn write(path: &str, content: &str) -> Reply {
    Reply::call("files_write", json!({"path": path, "content": content}))
}

fn read(path: &str) -> Reply {
    Reply::call("files_read", json!({"path": path}))
}

#[test]
fn agent_edits_files_and_one_undo_takes_the_turn_back() {
    for model in MODELS {
        let world = World::with_script([
            Reply::text("Looking first.")
                .and_call("files_read", json!({"path": "notes.txt"}))
                .and_call("files_read", json!({"path": "missing.txt"})),
            Reply::call("files_edit", json!({"path": "notes.txt", "old": "teh", "new": "the"})),
            write("log/done.txt", "one typo\n"),
            Reply::text("I fixed **one** typo."),
        ]);
        world.write("notes.txt", "teh plan\n");
        let output = world.run(&["run", "Fix the typos", "--model", model]).ok();

        assert_eq!(output.stdout, "I fixed **one** typo.\n");
        for shown in [model, "Looking first.", "✗ files_read path=missing.txt", "+the plan"] {
            assert_contains(&output.stderr, shown);
        }
        assert_eq!(world.read("notes.txt"), "the plan\n");
        let requests = world.model.requests();
        assert_eq!(requests[0].texts("user"), ["Fix the typos"]);
        assert_contains(requests[1].results()[0], "teh plan");
        assert_contains(requests[1].results()[1], "missing.txt");

        world.run(&["undo"]).ok();
        assert_eq!((world.read("notes.txt").as_str(), world.exists("log")), ("teh plan\n", false));
    }
}

#[test]
fn piped_input_goes_with_the_goal_or_is_the_goal() {
    let world = World::with_script([Reply::text("Fine."), Reply::text("Hello.")]);
    world.pipe(&["run", "Review this"], b"+caf\xe9\n").ok();
    world.pipe(&["run"], "Say hello\n").ok();
    let requests = world.model.requests();
    assert_eq!(requests[0].texts("user"), ["Review this\n\n<input>\n+caf\u{fffd}\n</input>"]);
    assert_eq!(requests[1].texts("user"), ["Say hello"]);
    world.pipe(&["run", "Review this"], b"\x89PNG\0\0").fails("standard input is binary");
    world.run(&["run"]).exits(2);
}

#[test]
fn continue_takes_this_folders_thread_with_its_agent_and_model() {
    let world = World::with_script(["Noted.", "Elsewhere.", "Ada."].map(Reply::text));
    world.run(&["run", "Hello", "--continue"]).fails("has no threads yet");
    world.define_agent("poet", "instructions: Rhyme.\n");
    world.write("other/file", "");
    world.run(&["run", "I am Ada", "--agent", "poet", "--model", "openai/mock"]).ok();
    world.run(&["run", "Unrelated", "-C", "other"]).ok();

    let mut line = world.run(&["run", "Who am I?", "--continue", "--json"]).ok().json().remove(0);
    let thread = line["thread"].take();
    let expected = json!({
        "ok": true, "thread": null, "agent": "poet", "model": "openai/mock", "text": "Ada.",
        "truncated": false, "usage": {"input_tokens": 10, "cached_tokens": 0, "output_tokens": 5},
        "calls": [], "refusals": [], "changes": [],
    });
    assert_eq!(line, expected);
    assert_eq!(world.model.requests()[2].texts("user"), ["I am Ada", "Who am I?"]);
    let shown = world.run(&["thread", "show", thread.as_str().unwrap()]).ok().stdout;
    assert_contains(&shown, "[you] Who am I?\n[poet] Ada.\n");
}

#[test]
fn agent_gets_its_own_settings_and_only_its_own_tools() {
    let world = World::with_script([write("a.txt", "x"), Reply::text("I cannot.")]);
    let yaml =
        "instructions: Only read.\nmodel: openai/mock\ntools: [files_read]\ntemperature: 0.5";
    world.define_agent("reader", yaml);
    world.run(&["run", "Write", "--agent", "reader"]).ok();
    let request = &world.model.requests()[0];
    assert_contains(request.texts("system")[0], "Only read.");
    assert_eq!((request.tools(), &request.body["temperature"]), (vec!["files_read"], &json!(0.5)));
    assert!(!world.exists("a.txt"));
}

#[test]
fn broken_or_missing_agent_is_named_and_leaves_no_thread() {
    let world = World::new();
    world.define_agent("typo", "instructions: Hello.\ntoosl: []\n");
    world
        .run(&["run", "Hi", "--agent", "typo"])
        .fails("typo.yaml, line 2: unknown key `toosl`\n  Did you mean `tools`?");
    world
        .run(&["run", "Hi", "--agent", "ghost"])
        .fails("The agents are: assistant, coordinator, researcher, typo");
    assert_eq!(world.run(&["thread", "list"]).ok().stdout, "");
}

#[test]
fn malformed_call_is_not_run_and_the_model_is_told() {
    for model in MODELS {
        let world = World::with_script([
            Reply::raw_call("files_write", r#"{"path": "bad.txt", "content": "cut o"#)
                .and_call("files_write", json!({"path": "good.txt", "content": "whole"})),
            Reply::text("Sorry."),
        ]);
        world.run(&["run", "Write", "--model", model]).ok();
        assert_contains(world.model.requests()[1].results()[0], "not a complete JSON object");
        assert_eq!((world.exists("bad.txt"), world.exists("good.txt")), (false, true));
    }
}

#[test]
fn dry_run_seems_real_to_the_model_until_the_next_real_turn() {
    let script =
        [write("a.txt", "draft\n"), read("a.txt"), Reply::text("Done."), Reply::text("Oh.")];
    let world = World::with_script(script);
    let output = world.run(&["run", "Write", "--dry-run"]).ok();
    assert!(
        output.stdout.starts_with("Done.\n") && output.stdout.ends_with("+draft\n"),
        "{output:?}"
    );
    assert!(!world.exists("a.txt"));
    world.run(&["run", "And now?", "--continue"]).ok();

    let requests = world.model.requests();
    assert_contains(requests[2].results()[1], "draft");
    assert!(!requests[2].body.to_string().contains("dry run"));
    assert_contains(requests[3].texts("user")[1], "was a dry run");
}

#[test]
fn interactive_commits_only_what_is_approved() {
    let script = [write("yes.txt", "1\n"), write("no.txt", "2\n"), write("silence.txt", "3\n")];
    let world = World::with_script(script.into_iter().chain([Reply::text("Done.")]));
    let output = world.pipe(&["run", "Write", "--interactive"], "y\nn\n").exits(1);
    assert_contains(&output.stderr, "+2\nAllow it?");
    assert_eq!(
        ["yes.txt", "no.txt", "silence.txt"].map(|it| world.exists(it)),
        [true, false, false]
    );
}

#[test]
fn escapes_from_the_model_are_shown_as_text() {
    let world = World::with_script([
        Reply::text("\x1b[2J").and_call("no\x1b[1m", json!({"\x1b[2m": "\x1b[3m"})),
        write("a.txt", "\x1b]0;title\x07\n"),
        Reply::text("red \x1b[31m"),
    ]);
    let output = world.run(&["run", "Go"]).ok();
    assert_eq!(output.stdout, "red \\x1b[31m\n");
    assert_contains(&output.stderr, r"+\x1b]0;title\x07");
    let shown = output.stderr + &world.run(&["thread", "show"]).ok().stdout;
    assert!(!shown.contains('\x1b'), "{shown:?}");
    assert_eq!(world.run(&["call", "files_read", "path=a.txt"]).ok().stdout, "\x1b]0;title\x07\n");
}
