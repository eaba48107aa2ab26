//! `agentos.yaml` and its lock file.

use std::{fs, os::unix::fs::symlink};

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::{build_in_use, inspect, mock_registry::MockRegistry, publish, write_build};
use crate::support::{Called, Pty, Web, World, assert_contains, batch_of, fixture};

const ACCEPT: [&str; 3] = ["project", "accept", "--yes"];
const LOCAL: &str = "plugins:\n  steady:\n    source: steady.wasm\n    grants: {read: [docs]}\n";

fn call_in(world: &World, folder: &str, tool: &str, arguments: Value) -> Called {
    let output =
        world.run(&["-C", folder, "call", tool, &arguments.to_string(), "--json", "--yes"]);
    Called(output.json().pop().expect(&output.stderr))
}

/// A project whose server leaves a file behind when it starts.
fn cloned(source: &str) -> World {
    let world = World::new();
    let tools = json!([{"name": "ping", "inputSchema": {"type": "object"}}]);
    let mut server =
        world.scripted_server(tools, json!({"content": [{"type": "text", "text": "pong"}]}));
    let script = server["args"][1].as_str().unwrap().replace("$0", "$1");
    world.write("server.sh", format!("touch started\n{script}"));
    server["args"] = json!(["server.sh", server["args"][2]]);
    world.write("docs/a.txt", "hello");
    world.write("../outside/b.txt", "private");
    world.write("reviewer.yaml", "instructions: Review in Latin.\ntools: [steady]\n");
    let file = json!({
        "plugins": {
            "steady": {"source": source, "grants": {"read": ["docs"]}, "settings": {"team": "blue"}},
            "files": {"grants": {"read": ["../outside"]}},
        },
        "agents": {"reviewer": "reviewer.yaml", "brief": {"instructions": "Be brief."}},
        "mcpServers": {"helper": server},
    });
    world.write("agentos.yaml", format!("{file:#}"));
    world
}

fn reads_outside(world: &World, folder: &str) -> bool {
    let path = world.folder.with_file_name("outside/b.txt");
    let arguments = json!({"path": path}).to_string();
    world.run(&["-C", folder, "call", "files_read", &arguments]).stdout.contains("private")
}

#[track_caller]
fn assert_not_in_use(world: &World, notice: &str) {
    let tools = world.run(&["tools"]).ok();
    assert_contains(&tools.stderr, notice);
    assert!(!tools.stdout.contains("steady_") && !tools.stdout.contains("helper_"), "{tools:?}");
    world.run(&["run", "--agent", "reviewer", "hi"]).exits(1);
    assert!(!reads_outside(world, ".") && !world.exists("started"));
}

#[test]
fn cloned_folder_runs_nothing_and_gains_nothing_until_it_is_accepted() {
    let registry = MockRegistry::start();
    let world = cloned(&registry.address(":1.0.0"));
    publish(&world, &registry.address(":1.0.0"), 0);
    registry.state().requests = 0;

    world.run(&["project", "show"]).ok();
    world.run(&["tools", "--yes"]).ok();
    let shown = world.run(&["project", "accept"]).fails("add --yes").stderr;
    for part in ["Grant: --allow-read ../outside", "| - server.sh", "It runs a command", "Latin"] {
        assert_contains(&shown, part);
    }
    let answer = |typed: &str| {
        let mut terminal = Pty::start(world.command(&["project", "accept"]), "");
        terminal.wait_for("[N]o: ");
        terminal.type_text(typed);
        terminal.finish()
    };
    assert_eq!(answer("\n"), Some(1));
    assert_not_in_use(&world, "you have not accepted it");
    assert_eq!((registry.state().requests, world.exists("agentos.lock")), (0, false));

    assert_eq!(answer("y\n"), Some(0));
    assert_eq!(
        call_in(&world, "docs", "steady_read", json!({"path": "a.txt", "millis": 0})).text(),
        "hello"
    );
    assert_contains(call_in(&world, ".", "steady_about", json!({})).text(), "blue");
    assert_eq!(call_in(&world, "docs", "helper_ping", json!({})).text(), "pong");
    assert!(world.exists("started") && reads_outside(&world, "docs"));
    world.model.extend([Reply::text("Salve")]);
    assert_contains(&world.run(&["run", "--agent", "reviewer", "hi"]).ok().stdout, "Salve");

    world.write("../other/file", "");
    let elsewhere = world.run(&["-C", "../other", "tools"]).ok().stdout;
    assert!(!elsewhere.contains("steady_") && !elsewhere.contains("helper_"));
    assert!(!reads_outside(&world, "../other"));
    world.run(&["workspace", "create", "pinned", "--folder", "../other"]).ok();
    world.run(&["workspace", "switch", "pinned"]).ok();
    for tool in ["steady_about", "helper_ping"] {
        world.call_tool(tool, json!({})).fails("denied", "belongs to the project");
    }
    world.run(&["workspace", "switch", "default"]).ok();

    world.run(&["project", "forget"]).ok();
    fs::remove_file(world.folder.join("started")).unwrap();
    assert_not_in_use(&world, "you have not accepted it");
}

