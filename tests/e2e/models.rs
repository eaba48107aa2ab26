//! Model selection, and what the user is told of it.

mod default_model;
mod embedding_model;
pub(crate) mod images;
mod local;
mod requests;
mod small;

use agentos_mock_model::Reply;
use serde_json::json;

use crate::support::{Running, World, assert_contains};

#[test]
fn model_changes_in_mid_thread_and_every_turn_says_who_answered_and_its_tokens() {
    let read = Reply::call("files_read", json!({"path": "a.txt", "limit": "5", "offset": null}));
    let world = World::with_script([read, Reply::text("One."), Reply::text("Two.")]);
    world.write("a.txt", "apple");
    let input = "First\n/model nobody/mock\n/model anthropic/mock\nSecond\n/model\n";
    let output = world.pipe(&["chat"], input).fails("no model provider named `nobody`");
    for line in [
        "assistant · ollama/mock · text stays on this machine\n",
        "ollama/mock on this machine · 20 tokens in, 10 out\n",
        "assistant · anthropic/mock · text stays on this machine\n",
        "anthropic/mock on this machine · 10 tokens in, 5 out\n",
    ] {
        assert_contains(&output.stderr, line);
    }
    assert_contains(&output.stdout, "local/qwen3-4b ");
    let last = &world.model.requests()[2];
    assert_eq!((last.path.as_str(), last.results()), ("/v1/messages", vec!["apple"]));
}

#[test]
fn chat_names_the_host_that_gets_the_text_before_any_is_sent() {
    let world = World::new();
    world.configure(
        "providers: {far: {base_url: 'https://models.example/v1', context_tokens: 9000}}",
    );
    let output = world.run(&["chat", "--model", "far/big"]).ok();
    assert_contains(&output.stderr, "assistant · far/big · text goes to models.example\n");
}

#[test]
fn use_sets_the_default_and_keeps_the_rest_of_the_config() {
    let world = World::with_script([Reply::text("Hi")]);
    world.run(&["models", "use", "ollama/missing"]).fails("ollama pull missing");
    let config = || world.read(world.home.join("config.yaml"));
    let before = config();
    world.run(&["models", "use", "openai/mock"]).ok();
    assert_eq!(config(), before.replace("# model: ollama/qwen3", "model: openai/mock"));
    assert_eq!(world.run(&["run", "Hello", "--json"]).ok().json()[0]["model"], "openai/mock");
}

#[test]
fn stored_key_is_sent_to_its_provider_and_masked_in_results() {
    let read = Reply::call("files_read", json!({"path": "notes.txt"}));
    let world = World::with_script([read, Reply::text("Done.")]);
    world.write("notes.txt", "sk-ant-stored");
    let stored = world.pipe(&["secrets", "set", "ANTHROPIC_API_KEY"], "sk-ant-stored\n").ok();
    assert_eq!(stored.stdout, "Stored ANTHROPIC_API_KEY for anthropic models\n");

    let mut command = world.command(&["run", "Read", "--model", "anthropic/mock"]);
    command.env_remove("ANTHROPIC_API_KEY");
    Running::start(command).finish().ok();
    let request = &world.model.requests()[1];
    assert_eq!(request.headers["x-api-key"], "sk-ant-stored");
    assert_eq!(request.results(), ["[secret]"]);
    world.run(&["secrets", "remove", "ANTHROPIC_API_KEY"]).ok();
    assert_eq!(world.run(&["secrets", "list"]).ok().stdout, "");
}

#[test]
fn fallback_finishes_a_turn_whose_provider_fails_and_runs_no_call_twice() {
    let write = Reply::call("files_write", json!({"path": "a.txt", "content": "x"}));
    let world = World::with_script([write]);
    world.model.extend(vec![Reply::status(529, "Overloaded").header("retry-after", "0"); 4]);
    world.model.extend([Reply::text("Written."), Reply::text("Back.")]);
    world.configure("model: anthropic/mock\nfallback_model: ollama/mock");
    let output = world.pipe(&["chat"], "Write\nAgain\n").ok();
    assert_eq!(output.stdout, "[assistant] Written.\n[assistant] Back.\n");
    assert_contains(&output.stderr, "note: falling back to ollama/mock: anthropic at ");
    assert_contains(&output.stderr, "ollama/mock on this machine · 20 tokens in");
    assert_eq!(output.stderr.matches("files_write").count(), 1);
    let [.., fallback, next_turn] = &world.model.requests()[..] else { panic!("too few") };
    assert_eq!((fallback.path.as_str(), fallback.results().len()), ("/api/chat", 1));
    assert_eq!(next_turn.path, "/v1/messages");
}

#[test]
fn fallback_stands_in_for_a_server_that_is_down_but_not_for_a_refused_key() {
    let world = World::with_script([Reply::text("Here."), Reply::status(401, "No")]);
    world.configure("fallback_model: openai/mock");
    // Bound, so that nothing else can take the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let mut command = world.command(&["run", "Hello", "--model", "ollama/mock", "--json"]);
    command.env("OLLAMA_HOST", socket.local_addr().unwrap().to_string());
    assert_eq!(Running::start(command).finish().ok().json()[0]["model"], "openai/mock");
    world.run(&["run", "Hello", "--model", "anthropic/mock"]).fails("ANTHROPIC_API_KEY");
}
