//! What earlier releases stored, and what was built against them. See `tests/released/README.md`.

use std::{fs, path::Path, time::Duration};

use agentos_bus::EventLogReader;
use agentos_mock_model::Reply;
use agentos_protocol::{Event, Notification, tool::ToolEvent};
use agentos_sandbox::Digest;
use serde_json::{Map, Value, json};

use crate::{
    devkit::workshop::repository,
    support::{World, assert_contains},
};

const THREAD: &str = "dchzq689";
const GOAL: &str = "fhn8zvjd";

/// Old contents follow the first line of a commit, and must stay as they are.
fn copy(from: &Path, to: &Path, root: &str) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        let from = entry.path();
        let to = to.join(entry.file_name());
        if from.is_dir() {
            copy(&from, &to, root);
            continue;
        }
        let text = fs::read_to_string(&from).unwrap();
        let end = text.find('\n').filter(|_| from.extension().is_some_and(|it| it == "commit"));
        let (moved, kept) = text.split_at(end.unwrap_or(text.len()));
        fs::write(to, moved.replace("/example/", &format!("{root}/")) + kept).unwrap();
    }
}

/// Returns a released home whose bundled plugins are older builds, which this release has to upgrade.
fn released_world(version: &str, script: impl IntoIterator<Item = Reply>) -> World {
    let world = World::with_script(script);
    let home = repository().join(format!("tests/released/home-{version}"));
    copy(&home, &world.home, world.home.parent().unwrap().to_str().unwrap());
    let plugin = |name: &str| world.home.join(format!("plugins/{name}/plugin.wasm"));
    let mut seeded = Map::new();
    for name in "calculator files git knowledge llm shell tasks web".split(' ') {
        world.write(plugin(name), "an older build");
        seeded.insert(name.into(), json!(Digest::of(b"an older build")));
    }
    world.write(world.home.join("plugins/.bundled.json"), json!(seeded).to_string());
    world
}

fn old_world(script: impl IntoIterator<Item = Reply>) -> World {
    let world = released_world("0.1.0", script);
    let frozen = repository().join("tests/released/wit-1.0.0.wasm");
    fs::copy(frozen, world.home.join("plugins/frozen/plugin.wasm")).unwrap();
    world.write("notes.txt", "color\n");
    world
}

#[test]
fn home_of_the_first_release_shows_all_that_it_holds() {
    let world = old_world([]);
    for (command, expected) in [
        ("workspace list", "novel"),
        ("agent status critic", "Reviews prose"),
        (&format!("thread show {THREAD}"), "John (90%), aloud"),
        ("goals list", "Write planned.txt"),
        ("memory query spelling", "It now says color."),
        ("inbox", "Call Ana"),
        ("history", "files_edit path=notes.txt old=colour new=color"),
        ("secrets list", "ANTHROPIC_API_KEY"),
        ("serve --print-link", "#token=0123456789abcdef"),
        ("voice list", "John"),
        ("plugins inspect frozen", "/bin/echo"),
        ("call tasks_list", "\"Tidy up\" → assistant"),
        ("call knowledge_search query=Bergen", "Ana lives in Bergen"),
        ("call knowledge_search query=Bo", "555 0100"),
    ] {
        let output = world.run(&command.split(' ').collect::<Vec<_>>()).ok();
        assert_contains(&output.stdout, expected);
        assert_eq!(output.stderr, "", "{command}");
    }
    assert!(world.log_lines("audit").iter().any(|line| line["tool"] == "files_edit"));
}

