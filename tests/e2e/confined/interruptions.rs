//! After a timeout, Ctrl-C or `kill -9`, nothing lands and no process is left.

use std::fs;

use serde_json::json;

use super::{called, is_running, unique_seconds};
use crate::support::{Running, World, assert_contains, eventually};

/// A script with a child that has left its session, and that ignores the polite signals.
fn stubborn(seconds: &str) -> String {
    format!("echo new > a; trap '' INT TERM HUP; setsid sleep {seconds} & sleep 600")
}

#[test]
fn ctrl_c_and_kill_leave_no_change_and_no_process() {
    for is_killed in [false, true] {
        let world = World::with_files(&["a=old"]);
        let seconds = unique_seconds();
        let running = world.start_shell(&stubborn(&seconds), &[]);
        eventually(|| is_running(&seconds));
        if is_killed {
            running.kill();
            eventually(|| !is_running(&seconds));
        } else {
            running.interrupt();
            running.finish().fails("cancelled");
            assert!(!is_running(&seconds));
        }
        assert_eq!(world.sh("cat a"), "old");
        assert_eq!(fs::read_dir(world.home.join("undo/layers")).unwrap().count(), 0);
    }
}

#[test]
fn timeout_leaves_no_change_and_no_process() {
    let world = World::with_files(&["a=old"]);
    let seconds = unique_seconds();
    let arguments = json!({"command": stubborn(&seconds), "timeout_seconds": 1}).to_string();
    let output =
        Running::start(world.with_path(&["call", "shell_run", &arguments, "--json"])).finish();
    called(&output).fails("timeout", "None of its changes were kept");
    assert!(world.read("a") == "old" && !is_running(&seconds));
}

#[test]
fn outside_command_dies_with_the_host_too() {
    let world = World::new();
    let seconds = unique_seconds();
    let arguments =
        json!({"command": format!("sleep {seconds}; true"), "outside": true}).to_string();
    let running = Running::start(world.with_path(&["call", "shell_run", &arguments, "--yes"]));
    eventually(|| is_running(&seconds));
    running.kill();
    eventually(|| !is_running(&seconds));
}

#[test]
fn process_that_is_left_behind_is_said_to_be_stopped() {
    let world = World::new();
    let seconds = unique_seconds();
    assert_contains(
        world.shell(&format!("sleep {seconds} &")).text(),
        "It left processes running, which were stopped",
    );
    assert!(!is_running(&seconds));
    assert_eq!(world.shell("sleep 0.01 & wait").text(), "Exit status 0\n");
}
