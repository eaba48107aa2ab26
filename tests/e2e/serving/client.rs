//! The MCP client. Its server here is `agentos mcp`, on a home and a folder of its own.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Web, World, assert_contains, batch_of};

/// A world whose server `Far Away` works in the other world, and that one.
fn connected(safe: &[&str], more: Value) -> (World, World) {
    let near = World::new();
    let far = World::new();
    far.install("steady", &["--allow-write", ".", "--yes"]);
    // Compiles the rest, which could outlast a list's patience.
    far.run(&["tools"]).ok();
    let printed = far.run(&["mcp", "--print-config", "--plugin", "steady", "-C", "."]).ok().stdout;
    let mut entry =
        serde_json::from_str::<Value>(&printed).unwrap()["mcpServers"]["agentos"].take();
    (entry["safe"], entry["autoApprove"]) = (json!(safe), json!(["steady_append"]));
    let mut servers = more;
    servers["Far Away"] = entry;
    near.configure(&json!({"mcpServers": servers}).to_string());
    (near, far)
}

#[test]
fn servers_tool_is_asked_about_skipped_in_a_dry_run_and_named_in_the_history() {
    let (near, far) = connected(&["steady_e*"], json!({}));
    assert_eq!(near.call_tool("far-away_steady_echo", json!({"text": "hi"})).text(), "hi");
    let append = ["call", "far-away_steady_append", "path=a", "line=x", "millis=0"];
    near.run(&append).fails("add steady_append to mcpServers.Far Away.safe");
    assert_contains(&near.run(&[&append[..], &["--dry-run"]].concat()).ok().stdout, "skipped");
    assert!(!far.exists("a"));
    near.run(&[&append[..], &["--yes"]].concat()).ok();
    assert_eq!(far.read("a"), "x\n");

    assert_contains(&near.run(&["history"]).ok().stdout, "line=x millis=0 (external)");
    assert!(near.log_lines("audit").iter().any(|line| line["decision"] == "approved"));
    near.call_tool("far-away_steady_ecko", json!({})).fails("not-found", "far-away_steady_echo?");
}

#[test]
fn safe_tools_share_a_phase_and_the_rest_run_alone() {
    let (near, _far) = connected(&["steady_echo"], json!({}));
    let echo = ("far-away_steady_echo", json!({"text": "x"}));
    let batch = batch_of(&[echo.clone(), echo, ("far-away_steady_about", json!({}))]);
    let explained = near.pipe(&["batch", "-", "--explain", "--yes"], batch).ok().stderr;
    assert_eq!(explained.matches("it acts outside the sandbox").count(), 1, "{explained}");
}

#[test]
fn agent_with_grants_gets_only_the_servers_that_it_names() {
    let (near, _far) = connected(&["*"], json!({}));
    for (tools, result) in [("", "may not use"), ("tools: [far-away]", "hello")] {
        near.define_agent(
            "assistant",
            &format!("instructions: Help.\ngrants: {{read: [.]}}\n{tools}"),
        );
        let call = Reply::call("far-away_steady_echo", json!({"text": "hello"}));
        near.model.extend([call, Reply::text("Done.")]);
        near.run(&["run", "Echo"]).ok();
        assert_contains(&near.model.requests().pop().unwrap().texts("tool").concat(), result);
    }
}

#[test]
fn bad_servers_are_named_with_the_cause_and_cost_no_other_tool() {
    let shell = |script: &str| json!({"command": "/bin/sh", "args": ["-c", script]});
    let bad = json!({
        "absent": {"command": "/no/such/program"},
        "crashes": shell("echo 'needs a key' >&2; exit 3"),
        "crammed": {"command": "/bin/sh server.sh"},
        "empty": {"comand": "x"},
        "files": shell("exit"),
        "hangs": shell("while read line; do :; done"),
        "off": {"command": "/no/such/program", "disabled": true},
        "off too": {"command": "/no/such/program", "enabled": false},
        "old": {"type": "sse", "command": "/no/such/program"},
    });
    let (near, _far) = connected(&["*"], bad);
    let listed = near.run(&["tools"]).ok();
    assert_contains(&listed.stdout, "files_read");
    for cause in [
        "absent: cannot run /no/such/program",
        "crashes: it did not start\n  It ended with exit status: 3.\n  needs a key",
        "Put the rest in `args`",
        "empty: its entry must have either `command` or `url`",
        "files: a plugin is called files too",
        "hangs: it is slow to start",
        "old: its type is sse",
    ] {
        assert_contains(&listed.stderr, cause);
    }
    assert!(!listed.stderr.contains("server off"));
    near.call_tool("crashes_tool", json!({})).fails("unavailable", "needs a key");
    assert_eq!(near.call_tool("far-away_steady_echo", json!({"text": "hi"})).text(), "hi");
}

#[test]
fn address_that_is_no_server_is_named_with_the_cause_and_without_its_key() {
    let world = World::new();
    let web = Web::start();
    for (path, cause) in [
        ("/?key=hush", "it did not connect: its answer is not MCP"),
        ("/redirect/307/http://localhost:1/?key=hush", "to another server, http://localhost:1/\n"),
        ("/loop", "it redirects more than 5 times"),
    ] {
        world.configure(&json!({"mcpServers": {"far": {"url": web.url(path)}}}).to_string());
        let failed = world.run(&["call", "far_tool"]).fails(cause);
        assert_contains(&failed.stderr, "Check its `url` and `headers`");
        assert!(!failed.stderr.contains("hush"), "{}", failed.stderr);
    }
}

#[test]
fn refusal_is_passed_on_and_raises_no_doubt_about_the_server() {
    let script = r#"while read -r line; do
        echo "$line" >> heard
        id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
        case $line in
        *'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"x","version":"1"}}' ;;
        *tools/list*) reply='"result":{"tools":[{"name":"ask","inputSchema":{"type":"object"}}]}' ;;
        *) reply='"error":{"code":-32602,"message":"not today"}' ;;
        esac
        [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$reply}"
    done"#;
    let world = World::new();
    world.write("server.sh", script);
    world.configure("mcpServers: {grump: {command: /bin/sh, args: [server.sh]}}");
    let batch = batch_of(&[("grump_ask", json!({})), ("grump_ask", json!({}))]);
    world.pipe(&["batch", "-", "--yes"], batch).exits(1);
    world.run(&["call", "grump_ask", "--yes"]).fails("MCP server grump: not today");
    let heard = world.read("heard");
    assert!(!heard.contains("ping"), "{heard}");
}

#[test]
fn config_that_lists_agentos_itself_starts_it_once() {
    let world = World::new();
    world.run(&["tools"]).ok();
    world.configure(&world.run(&["mcp", "--print-config"]).ok().stdout);
    let sum = ["call", "agentos_calculator_eval", "expression=6*7", "--yes"];
    assert_contains(&world.run(&sum).ok().stdout, "42");
    world.call_tool("agentos_agentos_calculator_eval", json!({})).fails("not-found", "no tool");
}
