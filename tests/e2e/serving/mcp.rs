//! `agentos mcp`, on the wire.

use std::{fs, thread};

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Running, Web, World, assert_contains, eventually};

struct Client {
    server: Running,
    last_id: u64,
}

impl Client {
    fn start(world: &World, flags: &[&str], capabilities: Value) -> Self {
        Self::of(world.spawn(&[&["mcp"], flags].concat()), capabilities)
    }

    fn of(server: Running, capabilities: Value) -> Self {
        let mut client = Self { server, last_id: 0 };
        let info = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": info});
        let id = client.request("initialize", hello);
        assert_eq!(client.reply(id)["capabilities"]["tools"], json!({"listChanged": true}));
        client.write(json!({"method": "notifications/initialized"}));
        client
    }

    fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.server.send(format!("{message}\n"));
    }

    fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        let meta = json!({"progressToken": self.last_id + 1});
        self.request("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}))
    }

    fn reply(&mut self, id: u64) -> Value {
        self.server.wait_for_json(|it| it["id"] == id && it["method"].is_null())["result"].take()
    }

    fn text(&mut self, id: u64) -> String {
        self.reply(id)["content"][0]["text"].as_str().unwrap_or_default().to_owned()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> String {
        let id = self.begin(tool, arguments);
        self.text(id)
    }

    fn tools(&mut self) -> Vec<String> {
        let id = self.request("tools/list", json!({}));
        let name = |tool: &Value| tool["name"].as_str().unwrap().to_owned();
        self.reply(id)["tools"].as_array().unwrap().iter().map(name).collect()
    }
}

fn world_with_steady() -> World {
    let world = World::new();
    world.install("steady", &["--allow-write", ".", "--yes"]);
    world
}

#[test]
fn calls_that_conflict_keep_the_order_that_they_came_in() {
    let world = world_with_steady();
    world.write("a/log", "");
    let mut client = Client::start(&world, &[], json!({}));
    for line in 0..20 {
        let millis = if line % 5 == 0 { 30 } else { 0 };
        client.begin(
            "steady_append",
            json!({"path": "a/log", "line": line.to_string(), "millis": millis}),
        );
    }
    client.begin("steady_append", json!({"path": "a/log", "line": "regretted", "millis": 30}));
    client.begin("undo", json!({}));
    client.begin("files_move", json!({"from": "a", "to": "b"}));
    let read = client.begin("steady_read", json!({"path": "b/log", "millis": 0}));
    assert_eq!(client.text(read), (0..20).map(|line| format!("{line}\n")).collect::<String>());
}

#[test]
fn slow_call_reports_progress_holds_up_no_other_path_and_can_be_cancelled() {
    let world = world_with_steady();
    world.configure("limits: {call_seconds: 3600}");
    let mut client = Client::start(&world, &[], json!({}));
    let slow =
        client.begin("steady_append", json!({"path": "a", "line": "x", "millis": 3_000_000}));
    let progress = client.server.wait_for_json(|it| it["method"] == "notifications/progress");
    let expected = json!({"progressToken": slow, "progress": 1.0, "total": 2.0, "message": "read"});
    assert_eq!(progress["params"], expected);
    client.call("steady_append", json!({"path": "b", "line": "other", "millis": 0}));
    assert_eq!(world.read("b"), "other\n");

    let behind = client.begin("steady_append", json!({"path": "a", "line": "y", "millis": 0}));
    client.write(json!({"method": "notifications/cancelled", "params": {"requestId": slow}}));
    client.reply(behind);
    assert_eq!(world.read("a"), "y\n");
}

#[test]
fn open_question_holds_up_nothing_and_always_is_remembered() {
    let world = world_with_steady();
    let mut client = Client::start(&world, &[], json!({"elicitation": {}}));
    let careful = client.begin("steady_careful", json!({"path": "a"}));
    let question = client.server.wait_for_json(|it| it["method"] == "elicitation/create");
    assert_contains(question["params"]["message"].as_str().unwrap(), "asks to be confirmed");
    client.call("files_write", json!({"path": "a", "content": "first"}));
    assert_eq!(world.read("a"), "first");

    let answer = json!({"action": "accept", "content": {"always": true}});
    client.write(json!({"id": question["id"], "result": answer}));
    client.reply(careful);
    assert_eq!(world.read("a"), "confirmed\n");
    world.call_tool("steady_careful", json!({"path": "b"})).text();
}

#[test]
fn client_that_cannot_ask_is_refused_unless_the_user_said_yes() {
    let world = world_with_steady();
    let refusal = Client::start(&world, &[], json!({})).call("steady_outside", json!({}));
    assert_contains(&refusal, "there is nobody to ask");
    assert_eq!(
        Client::start(&world, &["--yes"], json!({})).call("steady_outside", json!({})),
        "sent"
    );
}

