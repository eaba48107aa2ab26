//! A plugin that calls other tools, inside its own transaction.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Called, Web, World, assert_contains, eventually};

fn with_script(entries: &[&str]) -> World {
    let world = World::with_files(entries);
    world.install("script", &["--allow-write", ".", "--allow-call", "*"]);
    world
}

fn call(tool: &str, arguments: Value) -> Value {
    json!({"call": [tool, arguments]})
}

fn attempt(tool: &str, arguments: Value) -> Value {
    json!({"try": [tool, arguments]})
}

fn write(path: &str) -> Value {
    call("files_write", json!({"path": path, "content": "new"}))
}

#[track_caller]
fn run(world: &World, steps: Value) -> Called {
    world.call_tool("script_run", json!({"steps": steps}))
}

#[track_caller]
fn results(called: &Called) -> Vec<Value> {
    serde_json::from_str(called.text()).unwrap()
}

fn history(world: &World) -> Vec<Value> {
    world.run(&["history", "--json"]).ok().json()
}

#[test]
fn reading_200_files_and_editing_50_is_one_entry_and_a_failure_changes_nothing() {
    let world = with_script(&[]);
    (0..200).for_each(|number| world.write(format!("{number}.txt"), "old\n"));
    let before = world.snapshot();
    let path = |number| format!("{number}.txt");
    let read = |number| call("files_read", json!({"path": path(number)}));
    let edit =
        |number| call("files_edit", json!({"path": path(number), "old": "old", "new": "new"}));
    let steps: Vec<_> = (0..200).map(read).chain((0..50).map(edit)).collect();

    run(&world, [steps.clone(), vec![json!("fail")]].concat().into()).fails("failed", "told to");
    let arguments = json!({"steps": steps}).to_string();
    let preview = world.run(&["call", "script_run", &arguments, "--dry-run"]).ok();
    assert_eq!((preview.stdout + &preview.stderr).matches("\n+new").count(), 50);
    assert_eq!((world.snapshot(), history(&world).len()), (before.clone(), 0));

    run(&world, steps.into()).text();
    assert_eq!([world.read("49.txt"), world.read("50.txt")], ["new\n", "old\n"]);
    assert_eq!(history(&world).len(), 1);
    let audit = world.log_lines("audit");
    let inner =
        audit.iter().filter(|it| it["within"] == "script_run" && it["decision"] == "finished");
    assert_eq!(inner.count(), 3 * 250);
    world.run(&["undo"]).ok();
    assert_eq!(world.snapshot(), before);
}

#[test]
fn each_side_sees_the_others_changes_and_a_failed_inner_call_leaves_none() {
    let world = with_script(&[]);
    world.install("typed", &["--allow-write", "."]);
    let steps = json!([
        {"write": ["a", "mine"]},
        call("files_move", json!({"from": "a", "to": "folder/b"})),
        {"read": "folder/b"},
        attempt("typed_save", json!({"path": "folder/b", "text": "lost", "fail": true})),
        attempt("files_list", json!({"path": "folder"})),
    ]);
    let results = results(&run(&world, steps));
    assert_eq!((&results[2], &results[3]["code"]), (&json!("mine"), &json!("failed")));
    assert_contains(&results[4].to_string(), "\"b\"");
    assert_eq!(world.snapshot(), World::with_files(&["folder/", "folder/b=mine"]).snapshot());
}

#[test]
fn tool_needs_the_grant_of_every_plugin_that_waits_for_it() {
    let world = World::new();
    world.install("script", &["--allow-call", "other"]);
    world.install("script", &["--name", "other", "--allow-call", "*"]);
    let by_way_of_other = json!([call("other_run", json!({"steps": [write("a")]}))]);
    for steps in [json!([write("a")]), by_way_of_other.clone()] {
        run(&world, steps).fails("denied", "grant script --allow-call files_write");
    }
    assert_eq!(
        results(&run(&world, json!(["available"]))),
        [json!(["other_look", "other_run", "other_within"])]
    );
    world.grant("script", &["--allow-call", "*"]);
    run(&world, json!([call("script_run", json!({"steps": []}))])).fails("denied", "its own tools");
    assert!(!world.exists("a"));
    run(&world, by_way_of_other).text();
    assert_eq!(world.read("a"), "new");
}

