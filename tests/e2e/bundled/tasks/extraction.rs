use agentos_mock_model::Reply;
use serde_json::json;

use super::{call, timers};
use crate::support::{World, assert_contains};

const USER_MESSAGE: &str =
    "Remind me to phone the dentist, and have researcher do the budget analysis.";

#[test]
fn extracted_task_is_shown_and_can_be_undone_by_its_id() {
    let world = World::with_script([Reply::text("Noted.")]);
    let item = json!({"title": "Budget analysis", "agent": "researcher", "due": "friday", "quote": "budget analysis"});
    world.model.extract("tasks", json!([item]));
    let shown = world.run(&["run", USER_MESSAGE]).ok().stderr;
    assert_contains(&shown, "Task created: \"Budget analysis\" → researcher");
    assert_contains(&shown, "09:00 (task 1)");
    assert_eq!(timers(&world), 1);

    let after = shown.split("agentos undo ").last().unwrap();
    let id: String = after.chars().take_while(char::is_ascii_digit).collect();
    world.run(&["undo", &id]).ok();
    assert_eq!((call(&world, "list", json!({})).as_str(), timers(&world)), ("No tasks.", 0));
}

#[test]
fn task_that_the_agent_created_is_not_extracted_again() {
    let create = Reply::call("tasks_create", json!({"title": "Call dentist for an appointment"}));
    let world = World::with_script([create, Reply::text("Done.")]);
    let items =
        ["phone the dentist", "budget analysis"].map(|it| json!({"title": it, "quote": it}));
    world.model.extract("tasks", items.into());
    world.run(&["run", USER_MESSAGE]).ok();
    assert_eq!(
        call(&world, "list", json!({})),
        "id 1: \"Call dentist for an appointment\"\nid 2: \"budget analysis\""
    );
}

#[test]
fn extraction_is_silent_when_switched_off_or_without_a_model() {
    for (old, new) in
        [("# settings:\n#   extract", "settings:\n  extract"), ("models: true", "models: false")]
    {
        let world = World::with_script([Reply::text("Noted.")]);
        world.model.extract("tasks", json!([{"title": "Dentist", "quote": "the dentist"}]));
        call(&world, "list", json!({}));
        let config = world.home.join("plugins/tasks/config.yaml");
        world.write(&config, world.read(&config).replace(old, new));
        let shown = world.run(&["run", USER_MESSAGE]).ok().stderr;
        assert!(!shown.contains("could not") && !shown.contains("tasks:"), "{shown}");
        assert_eq!(call(&world, "list", json!({})), "No tasks.");
    }
}

#[test]
fn facts_and_tasks_cost_one_request_together_and_a_coding_chat_none() {
    let world = World::with_script(vec![Reply::text("Done."); 4]);
    for message in ["Fix the failing test in src/parser.rs", "Why does it still crash?"] {
        world.run(&["run", message]).ok();
    }
    assert_eq!(world.model.extractions().len(), 0);

    world.model.extract("tasks", json!([{"title": "Zahnarzt anrufen", "quote": "Zahnarzt"}]));
    world
        .model
        .extract("facts", json!([{"kind": "preference", "text": "Vegan", "quote": "vegan"}]));
    let message = "Ich lebe vegan und muss den Zahnarzt anrufen";
    let shown = world.pipe(&["chat"], format!("{message}\n{message}\n")).ok().stderr;
    assert_contains(&shown, "Task created: \"Zahnarzt anrufen\"");
    assert_contains(&shown, "Remembered: \"Vegan\"");
    assert_eq!(world.model.extractions().len(), 2, "one for each message");
}
