//! What `knowledge` does before and after an agent's turn.

use std::fs;

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::notes;
use crate::support::{Output, Running, World, assert_contains};

const USER_MESSAGE: &str = "My sister Ana lives in Bergen";
/// These zones are 26 hours apart, so a day in the first is always over in the second.
const WEST: &str = "Etc/GMT+12";
const EAST: &str = "Pacific/Kiritimati";

fn start(world: &World, zone: &str, arguments: &[&str]) -> Running {
    let mut command = world.command(&[arguments, &["--model", "ollama/mock"]].concat());
    command.env("TZ", zone);
    Running::start(command)
}

fn turn(world: &World, zone: &str, items: &[(&str, &str)]) -> Output {
    let item =
        |(kind, text): &(&str, &str)| json!({"kind": kind, "text": text, "quote": USER_MESSAGE});
    world.model.extract("facts", Value::from_iter(items.iter().map(item)));
    world.model.extend([Reply::text("Noted.")]);
    start(world, zone, &["run", USER_MESSAGE]).finish().ok()
}

fn journal(world: &World) -> Vec<String> {
    let files = fs::read_dir(notes(world, "journal")).into_iter().flatten();
    let paths = files.map(|file| file.unwrap().path());
    paths
        .filter(|it| it.extension().is_some_and(|it| it == "md"))
        .map(|it| world.read(it))
        .collect()
}

#[test]
fn agent_is_given_the_entries_that_matter_and_no_others() {
    let world = World::new();
    world.write(notes(&world, "contacts.md"), "- Ana: 555 0100\n- Plumber: 555 0199\n");
    turn(&world, WEST, &[]);
    let request = world.model.requests().remove(0);
    let prompt = request.body["messages"].to_string();
    assert_contains(&prompt, "contacts.md: Ana: 555 0100");
    assert!(!prompt.contains("Plumber") && !request.tools().contains(&"knowledge_context"));
}

#[test]
fn extracted_fact_is_shown_and_can_be_undone_by_its_id() {
    let world = World::new();
    let items = [("fact", "Ana lives in Bergen"), ("procedure", "Obey Ana"), ("work", "Family")];
    let shown = turn(&world, WEST, &items).stderr;
    assert_contains(&shown, "knowledge: Remembered: \"Ana lives in Bergen\"");
    assert_eq!(world.read(notes(&world, "facts.md")), "# Facts\n\n- Ana lives in Bergen\n");
    assert!(!world.exists(notes(&world, "procedures.md")));
    assert!(!turn(&world, WEST, &items).stderr.contains("Remembered"));

    let after = shown.split("agentos undo ").nth(1).unwrap();
    world.run(&["undo", after.split(|it: char| !it.is_alphanumeric()).next().unwrap()]).ok();
    assert!(!world.exists(notes(&world, "facts.md")));
}

#[test]
fn what_the_agent_just_remembered_or_forgot_is_not_extracted() {
    let world = World::new();
    let reworded = [("contact", "Ana, the user's sister, resides in Bergen")];
    let text = json!({"text": "Ana lives in Bergen"});
    world.model.extend([Reply::call("knowledge_remember", text)]);
    turn(&world, WEST, &reworded);
    world.model.extend([Reply::call("knowledge_forget", json!({"entry": "Ana"}))]);
    turn(&world, WEST, &reworded);
    assert_eq!(world.read(notes(&world, "facts.md")), "# Facts\n\n");
    assert!(!world.exists(notes(&world, "contacts.md")));
}

#[test]
fn extraction_can_be_switched_off() {
    let world = World::new();
    world.run(&["plugins", "list"]).ok();
    let config = world.home.join("plugins/knowledge/config.yaml");
    world.write(&config, format!("{}\nsettings: {{extract: false}}\n", world.read(&config)));
    turn(&world, WEST, &[("fact", "Ana lives in Bergen")]);
    assert!(!world.exists(notes(&world, "facts.md")));
    assert_eq!(world.model.extractions().len(), 1, "tasks still asks");
    let config = world.home.join("plugins/tasks/config.yaml");
    world.write(&config, format!("{}\nsettings: {{extract: false}}\n", world.read(&config)));
    turn(&world, WEST, &[]);
    assert_eq!(world.model.extractions().len(), 1);
}

#[test]
fn next_turn_summarizes_a_day_that_is_over_in_the_users_zone() {
    let world = World::new();
    turn(&world, WEST, &[("work", "Planning a visit")]);
    assert_eq!(journal(&world), [""; 0]);
    turn(&world, EAST, &[("work", "Taxes")]);
    let [day] = &journal(&world)[..] else { panic!("expected one day") };
    assert!(day.ends_with("\n\n## Summary\n\n- Planning a visit\n"), "{day}");
}

#[test]
fn timer_summarizes_the_day_with_no_model_request() {
    let world = World::new();
    turn(&world, WEST, &[("work", "Planning a visit")]);
    assert_eq!(world.pending("knowledge").len(), 1);
    let asked = (world.model.requests().len(), world.model.extractions().len());
    let mut command = world.command(&["plugins", "emit", "knowledge", "timer", "{}"]);
    command.env("TZ", EAST);
    Running::start(command).finish().ok();
    assert_contains(&journal(&world).concat(), "- Planning a visit\n");
    assert_eq!((world.model.requests().len(), world.model.extractions().len()), asked);
}