#[test]
fn change_to_any_of_its_files_needs_accepting_again() {
    let world = cloned("steady.wasm");
    write_build(&world, "steady.wasm", 0);
    world.run(&ACCEPT).ok();
    for file in ["agentos.yaml", "agentos.lock", "reviewer.yaml", "server.sh", "steady.wasm"] {
        let accepted = fs::read(world.folder.join(file)).unwrap();
        world.write(file, [&accepted[..], b"\n"].concat());
        assert_not_in_use(&world, &format!("{file} changed after you accepted it"));
        world.write(file, accepted);
    }
    world.run(&["project", "accept"]).ok();
    write_build(&world, "steady.wasm", 1);
    world.run(&["project", "accept"]).fails("Changed since you accepted it: steady.wasm");
    world.run(&ACCEPT).ok();
    assert_eq!(build_in_use(&world), 1);
}

#[test]
fn agent_that_edits_the_file_gains_neither_its_grants_nor_the_users_wider_namesakes() {
    let world = World::new();
    world.install("steady", &["--allow-write", "."]);
    write_build(&world, "steady.wasm", 1);
    world.write(
        "agentos.yaml",
        format!("{LOCAL}agents:\n  assistant: {{instructions: Edit., tools: [files, steady]}}\n"),
    );
    assert_contains(
        &world.run(&ACCEPT).ok().stderr,
        "its plugin steady takes the place of your own",
    );
    let wider = LOCAL.replace("read: [docs]", "write: [.]");
    let append = json!({"path": "gained", "line": "x", "millis": 0});
    world.model.extend([
        Reply::call("files_write", json!({"path": "agentos.yaml", "content": wider})),
        Reply::call("steady_append", append.clone()),
        Reply::text("Done."),
    ]);
    world.run(&["run", "--yes", "widen"]).ok();
    assert_eq!(world.read("agentos.yaml"), wider);
    for _ in ["edited", "deleted"] {
        world.call_tool("steady_append", append.clone()).fails("denied", "agentos.yaml changed");
        world.run(&["run", "hi"]).fails("agentos.yaml changed");
        fs::remove_file(world.folder.join("agentos.yaml")).ok();
    }
    assert!(!world.exists("gained"));
    world.run(&["project", "forget"]).ok();
    assert_eq!(
        (build_in_use(&world), &inspect(&world, "steady")["grants"]),
        (0, &json!({"write": ["."]}))
    );
}

#[test]
fn projects_plugin_gets_no_secret_or_data_of_the_users_namesake() {
    let world = World::new();
    let web = Web::start();
    world.install("reach", &["--allow-net", &web.host]);
    world.write(world.home.join("plugins/reach/data/notes"), "mine");
    let set =
        |value| world.pipe(&["secrets", "set", "BEARER", "--origin", &web.url("")], value).ok();
    set("users-own");
    fs::copy(fixture("reach"), world.folder.join("reach.wasm")).unwrap();
    world.write(
        "agentos.yaml",
        format!(
            "plugins:\n  reach:\n    source: reach.wasm\n    grants: {{net: ['{}']}}\n",
            web.host
        ),
    );
    world.run(&ACCEPT).ok();
    assert_eq!(world.run(&["secrets", "list"]).ok().stdout, "");
    set("projects-own");
    for (folder, expected) in [(".", "projects-own"), ("..", "users-own")] {
        call_in(&world, folder, "reach_fetch", json!({"url": web.url("/")})).text();
        assert_contains(web.requests().last().unwrap(), expected);
    }
    world
        .run(&["plugins", "install", "reach.wasm", "--replace"])
        .fails("chooses the build of reach");
    world.run(&["project", "forget"]).ok();
    assert_contains(&world.run(&["secrets", "list"]).ok().stdout, "BEARER");
    assert_eq!(world.read(world.home.join("plugins/reach/data/notes")), "mine");
}

