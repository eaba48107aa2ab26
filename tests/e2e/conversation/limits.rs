//! Turns that would not end, and histories that would not fit.

use agentos_mock_model::{Installed, Reply};

use super::{MODELS, read, write};
use crate::support::{World, assert_contains};

const WINDOW: u64 = 8192;

fn small_window(script: impl IntoIterator<Item = Reply>) -> World {
    let world = World::with_script(script);
    world.model.install([Installed { context_tokens: WINDOW, ..Installed::default() }]);
    let window = format!("{{context_tokens: {WINDOW}}}");
    world.configure(&format!("providers: {{openai: {window}, anthropic: {window}}}"));
    world
}

#[track_caller]
fn assert_requests_fit(world: &World) {
    for request in world.model.requests() {
        let bytes = request.body.to_string().len() as u64;
        assert!(bytes <= WINDOW * 3, "{bytes} bytes");
    }
}

#[test]
fn same_call_again_and_again_is_warned_then_stopped() {
    for model in MODELS {
        let world = World::with_script(vec![read("a.txt"); 20]);
        world.write("a.txt", "same");
        world.run(&["run", "Go", "--model", model]).fails("kept repeating the same calls");
        let requests = world.model.requests();
        assert_eq!(requests.len(), 6);
        assert_contains(requests[3].results()[2], "You are repeating yourself");
    }
}

#[test]
fn step_limit_keeps_the_work_and_the_thread_can_go_on() {
    for model in MODELS {
        let world =
            World::with_script([write("1.txt", ""), write("2.txt", ""), Reply::text("Done.")]);
        world.define_agent("brief", "instructions: Work.\nmax_steps: 2\n");
        world
            .run(&["run", "Go", "--agent", "brief", "--model", model])
            .fails("brief reached its limit of 2 steps");
        assert!(world.exists("2.txt"));
        world.run(&["run", "Go on", "--continue"]).ok();
        assert_eq!(world.model.requests()[2].results().len(), 2);
    }
}

#[test]
fn long_turn_with_no_summary_is_trimmed_between_groups_and_keeps_its_goal() {
    for model in MODELS {
        let names: Vec<_> = (0..12).map(|number| format!("{number}.txt")).collect();
        let world = small_window(names.iter().map(|name| read(name)).chain([Reply::text("Read.")]));
        world.model.when("You summarise", [Reply::text("")]);
        for name in &names {
            world.write(name, format!("This is {name}, at some length.\n").repeat(100));
        }
        assert_contains(
            &world.run(&["run", "Read them all", "--model", model]).ok().stderr,
            "older messages were left out",
        );
        assert_requests_fit(&world);
        let last = world.model.requests().pop().unwrap();
        assert!(last.texts("user")[0].starts_with("Read them all"));
        assert_contains(last.texts("system")[0], "capable assistant");
        assert_contains(last.results().last().unwrap(), "This is 11.txt");
        assert_contains(&world.read(world.thread_file()), "This is 0.txt");
    }
}

#[test]
fn huge_input_and_result_are_shortened_and_everyone_is_told() {
    let world = small_window([read("big.txt"), Reply::text("Partly read.")]);
    let big = "A line of a very long log, which goes on and on.\n".repeat(20_000);
    world.write("big.txt", &big);
    let output = world.pipe(&["run", "Summarise"], &big).ok();
    assert_contains(&output.stderr, "shortened to fit the 8192 tokens that ollama/mock takes");
    assert_requests_fit(&world);
    let last = world.model.requests().pop().unwrap();
    assert!(last.texts("user")[0].starts_with("Summarise"));
    assert_contains(last.texts("user")[0], "bytes are left out here");
    assert_contains(last.results()[0], "bytes are left out here");
}

#[test]
fn prompt_that_the_model_finds_too_long_is_shortened_and_sent_again() {
    let refusal = Reply::status(400, "the request exceeds the available context size");
    let world = small_window([refusal.clone(), refusal, Reply::text("Summed.")]);
    let output = world.pipe(&["run", "Sum these"], "2026-01-02,31415\n".repeat(300)).ok();
    assert_contains(&output.stderr, "was shortened to fit");
    let sizes: Vec<_> = world.model.requests().iter().map(|it| it.texts("user")[0].len()).collect();
    assert!(sizes[0] > 5000 && sizes[2] < sizes[0] / 2, "{sizes:?}");
}

#[test]
fn empty_reply_fails_and_a_cut_one_says_so() {
    let world = World::with_script([Reply::text(""), Reply::text("One, two,").truncated()]);
    world.run(&["run", "Count"]).fails("ollama/mock gave an empty reply");
    assert_contains(&world.run(&["run", "Count"]).ok().stderr, "its reply is cut short");
}
