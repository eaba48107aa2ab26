//! `agentos acp`, on the wire. `tests/clients` has the official client.

mod changes;
pub(crate) mod client;
mod inputs;
mod sessions;

use agentos_mock_model::Reply;
use serde_json::json;

use self::client::Editor;
use crate::support::{World, assert_contains};

fn write(path: &str, content: &str) -> Reply {
    Reply::call("files_write", json!({"path": path, "content": content}))
}

#[test]
fn config_is_printed_for_each_editor_with_the_flags_in_it() {
    let world = World::new();
    let print = |editor: &[&str]| {
        world.run(&[&["acp", "--model", "a/\"b", "--print-config"], editor].concat()).ok().stdout
    };
    let entry = |editor| {
        let mut config: serde_json::Value = serde_json::from_str(&print(editor)).unwrap();
        config["agent_servers"]["AgentOS"].take()
    };
    let mut jetbrains = entry(&["jetbrains"]);
    assert_eq!(jetbrains["args"], json!(["acp", "--model", "a/\"b"]));
    assert_eq!(jetbrains["env"]["AGENTOS_HOME"], json!(world.home));
    jetbrains["type"] = json!("custom");
    assert_eq!(entry(&[]), jetbrains);
    assert_contains(&print(&["neovim"]), r#"args = { "acp", "--model", "a/\"b" },"#);
}

#[test]
fn bad_messages_get_errors_and_the_connection_goes_on() {
    let world = World::with_script([Reply::text("Still here.")]);
    let mut editor = Editor::start(&world);
    for (line, code) in [("{oops\n", -32700), ("[1]\n", -32600), ("7\n", -32600)] {
        editor.agent.send(line);
        assert_eq!(editor.next(|it| it["error"].is_object())["error"]["code"], code);
    }
    assert_eq!(editor.call("session/fly", json!({})).response["error"]["code"], -32601);
    assert_contains(editor.call("session/new", json!({"cwd": "."})).error(), "absolute path");
    let gone = json!({"cwd": world.folder.join("gone")});
    assert_contains(editor.call("session/new", gone).error(), "gone");
    assert_contains(editor.prompt(&json!("nobody"), "Hi").error(), "session nobody is not open");
    assert_contains(editor.load(&json!("nobody"), &world.folder).error(), "no thread nobody");
    assert_eq!(editor.load(&json!("../x"), &world.folder).response["error"]["code"], -32602);

    let session = editor.open(&world.folder);
    assert_contains(editor.set_mode(&session, "wild").error(), "default, review, dry-run");
    assert_contains(editor.prompt(&session, " ").error(), "no text");
    let huge = editor.begin(&session, &"x".repeat(65 << 20));
    assert_contains(editor.reply(huge).error(), "over the limit of 64 MiB");
    assert_eq!(editor.prompt(&session, "Hi").text(), "Still here.");
}