#[test]
fn inner_call_has_no_right_that_the_agent_lacks() {
    let world = with_script(&["in/", ".env=KEY=1"]);
    world.define_agent(
        "clerk",
        "instructions: Work.\ntools: [script, files_write]\ngrants: {write: [in]}",
    );
    let steps = json!([
        attempt("files_delete", json!({"path": "in"})),
        attempt("files_write", json!({"path": "out", "content": ""})),
        attempt("files_write", json!({"path": "in/.env", "content": ""})),
        write("in/a"),
    ]);
    world.model.extend([Reply::call("script_run", json!({"steps": steps})), Reply::text("Done.")]);
    world.run(&["run", "@clerk Go"]).ok();
    let request = world.model.requests().pop().unwrap();
    let [result] = request.results()[..] else {
        panic!("only the script's result is in the context")
    };
    for refusal in [
        "clerk may not use files_delete",
        "The agent clerk is granted: in",
        "may not change in/.env",
    ] {
        assert_contains(result, refusal);
    }
    assert_eq!(world.snapshot(), World::with_files(&["in/", "in/a=new", ".env=KEY=1"]).snapshot());
}

#[test]
fn inner_call_is_held_to_the_outer_effect_and_path_arguments() {
    let world = with_script(&["in/", "a=old"]);
    let look = |step| world.call_tool("script_look", json!({"steps": [step]}));
    look(write("a")).fails("denied", "Its effect is `read`");
    assert_contains(look(call("files_read", json!({"path": "a"}))).text(), "old");
    let within = |step| world.call_tool("script_within", json!({"path": "in", "steps": [step]}));
    within(write("a")).fails("denied", "script_within, which is held to the paths");
    within(write("in/b")).text();
    assert_eq!([world.read("a"), world.read("in/b")], ["old", "new"]);
}

#[test]
fn inner_call_that_needs_approval_asks_and_the_wait_is_not_timed() {
    let world = with_script(&[]);
    world.install("steady", &["--allow-write", "."]);
    let steps = json!({"steps": [write("a"), call("steady_careful", json!({"path": "b"}))]});
    world
        .call_tool("script_run", steps.clone())
        .fails("denied", "steady_careful asks to be confirmed");
    assert!(!world.exists("a"));

    world.configure("limits: {call_seconds: 3}");
    let mut running = world.spawn(&["call", "script_run", &steps.to_string(), "--interactive"]);
    running.wait_for("steady_careful");
    running.wait_for("Allow it?");
    std::thread::sleep(std::time::Duration::from_secs(4));
    running.send("y\ny\n");
    assert_contains(&running.finish().ok().stderr, "would change files");
    assert!(world.exists("a") && world.exists("b"));
}

#[test]
fn change_that_needs_approval_needs_it_from_an_inner_call_too() {
    let world = with_script(&[]);
    run(&world, json!([write("a"), write(".husky/pre-commit")])).fails("denied", "run later");
    assert!(!world.exists("a"));
}

#[test]
fn services_data_events_and_timers_land_and_are_undone_with_the_script() {
    let world = with_script(&[]);
    world.install("counter", &[]);
    world.install("reach", &["--allow-timers", "--allow-publish", "plugin.*"]);
    world.add_listener("listener", json!({"subscribe": ["plugin.*"]}), json!([]));
    let add = || call("counter_add", json!({}));
    let act = call(
        "reach_act",
        json!({"steps": [{"publish": ["plugin.a", 1]}, {"schedule": ["t", 3_600_000]}]}),
    );
    let steps = vec![add(), attempt("counter_add", json!({"fail": true})), add(), act];
    run(&world, [steps.clone(), vec![json!("fail")]].concat().into()).fails("failed", "told to");
    assert_eq!((world.heard("listener").len(), world.pending("reach").len()), (0, 0));

    let show = ("counter_show", json!({}));
    let batch = world.run_batch(&[show.clone(), ("script_run", json!({"steps": steps})), show]);
    assert_eq!(results(&batch[1])[2], "count 2, call 1");
    assert_eq!(batch[2].text(), "count 2, call 1");
    assert_eq!(
        (world.heard("listener"), world.pending("reach").len()),
        (vec!["reach plugin.a 1".to_owned()], 1)
    );
    world.run(&["undo"]).ok();
    assert_eq!(world.call_tool("counter_show", json!({})).text(), "count 0, call 1");
    assert_eq!(world.pending("reach").len(), 0);
}

