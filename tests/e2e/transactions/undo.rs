//! Undo, where something else has happened since.

use std::fs;

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::write;
use crate::support::{Pty, World, assert_contains};

fn undo_json(world: &World, flags: &[&str]) -> Value {
    world.run(&[&["undo", "--json"], flags].concat()).ok().json().remove(0)
}

/// Returns the id of the newest entry whose first call starts with `call`.
fn entry(world: &World, call: &str) -> String {
    let history = world.run(&["history", "--json"]).ok().json();
    let is_it = |entry: &&Value| entry["calls"][0].as_str().is_some_and(|it| it.starts_with(call));
    history.iter().find(is_it).unwrap()["id"].to_string()
}

#[test]
fn warning_names_every_edited_file_and_force_covers_only_those() {
    let world = World::new();
    let names: Vec<_> = (10..23).map(|number| format!("f{number}")).collect();
    world.run_batch(&names.iter().map(|name| write(name, "the agent's")).collect::<Vec<_>>());
    names[1..].iter().for_each(|name| world.write(name, "mine"));
    world.run(&["undo"]).fails(&format!("a later edit to {}\n", names[1..].join(", ")));

    world.write(&names[0], "mine too");
    let before = world.snapshot();
    world.run(&["undo", "--force"]).fails(&format!("a later edit to {}\n", names.join(", ")));
    assert_eq!(world.snapshot(), before);
    assert_eq!(undo_json(&world, &["--force"])["overwritten"], json!(names));
    assert!(world.snapshot().is_empty());
}

#[test]
fn forced_undo_over_a_grown_file_asks_and_keeps_the_history_and_the_only_copy() {
    let world = World::new();
    world.configure("limits: {undo_mib: 1}");
    for (tool, arguments) in [write("earlier", "1"), write("log", "start")] {
        world.call_tool(tool, arguments).text();
    }
    let grown = "mine\n".repeat(400_000);
    world.write("log", &grown);
    world.run(&["undo", "--force"]).fails("more than the journal keeps");
    let mut refused = Pty::start(world.command(&["undo", "--force"]), "");
    refused.wait_for("Allow it?");
    refused.type_text("n\n");
    assert_eq!(refused.finish(), Some(1));
    assert!(world.read("log") == grown);

    let undone = undo_json(&world, &["--force", "--yes"]);
    world.call_tool("files_write", write("later", "1").1).text();
    world.run(&["undo", &entry(&world, "files_write path=earlier")]).ok();
    assert!(world.read(format!("{}/log", undone["rescued"].as_str().unwrap())) == grown);
    world.run(&["undo", &undone["id"].to_string()]).ok();
    assert!(world.read("log") == grown);
}

#[test]
fn plugins_data_pushes_out_neither_the_users_files_nor_another_plugins_data() {
    let world = World::with_files(&["a=0", "b=0"]);
    world.configure("limits: {undo_mib: 1}");
    world.install("hoarder", &[]);
    let fill = |text: usize| {
        ("hoarder_fill", json!({"name": "data/heap", "kib": 520, "text": text.to_string()}))
    };
    world.call_tool("files_write", write("a", "1").1).text();
    for title in ["Kept", "Undone"] {
        world.call_tool("tasks_create", json!({"title": title})).text();
    }
    world.run_batch(&[fill(0), fill(1), write("b", "1")]);
    for round in 2..7 {
        world.call_tool("hoarder_fill", fill(round).1).text();
    }
    let sizes = fs::read_dir(world.home.join("undo"))
        .unwrap()
        .map(|it| it.unwrap().metadata().unwrap().len());
    assert!(sizes.sum::<u64>() < 2 << 20);

    world.run(&["undo", &entry(&world, "files_write path=a")]).ok();
    world.run(&["undo", &entry(&world, "tasks_create")]).ok();
    let mixed = world.run(&["history", "--json"]).ok().json();
    let mixed = mixed.iter().find(|it| it["calls"].as_array().unwrap().len() == 3).unwrap();
    world.run(&["undo", &mixed["id"].to_string(), "--force"]).ok();
    assert_eq!([world.read("a"), world.read("b")], ["0", "0"]);
    assert_eq!(world.call_tool("tasks_list", json!({})).text(), "id 1: \"Kept\"");
}

#[test]
fn undo_and_diff_after_a_turn_that_changed_nothing_say_so_and_ask() {
    let script =
        || [Reply::call("files_write", write("a", "x\n").1), Reply::text("1"), Reply::text("2")];
    let world = World::with_script(script());
    let output = world
        .pipe(&["chat"], "Write\nThanks\n/diff\n/undo\n")
        .fails("To undo that change: /undo 1");
    assert_eq!(output.stderr.matches("the last turn changed no files").count(), 2);
    assert!(!output.stdout.contains("+x") && world.exists("a"));

    let world = World::with_script(script());
    let output =
        world.pipe(&["chat", "--interactive"], "Write\ny\nThanks\n/diff\ny\n/undo\ny\n").ok();
    assert!(output.stdout.contains("+x") && !world.exists("a"));
}

#[test]
fn undo_in_a_chat_asks_if_the_last_change_is_not_the_last_turns() {
    let world = World::with_script([
        Reply::call("files_write", write("a", "x").1),
        Reply::text("Written."),
    ]);
    let mut chat = world.spawn(&["chat"]);
    chat.send("Write\n");
    chat.wait_for("Written.");
    world.call_tool("files_write", write("other", "x").1).text();
    chat.send("/undo\n");
    chat.finish().fails("the last turn is 1, but the last change here is another");
    assert!(world.exists("a") && world.exists("other"));
}

