use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::Plugin;

/// Returns the data of an open task with no schedule, but for the given fields.
fn task(id: u32, title: &str, fields: Value) -> Value {
    let mut task = json!({
        "id": id,
        "title": title,
        "status": "open",
        "agent": null,
        "due": null,
        "repeat": null,
        "schedule": null,
        "zone": null,
        "occurrence": null,
    });
    task.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    task
}

fn remove_revision(task: &mut Value) {
    assert!(task.as_object_mut().unwrap().shift_remove("revision").unwrap().is_string());
}

#[track_caller]
fn check_task(plugin: &mut Plugin, tool: &str, arguments: Value, expected: Value) {
    let mut task = plugin.data(tool, arguments);
    remove_revision(&mut task);
    assert_eq!(task, expected);
}

fn without_now_and_revisions(mut list: Value) -> Value {
    list["items"].as_array_mut().unwrap().iter_mut().for_each(remove_revision);
    let now = list.as_object_mut().unwrap().shift_remove("now").unwrap();
    assert!(now.as_str().unwrap().ends_with("+00:00"), "{now}");
    list
}

pub(super) fn check(plugin: &mut Plugin) {
    check_task(plugin, "create", json!({"title": "Tea"}), task(1, "Tea", json!({})));
    let mut scheduled = json!({
        "agent": "assistant",
        "due": "2099-12-25T14:00:00+09:00",
        "repeat": "every day at 14:00",
        "schedule": "due Fri 25 Dec 2099 14:00 Asia/Tokyo, repeats every day at 14:00",
        "zone": "Asia/Tokyo",
        "occurrence": "2099-12-25T14:00:00+09:00",
    });
    let listed = task(1, "Tea", scheduled.clone());
    scheduled["warnings"] = json!(["Warning: nothing is running to fire it. Reminders come only \
                                    while `agentos chat` or `agentos serve` runs."]);
    check_task(
        plugin,
        "update",
        json!({"id": 1, "due": "25 Dec 2099 2pm Asia/Tokyo", "repeat": "daily", "agent": "assistant"}),
        task(1, "Tea", scheduled.clone()),
    );
    plugin.world.model.extend([Reply::text("Brewed.")]);
    scheduled["warnings"] = json!(["The result will be in `agentos inbox`."]);
    check_task(plugin, "run", json!({"id": 1}), task(1, "Tea", scheduled));

    plugin.data("create", json!({"title": "Rent", "due": "2020-01-01 09:00"}));
    let mut rent = json!({
        "status": "overdue",
        "due": "2020-01-01T09:00:00+00:00",
        "schedule": "due Wed 1 Jan 2020 09:00",
        "zone": "UTC",
        "occurrence": "2020-01-01T09:00:00+00:00",
    });
    assert_eq!(
        without_now_and_revisions(plugin.data("list", json!({}))),
        json!({"items": [task(2, "Rent", rent.clone()), listed], "total": 2, "truncated": false})
    );
    rent["status"] = "done".into();
    rent["occurrence"] = Value::Null;
    check_task(plugin, "complete", json!({"id": 2}), task(2, "Rent", rent));
    check_task(plugin, "delete", json!({"id": 1}), listed);

    let title = "x".repeat(500);
    let lines = (1..=50).map(|id| format!("- [ ] {title}\n  - id: {id}\n"));
    plugin
        .world
        .write(plugin.world.home.join("plugins/tasks/data/tasks.md"), String::from_iter(lines));
    let items: Vec<_> = (1..=50).map(|id| task(id, &title, json!({}))).collect();
    let first =
        json!({"items": items[..38], "total": 50, "truncated": true, "next": {"offset": 38}});
    let second = json!({"items": items[38..], "total": 50, "truncated": false});
    let pages = plugin.pages("list", json!({})).into_iter().map(without_now_and_revisions);
    assert_eq!(Vec::from_iter(pages), [first, second]);
}
