//! Delegation, and the budgets that bound it.

use agentos_mock_model::Reply;
use serde_json::json;

use super::{append, careful, write};
use crate::support::{World, assert_contains, eventually};

const RUN: [&str; 4] = ["run", "Split it", "--agent", "coordinator"];

fn delegate(tasks: &[&str]) -> Reply {
    tasks.iter().fold(Reply::text(""), |reply, task| {
        reply.and_call("agent_delegate", json!({"agent": "assistant", "task": task}))
    })
}

fn call((tool, arguments): (&str, serde_json::Value)) -> Reply {
    Reply::call(tool, arguments)
}

fn define_coordinator(world: &World, extra: &str) {
    world.run(&["agent", "status"]).ok();
    world.define_agent(
        "coordinator",
        &format!("instructions: Lead.\nworkers: [assistant]\n{extra}"),
    );
}

/// Each worker adds five lines, and takes a while between reading the file and saving it.
fn three_workers_at_one_file() -> (World, Vec<String>) {
    let tasks = ["Part A", "Part B", "Part C"];
    let world = World::with_steady([delegate(&tasks), Reply::text("All done.")]);
    let mut lines = Vec::new();
    for task in tasks {
        let own: Vec<_> = (0..5).map(|number| format!("{task} {number}")).collect();
        let add = |line| {
            Reply::call("steady_append", json!({"path": "log.txt", "line": line, "millis": 30}))
        };
        world
            .model
            .when(task, own.iter().map(add).chain([Reply::text(&format!("{task} is done."))]));
        lines.extend(own);
    }
    (world, lines)
}

#[test]
fn three_workers_edit_one_file_and_lose_nothing() {
    let (world, expected) = three_workers_at_one_file();
    let output = world.run(&RUN).ok();
    let mut lines: Vec<_> = world.read("log.txt").lines().map(String::from).collect();
    lines.sort();
    assert_eq!(lines, expected);
    assert_eq!(output.stdout, "All done.\n");
    assert_eq!(output.stderr.matches("[assistant] ✓ steady_append").count(), 15);
    let last = world.model.requests().pop().unwrap();
    assert_eq!(last.results(), ["Part A is done.", "Part B is done.", "Part C is done."]);
    assert_eq!(world.requests_for("Part B")[0].texts("user"), ["Part B"]);

    world.run(&["undo"]).ok();
    assert!(!world.exists("log.txt"));
}

#[test]
fn three_workers_lose_nothing_in_a_dry_run() {
    let (world, expected) = three_workers_at_one_file();
    let diff = world.run(&[&RUN[..], &["--dry-run"]].concat()).ok().stdout;
    expected.iter().for_each(|line| assert_contains(&diff, &format!("+{line}\n")));
    assert!(!world.exists("log.txt"));
}

#[test]
fn with_one_slot_a_workers_plugin_calls_a_model_and_needs_approval_and_the_turn_ends() {
    let world = World::with_script([delegate(&["Part A", "Part B"]), Reply::text("All done.")]);
    world.configure("max_parallel: 1");
    world.install("reach", &["--allow-models"]);
    world.model.when("Be brief.", ["Red.", "Blue."].map(Reply::text));
    for task in ["Part A", "Part B"] {
        world.model.when(
            task,
            [Reply::call("reach_consult", json!({"prompt": "Which?"})), Reply::text("OK.")],
        );
    }
    let output = world.pipe(&[&RUN[..], &["--interactive"]].concat(), "y\ny\n").ok();
    assert_eq!(output.stdout, "All done.\n");
    assert_eq!(output.stderr.matches("The worker assistant needs approval").count(), 2);
    let answers = ["Part A", "Part B"].map(|task| world.requests_for(task)[1].results().concat());
    assert_eq!(answers, ["ollama/mock: Red.", "ollama/mock: Blue."]);
}

#[test]
fn worker_has_no_right_that_its_parent_lacks() {
    let stranger = json!({"agent": "researcher", "task": "Part B"});
    let script = [delegate(&["Part A"]).and_call("agent_delegate", stranger), Reply::text("Done.")];
    let world = World::with_script(script);
    define_coordinator(&world, "tools: [files_write]\ngrants: {write: [out]}");
    let calls = write("out/a.txt", "x")
        .and_call("files_write", json!({"path": "b.txt", "content": "x"}))
        .and_call("files_delete", json!({"path": "out/a.txt"}));
    world.model.when("Part A", [calls, Reply::text("Partly.")]);
    world.run(&RUN).ok();

    let requests = world.requests_for("Part A");
    assert_eq!(requests[0].tools(), ["files_write"]);
    assert_contains(requests[1].results()[1], "The agent coordinator is granted: out");
    assert_contains(requests[1].results()[2], "started for an agent that may not");
    assert_eq!((world.exists("out/a.txt"), world.exists("b.txt")), (true, false));
    assert_contains(world.requests_for("Split")[1].results()[1], "may not pass work to researcher");
}

#[test]
fn agent_that_delegates_to_itself_stops_at_a_depth() {
    let again = || Reply::call("agent_delegate", json!({"agent": "coordinator", "task": "Again"}));
    let world = World::with_script(vec![again(); 4]);
    world.model.extend(vec![Reply::text("Back."); 4]);
    world.define_agent("coordinator", "instructions: Lead.\nworkers: [coordinator]");
    world.run(&RUN).ok();
    let offered =
        world.model.requests().into_iter().map(|it| it.tools().contains(&"agent_delegate"));
    assert_eq!(offered.take(4).collect::<Vec<_>>(), [true, true, true, false]);
}

