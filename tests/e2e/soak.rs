//! Chats, MCP clients, batches, commands and reloads on one home, each killed at random.

use std::{
    collections::BTreeSet,
    env, fs, thread,
    time::{Duration, Instant},
};

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Output, Running, World, batch_of, fixture, with_marker};

const FILES: [&str; 2] = ["one.txt", "two.txt"];

fn append(line: &str) -> Value {
    json!({"path": FILES[fastrand::usize(..2)], "line": line, "millis": fastrand::u8(..5)})
}

/// Gives what it had printed by then. That is all that it has acknowledged.
fn kill_soon(running: Running) -> Output {
    // Most die early, and some have time for a whole turn on a busy machine.
    let latest = 150 << fastrand::u8(..5);
    thread::sleep(Duration::from_millis(fastrand::u64(..latest)));
    running.kill()
}

fn whole_lines(output: &Output) -> impl Iterator<Item = Value> {
    output.stdout.lines().filter_map(|line| serde_json::from_str(line).ok())
}

fn through_mcp(world: &World, round: usize) -> Vec<String> {
    let mut server = world.spawn(&["mcp"]);
    let name = |id: u64| format!("mcp-{round}-{id}");
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "soak", "version": "1"}});
    let call = |id| json!({"id": id, "method": "tools/call", "params": {"name": "steady_append", "arguments": append(&name(id))}});
    let start = [
        json!({"id": 0, "method": "initialize", "params": hello}),
        json!({"method": "notifications/initialized"}),
    ];
    for mut message in start.into_iter().chain((1..20).map(call)) {
        message["jsonrpc"] = json!("2.0");
        server.send(format!("{message}\n"));
    }
    let is_done =
        |reply: &Value| reply["result"]["content"].is_array() && reply["result"]["isError"] != true;
    whole_lines(&kill_soon(server))
        .filter(is_done)
        .map(|it| name(it["id"].as_u64().unwrap()))
        .collect()
}

fn through_batch(world: &World, round: usize) -> Vec<String> {
    let names: Vec<_> = (0..5).map(|call| format!("batch-{round}-{call}")).collect();
    let mut batch = world.spawn(&["batch", "-", "--json"]);
    batch.send(batch_of(&names.iter().map(|it| ("steady_append", append(it))).collect::<Vec<_>>()));
    batch.close_input();
    whole_lines(&kill_soon(batch))
        .zip(names)
        .filter(|(it, _)| it["ok"] == true)
        .map(|it| it.1)
        .collect()
}

/// Each round's message starts a thread, which picks its own script.
fn through_chat(world: &World, round: usize) -> Vec<String> {
    let name = format!("chat-{round}.");
    world.model.when(&name, [Reply::call("steady_append", append(&name)), Reply::text("Done.")]);
    let mut chat = world.spawn(&["chat", "--json"]);
    chat.send(format!("{name}\n"));
    let Some(turn) = whole_lines(&kill_soon(chat)).find(|turn| turn["ok"] == true) else {
        return Vec::new();
    };
    let shown =
        world.run(&["thread", "show", turn["thread"].as_str().unwrap(), "--json"]).ok().stdout;
    assert!(shown.contains(&name) && shown.contains("Done."), "{shown}");
    if shown.contains(r#""error":"#) { Vec::new() } else { vec![name] }
}

/// A command that was killed must have changed both files or neither.
fn through_command(world: &World, round: usize) -> Vec<String> {
    let names = FILES.map(|file| format!("command-{round}-{file}"));
    let script = format!("echo {} >>{}; echo {} >>{}", names[0], FILES[0], names[1], FILES[1]);
    let mut command = world.spawn(&["exec", "--", "/bin/sh", "-c", &script]);
    command.close_input();
    if kill_soon(command).status == Some(0) { names.into() } else { Vec::new() }
}

fn reload(world: &World, round: usize) -> Vec<String> {
    let build = with_marker(&fs::read(fixture("steady")).unwrap(), round as u32 % 8);
    let path = world.folder.with_file_name("steady.wasm");
    fs::write(&path, build).unwrap();
    kill_soon(world.spawn(&["plugins", "install", path.to_str().unwrap(), "--replace"]));
    thread::sleep(Duration::from_secs(2));
    Vec::new()
}

#[test]
#[ignore = "takes minutes: run `make soak`"]
fn nothing_that_was_acknowledged_is_lost() {
    let world = World::new();
    let seconds = env::var("SOAK_SECONDS").expect("SOAK_SECONDS is not set");
    let path = world.folder.with_file_name("steady.wasm");
    fs::copy(fixture("steady"), &path).unwrap();
    world.run(&["plugins", "install", path.to_str().unwrap(), "--allow-write", "."]).ok();
    // A kill ends the compiler too, so the bundled plugins have to be compiled first.
    for tool in ["knowledge_list", "tasks_list"] {
        world.run(&["call", tool]).ok();
    }
    world.run(&["exec", "--", "/bin/true"]).ok();
    let end = Instant::now() + Duration::from_secs(seconds.parse().unwrap());
    let outcomes = thread::scope(|scope| {
        let world = &world;
        let rounds = move || (0..).take_while(move |_| Instant::now() < end);
        let workers =
            [through_mcp, through_batch, through_chat, through_command, reload].map(|work| {
                scope.spawn(move || rounds().map(|it| work(world, it)).collect::<Vec<_>>())
            });
        workers.map(|worker| worker.join().unwrap())
    });

    world.run(&["call", "steady_append", &append("last").to_string()]).ok();
    let text = FILES.map(|name| world.read(name)).concat();
    let lines: BTreeSet<_> = text.lines().collect();
    assert_eq!(lines.len(), text.lines().count(), "a call landed twice");
    for (way, rounds) in ["MCP", "batches", "chats", "commands"].iter().zip(&outcomes) {
        let acknowledged = rounds.concat();
        println!("{way}: {} kills, {} writes acknowledged", rounds.len(), acknowledged.len());
        let lost: Vec<_> = acknowledged.iter().filter(|it| !lines.contains(it.as_str())).collect();
        assert!(!acknowledged.is_empty() && lost.is_empty(), "{lost:?}");
    }
    let commands = FILES.map(|file| {
        let rounds = lines.iter().filter_map(|it| it.strip_prefix("command-")?.strip_suffix(file));
        rounds.collect::<BTreeSet<_>>()
    });
    assert_eq!(commands[0], commands[1], "a command landed in part");
    println!("reloads: {} kills", outcomes[4].len());
    assert_eq!(
        fs::read_dir(&world.folder).unwrap().count(),
        FILES.len(),
        "something was left behind"
    );
    for thread in world.run(&["thread", "list", "--json"]).ok().json() {
        world.run(&["thread", "show", thread["id"].as_str().unwrap()]).ok();
    }
    world.run(&["undo"]).ok();
}