#[test]
fn flags_decide_what_is_listed_and_what_can_be_called() {
    let world = World::new();
    let mut client = Client::start(&world, &["--yes"], json!({}));
    assert!(!client.tools().contains(&"shell_run".into()));
    assert_contains(&client.call("shell_run", json!({"command": "true"})), "with --shell");
    assert!(Client::start(&world, &["--shell"], json!({})).tools().contains(&"shell_run".into()));

    world.call_tool("files_write", json!({"path": "a", "content": "kept"})).text();
    let mut client = Client::start(&world, &["--plugin", "calculator"], json!({}));
    assert_eq!(client.tools(), ["calculator_eval"]);
    assert_contains(&client.call("files_read", json!({"path": "a"})), "--plugin files");
    assert_contains(&client.call("undo", json!({})), "no tool here can write");
    world.run(&["mcp", "--plugin", "fils"]).fails("no plugin is called fils");
}

#[test]
fn undo_reaches_no_other_folder_and_overwrites_no_edit_unasked() {
    let world = World::new();
    world.write("other/.keep", "");
    world.run(&["-C", "other", "call", "files_write", "path=a", "content=x"]).ok();
    let foreign =
        world.run(&["-C", "other", "history", "--json"]).ok().json().remove(0)["id"].take();
    let mut client = Client::start(&world, &[], json!({}));
    assert_contains(&client.call("undo", json!({"id": foreign})), "has no entry");

    client.call("files_write", json!({"path": "b", "content": "agent's"}));
    world.write("b", "mine");
    assert_contains(&client.call("undo", json!({"force": true})), "nobody to ask");
    let mut asked = Client::start(&world, &[], json!({"elicitation": {}}));
    let forced = asked.begin("undo", json!({"force": true}));
    let question = asked.server.wait_for_json(|it| it["method"] == "elicitation/create");
    asked.write(json!({"id": question["id"], "result": {"action": "decline"}}));
    assert_contains(&asked.text(forced), "did not approve");
    let wrong = client.call("undo", json!({"id": "9"}));
    assert_contains(&wrong, r#"id: invalid type: string "9", expected a whole number"#);
    assert_eq!((world.read("other/a"), world.read("b")), ("x".into(), "mine".into()));
    Client::start(&world, &["--yes"], json!({})).call("undo", json!({"force": true}));
    assert!(!world.exists("b"));
}

#[test]
fn client_with_some_plugins_sees_and_undoes_only_what_they_did() {
    let world = world_with_steady();
    let mut client = Client::start(&world, &["--plugin", "steady"], json!({}));
    client.call("steady_append", json!({"path": "own", "line": "x", "millis": 0}));
    world.call_tool("files_write", json!({"path": "foreign", "content": "x"})).text();
    let foreign = world.run(&["history", "--json"]).ok().json().remove(0)["id"].take();
    assert_contains(&client.call("undo", json!({"id": foreign, "dry_run": true})), "has no entry");

    client.call("undo", json!({}));
    assert_contains(&client.call("undo", json!({})), "nothing to undo");
    assert_eq!((world.exists("own"), world.exists("foreign")), (false, true));
    let history: Value = serde_json::from_str(&client.call("history", json!({}))).unwrap();
    assert_eq!(history["entries"].as_array().unwrap().len(), 2, "{history}");
    client.call("undo", json!({"id": history["entries"][0]["id"]}));
    assert!(world.exists("own"));
}

#[test]
fn agent_that_a_client_starts_has_the_shell_only_if_the_client_has() {
    for (flags, ran) in [(&["--yes"][..], false), (&["--yes", "--shell"], true)] {
        let world = World::new();
        world.grant("shell", &["--allow-command", "touch"]);
        let touch = Reply::call("shell_run", json!({"command": "touch ran"}));
        world.model.extend([touch, Reply::text("Done.")]);
        let mut client = Client::start(&world, flags, json!({}));
        client.call("tasks_create", json!({"title": "Touch it", "agent": "assistant"}));
        client.call("tasks_run", json!({"id": 1}));
        eventually(|| world.model.requests().len() >= 2);
        let result = world.model.requests()[1].results().concat();
        assert_eq!((world.exists("ran"), result.contains("may not use")), (ran, !ran), "{result}");
    }
}

#[test]
fn deleting_a_folder_waits_for_no_fetch() {
    let world = World::with_files(&["old/", "old/a"]);
    let web = Web::start();
    world.configure("limits: {call_seconds: 3600}");
    world.grant("web", &["--allow-net", &web.host]);
    let mut client = Client::start(&world, &["--yes"], json!({}));
    let fetch = client.begin("web_fetch", json!({"url": web.url("/hang")}));
    web.wait_for_request();
    client.call("files_delete", json!({"path": "old"}));
    assert!(!world.exists("old"));
    let output = client.server.terminate().ok().json();
    let answer = output.iter().find(|it| it["id"] == fetch);
    assert!(answer.is_none_or(|it| it.to_string().contains("cancelled")), "{answer:?}");
}

#[test]
fn stopping_leaves_no_command_running() {
    let world = World::new();
    world.configure("limits: {call_seconds: 3600}");
    let mut client = Client::start(&world, &["--shell", "--yes"], json!({}));
    let command = "mkfifo pipe; exec > pipe; touch started; exec sleep 400";
    client.begin("shell_run", json!({"command": command, "outside": true}));
    eventually(|| world.exists("pipe"));
    // The pipe ends only when the process that holds it has gone.
    let pipe = world.folder.join("pipe");
    let reader = thread::spawn(move || fs::read(pipe).unwrap());
    eventually(|| world.exists("started"));
    client.server.terminate().ok();
    eventually(|| reader.is_finished());
}

#[test]
fn standard_output_has_only_protocol_and_a_bad_line_ends_nothing() {
    let world = World::new();
    world.write(world.home.join("plugins/broken/plugin.wasm"), "not wasm");
    let mut client = Client::start(&world, &[], json!({}));
    client.server.send("{not json\n\n");
    world.install("steady", &["--yes"]);
    client.server.wait_for("notifications/tools/list_changed");
    assert_eq!(client.call("steady_echo", json!({"text": "a\nb"})), "a\nb");
    let output = client.server.finish().ok();
    assert!(output.json().iter().all(|message| message["jsonrpc"] == "2.0"));
    assert_contains(&output.stderr, "steady was added");
}

#[test]
fn message_past_a_limit_is_refused_under_its_id_and_the_session_goes_on() {
    let world = World::new();
    world.call_tool("files_list", json!({"path": "."})).text();
    let mut client = Client::of(Running::start(world.capped(&["mcp"])), json!({}));
    let zeros = format!("[{}0]", "0,".repeat(500_000));
    let text = format!("\"{}\"", "x".repeat(160 << 20));
    for (id, path, problem) in [
        (101, &zeros, "250000 JSON values"),
        (102, &zeros, "250000 JSON values"),
        (103, &text, "80 MiB"),
        (104, &text, "80 MiB"),
    ] {
        let params =
            format!(r#""params": {{"name": "files_list", "arguments": {{"path": {path}}}}}"#);
        let mut members = [
            format!(r#""id": {id}"#),
            r#""jsonrpc": "2.0", "method": "tools/call""#.into(),
            params,
        ];
        members.rotate_left(id % 2);
        client.server.send(format!("{{{}}}\n", members.join(", ")));
        let reply = client.server.wait_for_json(|it| it["id"] == id);
        assert_contains(reply["error"]["message"].as_str().unwrap(), problem);
    }
    assert_eq!(client.call("files_list", json!({"path": "."})), "The folder is empty.\n");
}

#[test]
fn harmless_forms_of_a_request_are_accepted() {
    let world = world_with_steady();
    let mut server = world.spawn(&["mcp"]);
    server.send("{\"method\":\"notifications/cancelled\",\"params\":{}}\n\n");
    server.send("\u{feff}{\"id\":0,\"method\":\"initialize\",\"params\":{\"capabilities\":{\"roots\":[]},\"clientInfo\":\"x\"}}\r\n");
    assert!(server.wait_for_json(|it| it["id"] == 0)["result"].is_object());
    let echo = r#""method":"tools/call","params":{"name":"steady_echo","#;
    for (id, line, text) in [
        (
            1,
            format!(r#"{{"jsonrpc":"2.0","id":1,{echo}"arguments":{{"text":"cut \ud83d"}}}}}}"#),
            "cut \u{fffd}",
        ),
        (2, format!(r#"{{"id":2.0,{echo}"arguments":"{{\"text\":\"a\"}}","_meta":null}}}}"#), "a"),
        (
            3,
            format!(
                r#"{{"id":3,{echo}"arguments":{{"text":""}},"_meta":{{"progressToken":null}}}}}}"#
            ),
            "",
        ),
    ] {
        server.send(line + "\n");
        assert_eq!(server.wait_for_json(|it| it["id"] == id)["result"]["content"][0]["text"], text);
    }
    server.send("{\"id\":4,\"method\":\"tools/list\",\"params\":[]}\n");
    assert!(server.wait_for_json(|it| it["id"] == 4)["result"]["tools"].is_array());
}

#[test]
fn faults_of_the_request_itself_are_json_rpc_errors() {
    let world = World::new();
    let mut client = Client::start(&world, &[], json!({}));
    let tampered =
        json!({"name": "files_list", "arguments": {"path": "."}, "requestState": "made-up"});
    for params in [json!({"name": "files_reed"}), json!({"name": "nothing"}), tampered] {
        let id = client.request("tools/call", params);
        assert_eq!(client.server.wait_for_json(|it| it["id"] == id)["error"]["code"], -32602);
    }
    client.server.send("{\"id\":\"cut\",\"method\":\"tools/call\",\"params\":{\"name\n");
    assert_eq!(client.server.wait_for_json(|it| it["id"] == "cut")["error"]["code"], -32700);
    for (method, code) in [(json!(""), -32601), (Value::Null, -32600)] {
        client.write(json!({"id": code, "method": method}));
        assert_eq!(client.server.wait_for_json(|it| it["id"] == code)["error"]["code"], code);
    }
    let id = client.begin("files_read", json!({"path": "absent"}));
    assert_eq!(client.reply(id)["isError"], true);
}
