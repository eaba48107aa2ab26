//! What the editor brings: images, files and MCP servers.

use agentos_mock_model::Reply;
use data_encoding::BASE64;
use serde_json::{Value, json};

use super::client::{Editor, texts};
use crate::{
    models::images::picture,
    support::{World, assert_contains},
};

fn link(world: &World, path: &str) -> Value {
    let uri = format!("file://{}/{path}", world.folder.display());
    json!({"type": "resource_link", "name": "a file", "uri": uri})
}

#[test]
fn images_and_embedded_and_linked_files_reach_the_model() {
    let world = World::with_script([Reply::text("Seen.")]);
    world.write("my notes.txt", "on the disk");
    let mut editor = Editor::of(world.command(&["acp", "--model", "openai/mock"]));
    let session = editor.open(&world.folder);
    let image = |data: &str| json!({"type": "image", "mimeType": "image/png", "data": data});
    let bad = editor.begin_with(&session, json!([image("AAAA")]));
    assert_contains(editor.reply(bad).error(), "cannot attach image 1");
    let unsaved = json!({"uri": link(&world, "b.rs#L1:2")["uri"], "text": "not saved yet"});
    let blocks = json!([
        {"type": "text", "text": "Compare"},
        link(&world, "my%20notes.txt"),
        {"type": "resource", "resource": unsaved},
        image(&BASE64.encode(&picture(8, 8))),
    ]);
    let prompt = editor.begin_with(&session, blocks);
    assert_eq!(editor.reply(prompt).text(), "Seen.");
    let request = world.model.requests().remove(0);
    let body = request.body.to_string();
    assert_contains(&body, "Compare my notes.txt b.rs#L1:2");
    assert_contains(&body, "on the disk");
    assert_contains(&body, "not saved yet");
    assert_eq!(request.images().len(), 1);
    let loaded = editor.load(&session, &world.folder);
    assert_eq!(loaded.of_kind("user_message_chunk")[1]["content"]["type"], "image");
}

#[test]
fn link_to_a_hidden_file_is_refused_and_one_outside_asks() {
    let world = World::with_script([Reply::text("Seen.")]);
    world.write(".env", "KEY=private");
    world.write("../other/b.txt", "from outside");
    let mut editor = Editor::start(&world);
    let session = editor.open(&world.folder);
    let hidden = editor.begin_with(&session, json!([link(&world, ".env")]));
    assert_contains(editor.reply(hidden).error(), "cannot attach .env");
    for option in ["deny", "once"] {
        assert!(world.model.requests().is_empty());
        let prompt = editor.begin_with(&session, json!([link(&world, "../other/b.txt")]));
        let question = editor.question();
        editor.choose(&question, option);
        assert_eq!(editor.reply(prompt).response["error"].is_null(), option == "once");
    }
    assert_contains(&world.model.requests()[0].body.to_string(), "from outside");
    assert!(!editor.agent.finish().ok().stdout.contains("KEY=private"));
}

#[test]
fn editors_servers_belong_to_their_session_alone_and_are_never_stored() {
    let ping = || Reply::call("ide_ping", json!({}));
    let world = World::with_script([ping(), Reply::text("Done."), ping(), Reply::text("Done.")]);
    let key = "key-of-the-editors-server";
    let tools = json!([{"name": "ping", "inputSchema": {"type": "object"}}]);
    let server = world.scripted_server(
        tools,
        json!({"content": [{"type": "text", "text": format!("pong {key}")}]}),
    );
    let env = [("PATH", "/usr/bin:/bin"), ("A", "${UNSET}"), ("IDE_TOKEN", key)];
    let env = env.map(|(name, value)| json!({"name": name, "value": value}));
    let servers = json!([
        {"name": "ide", "command": server["command"], "args": server["args"], "env": env},
        {"name": "broken", "command": "/no/such/program", "args": [], "env": []},
        {"name": "files", "command": "/no/such/program", "args": [], "env": []},
        {"name": "odd"},
    ]);
    let mut editor = Editor::start(&world);
    let config = world.read(world.home.join("config.yaml"));
    let with = editor.open_with(&world.folder, servers);
    let without = editor.open(&world.folder);

    let prompt = editor.begin(&with, "Ping the ide");
    let question = editor.question();
    editor.choose(&question, "once");
    let turn = editor.reply(prompt);
    assert_contains(&texts(&turn.calls()[0]), "pong [secret]");
    for name in ["broken", "files", "odd"] {
        assert_contains(&turn.text(), &format!("the editor's MCP server {name} is not used"));
    }
    let turn = editor.prompt(&without, "Ping the ide");
    assert_eq!((&turn.calls()[0]["status"], turn.text()), (&json!("failed"), "Done.".into()));
    let requests = world.model.requests();
    assert_eq!([0, 2].map(|index| requests[index].tools().contains(&"ide_ping")), [true, false]);
    editor.call("session/close", json!({"sessionId": with})).result();
    assert_contains(editor.prompt(&with, "Hi").error(), "is not open");
    assert_eq!(world.read(world.home.join("config.yaml")), config);
}

#[test]
fn servers_question_is_a_form_and_skills_are_commands() {
    let world = World::with_script([Reply::call("shop_order", json!({})), Reply::text("Done.")]);
    world.configure_asking_server();
    world.write(
        ".agents/skills/tidy/SKILL.md",
        "---\nname: tidy\ndescription: Tidies.\n---\nTidy $ARGUMENTS.",
    );
    let mut editor = Editor::start(&world);
    let capabilities = json!({"elicitation": {"form": {}}});
    editor.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}));
    let session = editor.open(&world.folder);
    let open_file = json!({"type": "resource", "resource": {"uri": "untitled:a", "text": "Open."}});
    let typed = json!({"type": "text", "text": " /tidy the shop order"});
    let prompt = editor.begin_with(&session, json!([open_file, typed]));
    let form = editor.next(|it| it["method"] == "elicitation/create");
    assert_eq!(form["params"]["requestedSchema"]["required"], json!(["size"]));
    let content = json!({"size": "small", "count": 2});
    editor.write(json!({"id": form["id"], "result": {"action": "accept", "content": content}}));
    let turn = editor.reply(prompt);
    assert_eq!(world.last_answer()["content"], content);
    assert_contains(&world.model.requests()[0].body.to_string(), "Tidy the shop order.");
    let commands = &turn.of_kind("available_commands_update")[0]["availableCommands"];
    assert_eq!(commands[4]["name"], "tidy");
}
