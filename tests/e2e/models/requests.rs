//! What a thread sends: its size, its tools, and that each request repeats the one before.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use agentos_mock_model::{Installed, Reply, Request};
use agentos_test_models::peers;
use serde_json::{Value, json};

use super::images::picture;
use crate::support::{World, assert_contains};

pub(super) const ALL_APIS: [&str; 4] =
    ["ollama/mock", "openai/mock", "anthropic/mock", "responses/mock"];

/// A world whose models can see, with the provider `responses`, and this server as `far`.
pub(super) fn world_with(server: impl FnOnce(&World) -> Option<Value>) -> World {
    let world = World::new();
    world.model.install([Installed { capabilities: &["tools", "vision"], ..Installed::default() }]);
    let responses = json!({"base_url": format!("{}/v1", world.model.url()), "api": "responses"});
    let servers: Value = server(&world).into_iter().map(|entry| ("far", entry)).collect();
    world.configure(
        &json!({"providers": {"responses": responses}, "mcpServers": servers}).to_string(),
    );
    world
}

fn thousand_tools(world: &World) -> Option<Value> {
    let tool = |number| {
        let top = json!({"type": "integer", "minimum": 0, "exclusiveMinimum": true});
        let schema =
            json!({"type": "object", "properties": {"$top": top, "ids": {"type": "array"}}});
        let about = format!("Lists the parts in bin{number}. {}", "It is thorough. ".repeat(20));
        json!({"name": format!("parts_{number}"), "description": about, "inputSchema": schema})
    };
    let result = json!({"content": [{"type": "text", "text": "Two bolts"}]});
    Some(world.scripted_server((0..1000).map(tool).collect(), result))
}

fn size(request: &Request) -> usize {
    request.body.to_string().len()
}

#[test]
fn first_request_is_at_most_8_kb() {
    for model in ALL_APIS {
        let world = world_with(|_| None);
        world.model.extend([Reply::text("Hi")]);
        world.run(&["run", "Hello", "--model", model]).ok();
        let size = size(&world.model.requests()[0]);
        println!("{model}: {size} bytes");
        assert!(size <= 8000, "{model} got {size} bytes");
    }
}

#[test]
fn thousand_tools_are_searched_for_in_a_request_of_at_most_twice_the_size() {
    let plain = World::with_script([Reply::text("Hi")]);
    plain.run(&["run", "Hello"]).ok();
    let limit = 2 * size(&plain.model.requests()[0]);
    for model in ALL_APIS {
        let world = world_with(thousand_tools);
        world.model.extend([
            Reply::call("tools_search", json!({"query": "what is in bin731"})),
            Reply::call("far_parts_731", json!({"_top": 2})),
            Reply::text("Bolts."),
        ]);
        world.run(&["run", "Count", "--model", model]).ok();
        let requests = world.model.requests();
        assert!(!requests[0].tools().contains(&"far_parts_731"));
        assert!(requests[1].tools().contains(&"far_parts_731"));
        assert_eq!(requests[2].results()[1], "Two bolts");
        assert!(requests.iter().all(|request| size(request) <= limit));
    }
}

#[test]
fn search_finds_only_what_the_agent_may_use_and_loading_approves_nothing() {
    let world = world_with(|world| {
        let mut server = thousand_tools(world)?;
        server["safe"] = json!([]);
        Some(server)
    });
    world.define_agent("assistant", "instructions: Help.\ntools: [far]");
    world.model.extend([
        Reply::call("tools_search", json!({"query": "files_delete far_parts_7"})),
        Reply::call("far_parts_7", json!({})).and_call("files_delete", json!({"path": "a"})),
        Reply::text("I may not."),
    ]);
    world.run(&["run", "Go"]).exits(1);
    let last = world.model.requests().pop().unwrap();
    let [found, unapproved, forbidden] = last.results()[..] else { panic!("{last:?}") };
    assert!(found.contains("far_parts_7") && !found.contains("files_delete"), "{found}");
    assert_contains(unapproved, "approv");
    assert_contains(forbidden, "may not use");
}

