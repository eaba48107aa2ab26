use agentos_sdk::{Value, json};

use super::{london, now, read, text};
use crate::{
    extracted::{ExtractedTask, TurnContext, add},
    file::TaskFile,
    turn::TouchedTask,
};

fn added(file: &mut TaskFile, items: Value, touched: Vec<TouchedTask>) -> Vec<String> {
    let items: Vec<ExtractedTask> = serde_json::from_value(items).unwrap();
    let turn = TurnContext {
        message: "Remind me, and ask the Researcher.",
        time: now(),
        origin: Some("abc"),
        touched,
    };
    add(file, &items, &turn).unwrap().iter().map(|added| added.task.summary(&now())).collect()
}

#[test]
fn agent_counts_only_if_the_user_named_it() {
    let items = json!([
        {"title": "Budget analysis", "agent": "researcher", "due": null},
        {"title": "Tea", "agent": "assistant"},
        {"title": "Cake", "agent": "me"},
        {"title": " "},
    ]);
    assert_eq!(
        added(&mut read(""), items, vec![]),
        ["\"Budget analysis\" → researcher", "\"Tea\"", "\"Cake\""]
    );
}

#[test]
fn unreadable_time_keeps_the_task_and_the_words() {
    let items = json!([
        {"title": "Rent", "due": "03/04"},
        {"title": "Tea", "due": 5},
        {"title": "Run", "due": "friday", "repeat": "now and then"},
    ]);
    let mut file = read("");
    assert_eq!(
        added(&mut file, items, vec![]),
        ["\"Rent\"", "\"Tea\"", "\"Run\", due Fri 12 Jun 2026 09:00"]
    );
    assert!(
        text(&read(&text(&file)))
            .contains("  > It has no reminder: does 03/04 mean 3 April or 4 March?\n")
    );
}

#[test]
fn open_task_is_not_made_twice() {
    let mut file = read("- [ ] Water the plants\n- [ ] Pay invoice 12\n- [x] Buy milk\n");
    let titles = ["watering my plant", "Pay invoice 13", "Buy milk", "buy milk!"];
    let items = titles.map(|title| json!({"title": title})).into();
    assert_eq!(added(&mut file, items, vec![]), ["\"Pay invoice 13\"", "\"Buy milk\""]);
}

#[test]
fn what_the_agent_made_in_the_turn_is_not_made_again_in_other_words() {
    let made = |title: &str, due: Option<&str>| {
        let due = due.map(|due| london(due).timestamp().as_second());
        vec![TouchedTask { title: title.into(), due, ..TouchedTask::default() }]
    };
    let items = json!([{"title": "Phone the dentist"}, {"title": "Call Sam"}]);
    assert_eq!(
        added(&mut read(""), items, made("Call dentist about appointment", None)),
        ["\"Call Sam\""]
    );
    let items = json!([{"title": "Call Sam"}]);
    assert_eq!(added(&mut read(""), items, made("Call the bank", None)), ["\"Call Sam\""]);
    let items = json!([{"title": "Take a break", "due": "in 20 minutes"}]);
    assert_eq!(added(&mut read(""), items, made("Stretch", Some("2026-06-10T10:49:50"))), [""; 0]);
}

#[test]
fn open_task_with_another_time_is_another_task() {
    let mut file = read("- [ ] Call Sam\n  - due: friday\n");
    let items = ["", "friday", "tomorrow 5pm", "tomorrow 17:00"];
    let items = items.map(|due| json!({"title": "Call Sam", "due": due})).into();
    assert_eq!(added(&mut file, items, vec![]), ["\"Call Sam\", due Thu 11 Jun 2026 17:00"]);

    let made = vec![TouchedTask { title: "Call Sam".into(), ..TouchedTask::default() }];
    assert_eq!(added(&mut file, json!([{"title": "Call Sam", "due": "monday"}]), made), [""; 0]);
}
