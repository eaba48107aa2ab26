//! A new home compiles a plugin only when it is to run.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use crate::{
    devkit::workshop::repository,
    support::{Running, Terminal, World, assert_contains, eventually},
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

fn serve(world: &World, cache: &Path) -> Running {
    let mut command = world.command(&["serve", "--port", "0"]);
    command.env("AGENTOS_CACHE", cache);
    Running::start(command)
}

/// Starts and stops a server, and gives the one file that it compiled.
fn serve_once(world: &World, cache: &Path) -> PathBuf {
    let mut server = serve(world, cache);
    server.wait_for("Serving");
    let compiled = fs::read_dir(cache.join("compiled")).unwrap().flatten();
    let compiled: Vec<_> = compiled.map(|it| it.path()).collect();
    assert_eq!(server.terminate().ok().stderr, "");
    let [file] = compiled.try_into().unwrap();
    file
}

#[test]
fn server_has_its_enabled_services_compiled_before_it_listens_and_nothing_else() {
    let world = World::new();
    let file = serve_once(&world, &world.home.join("cache"));
    let index = world.read(world.home.join("plugins/tasks/builds/index.json"));
    let tasks = serde_json::from_str::<Value>(&index).unwrap()["build"]["digest"].take();
    let name = file.file_name().unwrap().to_str().unwrap();
    assert!(name.starts_with(tasks.as_str().unwrap()) && name.ends_with(".cwasm"), "{name}");
}

#[test]
fn server_compiles_no_disabled_service() {
    let world = World::new();
    world.run(&["plugins", "disable", "tasks"]).ok();
    let cache = world.home.join("cache");
    serve(&world, &cache).wait_for("Serving");
    assert_eq!(fs::read_dir(cache.join("compiled")).into_iter().flatten().count(), 0);
}

#[test]
fn server_that_is_stopped_while_it_compiles_never_listens_and_leaves_no_process() {
    let first = World::new();
    let world = World::new();
    let cache = first.home.join("cache");
    let file = serve_once(&first, &cache);
    fs::remove_file(&file).unwrap();
    // A compilation waits for this lock, so it cannot end by itself.
    let claim = fs::File::create(file.with_extension("lock")).unwrap();
    claim.lock().unwrap();
    let server = serve(&world, &cache);
    eventually(|| world.home.join("plugins/tasks/builds/index.json").exists());
    // This returns once every process has closed its standard error.
    let stopped = server.terminate().ok();
    assert_eq!([stopped.stdout, stopped.stderr], ["", ""]);
}

#[test]
fn doctor_says_when_compiled_code_is_ignored() {
    let world = World::new();
    for entry in fs::read_dir(repository().join("data/plugins")).unwrap().flatten() {
        world.run(&["plugins", "disable", entry.file_name().to_str().unwrap()]).ok();
    }
    let compiled = world.home.join("cache/compiled");
    fs::create_dir_all(&compiled).unwrap();
    for (mode, is_ignored) in [(0o700, false), (0o777, true)] {
        fs::set_permissions(&compiled, fs::Permissions::from_mode(mode)).unwrap();
        let mut command = world.command(&["doctor"]);
        command.env_remove("AGENTOS_CACHE");
        let found = Running::start(command).finish().stdout;
        assert_eq!(found.contains("is not yours alone"), is_ignored, "{found}");
    }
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
        let path = entry.path().join("description.json");
        let expected = format!("{build:#}\n");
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
    eventually(|| world.read("screen").contains("status 0"));
    assert_contains(&world.read("screen"), "compiling calculator, this once");
}

#[test]
#[ignore = "compiles every bundled plugin: run `make test-full`"]
fn packed_binary_gives_a_new_home_the_code_that_is_in_it() {
    let world = World::new();
    let packed = world.folder.with_file_name("agentos");
    world.run(&["pack", packed.to_str().unwrap()]).ok();
    assert!(!world.home.exists());
    let mut command = Command::new(&packed);
    command.current_dir(&world.folder).env_clear().env("AGENTOS_HOME", &world.home);
    command.args(["call", "calculator_eval", "expression=6*7"]);
    assert_eq!(Running::start(command).finish().ok().stdout, "42");

    // The compiler's output for this very processor would differ.
    let cached = fs::read_dir(world.home.join("cache/compiled")).unwrap().next().unwrap();
    let cached = fs::read(cached.unwrap().path()).unwrap();
    let program_bytes = fs::metadata(env!("CARGO_BIN_EXE_agentos")).unwrap().len() as usize;
    assert!(fs::read(&packed).unwrap()[program_bytes..].starts_with(&cached));
}