#[test]
fn home_of_the_second_release_shows_all_that_it_holds_and_its_work_can_be_undone() {
    let world = released_world("0.2.0", [Reply::text("Yes.")]);
    copy(&repository().join("tests/released/work-0.2.0"), &world.folder, "");
    // An accepted project's file is named after the hash of its folder.
    let project = |folder: &str| {
        world.home.join(format!("projects/{:.16}.json", Digest::of(folder.as_bytes())))
    };
    fs::rename(project("/example/work"), project(world.folder.to_str().unwrap())).unwrap();
    for (command, expected) in [
        ("thread list", "Spelling"),
        ("thread show s624qv6v", "+color"),
        ("goals show 2stxg5sk --json", r#""data":{"#),
        ("agent status", "triage"),
        ("skills list", "Sort loose files"),
        ("notes", "Use American spelling"),
        ("tasks", "Water the plants"),
        ("history", "moved sum.txt → answer.txt"),
    ] {
        let output = world.run(&command.split(' ').collect::<Vec<_>>()).ok();
        assert_contains(&output.stdout, expected);
        assert_eq!(output.stderr, "", "{command}");
    }
    for entry in ["5", "1"] {
        world.run(&["undo", entry]).ok();
    }
    assert_eq!([world.read("notes.txt"), world.read("sum.txt")], ["colour\n", "42"]);
    assert!(!world.exists("made"));
    world.run(&["run", "--thread", "s624qv6v", "--model", "ollama/mock", "Still there?"]).ok();
    assert_eq!(world.model.requests()[0].results().len(), 1);
}

#[test]
fn work_of_the_first_release_can_be_undone_resumed_and_continued() {
    let verdict = Reply::call("submit_verdict", json!({"met": true, "text": "Written."}));
    let world = old_world([verdict, Reply::text("Yes.")]);
    world.run(&["undo"]).ok();
    assert_eq!(world.read("notes.txt"), "colour\n");
    world.run(&["goals", "resume", GOAL]).ok();
    assert_eq!(world.read("planned.txt"), "as planned");
    world.run(&["run", "--thread", THREAD, "Still there?"]).ok();
    let request = &world.model.requests()[1];
    assert_eq!((request.texts("user").len(), request.results().len()), (3, 1));
}

#[test]
fn results_that_the_first_release_logged_read_in_todays_shape() {
    let world = old_world([]);
    let is_result =
        |line: &&Value| line["topic"] == "tool.finished" || line["topic"] == "tool.failed";
    let stored = world.log_lines("events").iter().filter(is_result).count();
    let events = EventLogReader::from_start(world.home.join("events")).read::<Event>().unwrap();
    let results: Vec<_> = events
        .into_iter()
        .filter_map(|event| match event.body {
            Notification::Tool(
                ToolEvent::Finished { result, .. } | ToolEvent::Failed { result, .. },
            ) => Some(result),
            _ => None,
        })
        .collect();
    assert_eq!(results.len(), stored);
    assert_contains(&results[0].outcome.as_ref().unwrap().text(), "Created task 1");
    assert_eq!(results[0].elapsed, Duration::from_micros(94_040));
}

#[test]
fn results_in_a_goal_of_the_first_release_are_shown_and_not_taken_for_whole() {
    let replanned =
        json!([{"tool": "files_write", "arguments": {"path": "sum.txt", "content": "forty-two"}}]);
    let world = old_world([
        Reply::call("submit_plan", json!({"steps": replanned})),
        Reply::call("submit_verdict", json!({"met": true, "text": "Written."})),
    ]);
    let write =
        json!({"tool": "files_write", "arguments": {"path": "sum.txt", "content": "{{step1}}"}});
    let lines = [
        json!({"type": "step"}),
        json!({"type": "error", "code": "failed", "message": "no"}),
        json!({"type": "plan", "steps": [{"tool": "calculator_eval", "arguments": {}}, write]}),
        json!({"type": "step"}),
        json!({"type": "result", "text": "42"}),
    ];
    let lines = lines.map(|mut line| {
        line["time"] = json!("2026-12-26T11:32:23Z");
        format!("{line}\n")
    });
    let file = world.home.join(format!("goals/{GOAL}.jsonl"));
    world.write(&file, world.read(&file) + &lines.concat());
    let plans = world.run(&["goals", "show", GOAL, "--json"]).ok().json()[0]["plans"].take();
    assert_eq!(
        plans[0]["results"],
        json!([{"ok": false, "error": {"code": "failed", "message": "no"}}])
    );
    assert_eq!(plans[1]["results"], json!([{"ok": true, "text": "42"}]));
    assert_contains(&world.run(&["goals", "resume", GOAL]).ok().stderr, "may not be whole");
    assert_contains(&world.model.requests()[0].texts("user").concat(), "Result: 42");
    assert_eq!(world.read("sum.txt"), "forty-two");
}

#[test]
fn task_of_the_first_release_can_be_undone_beneath_later_ones() {
    let world = old_world([]);
    let history = world.run(&["history", "--json"]).ok().json();
    let created = history.iter().find(|entry| entry["calls"].to_string().contains("Tidy up"));
    world.run(&["undo", &created.unwrap()["id"].to_string()]).ok();
    let tasks = world.read(world.home.join("plugins/tasks/data/tasks.md"));
    assert!(!tasks.contains("Tidy up") && tasks.contains("Water the plants"), "{tasks}");
    assert_contains(&tasks, "reminded: 2026-12-26");
}

#[test]
fn reminder_of_the_first_release_stays_given_when_its_commit_is_undone() {
    let world = old_world([]);
    world.run(&["undo", "7"]).ok();
    let tasks = world.read(world.home.join("plugins/tasks/data/tasks.md"));
    assert_contains(&tasks, "reminded: 2026-12-26");
}

#[test]
fn plugin_built_against_the_first_contract_runs_with_every_import() {
    let world = old_world([Reply::text("Hello to you.")]);
    let config = world.home.join("config.yaml");
    world.write(&config, world.read(&config) + "embedding_model: openai/mock\n");
    let output = world.run(&["call", "frozen_all", "file=out.txt", "--yes"]).ok();
    let lines: Vec<_> = output.stdout.lines().collect();
    let data = |index: usize| serde_json::from_str::<Value>(lines[index]).unwrap();
    assert!(data(0)["time_zone"].is_string() && data(2)["vectors"][0].is_array());
    assert_eq!(
        (&data(1)["text"], &lines[3..]),
        (&json!("Hello to you."), &["0 hello\\n", "[image/png]"][..])
    );
    assert_contains(&output.stderr, "still here");
    assert_eq!(world.read("out.txt"), r#"{"file":"out.txt"}"#);
    assert_contains(
        &world.read(world.home.join("plugins/frozen/data/event.json")),
        r#""payload":7"#,
    );
    assert_eq!(fs::read_dir(world.home.join("events/pending/frozen")).unwrap().count(), 1);
    world.call_tool("frozen_refuse", json!({})).fails("frozen-failure", "as it always has");
}

#[test]
fn home_of_a_newer_format_is_refused_untouched() {
    let world = old_world([]);
    world.write(world.home.join("config.yaml"), "format: 2\nunheard_of: true\n");
    // A later format may keep its agents elsewhere.
    fs::remove_dir_all(world.home.join("agents")).unwrap();
    let before = agentos_test_trees::snapshot(&world.home);
    for command in
        [&["chat"][..], &["call", "files_list", "path=."], &["undo"], &["serve", "--port", "0"]]
    {
        world.run(command).fails("has format 2, and this release reads up to 1");
    }
    assert_eq!(agentos_test_trees::snapshot(&world.home), before);
}
