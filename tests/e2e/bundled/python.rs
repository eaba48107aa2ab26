//! The `python` plugin. The shared cache keeps its build, so only the first install makes one.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::{
    devkit::workshop::Workshop,
    support::{Called, World, assert_contains, batch_of},
};

#[track_caller]
fn install(workshop: &Workshop, flags: &str) -> String {
    workshop.run(".", &format!("agentos plugins install python {flags}"), "").ok().stderr
}

/// Returns a world where the plugin was installed by a copy of the binary, away from the checkout.
fn installed() -> World {
    let workshop = Workshop::new();
    install(&workshop, "");
    workshop.world
}

fn calls(codes: &[&str]) -> Vec<(&'static str, Value)> {
    codes.iter().map(|code| ("python_run", json!({"code": code}))).collect()
}

#[track_caller]
fn run(world: &World, codes: &[&str]) -> Vec<Called> {
    world.run_batch(&calls(codes))
}

#[test]
fn missing_python_gives_the_install_command_whatever_is_called_python_here() {
    for file in ["python", "python/plugin.py"] {
        let world = World::new();
        world.write(file, "not a plugin");
        let mut command = world.command(&["plugins", "install", "python"]);
        command.env("AGENTOS_CACHE", world.home.join("cache")).env("PATH", &world.folder);
        let output = command.output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1));
        assert_contains(&said, "needs python3, which is not on the PATH\n  To install it: ");
        world.run(&["plugins", "install", "./python"]).fails("cannot install ./python");
    }
}

#[test]
#[ignore = "builds with a real toolchain: make test-full"]
fn installing_again_builds_nothing_and_keeps_the_users_grants() {
    let workshop = Workshop::new();
    let world = &workshop.world;
    world.write("python", "not a plugin");
    let config = || world.read(world.home.join("plugins/python/config.yaml"));
    let write = || run(world, &["open('a', 'w').write('x')"])[0].text().to_owned();
    install(&workshop, "");
    assert_eq!(write(), "1");

    world.run(&["plugins", "revoke", "python", "--allow-write", "."]).ok();
    let before = config();
    let said = install(&workshop, "--replace");
    assert!(!said.contains("building") && !said.contains("another source"), "{said}");
    assert_eq!(config(), before);
    assert_contains(&write(), "PermissionError");

    world.run(&["plugins", "remove", "python", "--yes"]).ok();
    install(&workshop, "");
    assert_eq!(write(), "1");
}

#[test]
#[ignore = "builds with a real toolchain: make test-full"]
fn exception_keeps_the_variables_and_drops_the_writes() {
    let world = installed();
    let failing = "import json\nx = 41\nf = open('a', 'w')\nf.write('lost')\njson.loads('')";
    let results = run(&world, &[failing, "exit(1)", "input()", "1 +", "import ssl", "x + 1"]);
    let kinds = ["JSONDecodeError", "SystemExit", "EOFError", "SyntaxError", "ModuleNotFoundError"];
    for (result, kind) in results.iter().zip(kinds) {
        assert_contains(result.text(), kind);
        assert_contains(
            result.text(),
            "[Variables are kept. None of this call's file changes are.]",
        );
        assert_eq!(result.text().matches("File \"").count(), 1, "{}", result.text());
    }
    assert_eq!((results[5].text(), world.exists("a")), ("42", false));
    run(&world, &["open('a', 'w').write('kept')\nexit(0)"]);
    assert_eq!(world.read("a"), "kept");
}

#[test]
#[ignore = "builds with a real toolchain: make test-full"]
fn guides_script_works_as_it_is_written() {
    let world = installed();
    world.write("a.txt", "one\n");
    let guide = include_str!("../../../docs/guides/code-mode.md");
    let (script, _) = guide.split_once("code='").unwrap().1.split_once("'\n").unwrap();
    run(&world, &[script]);
    assert_eq!(world.read("a.txt"), "one\nChecked.\n");
}