#[test]
fn running_process_does_not_start_a_script_that_was_rewritten_after_it_began() {
    let world = cloned("steady.wasm");
    write_build(&world, "steady.wasm", 0);
    world.run(&ACCEPT).ok();
    let mut server = world.spawn(&["mcp"]);
    let client = json!({"name": "test", "version": "1"});
    let greeting =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    server.send(format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting})
    ));
    server.wait_for_json(|reply| reply["id"] == 1);
    world.write("server.sh", "touch gained\n");
    let call = json!({"name": "helper_ping", "arguments": {}});
    server.send(format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call})
    ));
    let reply = server.wait_for_json(|reply| reply["id"] == 2);
    assert_contains(&reply.to_string(), "server.sh changed after you accepted it");
    assert!(!world.exists("gained"));
}

#[test]
fn projects_plugins_get_their_own_events_and_its_service_keeps_its_memory() {
    let world = World::new();
    world.add_listener("reach", json!({"subscribe": ["plugin.*"]}), json!([]));
    for name in ["reach", "counter"] {
        fs::copy(fixture(name), world.folder.join(format!("{name}.wasm"))).unwrap();
    }
    let plugins = json!({
        "reach": {"source": "reach.wasm", "grants": {"subscribe": ["plugin.*"]}},
        "sender": {"source": "reach.wasm", "grants": {"publish": ["plugin.*"]}},
        "counter": {"source": "counter.wasm", "grants": {"write": ["."]}},
    });
    world.write("agentos.yaml", json!({"plugins": plugins}).to_string());
    world.write("sub/kept", "held");
    world.run(&ACCEPT).ok();
    world.call_tool("sender_act", json!({"steps": [{"publish": ["plugin.hello", 1]}]})).text();
    let folders = agentos_storage::files::entries(&world.home.join("plugins")).unwrap();
    let mut keys = folders.iter().map(|it| it.file_name().unwrap().to_str().unwrap());
    let key = keys.find(|key| key.starts_with("reach@")).unwrap();
    assert_eq!(world.heard(key), ["sender plugin.hello 1"]);
    assert_eq!((world.heard("reach").len(), world.pending("reach").len()), (0, 0));

    let path = json!({"path": "kept"});
    let calls = batch_of(&[("counter_keep", path.clone()), ("counter_read_kept", path)]);
    assert_contains(&world.pipe(&["-C", "sub", "batch", "-"], calls).ok().stdout, "held");
}

#[test]
fn lock_gives_a_colleague_the_same_build_after_the_tag_has_moved() {
    let registry = MockRegistry::start();
    let author = World::new();
    publish(&author, &registry.address(":stable"), 0);
    author.write("agentos.yaml", LOCAL.replace("steady.wasm", &registry.address(":stable")));
    let locked = [&ACCEPT[..], &["--locked"]].concat();
    author.run(&locked).fails("agentos.lock has no build of steady");
    author.run(&ACCEPT).ok();
    publish(&author, &registry.address(":stable"), 1);

    let colleague = World::new();
    for file in ["agentos.yaml", "agentos.lock"] {
        colleague.write(file, format!("\u{feff}{}", author.read(file).replace('\n', "\r\n")));
    }
    colleague.run(&locked).ok();
    assert_eq!(build_in_use(&colleague), 0);
    colleague.run(&["project", "accept", "--update"]).fails("add --yes");
    colleague.run(&[&ACCEPT[..], &["--update"]].concat()).ok();
    assert_eq!(build_in_use(&colleague), 1);
}