#[test]
fn script_runs_again_if_what_an_inner_call_read_has_changed_unless_it_has_acted_outside() {
    for has_acted in [false, true] {
        let world = with_script(&["a=one\n"]);
        let web = Web::start();
        world.install("gated", &["--allow-write", ".", "--allow-net", &web.host]);
        world.install("reach", &["--allow-net", &web.host, "--allow-tool", "fetch"]);
        let post = call("reach_fetch", json!({"url": web.url("/"), "method": "POST"}));
        let append =
            call("gated_append", json!({"path": "a", "line": "mine", "gate": web.url("/gate")}));
        let steps = Vec::from_iter(has_acted.then_some(post).into_iter().chain([append]));
        let running = world.spawn(&["call", "script_run", &json!({"steps": steps}).to_string()]);
        eventually(|| web.requests().iter().any(|head| head.contains("/gate")));
        world.write("a", "one\ntheirs\n");
        web.open_gate();
        running.finish().exits(has_acted.into());
        assert_eq!(
            world.read("a"),
            if has_acted { "one\ntheirs\n" } else { "one\ntheirs\nmine\n" }
        );
        assert_eq!(web.requests().len(), 2);
    }
}

#[test]
fn mcp_tool_is_called_for_real_and_skipped_in_a_dry_run() {
    let world = with_script(&[]);
    let tools = json!([{"name": "ask", "inputSchema": {"type": "object"}}]);
    let server =
        world.scripted_server(tools, json!({"content": [], "structuredContent": {"n": 1}}));
    world.configure(&json!({"mcpServers": {"far": server}}).to_string());
    let steps = json!({"steps": [attempt("far_ask", json!({}))]});
    assert_eq!(
        results(&world.call_tool("script_run", steps.clone())),
        [json!({"data": {"n": 1}, "skipped": false})]
    );
    let preview = world.run(&["call", "script_run", &steps.to_string(), "--dry-run"]).ok();
    assert_contains(&preview.stdout, r#""skipped":true"#);
    assert_contains(world.call_tool("script_look", steps).text(), "Its effect is `read`");
}

#[test]
fn endless_inner_calls_end_with_the_scripts_time() {
    let world = with_script(&[]);
    let echo = json!(["calculator_eval", {"expression": "1"}]);
    run(&world, json!([{"call": echo}])).text();
    world.configure("limits: {call_seconds: 1}");
    let endless = json!({"repeat": [u32::MAX, echo[0], echo[1]]});
    run(&world, json!([write("a"), endless]))
        .fails("timeout", "script_run: it ran for more than 1s");
    assert!(!world.exists("a"));
}

#[test]
fn open_file_follows_an_edit_or_a_move_and_no_write_is_lost_unnoticed() {
    let world = with_script(&["c.txt=old\n"]);
    let around = |path: &str, step: Value| run(&world, json!([{"around": [path, step]}]));
    around("a.txt", call("files_append", json!({"path": "a.txt", "text": "inner\n"}))).text();
    assert_eq!(world.read("a.txt"), "before\ninner\nafter\n");
    around("c.txt", call("files_move", json!({"from": "c.txt", "to": "b.txt"}))).text();
    assert_eq!((&*world.read("b.txt"), world.exists("c.txt")), ("old\nbefore\nafter\n", false));
    around("b.txt", call("files_delete", json!({"path": "b.txt"}))).fails("failed", "I/O error");
    assert!(world.exists("b.txt"));
}
