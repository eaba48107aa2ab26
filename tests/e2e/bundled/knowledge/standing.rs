//! What goes with every thread: standing notes, the time, and word of the memory.

use agentos_mock_model::{Reply, Request};
use serde_json::json;

use super::notes;
use crate::support::{Running, World, assert_contains};

const FACT: &str = "I am vegetarian and allergic to peanuts";

fn world_with_fact() -> World {
    let world = World::new();
    let others: String =
        (0..400).map(|it| format!("- I lent book {it} to a neighbour\n")).collect();
    world.write(notes(&world, "facts.md"), format!("- {FACT}\n{others}"));
    world
}

fn ask(world: &World, arguments: &[&str]) -> Request {
    world.model.extend([Reply::text("Yes.")]);
    world.run(&[&["run"], arguments].concat()).ok();
    world.model.requests().pop().unwrap()
}

fn copies(request: &Request) -> usize {
    request.body.to_string().matches(FACT).count()
}

#[test]
fn key_fact_goes_with_each_thread_once() {
    let world = world_with_fact();
    assert_eq!(copies(&ask(&world, &["Suggest a dinner recipe"])), 1);
    let second = ask(&world, &["With no peanuts?", "--continue"]);
    assert_eq!((copies(&second), second.texts("user")[1]), (1, "With no peanuts?"));
    assert_eq!(copies(&ask(&world, &["Hello"])), 1);
}

#[test]
fn key_fact_outlives_a_summary_and_the_lack_of_one() {
    for summary in [Reply::text("They counted."), Reply::status(400, "no")] {
        let world = world_with_fact();
        world.model.when("You summarise", [summary]);
        ask(&world, &["Count"]);
        let time = "2026-01-02T03:04:05Z";
        let parts = json!([{"type": "text", "text": "Two."}]);
        let question = json!({"time": time, "type": "message", "role": "user", "text": "One?"});
        let answer = json!({"time": time, "type": "message", "role": "assistant", "agent": "assistant", "model": "ollama/mock", "parts": parts});
        let file = world.thread_file();
        world.write(&file, world.read(&file) + &format!("{question}\n{answer}\n").repeat(200));

        let summarised = ask(&world, &["More", "--continue"]);
        assert_contains(summarised.texts("user").last().unwrap(), FACT);
        let next = ask(&world, &["Again", "--continue"]);
        assert_eq!((copies(&next), next.texts("user").pop()), (1, Some("Again")));
    }
}

#[test]
fn model_is_told_the_time_the_zone_and_of_its_memory_only_if_it_has_one() {
    let world = world_with_fact();
    world.model.extend([Reply::text("Hi.")]);
    let mut command = world.command(&["run", "Hello"]);
    command.env("TZ", "Asia/Kathmandu");
    let now = || jiff::Timestamp::now().in_tz("Asia/Kathmandu").unwrap();
    let before = now();
    Running::start(command).finish().ok();
    let request = world.model.requests().remove(0);
    let tags = [before, now()].map(|it| {
        format!("<time>{} +05:45 Asia/Kathmandu</time>", it.strftime("%a %Y-%m-%d %H:%M"))
    });
    assert!(tags.iter().any(|tag| request.texts("user")[0].contains(tag)), "{request:?}");
    assert_contains(&request.texts("system").concat(), "You have a memory");

    world.define_agent("plain", "instructions: Read.\ntools: [files_read]");
    let plain = ask(&world, &["Hello", "--agent", "plain"]);
    assert!(copies(&plain) == 0 && !plain.body.to_string().contains("memory"));
}
