//! The real binary and a real model: behind Ollama, behind llama-server, and embedded.

use std::{
    io::{Read, Write},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use agentos_mock_model::Reply;
use agentos_test_models::{PeerServer, peers};
use serde_json::json;

use crate::support::{Running, World, assert_contains};

/// A world whose `assistant` is simple enough for a very small model.
fn world_with_tools(tools: &str) -> World {
    let world = World::new();
    let agent = format!(
        "instructions: You are a helpful assistant.\ntemperature: 0\nprompt: brief\ntools: {tools}"
    );
    world.write(world.home.join("agents/assistant.yaml"), agent);
    let config = json!({"local_models": {"smol": peers().join("smollm2")}});
    world.write(world.home.join("config.yaml"), config.to_string());
    world
}

fn llama_server() -> PeerServer {
    let template = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/peers/smol.jinja");
    PeerServer::llama(
        &PeerServer::smol_gguf(),
        &["--chat-template-file", template, "--n-predict", "128"],
    )
}

/// Returns the binary, with every adapter pointed at the server instead of the scripted one.
fn command(world: &World, server: Option<&PeerServer>, arguments: &[&str]) -> Command {
    let mut command = world.command(arguments);
    if let Some(PeerServer { address, .. }) = server {
        command
            .env("OLLAMA_HOST", address)
            .env("OPENAI_BASE_URL", format!("http://{address}/v1"))
            .env("ANTHROPIC_BASE_URL", format!("http://{address}"));
    }
    command
}

/// Returns each piece of standard output, and when it came.
fn pieces(mut command: Command, input: &str) -> Vec<(Instant, String)> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let mut stdout = child.stdout.take().unwrap();
    let mut pieces = Vec::new();
    let mut buffer = [0; 8192];
    while let count @ 1.. = stdout.read(&mut buffer).unwrap() {
        pieces.push((Instant::now(), String::from_utf8_lossy(&buffer[..count]).into_owned()));
    }
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    pieces
}

fn streams_a_reply(server: Option<&PeerServer>, model: &str) {
    let world = world_with_tools("[]");
    let chat = command(&world, server, &["chat", "--model", model]);
    let pieces = pieces(chat, "What is the capital of France?\n");
    assert_contains(&pieces.iter().map(|(_, text)| text.as_str()).collect::<String>(), "Paris");
    // A reply that was held back and then printed would have no pauses in it.
    let pauses = pieces.windows(2).map(|pair| pair[1].0 - pair[0].0);
    let pauses = pauses.filter(|pause| *pause > Duration::from_millis(1));
    assert!(pauses.count() >= 3, "{model}: {pieces:?}");
}

fn reads_a_file_through_the_files_plugin(server: Option<&PeerServer>, model: &str) {
    let world = world_with_tools("[files_read]");
    world.write("c.txt", "cherry");
    // A model this small makes a call only by copying earlier ones, so those are scripted. The
    // prompt has the date and a random folder, which move a token's log-probability by about 0.15.
    // After two calls its closest choice is a toss-up, and after six it is won by 2.
    let thread = world.run(&["thread", "create"]).ok().stdout;
    let thread = thread.trim();
    for fruit in ["apple", "banana", "date", "elder", "fig", "grape"] {
        let file = format!("{}.txt", &fruit[..1]);
        world.write(&file, fruit);
        world.model.extend([
            Reply::call("files_read", json!({"path": file})),
            Reply::text(&format!("It says: {fruit}")),
        ]);
        world.run(&["run", &format!("Read {file}"), "--thread", thread]).ok();
    }

    let arguments = ["run", "Read c.txt", "--thread", thread, "--model", model];
    let output = Running::start(command(&world, server, &arguments)).finish().ok();
    assert_contains(&output.stderr, "files_read path=c.txt");
    // The word is nowhere but in the file.
    assert_contains(&output.stdout, "cherry");
    assert_contains(&output.stderr, &format!("{model} on this machine · "));
    assert_contains(&output.stderr, " tokens in");
}

fn talks_and_calls(server: Option<&PeerServer>, models: &[&str]) {
    for model in models {
        streams_a_reply(server, model);
        reads_a_file_through_the_files_plugin(server, model);
    }
}

#[test]
#[ignore = "needs a real Ollama: make test-full"]
fn model_behind_ollama_talks_and_calls_through_each_adapter() {
    talks_and_calls(Some(&PeerServer::ollama()), &["ollama/smol", "openai/smol", "anthropic/smol"]);
}

#[test]
#[ignore = "needs a real llama-server: make test-full"]
fn model_behind_llama_server_talks_and_calls_through_each_adapter() {
    talks_and_calls(Some(&llama_server()), &["openai/smol", "anthropic/smol"]);
}

#[test]
#[ignore = "needs SmolLM2: make test-full"]
fn embedded_model_talks_and_calls() {
    talks_and_calls(None, &["local/smol"]);
}
