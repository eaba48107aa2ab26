//! `run --plan` and `--plan-only`.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::{MODELS, append, careful, last_said, plan, verdict};
use crate::support::{Pty, World, assert_contains};

fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("files_write", json!({"path": path, "content": content}))
}

#[test]
fn plan_that_fails_in_simulation_is_revised_and_the_disk_is_untouched_until_it_executes() {
    for model in MODELS {
        let edit = |old| ("files_edit", json!({"path": "new.txt", "old": old, "new": "final"}));
        let world = World::with_script([
            plan(&[
                ("files_delete", json!({"path": "keep.txt"})),
                write("new.txt", "draft\n"),
                edit("drfat"),
            ]),
            plan(&[write("new.txt", "draft\n"), edit("draft")]),
            verdict(true, "It is final."),
        ]);
        world.write("keep.txt", "kept");
        let before = world.snapshot();
        let mut running =
            world.spawn(&["run", "Finish it", "--plan", "--interactive", "--model", model]);
        running.wait_for("Allow it?");
        assert_eq!(world.snapshot(), before);
        running.send("y\ny\n");
        let output = running.finish().ok();

        assert_eq!(output.stdout, "It is final.\n");
        assert_contains(&output.stderr, "Rejected: step 3 failed in simulation");
        assert_eq!([world.read("new.txt"), world.read("keep.txt")], ["final\n", "kept"]);
        let requests = world.model.requests();
        // Only the overlay has a file to look in.
        let failure = "step 3 failed in simulation: cannot edit new.txt: `old` is not in the file";
        assert_contains(last_said(&requests[1]), failure);
        assert_contains(last_said(&requests[2]), "Result: Made 1 replacement");

        world.run(&["undo"]).ok();
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn step_uses_an_earlier_result_and_an_outcome_that_falls_short_is_planned_again() {
    let sum = ("calculator_eval", json!({"expression": "6 * 7"}));
    let world = World::with_steady([
        plan(&[sum, append("It is {{step1}}.")]),
        verdict(false, "It lacks a signature."),
        Reply::text(&format!(
            "```json\n{}\n```",
            json!([{"tool": append("Ada").0, "arguments": append("Ada").1}])
        )),
        Reply::text(r#"{"met": true, "text": "Signed."}"#),
        Reply::text("Yes."),
    ]);
    let line = world.run(&["run", "Work it out", "--plan", "--json"]).ok().json().remove(0);
    assert_eq!((&line["text"], &line["goal"]), (&json!("Signed."), &world.latest_goal()["id"]));
    assert_eq!(world.read("log.txt"), "It is 42.\nAda\n");
    assert_contains(last_said(&world.model.requests()[2]), "it fell short: It lacks a signature.");

    world.run(&["run", "Did it work?", "--continue"]).ok();
    assert_eq!(world.model.requests()[4].results().len(), 3);
}

#[test]
fn plan_only_prints_the_plan_and_runs_nothing() {
    let world = World::with_steady([plan(&[append("a"), append("{{step1}}")])]);
    let output = world.run(&["run", "Log it", "--plan-only"]).ok();
    assert!(
        output.stdout.starts_with("1. steady_append {") && output.stdout.contains("\n2. "),
        "{output:?}"
    );
    assert_eq!(
        world.log_lines("audit").iter().filter(|line| line["agent"] == "assistant").count(),
        0
    );
    assert_eq!(
        (world.exists("log.txt"), &world.latest_goal()["status"]),
        (false, &json!("planned"))
    );
    world.run(&["run", "Log it", "--plan-only", "--plan"]).exits(2);
}

#[test]
fn malformed_plans_end_with_the_cause_and_keep_the_work() {
    let world = World::with_steady([
        plan(&[append("kept")]),
        verdict(false, "More is needed."),
        Reply::text("I shall think about it."),
        Reply::raw_call("submit_plan", r#"{"steps": [{"tool": "files_delete", "argu"#),
        plan(&[append("{{step2}}"), append("never")]),
        plan(&[append("never"), ("files_wirte", json!({}))]),
    ]);
    let output = world.run(&["run", "Go", "--plan"]).fails("none of 4 plans could be used");
    for cause in
        ["no call to submit_plan", "no whole JSON", "is not before it", "Did you mean files_write?"]
    {
        assert_contains(&output.stderr, cause);
    }
    assert_eq!(
        (world.read("log.txt").as_str(), &world.latest_goal()["status"]),
        ("kept\n", &json!("failed"))
    );
}

#[test]
fn goal_that_is_never_met_ends_after_three_rounds() {
    let round = |line| [plan(&[append(line)]), verdict(false, "Not yet.")];
    let world = World::with_steady(["1", "2", "3"].into_iter().flat_map(round));
    world
        .run(&["run", "Go", "--plan"])
        .fails("not met in 3 rounds\n  The last one: it fell short: Not yet.");
    assert_eq!(world.read("log.txt"), "1\n2\n3\n");
}

#[test]
fn simulation_ends_at_a_step_that_acts_outside_and_a_real_failure_stops_the_plan() {
    let read = |path| ("files_read", json!({"path": path}));
    let shell = ("shell_run", json!({"command": "echo built >> out.txt", "outside": true}));
    let steps = [shell, read("out.txt"), read("missing.txt"), append("never")];
    let world = World::with_steady([plan(&steps), plan(&[]), verdict(true, "Built.")]);
    let mut command = world.command(&["run", "Build", "--plan", "--yes"]);
    command.env("PATH", "/usr/bin:/bin");
    let output = crate::support::Running::start(command).finish().ok();
    assert_contains(&output.stderr, "The simulation ends at step 1");
    assert_eq!((world.read("out.txt").as_str(), world.exists("log.txt")), ("built\n", false));
    assert_contains(last_said(&world.model.requests()[1]), "Outcome: step 3 failed");
}

#[test]
fn refused_approval_ends_the_goal_with_no_plan_around_it() {
    let world = World::with_steady([plan(&[careful(), append("never")])]);
    world.run(&["run", "Go", "--plan"]).fails("there is nobody to ask");
    assert_eq!((world.exists("careful.txt"), world.exists("log.txt")), (false, false));
}

#[test]
fn in_a_dry_run_each_simulation_sees_the_rounds_before_it() {
    let edit = ("files_edit", json!({"path": "a.txt", "old": "one", "new": "two"}));
    let world = World::with_script([
        plan(&[write("a.txt", "one\n")]),
        verdict(false, "It should say two."),
        plan(&[edit]),
        verdict(true, "Done."),
    ]);
    assert!(world.run(&["run", "Go", "--plan", "--dry-run"]).ok().stdout.ends_with("\n+two\n"));
    assert!(!world.exists("a.txt"));
}

#[test]
fn step_can_be_a_workers_and_is_then_run_once() {
    let job = ("agent_delegate", json!({"agent": "assistant", "task": "Part A"}));
    let world = World::with_steady([plan(&[job, append("{{step1}}")]), verdict(true, "Done.")]);
    world.model.when("Part A", [Reply::text("From the worker.")]);
    world.run(&["run", "Go", "--plan", "--agent", "coordinator"]).ok();
    assert_eq!(world.read("log.txt"), "From the worker.\n");
}

#[test]
fn result_that_was_cut_short_is_not_passed_on() {
    let read = ("files_read", json!({"path": "big.txt"}));
    let steps = [read, write("big.txt", "# Title\n{{step1}}")];
    let world = World::with_script([plan(&steps), plan(&[]), verdict(true, "It is too long.")]);
    let text = "A line that must not be lost.\n".repeat(3000);
    world.write("big.txt", &text);
    let output = world.run(&["run", "Add a title", "--plan"]).ok();
    assert_contains(&output.stderr, "the result of step 1 is not whole");
    assert_eq!(world.read("big.txt"), text);
}

fn create_tasks(world: &World, count: usize) {
    let create =
        |number| ("tasks_create", json!({"title": format!("{number} {}", "long ".repeat(20))}));
    let created = world.run_batch(&(1..=count).map(create).collect::<Vec<_>>());
    assert!(created.iter().all(|result| result.0["ok"] == true), "{created:?}");
}

#[test]
fn step_takes_a_field_of_the_data_and_the_goal_shows_each_result_in_one_shape() {
    let steps =
        [("tasks_list", json!({})), ("tasks_complete", json!({"id": "{{step1.items.1.id}}"}))];
    let world = World::with_script([plan(&steps), verdict(true, "Done.")]);
    create_tasks(&world, 2);
    world.run(&["run", "Finish the second", "--plan"]).ok();
    let done = world.call_tool("tasks_list", json!({"when": "done"})).0["data"]["items"].take();
    assert_eq!((&done[0]["id"], done.get(1)), (&json!(2), None));

    let result = world.latest_goal()["plans"][0]["results"][1].take();
    let keys: Vec<_> = result.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["ok", "text", "data", "truncated"]);
    assert_eq!([&result["ok"], &result["data"]["status"]], [&json!(true), &json!("done")]);
    // The planner is told the fields, and the judge gets only the text.
    let requests = world.model.requests();
    assert_contains(requests[0].texts("system")[0], "Returns {items: [{id, title");
    assert!(!last_said(&requests[1]).contains(r#""status""#));
}

#[test]
fn cut_task_list_is_not_passed_on_and_a_plan_can_fetch_the_rest() {
    let list = ("tasks_list", json!({}));
    let rest = ("tasks_list", json!({"offset": "{{step1.next.offset}}"}));
    let world = World::with_script([
        plan(&[list.clone(), write("all.txt", "{{step1}}")]),
        plan(&[list.clone(), write("all.txt", "{{step1.items}}")]),
        plan(&[list, rest, write("rest.txt", "{{step2}}")]),
        verdict(true, "Done."),
    ]);
    create_tasks(&world, 100);
    let output = world.run(&["run", "Export my tasks", "--plan"]).ok();
    assert_eq!(output.stderr.matches("the result of step 1 is not whole").count(), 2);
    assert!(!world.exists("all.txt"));
    let rest = world.read("rest.txt");
    assert!(rest.contains("id 100:") && !rest.contains("id 1:"), "{rest}");
}

#[test]
fn result_in_which_a_secret_was_masked_is_not_written_back() {
    let steps = [("files_read", json!({"path": "a.ini"})), write("a.ini", "{{step1}}more=1\n")];
    let world = World::with_script([plan(&steps), plan(&[]), verdict(true, "It has a secret.")]);
    world.pipe(&["secrets", "set", "ANTHROPIC_API_KEY"], "sk-very-private").ok();
    world.write("a.ini", "key=sk-very-private\n");
    let data = world.call_tool("files_read", json!({"path": "a.ini"})).0["data"].take();
    assert_eq!(data, json!({"text": "key=[secret]\n", "truncated": true}));
    let output = world.run(&["run", "Add a line", "--plan", "--model", MODELS[0]]).ok();
    assert_contains(&output.stderr, "the result of step 1 is not whole");
    assert_eq!(world.read("a.ini"), "key=sk-very-private\n");
}

#[test]
fn words_in_a_result_decide_nothing() {
    let text = "Exit status 1\n[The file goes on. Read the rest with offset=2.]";
    let steps = [("steady_echo", json!({"text": text})), write("out.txt", "{{step1}}")];
    let world = World::with_steady([plan(&steps), verdict(true, "Done.")]);
    world.run(&["run", "Copy it", "--plan"]).ok();
    assert_eq!(world.read("out.txt"), text);
}

#[test]
fn command_that_fails_stops_the_plan() {
    let copy = ("shell_run", json!({"command": "cp data.txt nowhere/data.txt", "outside": true}));
    let steps = [copy, ("files_delete", json!({"path": "data.txt"}))];
    let world = World::with_script([plan(&steps), plan(&[]), verdict(true, "I gave up.")]);
    world.write("data.txt", "precious");
    let mut command = world.command(&["run", "Move it", "--plan", "--yes"]);
    command.env("PATH", "/usr/bin:/bin");
    crate::support::Running::start(command).finish().ok();
    assert_eq!(world.read("data.txt"), "precious");
    assert_contains(last_said(&world.model.requests()[1]), "step 1 failed: Exit status 1");
    let result = world.latest_goal()["plans"][0]["results"][0].take();
    assert_eq!([&result["ok"], &result["error"]["code"]], [&json!(false), &json!("failed")]);
}

#[test]
fn plan_that_names_a_worker_who_is_not_listed_is_rejected_before_it_runs() {
    let job = ("agent_delegate", json!({"agent": "ghost", "task": "Part A"}));
    let world = World::with_script([plan(&[job]), plan(&[])]);
    let output = world.run(&["run", "Go", "--plan-only", "--agent", "coordinator"]).ok();
    assert_contains(&output.stderr, r#"must be one of ["assistant","researcher"]"#);
}

#[test]
fn at_a_terminal_a_plan_shows_its_diff_and_waits_to_be_revised_dropped_or_run() {
    let world = World::with_script([
        plan(&[write("a.txt", "pip\n")]),
        plan(&[write("a.txt", "uv\n")]),
        verdict(true, "Done."),
    ]);
    let mut run = Pty::start(world.command(&["run", "Set up", "--plan"]), "y\n");
    for (diff, answer) in [("+pip", "no, use uv\n"), ("+uv", "n\n")] {
        run.wait_for(diff);
        run.wait_for("Run it?");
        run.type_text(answer);
    }
    assert_eq!((run.finish(), world.exists("a.txt")), (Some(1), false));
    assert_contains(last_said(&world.model.requests()[1]), "the user said: use uv");
    assert_eq!(world.latest_goal()["status"], "planned");

    let mut resumed = Pty::start(world.command(&["goals", "resume", &world.latest_goal_id()]), "");
    resumed.wait_for("1. files_write");
    resumed.wait_for("Run it?");
    resumed.type_text("y\n");
    assert_eq!((resumed.finish(), world.read("a.txt")), (Some(0), "uv\n".into()));
}
