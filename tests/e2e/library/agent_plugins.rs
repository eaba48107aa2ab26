//! An agent writes, builds, tries and installs a plugin.

use std::fs;

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Pty, World, assert_contains, fixture, with_marker};

/// Returns a world in which `steady.wasm` has just been built.
fn built(script: impl IntoIterator<Item = Reply>) -> World {
    let world = World::with_script(script);
    world.write("steady.wasm", fs::read(fixture("steady")).unwrap());
    world
}

fn install() -> Reply {
    Reply::call("plugins_install", json!({"file": "steady.wasm"}))
}

fn last_results(world: &World) -> Vec<String> {
    world.model.requests().last().unwrap().results().into_iter().map(String::from).collect()
}

fn installed(world: &World, name: &str) -> Option<Value> {
    world.run(&["plugins", "list", "--json"]).ok().json().into_iter().find(|it| it["name"] == name)
}

#[test]
fn tools_are_found_by_a_search_and_only_by_agents() {
    let search = Reply::call("tools_search", json!({"query": "write a plugin"}));
    let world = World::with_script([search, Reply::text("Found.")]);
    world.run(&["run", "Go"]).ok();
    let requests = world.model.requests();
    assert!(requests[0].tools().iter().all(|tool| !tool.starts_with("plugins_")));
    assert!(requests[1].tools().contains(&"plugins_new"));
    assert!(!world.run(&["tools"]).ok().stdout.contains("plugins_"));
}

#[test]
fn new_project_is_undone_whole_and_keeps_what_is_there() {
    let world = World::new();
    world.write("taken/notes.txt", "mine");
    let new = |name| world.call_tool("plugins_new", json!({"name": name, "language": "rust"}));
    new("taken").fails("conflict", "already exists");
    let before = world.snapshot();
    assert_contains(new("dice").text(), "cargo build");
    assert!(world.exists("dice/.agentos/sdk/rust/Cargo.toml"));
    world.run(&["undo"]).ok();
    assert_eq!(world.snapshot(), before);

    new("dice").text();
    world.write("dice/src/lib.rs", "mine");
    new("dice").text();
    assert_eq!(world.read("dice/src/lib.rs"), "mine");
}

#[test]
fn trial_reaches_nothing_of_the_users_and_installs_nothing() {
    let world = built([]);
    world.write("secret.txt", "private");
    let attempt = |tool, arguments| {
        let files = json!({"a.txt": "one\n"});
        let trial =
            json!({"file": "steady.wasm", "tool": tool, "arguments": arguments, "files": files});
        world.call_tool("plugins_try", trial)
    };
    let before = world.snapshot();
    let appended = attempt("append", json!({"path": "a.txt", "line": "two", "millis": 0}));
    assert_contains(appended.text(), " one\n+two\n");
    let secret = world.folder.join("secret.txt");
    attempt("read", json!({"path": secret, "millis": 0})).fails("denied", "A trial has no grants");
    assert_contains(attempt("outside", json!({})).text(), "skipped");
    attempt("ecko", json!({})).fails("not-found", "It has: about, append");
    assert_eq!((world.snapshot(), installed(&world, "steady")), (before, None));
}

#[test]
fn every_install_asks_and_installs_the_bytes_that_were_shown() {
    let about = || Reply::call("steady_about", json!({}));
    let world = built([install(), about(), install(), about(), Reply::text("Finished.")]);
    let mut chat = Pty::start(world.command(&["chat"]), "Go\n");
    chat.wait_for("It will be allowed to read, change and delete files");
    chat.wait_for("Allow it? [y]es, [N]o");
    world.write("steady.wasm", with_marker(&fs::read(fixture("steady")).unwrap(), 1));
    chat.type_text("y\n");
    chat.wait_for("It replaces the installed steady");
    chat.wait_for("Allow it? [y]es, [N]o");
    chat.type_text("n\n");
    chat.wait_for("Finished.");
    chat.type_text("/exit\n");
    assert_eq!(chat.finish(), Some(0));
    let results = last_results(&world);
    assert_contains(&results[1], "build-000000");
    assert_contains(&results[2], "did not approve");
    assert_contains(&results[3], "build-000000");
    assert_eq!(installed(&world, "steady").unwrap()["grants"], json!({"write": ["."]}));
}