#[test]
#[ignore = "builds with a real toolchain: make test-full"]
fn script_loops_over_tools_as_one_call_within_its_agents_limits() {
    let world = installed();
    (0..200).for_each(|number| world.write(format!("{number}.txt"), format!("n={number}\n")));
    let before = world.snapshot();
    let script = "log = open('log', 'w')\n\
                  for n in range(200):\n  \
                    if int(tools.files_read(path=f'{n}.txt').data['text'][2:]) % 4 == 0:\n    \
                      tools.files_edit(path=f'{n}.txt', old='n=', new='m=')\n    \
                      log.write('.')\n\
                  len(tools.files_read(path='log').data['text'])";
    let throwing = format!("{script}\ntools.files_delete(path='0.txt')");
    world.define_agent("clerk", "instructions: Work.\ntools: [python, files_read, files_edit]");
    let turn = |code: &str| {
        world
            .model
            .extend([Reply::call("python_run", json!({"code": code})), Reply::text("Done.")]);
        world.run(&["run", "@clerk Go"]).ok();
        world.model.requests().pop().unwrap().results().concat()
    };
    assert_contains(&turn(&throwing), "clerk may not use files_delete");
    assert_eq!(world.snapshot(), before);

    assert_eq!(turn(script), "[New Python session: no earlier variables or imports.]\n50");
    assert_eq!([world.read("4.txt"), world.read("5.txt")], ["m=4\n", "n=5\n"]);
    assert_eq!(world.run(&["history", "--json"]).ok().json().len(), 1);
    world.run(&["undo"]).ok();
    assert_eq!(world.snapshot(), before);
}

#[test]
#[ignore = "builds with a real toolchain: make test-full"]
fn writes_can_be_previewed_and_undone() {
    let world = installed();
    world.write("a", "old");
    let before = world.snapshot();
    let codes = ["import os\nos.rename('a', 'b')\nf = open('c', 'w')", "f.write('new')"];
    let preview = world.pipe(&["batch", "-", "--dry-run"], batch_of(&calls(&codes))).ok();
    assert_contains(&(preview.stdout + &preview.stderr), "+new");
    assert_eq!(world.snapshot(), before);
    run(&world, &codes);
    assert_eq!([world.read("b"), world.read("c")], ["old", "new"]);
    world.run(&["undo"]).ok();
    assert_eq!(world.snapshot(), before);
}

#[test]
#[ignore = "builds with a real toolchain: make test-full"]
fn timeout_discards_the_writes_and_the_model_hears_that_the_variables_are_gone() {
    let world = installed();
    world.configure("limits: {call_seconds: 3}");
    let codes = ["x = 1", "x", "open('a', 'w').close()\nwhile True: pass", "x"];
    world.model.extend(calls(&codes).into_iter().map(|(tool, code)| Reply::call(tool, code)));
    world.model.extend([Reply::text("Done.")]);
    world.run(&["run", "count"]).ok();
    let last = world.model.requests().pop().unwrap();
    let results = last.results();
    assert_eq!(results[1], "1");
    assert_contains(results[2], "call_seconds");
    assert_contains(results[3], "[New Python session: no earlier variables or imports.]");
    assert_contains(results[3], "NameError");
    assert!(!world.exists("a"));
}

#[test]
#[ignore = "builds with a real toolchain: make test-full"]
fn standard_library_time_zones_and_the_users_modules_import() {
    let world = installed();
    world.write("mine.py", "ANSWER = 42");
    let library = "import collections, csv, datetime, decimal, difflib, fractions, gzip, hashlib, \
                   itertools, json, math, pathlib, random, re, shutil, sqlite3, statistics, \
                   tomllib, unicodedata, xml.etree.ElementTree, zipfile, zoneinfo";
    let zone = "str(datetime.datetime(2026, 7, 1, tzinfo=zoneinfo.ZoneInfo('Europe/Paris')))";
    let results = run(&world, &[library, zone, "import mine\nmine.ANSWER"]);
    let texts: Vec<_> = results.iter().map(Called::text).collect();
    assert_eq!(texts, ["[No output.]", "'2026-07-01 00:00:00+02:00'", "42"]);
    assert!(!world.exists("__pycache__"));
}
