//! What needs no compiler. A script stands in for `python3`, and "builds" by copying a fixture.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use super::workshop::Workshop;
use crate::support::{Running, World, assert_contains, fixture};

const NEW: [&str; 5] = ["plugins", "new", "my-tool", "--lang", "rust"];

fn add_program(world: &World, name: &str, script: &str) {
    let path = world.folder.with_file_name("bin").join(name);
    world.write(&path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// The project `reach`, whose one source is a script that writes the component to `$3`.
fn with_project() -> Workshop {
    let workshop = Workshop::new();
    add_program(&workshop.world, "python3", ". ./steps.py");
    workshop.world.write("project/pyproject.toml", "[project]\nname = \"reach\"\n");
    workshop.world.write("project/steps.py", format!("cp '{}' \"$3\"", fixture("reach").display()));
    workshop
}

#[test]
fn new_fills_in_the_name_and_brings_the_sdk_without_its_tests() {
    let world = World::new();
    assert_contains(&world.run(&NEW).ok().stdout, "agentos plugins dev my-tool");
    assert_contains(&world.read("my-tool/Cargo.toml"), "name = \"my-tool\"");
    assert_contains(&world.read("my-tool/.gitignore"), ".agentos");
    let has = |path| world.exists(format!("my-tool/.agentos/{path}"));
    assert_eq!(["wit/plugin.wit", "sdk/rust/src/lib.rs"].map(has), [true; 2]);
    assert_eq!(["sdk/rust/tests", "sdk/python"].map(has), [false; 2]);
}

#[test]
fn new_overwrites_nothing_and_refuses_a_bad_name_or_language() {
    let world = World::new();
    world.write("my-tool/Cargo.toml", "mine");
    let before = world.snapshot();
    world.run(&NEW).fails("my-tool already exists");
    world.run(&["plugins", "new", "../away", "--lang", "rust"]).exits(2);
    let unknown = world.run(&["plugins", "new", "other", "--lang", "cobol"]).exits(2);
    assert_contains(&unknown.stderr, "rust, python or js");
    assert_eq!(world.snapshot(), before);
}

#[test]
fn folder_that_is_no_project_gets_the_command_that_starts_one() {
    let world = World::new();
    world.run(&["plugins", "build"]).fails("agentos plugins new NAME");
    world.run(&["plugins", "dev", "absent"]).fails("cannot open absent");
}

#[test]
fn missing_toolchain_gets_its_install_command() {
    let world = World::new();
    add_program(&world, "dnf", "");
    let run = |command, project| {
        let mut command = world.command(&["plugins", command, project]);
        command.env("PATH", world.folder.with_file_name("bin"));
        Running::start(command).finish()
    };
    for (project, file, install) in [
        ("rust", "Cargo.toml", "https://sh.rustup.rs | sh -s -- --target wasm32-wasip2"),
        ("python", "pyproject.toml", "To install it: sudo dnf install python3"),
        ("js", "package.json", "To install it: sudo dnf install nodejs npm"),
    ] {
        world.write(format!("{project}/{file}"), "");
        run("build", project).fails(install);
        run("dev", project).fails(install);
    }
    add_program(&world, "cargo", "");
    add_program(&world, "rustc", "echo /absent");
    run("build", "rust").fails("To install it: rustup target add wasm32-wasip2");
}

#[test]
fn failed_build_leaves_the_last_file_whole() {
    let workshop = with_project();
    let world = &workshop.world;
    let file = workshop.world.folder.join("project/reach.wasm");
    let built = workshop.run("project", "agentos plugins build --json", "").ok();
    assert_eq!(built.json(), [json!({"file": file})]);

    world.write("project/steps.py", "echo half > \"$3\"; echo 'line 1 is wrong'; exit 1");
    let failed = workshop.run("project", "agentos plugins build", "").fails("line 1 is wrong");
    assert_eq!(failed.stdout, "");
    assert!(fs::read(file).unwrap() == fs::read(fixture("reach")).unwrap());
}

#[test]
fn dev_shows_its_own_logs_and_failures_from_other_processes() {
    let workshop = with_project();
    let world = &workshop.world;
    let mut dev = workshop.develop("project", "agentos plugins dev --allow-subscribe 'plugin.*'");
    world.call_tool("files_read", json!({"path": "absent"})).fails("not-found", "absent");
    let steps = json!({"steps": [{"log": "halfway"}, "fail"]});
    world.call_tool("reach_act", steps).fails("failed", "told to fail");
    dev.wait_for("reach_act warn: halfway\nerror: reach_act (failed): told to fail");
    assert!(!dev.printed().contains("files_read"));

    let config = world.home.join("plugins/reach/config.yaml");
    let failing = json!({"grants": {"subscribe": ["plugin.*"]}, "settings": {"then": ["fail"]}});
    world.write(config, failing.to_string());
    world.install("reach", &["--name", "sender", "--allow-publish", "plugin.*"]);
    world.call_tool("sender_act", json!({"steps": [{"publish": ["plugin.a", 1]}]})).text();
    dev.wait_for("error: reach could not handle plugin.a\n  told to fail");
}

#[test]
fn dev_survives_a_file_that_is_no_plugin_and_brings_back_no_revoked_grant() {
    let workshop = with_project();
    let world = &workshop.world;
    let steps = workshop.world.folder.join("project/steps.py");
    let mut dev = workshop.develop("project", "agentos plugins dev --allow-timers");
    let schedule = || world.call_tool("reach_act", json!({"steps": [{"schedule": ["a", 9000]}]}));
    let good = world.read(&steps);
    assert_contains(&dev.save(&steps, "echo junk > \"$3\""), "Nothing was replaced");
    schedule().text();

    world.run(&["plugins", "revoke", "reach"]).ok();
    assert_contains(&dev.save(&steps, &good), "Reloaded reach");
    schedule().fails("denied", "--allow-timers");
}

#[test]
fn dev_displaces_a_plugin_from_another_source_only_when_told_to() {
    let workshop = with_project();
    let world = &workshop.world;
    world.install("reach", &["--allow-timers"]);
    let grants =
        || world.run(&["plugins", "inspect", "reach", "--json"]).json()[0]["grants"].take();
    workshop.run("project", "agentos plugins dev", "").fails("--replace");
    assert_eq!(grants(), json!({"timers": true}));

    drop(workshop.develop("project", "agentos plugins dev --replace --allow-models"));
    drop(workshop.develop("project", "agentos plugins dev"));
    assert_eq!(grants(), json!({"models": true}));
}
