use std::env;

use serde_json::{Value, json};

use crate::support::{Output, Running, World, assert_contains};

/// Starts a command that is to run outside the sandbox.
fn start(world: &World, mut arguments: Value, flags: &[&str]) -> Running {
    arguments["outside"] = true.into();
    let mut command = world.command(&["call", "shell_run", &arguments.to_string()]);
    command.args(flags).env("PATH", env::var_os("PATH").unwrap());
    Running::start(command)
}

fn unattended(world: &World, command: &str) -> Output {
    start(world, json!({"command": command}), &[]).finish()
}

fn answering(world: &World, command: &str, answer: &str) -> Output {
    let mut running = start(world, json!({"command": command}), &["--interactive"]);
    running.send(format!("{answer}\n"));
    running.finish()
}

#[test]
fn command_is_asked_about_once_and_each_time() {
    let world = World::new();
    let command = "echo ran >> log";
    unattended(&world, command).fails("nobody to ask");
    answering(&world, command, "n").fails("sh -c 'echo ran >> log'");
    assert!(!world.exists("log"));
    let in_history = || world.run(&["history"]).ok().stdout.matches("(external)").count();
    assert_eq!(in_history(), 0);

    assert_eq!(answering(&world, command, "y").ok().stderr.matches("Allow it?").count(), 1);
    unattended(&world, command).exits(1);
    start(&world, json!({"command": command}), &["--yes"]).finish().ok();
    assert_eq!(world.read("log"), "ran\nran\n");
    assert_eq!(in_history(), 2);
}

#[test]
fn always_covers_that_command_and_no_other() {
    let world = World::new();
    answering(&world, "touch a", "a").ok();
    unattended(&world, "touch a").ok();
    unattended(&world, "touch b").exits(1);

    answering(&world, "true;true", "a").ok();
    unattended(&world, "true;touch b").exits(1);
    assert!(!world.exists("b"));
}

#[test]
fn granted_prefix_covers_only_a_simple_command() {
    let world = World::new();
    world.grant("shell", &["--allow-command", "echo ok"]);
    let output = unattended(&world, "echo ok 'a;  $(touch mark)'").ok();
    assert_eq!(output.stdout, "Exit status 0\nok a;  $(touch mark)\n");

    for command in [
        "echo ok ; touch mark",
        "echo ok && touch mark",
        "echo ok | tee mark",
        "echo ok > mark",
        "echo ok $(touch mark)",
        "echo ok \"`touch mark`\"",
        "echo ok \ntouch mark",
        "echo ok $HOME",
        "echo ok *",
        "A=1 echo ok",
        "echo okay",
    ] {
        unattended(&world, command).fails("nobody to ask");
    }
    assert!(!world.exists("mark"));
}

#[test]
fn output_is_shown_as_it_comes_and_its_tail_is_the_result() {
    let world = World::new();
    let script =
        "expr 1200 + 34; until [ -e go ]; do sleep 0.05; done; seq 9999; echo bad >&2; exit 3";
    world.write("inner/test.sh", script);
    let mut running =
        start(&world, json!({"command": "sh test.sh", "folder": "inner"}), &["--yes"]);
    running.wait_for("1234");
    world.write("inner/go", "");
    let result = running.finish().ok().stdout;
    assert!(result.starts_with("Exit status 3\n[Earlier output is left out."), "{result}");
    assert!(result.ends_with("\n9999\n[stderr]\nbad\n"), "{result}");
}

#[test]
fn command_outlasts_the_homes_limit_but_not_its_own() {
    let world = World::new();
    world.configure("limits: {call_seconds: 1}");
    start(&world, json!({"command": "sleep 1.5"}), &["--yes"]).finish().ok();

    // The clock starts before the shell does, so a run counts only if the shell got to print.
    let command = "expr 1200 + 34; touch printed; sleep 600";
    let mut runs = [1, 4, 16, 64].into_iter().map(|seconds| {
        let arguments = json!({"command": command, "timeout_seconds": seconds});
        start(&world, arguments, &["--yes", "--json"]).finish().exits(1).json().remove(0)
    });
    let result = runs.find(|_| world.exists("printed")).expect("the command never started");
    assert_eq!(result["error"]["code"], "timeout");
    assert_contains(result["error"]["message"].as_str().unwrap(), "1234");
}

#[test]
fn dry_run_runs_nothing() {
    let world = World::new();
    start(&world, json!({"command": "touch mark"}), &["--yes", "--dry-run"]).finish().ok();
    assert!(!world.exists("mark"));
}