/// Runs three turns with notes, a search, an image and a warning, and returns their requests.
fn three_turns(model: &str) -> Vec<Request> {
    let world = world_with(|_| None);
    for text in ["The ferry leaves at nine.", "The harbour master is Ingrid."] {
        world.call_tool("knowledge_remember", json!({"text": text})).text();
    }
    world.write("map.png", picture(30, 20));
    let list = || Reply::text("Looking.").and_call("files_list", json!({"path": "."}));
    world.model.extend([list(), list(), list(), Reply::text("At nine.")]);
    world.run(&["run", "When does the ferry leave?", "--model", model, "--attach", "map.png"]).ok();
    world.model.extend([
        Reply::call("tools_search", json!({"query": "list the open to-dos"})),
        Reply::call("tasks_list", json!({})).and_call("files_read", json!({"path": "map.png"})),
        Reply::text("Ingrid."),
    ]);
    world.run(&["run", "Who is the harbour master?", "--continue"]).ok();
    world.model.extend([Reply::text("You are welcome.")]);
    world.run(&["run", "Thanks", "--continue"]).ok();
    world.model.requests()
}

/// Returns what a provider's cache is keyed by, in order. Claude's marks are no part of that.
fn cached_parts(request: &Request) -> Vec<String> {
    let head = ["tools", "system", "instructions"].map(|key| &request.body[key]);
    let parts = head.into_iter().chain(request.messages()).map(Value::to_string);
    parts.map(|part| part.replace(r#","cache_control":{"type":"ephemeral"}"#, "")).collect()
}

#[test]
fn each_request_starts_with_the_one_before_but_for_one_break_where_tools_are_loaded() {
    for model in ALL_APIS {
        let requests = three_turns(model);
        let parts: Vec<_> = requests.iter().map(cached_parts).collect();
        let breaks = (1..parts.len()).filter(|at| !parts[*at].starts_with(&parts[at - 1]));
        assert_eq!(breaks.collect::<Vec<_>>(), [5], "{model}");
        assert!(parts[5][1..].starts_with(&parts[4][1..]), "only the tools differ");
        let last = parts[7].concat();
        for sent_once in ["leaves at nine", "master is Ingrid", "You are repeating yourself"] {
            assert_contains(&last, sent_once);
        }
    }
}

#[test]
fn notes_go_only_to_the_agent_that_they_were_gathered_for() {
    let world = World::with_script([Reply::text("At nine."), Reply::text("I do not know.")]);
    world.call_tool("knowledge_remember", json!({"text": "The ferry code is 7731."})).text();
    world.define_agent("guest", "instructions: Help.\ntools: []");
    world.run(&["run", "What is the ferry code?"]).ok();
    world.run(&["run", "@guest And you?", "--continue"]).ok();
    let has_note =
        world.model.requests().into_iter().map(|it| it.body.to_string().contains("7731"));
    assert_eq!(has_note.collect::<Vec<_>>(), [true, false]);
}

#[test]
#[ignore = "needs the providers' SDKs: make test-full"]
fn requests_match_the_types_of_the_official_sdks() {
    let mut requests: Vec<_> = ALL_APIS.into_iter().flat_map(three_turns).collect();
    for (model, thinking) in ALL_APIS.into_iter().flat_map(|it| [(it, "off"), (it, "high")]) {
        let world = World::with_script(vec![Reply::call("files_list", json!({"path": "."})); 5]);
        world.model.extend([Reply::text("Stuck.")]);
        let provider = model.split('/').next().unwrap();
        let mut settings = json!({"thinking": thinking});
        if provider == "responses" {
            settings["api"] = json!(provider);
            settings["base_url"] = json!(world.model.url());
        }
        world.configure(&json!({"providers": {provider: settings}}).to_string());
        world.define_agent("assistant", "instructions: Help.\ntemperature: 0.5");
        // Other makers' models behind this API get a temperature, which Claude's SDK does not have.
        let model = model.replace("anthropic/", "anthropic/claude-");
        world.run(&["run", "Go", "--model", &model]).ok();
        requests.extend(world.model.requests());
    }
    let mut wrong = requests[0].clone();
    wrong.path = "/v1/responses".into();
    for (requests, is_valid) in [(requests, true), (vec![wrong], false)] {
        let mut checker = Command::new(peers().join("provider-sdks/bin/python"));
        checker.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/peers/check_requests.py"));
        let mut checker = checker.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let listed: Value = requests.iter().map(|it| json!([it.path, it.body])).collect();
        checker.stdin.take().unwrap().write_all(listed.to_string().as_bytes()).unwrap();
        let output = checker.wait_with_output().unwrap();
        let problems = String::from_utf8_lossy(&output.stdout);
        assert_eq!(
            (output.status.success(), problems.is_empty()),
            (is_valid, is_valid),
            "{problems}"
        );
    }
}
