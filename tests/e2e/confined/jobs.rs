//! Commands in the background.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::{is_running, unique_seconds};
use crate::support::{Output, Running, World, assert_contains};

/// Has an agent make these calls, one in each step. Returns their results.
fn turn(world: &World, calls: &[(&str, Value)]) -> (Vec<String>, Output) {
    world.model.extend(calls.iter().map(|(tool, arguments)| Reply::call(tool, arguments.clone())));
    world.model.extend([Reply::text("Done.")]);
    let output = Running::start(world.with_path(&["run", "Go"])).finish().ok();
    (
        world
            .model
            .requests()
            .last()
            .unwrap()
            .results()
            .iter()
            .map(|it| it.trim_end().to_owned())
            .collect(),
        output,
    )
}

fn background(command: &str) -> (&'static str, Value) {
    ("shell_run", json!({"command": command, "background": true}))
}

#[test]
fn job_takes_input_sees_later_edits_and_lands_when_it_is_stopped() {
    let world = World::with_files(&["page=first\n", "gone=1"]);
    let (results, _) = turn(
        &world,
        &[
            background("cat page gone > log; while read name; do cat $name 2>&1; done"),
            ("files_write", json!({"path": "page", "content": "second\n"})),
            ("files_delete", json!({"path": "gone"})),
            ("shell_job", json!({"id": 1, "input": "page", "wait_seconds": 120})),
            ("shell_job", json!({"id": 1, "input": "gone", "wait_seconds": 120})),
            ("shell_run", json!({"command": "ls"})),
            ("shell_job", json!({"id": 1, "stop": true})),
            ("shell_job", json!({"id": 1})),
        ],
    );
    assert_eq!(results[0], "Job 1 is running");
    assert_eq!(results[3], "Job 1 is running\nsecond");
    assert_contains(&results[4], "gone: No such file");
    assert_eq!(results[5], "Exit status 0\npage");
    assert_eq!(results[6], "Job 1 ended with exit status 143");
    assert_contains(&results[7], "this thread has no job 1");
    assert!(world.exists("log") && !world.exists("gone"));
    assert_eq!(world.read("page"), "second\n");
    world.undo();
    assert_eq!(world.unconfined("ls; cat page"), "gone\npage\nfirst\n");
}

#[test]
fn later_command_in_the_thread_reaches_a_jobs_port_and_the_chats_end_stops_it() {
    let world = World::with_files(&["a=1"]);
    world.init_repository();
    let seconds = unique_seconds();
    let server = format!(
        "touch log; sleep {seconds} & git daemon --listen=127.0.0.1 --port=9418 --export-all --base-path=."
    );
    let (results, output) = turn(
        &world,
        &[
            background(&server),
            (
                "shell_run",
                json!({"command": "until git ls-remote git://127.0.0.1/ main 2>/dev/null; do sleep 0.05; done"}),
            ),
        ],
    );
    assert_contains(&results[1], "refs/heads/main");
    assert_contains(
        &output.stderr,
        "the background job 1 was stopped, and none of its changes were kept",
    );
    assert!(!is_running(&seconds) && !world.exists("log"));
}

#[test]
fn job_never_overwrites_an_edit_to_a_file_that_it_wrote() {
    let world = World::with_files(&["a=old"]);
    let (results, _) = turn(
        &world,
        &[
            background("echo job > a; read line; echo written; read line"),
            ("shell_job", json!({"id": 1, "input": "go", "wait_seconds": 120})),
            ("files_write", json!({"path": "a", "content": "edit"})),
            ("shell_job", json!({"id": 1, "stop": true})),
        ],
    );
    assert_contains(&results[3], "a was changed by something else");
    assert_eq!(world.read("a"), "edit");
}

#[test]
fn job_that_writes_a_file_after_an_edit_to_it_conflicts_and_a_new_folder_costs_it_nothing() {
    let world = World::with_files(&["a=old"]);
    let (results, _) = turn(
        &world,
        &[
            background("text=$(cat a); read line; echo $text > a"),
            background("echo done > result; ls private; read line"),
            ("shell_run", json!({"command": "echo edit > a; mkdir -m 700 private"})),
            ("shell_job", json!({"id": 1, "input": "go", "wait_seconds": 120})),
            ("shell_job", json!({"id": 2, "stop": true})),
        ],
    );
    assert_contains(&results[3], "a was changed by something else");
    assert_eq!([world.read("a"), world.read("result")], ["edit\n", "done\n"]);
}
