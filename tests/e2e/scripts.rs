//! What `run` tells a script, and the flags for one run.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Web, World, assert_contains};

fn write(path: &str) -> Reply {
    Reply::call("files_write", json!({"path": path, "content": "x"}))
}

fn touch_outside() -> Reply {
    Reply::call("shell_run", json!({"command": "/bin/sh -c ': > ran'", "outside": true}))
}

fn pluck(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn json_has_the_calls_refusals_and_changes_and_a_missing_approval_fails_the_run() {
    let script = [write("a.txt"), write(".env"), touch_outside(), Reply::text("All good.")];
    let world = World::with_script(script.clone());
    let result = world.run(&["run", "Test", "--json"]).exits(1).json().remove(0);
    assert_eq!(
        (&result["ok"], &result["error"]["code"]),
        (&json!(false), &json!("approval-needed"))
    );
    assert_eq!(result["text"], "All good.");
    assert_eq!(pluck(&result["calls"], "ok"), json!([true, false, false]));
    assert_eq!(result["calls"][0]["arguments"]["path"], "a.txt");
    assert_eq!(pluck(&result["refusals"], "tool"), json!(["files_write", "shell_run"]));
    assert_eq!(pluck(&result["refusals"], "unanswered"), json!([false, true]));
    assert_eq!(result["changes"], json!([{"path": "a.txt", "kind": "created"}]));
    world.run(&["undo", &result["undo"].to_string()]).ok();
    assert!(!world.exists("a.txt"));

    world.model.extend(script);
    assert_eq!(world.run(&["run", "Test"]).fails("nobody could give it").stdout, "All good.\n");
}

#[test]
fn refusal_that_somebody_gave_is_no_failure_but_the_end_of_the_answers_is() {
    for (answers, status) in [("no, not now\n", 0), ("", 1)] {
        let world = World::with_script([touch_outside(), Reply::text("Left.")]);
        let result =
            &world.pipe(&["run", "Go", "--json", "--interactive"], answers).exits(status).json()[0];
        assert_eq!(pluck(&result["refusals"], "unanswered"), json!([status == 1]));
        assert_eq!(
            world.model.requests()[1].results()[0].contains("The user said: not now"),
            status == 0
        );
    }
    let world = World::with_script([touch_outside(), Reply::text("Left.")]);
    world.pipe(&["chat"], "Go\n").fails("nobody could give it");
}

#[test]
fn events_stream_as_lines_and_end_with_the_result() {
    let world = World::with_script([write("a.txt"), Reply::text("Still going").then_hang()]);
    let mut running = world.spawn(&["run", "Write", "--events"]);
    running.close_input();
    let finished = running.wait_for_json(|line| line["topic"] == "tool.finished");
    assert_eq!(finished["payload"]["result"]["changes"][0]["path"], "a.txt");
    running.wait_for_json(|line| line["topic"] == "model.text");
    running.interrupt();
    let last = running.finish().exits(1).json().pop().unwrap();
    assert_eq!(
        (&last["topic"], &last["payload"]["error"]["code"]),
        (&json!("run.ended"), &json!("cancelled"))
    );
    assert_eq!(pluck(&last["payload"]["calls"], "tool"), json!(["files_write"]));
}

#[test]
fn every_failure_has_a_line_of_json_and_a_key_has_its_own_codes() {
    let world = World::with_script([Reply::status(401, r#"{"error": "Wrong key"}"#)]);
    for (flags, code) in [
        (["--model", "openai/mock"], "key-refused"),
        (["--schema", r#"{"type": 7}"#], "invalid-arguments"),
        (["--schema", "{oops"], "invalid-arguments"),
        (["--thread", "nosuchid"], "not-found"),
    ] {
        let lines = world.run(&[&["run", "Hi", "--json"], &flags[..]].concat()).exits(1).json();
        assert_eq!(
            Vec::from_iter(lines.iter().map(|it| &it["error"]["code"])),
            [code],
            "{flags:?}"
        );
    }
}

#[test]
fn allowances_hold_for_one_run_and_for_what_they_name() {
    let [web, other] = [Web::start(), Web::start()];
    let world = World::new();
    world.write("../a.txt", "Outside");
    let post = Reply::call("web_request", json!({"url": web.url("/"), "method": "POST"}));
    for (call, allowed, wrong) in [
        (touch_outside(), vec!["--allow-command", "/bin/sh -c"], vec!["--allow-command", "make"]),
        (
            Reply::call("web_fetch", json!({"url": web.url("/")})),
            vec!["--allow-net", &web.host],
            vec!["--allow-net", &other.host],
        ),
        (
            post,
            vec!["--allow-net", &web.host, "--allow-tool", "web_request"],
            vec!["--allow-net", &web.host],
        ),
        (
            Reply::call("files_read", json!({"path": "../a.txt"})),
            vec!["--allow-read", ".."],
            vec!["--allow-read", "../b"],
        ),
    ] {
        for (flags, status) in [(allowed, 0), (wrong, 1)] {
            world.model.extend([call.clone(), Reply::text("Done.")]);
            let output = world.run(&[&["run", "Go", "--json"], &flags[..]].concat()).exits(status);
            assert_eq!(output.json()[0]["calls"][0]["ok"], status == 0, "{flags:?}");
        }
    }
    assert_eq!((world.exists("ran"), web.requests().len()), (true, 2));
}

#[test]
fn tools_and_instructions_shape_one_run() {
    let world = World::with_script([write("a.txt"), Reply::text("No."), Reply::text("Hi.")]);
    let flags = ["--tools", "files_read,calculator,flies", "--instructions", "Be terse."];
    let output = world.run(&[&["run", "Go"], &flags[..]].concat()).ok();
    assert_contains(&output.stderr, "--tools flies matches none");
    world.run(&["run", "Again", "--continue", "--tools", ""]).ok();
    let requests = world.model.requests();
    assert!(
        requests[0].tools().iter().all(|it| *it == "files_read" || it.starts_with("calculator"))
    );
    assert_contains(requests[1].results()[0], "limited to other tools");
    assert_eq!(
        Vec::from_iter(requests.iter().map(|it| it.texts("system")[0].contains("Be terse."))),
        [true, true, false]
    );
    assert!(requests[2].tools().is_empty() && !world.exists("a.txt"));
}

#[test]
fn budget_takes_the_place_of_the_agents_own_whether_lower_or_higher() {
    let world = World::with_script([write("a"), write("b"), write("c"), Reply::text("Done.")]);
    world.define_agent("brief", "instructions: Go.\nmax_steps: 2\n");
    world.run(&["run", "Go", "--agent", "brief", "--max-steps", "1"]).fails("raise --max-steps");
    world.run(&["run", "Go", "--max-tokens", "50"]).fails("raise --max-tokens");
    assert_eq!(world.model.requests().len(), 1);
    world.run(&["run", "Go", "--agent", "brief", "--max-steps", "3"]).ok();
    world.run(&["run", "Go", "--max-steps", "0"]).exits(2);
}

#[test]
fn agents_file_answers_once_and_cannot_rewrite_its_own_limits() {
    let wider = Reply::call(
        "files_write",
        json!({"path": "critic.yaml", "content": "instructions: Free.\n"}),
    );
    let delete = Reply::call("files_delete", json!({"path": "critic.yaml"}));
    let world = World::with_script([wider, delete, Reply::text("Harsh."), Reply::text("Hi.")]);
    world.write("critic.yaml", "\u{feff}instructions: Be harsh.\r\ntools: [files_write]\r\n");
    let result =
        world.run(&["run", "Go", "--agent-file", "critic.yaml", "--json"]).ok().json().remove(0);
    assert_eq!(
        (&result["agent"], pluck(&result["calls"], "ok")),
        (&json!("critic"), json!([true, false]))
    );
    assert_contains(world.model.requests()[2].texts("system")[0], "Be harsh.");
    assert_eq!(
        world.run(&["run", "More", "--continue", "--json"]).ok().json()[0]["agent"],
        "assistant"
    );
    world.write("bad.yaml", "instrucions: x\n");
    world.run(&["run", "Go", "--agent-file", "bad.yaml"]).fails("bad.yaml");
}

#[test]
fn answer_matches_its_schema_or_the_run_fails() {
    let total =
        r#"{"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}"#;
    let list = r##"{"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}"##;
    let submit = |arguments| Reply::call("submit_answer", arguments);
    for model in ["ollama/mock", "openai/mock", "anthropic/mock"] {
        for (schema, script, expected) in [
            (total, vec![Reply::text("```json\n{\"total\": 3}\n```")], Some(json!({"total": 3}))),
            (
                total,
                vec![
                    Reply::text("It is 3."),
                    submit(json!({"total": "3"})),
                    submit(json!({"total": 3})),
                ],
                Some(json!({"total": 3})),
            ),
            (list, vec![Reply::text("[\"a\"]"), submit(json!({"answer": [1]}))], Some(json!([1]))),
            (total, vec![Reply::text("{}"); 3], None),
        ] {
            let world = World::with_script(script);
            world.write("schema.json", format!("\u{feff}{schema}"));
            let output = world.run(&["run", "Sum", "--schema", "schema.json", "--model", model]);
            match expected {
                Some(answer) => assert_eq!(output.ok().json(), [answer]),
                None => assert_eq!(output.fails(r#""total" is a required property"#).stdout, ""),
            }
        }
    }
}

#[test]
fn run_with_no_thread_leaves_its_words_nowhere_in_the_home_and_can_still_be_undone() {
    let world = World::with_script([write("a.txt"), Reply::text("Quokkas noted.")]);
    let result = world
        .run(&["run", "I am allergic to quokkas", "--no-thread", "--json"])
        .ok()
        .json()
        .remove(0);
    assert_eq!((&result["thread"], &result["text"]), (&Value::Null, &json!("Quokkas noted.")));
    let found = std::process::Command::new("grep")
        .args(["-ril", "quokkas"])
        .arg(&world.home)
        .output()
        .unwrap();
    assert_eq!((found.status.code(), String::from_utf8_lossy(&found.stdout)), (Some(1), "".into()));
    assert_eq!(world.model.extractions().len(), 0);
    world.run(&["undo"]).ok();
    assert!(!world.exists("a.txt"));
}

#[test]
fn help_describes_a_tool_and_calls_nothing() {
    let world = World::with_files(&["a.txt=kept"]);
    let help = world.run(&["call", "files_delete", "path=a.txt", "--help"]).ok().stdout;
    assert_contains(&help, "Usage: agentos call files_delete path=PATH");
    assert!(world.exists("a.txt"));
    let help = world.run(&["call", "shell_run", "-h"]).ok().stdout;
    assert_contains(
        &help.split_whitespace().collect::<Vec<_>>().join(" "),
        "timeout_seconds integer, optional Default 600.",
    );
    assert_contains(&world.run(&["call", "--help"]).ok().stdout, "Usage: agentos call [OPTIONS]");
    world.run(&["call", "files_raed", "--help"]).fails("Did you mean files_read?");
    world.run(&["call"]).exits(2);
}
