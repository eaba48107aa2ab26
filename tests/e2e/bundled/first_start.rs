//! A new home compiles a plugin only when it is to run.

use std::{env, fs};

use serde_json::Value;

use crate::{
    devkit::workshop::repository,
    support::{Running, Terminal, World, assert_contains},
};

#[test]
fn listing_tools_compiles_nothing_and_a_call_only_its_plugin() {
    let world = World::new();
    let run = |arguments: &[&str]| {
        let mut command = world.command(arguments);
        command.env_remove("AGENTOS_CACHE");
        let listed = Running::start(command).finish().ok().stdout;
        (listed, fs::read_dir(world.home.join("cache/compiled")).into_iter().flatten().count())
    };
    let (listed, compiled) = run(&["tools"]);
    assert!(listed.contains("files_read") && compiled == 0);
    assert_eq!(run(&["call", "calculator_eval", "expression=6*7"]), ("42".into(), 1));
}

#[test]
fn server_has_its_enabled_services_compiled_before_it_listens_and_nothing_else() {
    let world = World::new();
    world.run(&["plugins", "disable", "knowledge"]).ok();
    let mut command = world.command(&["serve", "--port", "0"]);
    command.env_remove("AGENTOS_CACHE");
    let mut server = Running::start(command);
    server.wait_for("Serving");
    let index = world.read(world.home.join("plugins/tasks/builds/index.json"));
    let tasks = serde_json::from_str::<Value>(&index).unwrap()["build"]["digest"].take();
    let compiled = fs::read_dir(world.home.join("cache/compiled")).unwrap().flatten();
    let names: Vec<_> = compiled.map(|it| it.file_name().into_string().unwrap()).collect();
    let [name] = &names[..] else { panic!("{names:?}") };
    assert!(name.starts_with(tasks.as_str().unwrap()) && name.ends_with(".cwasm"), "{name}");
}

#[test]
fn each_description_is_what_its_plugin_says_of_itself() {
    let world = World::new();
    for entry in fs::read_dir(repository().join("data/plugins")).unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        // A plugin that is first met in a call is compiled and asked.
        world.run(&["call", &format!("{name}_absent")]).fails("no tool is called");
        let index = world.read(world.home.join(format!("plugins/{name}/builds/index.json")));
        let mut build = serde_json::from_str::<Value>(&index).unwrap()["build"].take();
        build.as_object_mut().unwrap().shift_remove("digest");
        let (path, expected) = (entry.path().join("description.json"), format!("{build:#}\n"));
        if env::var_os("UPDATE_SCHEMA").is_some() {
            fs::write(&path, &expected).unwrap();
        }
        assert!(
            world.read(path) == expected,
            "{name} has changed: run this test with UPDATE_SCHEMA=1"
        );
        fs::remove_dir_all(&world.home).unwrap();
    }
}

#[test]
#[ignore = "needs tmux: run `make test-full`"]
fn terminal_is_told_what_is_being_compiled() {
    let world = World::new();
    let terminal = Terminal(&world);
    terminal.tmux(&["new-session", "-d", "-x", "120", "-y", "40", "bash --norc"]);
    terminal.tmux(&["pipe-pane", &format!("cat > {:?}", world.folder.join("screen"))]);
    terminal.enter(
        "AGENTOS_CACHE= agentos call calculator_eval expression=6*7; echo status $?",
        "Enter",
    );
    terminal.wait_for("42\nstatus 0");
    crate::support::eventually(|| world.read("screen").contains("status 0"));
    assert_contains(&world.read("screen"), "compiling calculator, this once");
}
