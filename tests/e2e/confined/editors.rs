//! Commands in an editor's session.

use agentos_mock_model::Reply;
use serde_json::json;

use crate::{
    editors::client::{Editor, diffs, texts},
    support::{World, assert_contains},
};

fn shell(script: &str) -> Reply {
    Reply::call("shell_run", json!({"command": script}))
}

#[test]
fn commands_changes_are_diffs_and_one_that_the_editor_leaves_lands_nothing() {
    let world = World::with_script([
        shell("echo more >> a.txt; echo finished"),
        Reply::text("Done."),
        shell("echo half > b.txt; echo waiting; sleep 600"),
    ]);
    world.write("a.txt", "first\n");
    let mut editor = Editor::of(world.with_path(&["acp"]));
    let session = editor.open(&world.folder);
    let call = editor.prompt(&session, "Run it").calls().remove(0);
    assert_eq!(diffs(&call), json!([[world.folder.join("a.txt"), "first\n", "first\nmore\n"]]));
    assert_eq!(call["kind"], "execute");
    assert_contains(&texts(&call), "finished");

    editor.begin(&session, "Run another");
    editor
        .next(|it| it["params"]["update"]["content"][0]["content"]["text"] == "```\nwaiting\n```");
    editor.agent.finish().ok();
    assert!(!world.exists("b.txt"));
}