#[test]
fn undo_keeps_later_edits_that_do_not_overlap_and_can_be_undone() {
    let world = World::with_files(&["a=1\r\n2\r\n3\r\n4\r\n@755"]);
    world.call_tool("files_edit", json!({"path": "a", "old": "2", "new": "two"})).text();
    world.write("a", "1\r\ntwo\r\n3\r\nfour\r\n");
    let undone = undo_json(&world, &[]);
    assert_eq!(undone["merged"], json!(["a"]));
    assert_eq!(world.snapshot(), World::with_files(&["a=1\r\n2\r\n3\r\nfour\r\n@755"]).snapshot());
    world.run(&["undo", &undone["id"].to_string()]).ok();
    assert_eq!(world.read("a"), "1\r\ntwo\r\n3\r\nfour\r\n");
}

#[test]
fn one_task_or_note_can_be_undone_after_later_ones() {
    let world = World::new();
    for thing in ["Apples", "Bread", "Cheese"] {
        world.call_tool("tasks_create", json!({"title": thing, "due": "2099-01-01"})).text();
        world.call_tool("knowledge_remember", json!({"text": thing})).text();
    }
    for call in [
        "tasks_create title=Bread",
        "tasks_create title=Apples",
        "knowledge_remember text=Apples",
        "knowledge_remember text=Bread",
    ] {
        world.run(&["undo", &entry(&world, call)]).ok();
    }
    let tasks = world.call_tool("tasks_list", json!({}));
    assert!(
        tasks.text().starts_with("id 3: \"Cheese\"") && tasks.text().matches("id ").count() == 1,
        "{tasks:?}"
    );
    let is_timer = |path: &std::path::PathBuf| path.to_string_lossy().contains("/timer-");
    assert!(world.pending("tasks").iter().any(is_timer), "the later task has lost its reminder");
    assert_eq!(world.read(world.home.join("knowledge/facts.md")), "# Facts\n\n- Cheese\n");
}

#[test]
fn no_undo_makes_a_finished_agent_task_run_again() {
    let world = World::with_script([Reply::text("All added up."), Reply::text("Again!")]);
    let create =
        |fields: &[&str]| world.run(&[&["call", "tasks_create", "--yes"], fields].concat()).ok();
    create(&["title=Sums", "due=now", "agent=assistant"]);
    create(&["title=Mistake"]);
    create(&["title=Later"]);
    let mut chat = world.idle_chat();
    chat.wait_for("All added up.");
    chat.finish().ok();
    world.call_tool("tasks_update", json!({"id": 2, "title": "A mistake"})).text();

    for id in
        world.run(&["history", "--json"]).ok().json().iter().filter(|it| it["background"] == true)
    {
        world.run(&["undo", &id["id"].to_string(), "--force"]).ok();
    }
    world.run(&["undo", &entry(&world, "tasks_create title=Mistake"), "--force"]).ok();
    create(&["title=Last", "due=now"]);
    let mut chat = world.idle_chat();
    chat.wait_for("\"Last\"");
    chat.finish().ok();
    assert_eq!(world.model.requests().len(), 1);
    let tasks = world.call_tool("tasks_list", json!({"when": "all"}));
    assert!(tasks.text().contains("Later") && !tasks.text().contains("istake"), "{tasks:?}");
}

#[test]
fn task_that_comes_back_as_it_was_before_its_reminder_gets_no_second_one() {
    let world = World::new();
    let serve_until = |title: &str| {
        world.call_tool("tasks_create", json!({"title": title, "due": "now"})).text();
        let mut chat = world.idle_chat();
        chat.wait_for(&format!("\"{title}\""));
        chat.finish().ok().stderr
    };
    world.call_tool("tasks_create", json!({"title": "Once", "due": "now"})).text();
    world.call_tool("tasks_delete", json!({"id": 1})).text();
    let restored = undo_json(&world, &[])["id"].to_string();
    assert_contains(&serve_until("Second"), "\"Once\"");
    world.run(&["undo", &restored, "--force"]).ok();
    world.run(&["undo", &entry(&world, "tasks_delete")]).ok();
    assert_contains(world.call_tool("tasks_list", json!({})).text(), "Once");
    assert!(!serve_until("Third").contains("Once"));
}

#[test]
fn undo_sets_no_timer_that_has_fired() {
    let world = World::new();
    world.add_listener(
        "reach",
        json!({"timers": true, "publish": ["plugin.notice"]}),
        json!([{"publish": ["plugin.notice", "ring"]}]),
    );
    for step in [json!({"schedule": ["tea", 0]}), json!({"schedule": ["tea", 1]})] {
        world.call_tool("reach_act", json!({"steps": [step]})).text();
    }
    world.call_tool("reach_act", json!({"steps": [{"cancel": "tea"}]})).text();
    let restored = undo_json(&world, &[]);
    let mut chat = world.idle_chat();
    chat.wait_for("reach: ring");
    chat.finish().ok();

    world.run(&["undo", &restored["id"].to_string()]).ok();
    for _ in 0..2 {
        assert_contains(&world.run(&["undo", "--force"]).ok().stdout, "with 0 changes");
        assert_eq!(world.pending("reach").len(), 0);
    }
}
