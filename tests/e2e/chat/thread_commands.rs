//! Measuring, compacting, resuming, searching, renaming and deleting threads.

use std::fs;

use agentos_mock_model::{Gate, Reply};
use serde_json::{Value, json};

use super::write;
use crate::{
    agents::plan,
    support::{Pty, World, assert_contains},
};

fn run(world: &World, goal: &str, flags: &[&str]) -> String {
    let result = world.run(&[&["run", goal, "--json"], flags].concat()).ok().json().remove(0);
    result["thread"].as_str().unwrap().to_owned()
}

#[test]
fn status_counts_every_request_of_the_thread() {
    let ask = Reply::call("llm_ask", json!({"prompt": "Well?"}));
    let world = World::with_script([
        ask,
        Reply::text("Fine."),
        Reply::text("Noted."),
        Reply::status(400, "{}"),
    ]);
    run(&world, "I am vegetarian, and my sister is called Ana", &[]);
    let requests = world.model.requests().len() + world.model.extractions().len();
    assert!(requests > 3);
    world.run(&["run", "Hi", "--continue"]).exits(1);

    let status = &world.pipe(&["chat", "--continue", "--json"], "/status\n").ok().json()[0];
    assert_eq!(status["usage"]["input_tokens"], 10 * requests);
    assert_eq!(status["background_usage"]["output_tokens"], 5 * (requests - 2));
    assert_eq!(status["context_tokens"], 15);
    assert_contains(&world.pipe(&["chat", "--continue"], "/status\n").ok().stderr, "15 of ");
}

#[test]
fn compact_leaves_the_model_a_summary_with_the_notes_that_were_waiting() {
    let world = World::with_script([write("x"), Reply::text("Written."), Reply::text("Yes.")]);
    world.pipe(&["chat"], "/compact\n").fails("no new messages");
    let output =
        world.pipe(&["chat"], "Write it\n/undo\n/compact keep the names\n/compact\nGo on\n");
    assert_contains(&output.fails("no new messages").stderr, "A summary.");
    let requests = world.model.requests();
    let chores = world.model.chores();
    assert_contains(chores[0].texts("system")[0], "keep the names");
    assert_contains(chores[0].texts("user")[0], "deleted a.txt");
    assert_eq!(requests[2].texts("user"), ["<earlier>\nA summary.\n</earlier>\n\nGo on"]);
    assert_contains(&world.run(&["thread", "show"]).ok().stdout, "[you] Write it");
}

#[test]
fn resume_goes_on_with_the_threads_own_history_and_shows_where_it_stood() {
    let world = World::with_script(["Tulips.", "Leeks.", "Both."].map(Reply::text));
    let flowers = run(&world, "Flowers?", &[]);
    let input = format!("Greens?\n/resume tulip\n/resume {flowers}\nMore?\n");
    let output = world.pipe(&["chat"], input).ok();
    assert_contains(&output.stderr, &format!("1  {flowers}"));
    assert_contains(&output.stderr, "> Flowers?\n[assistant] Tulips.\n");
    assert_eq!(world.model.requests()[2].texts("user"), ["Flowers?", "More?"]);
}

#[test]
fn search_covers_calls_and_results_and_a_title_can_change() {
    let read = Reply::call("files_read", json!({"path": "menu.txt"}));
    let world = World::with_script([read, Reply::text("Read."), Reply::text("Hi.")]);
    world.write("menu.txt", "Crème brûlée");
    let first = run(&world, "Look", &[]);
    let second = run(&world, "Hello", &[]);
    let field = |arguments: &[&str], key: &str| -> Vec<Value> {
        let lines = world.run(&[&["thread", "--json"], arguments].concat()).ok().json();
        lines.iter().map(|line| line[key].clone()).collect()
    };
    assert_eq!(field(&["search", "BRULE", "menu.txt"], "excerpt"), ["Crème brûlée"]);
    assert_eq!(field(&["search", "brûlée", "Hello"], "id"), [] as [Value; 0]);

    let file = world.home.join(format!("workspaces/default/threads/{first}.jsonl"));
    let body = |text: String| text.split_once('\n').unwrap().1.to_owned();
    let before = body(world.read(&file));
    assert_eq!(field(&["rename", &first, "Desserts", "\"2\""], "title"), ["Desserts \"2\""]);
    assert_eq!(body(world.read(&file)), before);
    assert_eq!(field(&["list"], "id"), [second.as_str(), &first]);
    assert_eq!(field(&["search", "dessert"], "id"), [first]);
}

#[test]
fn deleting_a_thread_takes_its_memory_and_goals_and_no_others() {
    let verdict = Reply::call("submit_verdict", json!({"met": true, "text": "Zebras counted."}));
    let world = World::with_script([plan(&[]), verdict, Reply::text("Hi.")]);
    let zebras = run(&world, "Count zebras", &["--plan"]);
    let other = run(&world, "Greet", &[]);
    world.run(&["thread", "delete", &zebras]).fails("--yes");
    world.run(&["thread", "delete", &zebras, "--yes"]).ok();
    world.run(&["thread", "delete", &zebras, "--yes"]).fails("has no thread");

    assert_eq!(world.run(&["goals", "list"]).ok().stdout, "");
    let memory = fs::read_to_string(world.home.join("memory/default.jsonl")).unwrap();
    assert_eq!(memory.lines().count(), 1, "{memory}");
    assert_contains(&memory, &other);
    assert_eq!(world.run(&["thread", "list", "--json"]).ok().json().len(), 1);
}

#[test]
fn what_is_said_while_steering_is_looked_at_for_facts_too() {
    let gate = Gate::default();
    let list = Reply::text("Let me see.").and_call("files_list", json!({"path": "."}));
    let world = World::with_script([list.pausing_at(&gate), Reply::text("Noted.")]);
    let mut chat =
        Pty::start(world.command(&["chat"]), "Go on\nI am allergic to shellfish\n/exit\n");
    chat.wait_for("Let");
    gate.open();
    assert_eq!(chat.finish(), Some(0));
    assert_contains(world.model.extractions()[0].texts("user")[0], "allergic to shellfish");
}