#[test]
fn workers_spend_their_parents_steps_and_their_work_is_kept() {
    let world = World::with_steady([delegate(&["Part A"]), Reply::text("I see.")]);
    define_coordinator(&world, "max_steps: 3");
    world.model.when("Part A", ["1", "2", "3"].map(|line| call(append(line))));
    world.run(&RUN).fails("error: coordinator reached its limit of 3 steps");
    assert_eq!((world.model.requests().len(), world.read("log.txt").as_str()), (3, "1\n2\n"));
    world.run(&["run", "--continue"]).ok();
    assert_contains(
        world.model.requests()[3].results()[0],
        r#"had called steady_append {"path":"log.txt","line":"2""#,
    );
}

/// Runs an agent with this limit on a script that writes `log.txt`, and expects it to be stopped.
fn run_until_spent(limit: &str, script: Vec<Reply>, message: &str) -> World {
    // The first turn compiles the plugins, which is no part of what is measured.
    let world = World::with_steady([Reply::text("Ready.")].into_iter().chain(script));
    world.run(&["run", "Hello"]).ok();
    world.define_agent(
        "thrifty",
        &format!("instructions: Work.\ntools: [steady, files_write]\n{limit}"),
    );
    let output = world.run(&["run", "Go", "--agent", "thrifty"]).fails(message);
    assert_contains(&output.stderr, "Its work so far is kept");
    world
}

#[test]
fn spent_tokens_stop_the_next_request_and_keep_the_work() {
    let long = vec![
        write("log.txt", "1\n"),
        Reply::call("steady_echo", json!({"text": "x".repeat(9000)})),
    ];
    let world = run_until_spent("max_tokens: 3000", long, "limit of 3000 tokens: it has used 30");
    assert_eq!(world.read("log.txt"), "1\n");
}

#[test]
fn spent_time_stops_the_next_request_and_keeps_the_work() {
    // The call alone outlasts the limit. A run counts only if the limit left time to ask for it.
    let mut runs = [1, 5, 25].into_iter().map(|seconds| {
        let slow = json!({"path": "log.txt", "line": "1", "millis": seconds * 1000 + 1});
        let script = vec![Reply::call("steady_append", slow)];
        run_until_spent(
            &format!("max_seconds: {seconds}"),
            script,
            &format!("limit of {seconds} second"),
        )
    });
    let world =
        runs.find(|world| world.model.requests().len() > 1).expect("the model was never asked");
    assert_eq!(world.model.requests().len(), 2);
    assert_eq!(world.read("log.txt"), "1\n");
}

#[test]
fn workers_run_at_once_and_are_cancelled_with_their_parent() {
    let tasks = ["Part A", "Part B", "Part C"];
    let world = World::with_script([delegate(&tasks), Reply::text("I see.")]);
    tasks.iter().for_each(|task| world.model.when(task, [Reply::text("Hm").then_hang()]));
    let mut running = world.spawn(&RUN);
    running.close_input();
    world.model.wait_for_requests(4);
    running.interrupt();
    assert_eq!(running.finish().fails("error: cancelled").stdout, "");
    world.model.wait_until_idle();
    world.run(&["run", "--continue"]).ok();
    assert_eq!(world.model.requests()[4].results(), ["Error (cancelled): cancelled"; 3]);
}

#[test]
fn result_that_was_announced_survives_a_kill_and_no_tool_runs_twice() {
    let world = World::with_steady([delegate(&["Part A", "Part B"]), Reply::text("I see.")]);
    world.model.when("Part A", [call(append("a")), Reply::text("Hm").then_hang()]);
    world.model.when("Part B", [Reply::text("B is done.")]);
    let mut running = world.spawn(&RUN);
    running.close_input();
    running.wait_for("✓ agent_delegate");
    world.model.wait_for_requests(4);
    running.kill();

    world.run(&["run", "--continue"]).ok();
    let request = world.model.requests().pop().unwrap();
    assert_contains(request.results()[0], "Its worker had called steady_append");
    assert_eq!((request.results()[1], world.read("log.txt").as_str()), ("B is done.", "a\n"));
    assert_contains(&world.run(&["thread", "show"]).ok().stdout, "│ [task] Part A");
}

#[test]
fn kill_in_mid_batch_keeps_the_result_of_a_call_that_had_landed() {
    let batch = call(append("once")).and_call(careful().0, careful().1);
    let world = World::with_steady([batch, Reply::text("I see.")]);
    let mut running = world.spawn(&["run", "Go", "--interactive"]);
    running.send("y\n");
    running.wait_for("asks to be confirmed");
    eventually(|| world.read(world.thread_file()).contains(r#""role":"tool""#));
    running.kill();

    world.run(&["run", "--continue"]).ok();
    let request = &world.model.requests()[1];
    let interrupted: Vec<_> =
        request.results().iter().map(|it| it.contains("interrupted")).collect();
    assert_eq!(interrupted, [false, true]);
    assert_eq!((world.read("log.txt").as_str(), world.exists("careful.txt")), ("once\n", false));
}