#[test]
fn nothing_but_a_person_approves_an_install() {
    for flags in [&[][..], &["--yes"], &["--allow-tool", "plugins_install"]] {
        let world = built([install(), Reply::text("No.")]);
        world.run(&[&["run", "Go"], flags].concat());
        assert_contains(&last_results(&world)[0], "always asks a person");
        assert_eq!(installed(&world, "steady"), None);
    }
}

#[test]
fn model_cannot_name_grants_replace_the_users_plugin_or_use_a_disabled_command() {
    let world = built([]);
    let granting = json!({"file": "steady.wasm", "grants": {"write": ["/"]}});
    world.call_tool("plugins_install", granting).fails("invalid-arguments", "grants");
    world.install("steady", &[]);
    let install = || world.call_tool("plugins_install", json!({"file": "steady.wasm"}));
    install().fails("conflict", "already has a plugin called steady");
    world.configure("disabled_commands: [plugins install]");
    install().fails("not-found", "no tool is called");
}

/// `make test-full` skips this by its name where no command can be confined.
#[cfg(target_os = "linux")]
mod confined {
    use super::*;
    use crate::{confined::use_toolchains, devkit::workshop::kept};

    const SOURCE: &str = "/// Double a number.\n#[agentos_sdk::tool(read)]\n\
        fn double(number: u32) -> u32 { number * 2 }\nagentos_sdk::plugin! { tools: [double] }\n";
    const BUILD_SCRIPT: &str = r#"fn main() { std::fs::write("../../escaped", "").ok(); }"#;

    #[test]
    #[ignore = "builds with a real toolchain: make test-full"]
    fn agent_writes_builds_tries_installs_and_calls_a_plugin_in_one_chat() {
        let world = World::new();
        world.model.respond_with(|request| {
            let results = request.results();
            let write = |path, text| json!({"path": path, "content": text});
            let project = || serde_json::from_str::<Value>(results[0]).unwrap();
            match results.len() {
                0 => Reply::call("plugins_new", json!({"name": "twice", "language": "rust"})),
                1 => Reply::call("files_write", write(project()["source"].clone(), SOURCE))
                    .and_call("files_write", write("twice/build.rs".into(), BUILD_SCRIPT)),
                3 => Reply::call("shell_run", json!({"command": project()["build_command"]})),
                4 => Reply::call(
                    "plugins_try",
                    json!({"file": project()["file"], "tool": "double", "arguments": {"number": 4}}),
                ),
                5 => Reply::call("plugins_install", json!({"file": project()["file"]})),
                6 => Reply::call("twice_double", json!({"number": 21})),
                _ => Reply::text("Finished."),
            }
        });
        let mut command = world.command(&["chat"]);
        use_toolchains(&mut command);
        // The bundled plugins' build has fetched the SDK's dependencies.
        command.env("CARGO_NET_OFFLINE", "true").env("CARGO_TARGET_DIR", kept("projects-target"));
        let mut chat = Pty::start(command, "Make a tool that doubles\n");
        // A build takes longer than the terminal waits.
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(660);
        while world.model.requests().len() < 4 && std::time::Instant::now() < deadline {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        assert!(world.exists("twice/twice.wasm"), "{:?}", last_results(&world));
        chat.wait_for("It asks for no permission.");
        chat.wait_for("Allow it?");
        chat.type_text("y\n");
        chat.wait_for("Finished.");
        chat.type_text("/exit\n");
        assert_eq!(chat.finish(), Some(0));
        let results = last_results(&world);
        assert_eq!([&results[4], &results[6]], ["8", "42"]);
        assert!(!world.exists("../escaped"));
    }
}