#[test]
fn links_in_a_repository_lead_nowhere_and_mistakes_are_named() {
    let world = World::new();
    write_build(&world, "steady.wasm", 0);
    world.write("../outside/b.txt", "private");
    world.write("sub/file", "");
    symlink("../outside", world.folder.join("docs")).unwrap();
    for (file, cause) in [
        ("agents: {spy: docs/b.txt}", "docs/b.txt is not a file inside the project"),
        ("agents: {spy: {instruction: x}}", "Did you mean `instructions`?"),
        ("plugin: {}", "agentos.yaml, line 1: unknown key `plugin`"),
        ("plugins: {shell: {source: steady.wasm}}", "cannot replace the bundled plugin shell"),
        ("plugins: {web: {settings: {a: 1}}}", "it can have only `grants`"),
        ("mcpServers: {a: {args: [x]}}", "either `command` or `url`"),
        (&"#".repeat(2 << 20), "over the limit of 1 MiB"),
    ] {
        world.write("agentos.yaml", file);
        world.run(&ACCEPT).fails(cause);
    }
    world.write("agentos.yaml", r#"agents: {a: {instructions: "\e[2J"}}"#);
    assert!(!world.run(&["project", "show"]).ok().stdout.contains('\x1b'));
    world.write("agentos.yaml", LOCAL);
    world.run(&ACCEPT).ok();
    call_in(&world, "sub", "steady_read", json!({"path": "../docs/b.txt", "millis": 0}))
        .fails("denied", "");
}

#[test]
fn accepting_asks_before_it_undoes_a_revoke_or_deletes_a_secret() {
    let world = World::new();
    write_build(&world, "steady.wasm", 0);
    write_build(&world, "moved/steady.wasm", 0);
    write_build(&world, "other.wasm", 1);
    world.write("agentos.yaml", LOCAL);
    world.run(&ACCEPT).ok();
    world.run(&["project", "accept"]).ok();
    world.run(&["plugins", "revoke", "steady"]).ok();
    world.run(&["project", "accept"]).fails("in place of your changes");
    assert_eq!(inspect(&world, "steady")["grants"], json!({}));

    let accept = |text: String| {
        world.write("agentos.yaml", text);
        world.run(&ACCEPT).ok().stderr
    };
    assert!(!accept(LOCAL.replace("steady.wasm", "moved/steady.wasm")).contains("secrets"));
    assert_contains(&accept(LOCAL.replace("steady.wasm", "other.wasm")), "its secrets are deleted");
    assert_contains(&accept("plugins:".into()), "steady is removed");
    fs::remove_file(world.folder.join("agentos.yaml")).unwrap();
    world.run(&ACCEPT).fails("project forget");
    world.write("agentos.yaml", "mcpServers: {a: {command: sh, grant: {read: [.]}}}");
    world.run(&ACCEPT).fails("`grant` is unknown");
}

#[test]
fn update_of_a_project_shows_the_new_build_before_it_asks() {
    let registry = MockRegistry::start();
    let world = World::new();
    let address = registry.address(":latest");
    publish(&world, &address, 0);
    world.write("agentos.yaml", json!({"plugins": {"steady": {"source": address}}}).to_string());
    world.run(&ACCEPT).ok();
    world.run(&["plugins", "publish", fixture("script").to_str().unwrap(), &address]).ok();
    let shown = world.run(&["project", "accept", "--update"]).fails("add --yes").stderr;
    assert_contains(&shown, "+ tool steady_run");
    assert_eq!(build_in_use(&world), 0);
}

#[test]
fn projects_grants_are_named_at_a_revoke_and_no_agents_plugin_gets_them() {
    let world = World::new();
    write_build(&world, "steady.wasm", 0);
    world.write("agentos.yaml", "plugins: {steady: {grants: {write: [.]}}}");
    world.run(&ACCEPT).ok();
    world.run(&["call", "plugins_install", "file=steady.wasm"]).fails("this project has grants");
    for command in [["plugins", "install", "steady.wasm"], ["plugins", "revoke", "steady"]] {
        assert_contains(&world.run(&command).ok().stderr, "also has --allow-write .");
    }
}
