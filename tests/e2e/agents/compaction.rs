//! Long threads and long turns.

use agentos_mock_model::{Installed, Reply};
use serde_json::json;

use super::{MODELS, last_said};
use crate::support::{World, assert_contains};

#[test]
fn long_thread_is_summarised_keeps_its_agent_and_model_and_stays_whole_on_disk() {
    let world = World::with_script(["First.", "Second.", "Third."].map(Reply::text));
    world.model.when("You summarise", [Reply::text("They counted to 200.")]);
    world.run(&["run", "Count", "--agent", "researcher", "--model", "openai/mock"]).ok();
    let file = world.thread_file();
    let time = "2026-01-02T03:04:05Z";
    let mut text = world.read(&file);
    for number in 1..=200 {
        let parts = json!([{"type": "text", "text": format!("Answer {number}.")}]);
        let question = json!({"time": time, "type": "message", "role": "user", "text": format!("Question {number}?")});
        let answer = json!({"time": time, "type": "message", "role": "assistant", "agent": "researcher", "model": "openai/mock", "parts": parts});
        text += &format!("{question}\n{answer}\n");
    }
    world.write(&file, &text);
    assert_contains(&world.run(&["run", "More", "--continue"]).ok().stderr, "were summarised");
    assert!(world.read(&file).starts_with(&text));
    assert_contains(&world.run(&["thread", "show"]).ok().stdout, "[you] Question 1?");

    // A turn reads nothing before the summary.
    world.write(&file, world.read(&file).replace("\"Question 1?\"", "damage"));
    let line = world.run(&["run", "Again", "--continue", "--json"]).ok().json().remove(0);
    assert_eq!([&line["agent"], &line["model"]], ["researcher", "openai/mock"]);
    let ([summarising], requests) = (&world.model.chores()[..], world.model.requests()) else {
        panic!("expected one summary");
    };
    assert_contains(last_said(summarising), "Agent researcher: Answer 181.");
    assert_eq!(
        requests[2].texts("user")[0],
        "<earlier>\nThey counted to 200.\n</earlier>\n\nQuestion 182?"
    );
    assert_eq!(requests[2].messages()[..requests[1].messages().len()], *requests[1].messages());
}

#[test]
fn long_turn_is_summarised_on_the_way_and_keeps_its_goal() {
    for model in MODELS {
        let names: Vec<_> = (0..12).map(|number| format!("{number}.txt")).collect();
        let reads = names.iter().map(|name| Reply::call("files_read", json!({"path": name})));
        let world = World::with_script(reads.chain(["Read.", "Yes."].map(Reply::text)));
        world.model.install([Installed { context_tokens: 8192, ..Installed::default() }]);
        world.configure(
            "providers: {openai: {context_tokens: 8192}, anthropic: {context_tokens: 8192}}",
        );
        world.define_agent("assistant", "instructions: Read.\ntools: [files_read]");
        world.model.when("You summarise", ["Early files.", "Most files."].map(Reply::text));
        names.iter().for_each(|name| {
            world.write(name, format!("This is {name}, at length.\n").repeat(130))
        });

        let output = world.run(&["run", "Read them all", "--model", model, "--dry-run"]).ok();
        assert!(!output.stderr.contains("left out"), "{output:?}");
        assert!(last_said(&world.model.chores()[1]).starts_with("Summary so far: Early files."));
        let last = world.model.requests().pop().unwrap();
        assert!(last.texts("user")[0].ends_with("</earlier>\n\nRead them all"));
        assert_contains(last.results().last().unwrap(), "This is 11.txt");

        world.run(&["run", "Really?", "--continue"]).ok();
        assert_contains(last_said(&world.model.requests().pop().unwrap()), "was a dry run");
    }
}
