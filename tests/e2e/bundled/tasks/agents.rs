use agentos_mock_model::Reply;
use serde_json::json;

use super::{call, write_by_hand};
use crate::support::{World, assert_contains};

#[test]
fn assigning_an_agent_and_changing_its_text_need_approval() {
    let world = World::new();
    let create = ["call", "tasks_create", "title=Sums", "agent=assistant"];
    world.run(&create).exits(1);
    world.run(&[&create[..], &["--yes"]].concat()).ok();

    let update = ["call", "tasks_update", "id=1", "title=Other sums"];
    world.run(&update).fails("Call again with agent=assistant");
    world.run(&[&update[..], &["agent=assistant"]].concat()).exits(1);
    assert_eq!(call(&world, "list", json!({"agent": "assistant"})), "id 1: \"Sums\" → assistant");
    world.run(&[&update[..], &["agent=assistant", "--yes"]].concat()).ok();
}

#[test]
fn agent_starts_when_due_in_the_folder_where_it_was_assigned() {
    let world = World::with_files(&["project/"]);
    let write = Reply::call("files_write", json!({"path": "sums", "content": "4"}));
    world.model.extend([write, Reply::text("All added up.")]);
    let create = ["call", "tasks_create", "title=Sums", "due=now", "agent=assistant", "--yes"];
    world.run(&[&["-C", "project"], &create[..]].concat()).ok();

    world.idle_chat().wait_for("All added up.");
    assert_eq!(world.read("project/sums"), "4");
}

#[test]
fn agent_that_was_written_in_by_hand_waits_to_be_assigned() {
    let world = World::with_script([Reply::text("All added up.")]);
    write_by_hand(&world, "- [ ] Sums\n  - due: 2020-01-01\n  - agent: assistant\n");
    let advice = "agentos tasks edit 1 --agent assistant";
    let mut chat = world.idle_chat();
    chat.wait_for(advice);
    chat.finish().ok();
    world.call_tool("tasks_run", json!({"id": 1})).fails("failed", advice);
    assert_eq!(world.model.requests().len(), 0);

    world.run(&["call", "tasks_update", "id=1", "agent=assistant", "--yes"]).ok();
    call(&world, "run", json!({"id": 1}));
    assert_contains(&world.run(&["inbox"]).ok().stdout, "All added up.");
}
