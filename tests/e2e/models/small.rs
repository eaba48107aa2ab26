//! What a small model is sent, and how it is kept from going round in circles.

use agentos_mock_model::{Installed, Reply};
use serde_json::json;

use crate::support::{World, assert_contains};

fn small_world(script: impl IntoIterator<Item = Reply>) -> World {
    let world = World::with_script(script);
    world.model.install([Installed { parameters: 1_700_000_000, ..Installed::default() }]);
    world
}

#[test]
fn small_model_gets_examples_and_the_tools_that_its_message_is_about() {
    let world = small_world(vec![Reply::text("Hi"); 3]);
    world.run(&["run", "Hello"]).ok();
    world.run(&["run", "What changed in git?"]).ok();
    world.define_agent("assistant", "instructions: Help.\nprompt: full");
    world.run(&["run", "Hello"]).ok();
    let [plain, about_git, full] = &world.model.requests()[..] else { panic!() };
    assert!(plain.results().len() > 10 && plain.body["options"]["temperature"] == 0.0);
    assert!(!plain.tools().contains(&"git_status") && about_git.tools().contains(&"git_status"));
    assert_eq!(
        (full.texts("user"), &full.body["options"]["temperature"]),
        (vec!["Hello"], &json!(null))
    );
    assert_eq!(world.model.extractions().len(), 0);
    assert!(!world.read(world.thread_file()).contains("sample"), "examples are not stored");
}

#[test]
fn repeated_call_is_not_run_and_an_answer_is_asked_for() {
    let add = Reply::call("add_task_or_reminder", json!({"title": "Oil the gate"}));
    let world = small_world([add.clone(), add, Reply::text("Added.")]);
    assert_eq!(world.run(&["run", "Remind me"]).ok().stdout, "Added.\n");
    assert_eq!(world.call_tool("tasks_list", json!({})).0["data"]["total"], 1);
    assert_eq!(world.model.requests()[2].tools(), [""; 0]);
}

#[test]
fn small_model_that_creates_a_file_cannot_replace_one() {
    let create = |path| Reply::call("create_file", json!({"path": path, "content": "new"}));
    let world = small_world([create("plan.md"), create("copy.md"), Reply::text("Done.")]);
    world.write("plan.md", "old");
    assert_contains(&world.run(&["run", "Copy it"]).ok().stderr, "plan.md: it already exists");
    assert_eq!([world.read("plan.md"), world.read("copy.md")], ["old", "new"]);
    assert!(!world.model.requests()[2].body.to_string().contains("overwrite"));
}

#[test]
fn any_model_is_asked_for_an_answer_before_it_is_stopped() {
    let world = World::with_script(vec![Reply::call("files_list", json!({"path": "."})); 5]);
    world.model.extend([Reply::text("The folder is empty.")]);
    let output = world.run(&["run", "Go", "--model", "openai/mock"]).ok();
    assert_eq!(output.stdout, "The folder is empty.\n");
    assert_contains(&output.stderr, "kept repeating the same calls, and must answer now");
    assert_eq!(world.model.requests()[5].body["tool_choice"], "none");
}
